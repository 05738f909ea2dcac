package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.yahoo.slime.SlimeUtils;
import com.yahoo.tensor.Tensor;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tensorwire.DecodeOptions;
import tensorwire.Decoded;
import tensorwire.ElementType;
import tensorwire.EncodeOptions;
import tensorwire.Encoded;
import tensorwire.Format;
import tensorwire.TensorwireClient;
import tensorwire.TensorwireException;

class InteropTest {
  private static final long SEED = Long.getLong("seed", 1);
  private static final List<Sample> SAMPLES =
      Samples.generate(SEED, Integer.getInteger("samples", 1280));

  /**
   * Here what Java writes is whole and has one meaning, so the server must read it all the same.
   */
  private static final Set<VespaLimit> READERS_FAULT =
      Set.of(VespaLimit.EMPTY_LABEL, VespaLimit.BARE_BLOCKS);

  private static Process server;
  private static TensorwireClient client;

  @BeforeAll
  static void start() throws IOException {
    server =
        new ProcessBuilder(
                System.getenv("TENSORWIRE_BIN"),
                "serve",
                "--listen=127.0.0.1:0",
                "--admin-listen=127.0.0.1:0",
                "--log-format=json")
            .start();
    var log = server.errorReader(UTF_8);
    String address = SlimeUtils.jsonToSlimeOrThrow(log.readLine()).get().field("grpc").asString();
    // A full pipe would stop the server.
    new Thread(() -> log.lines().forEach(line -> {})).start();
    client = TensorwireClient.builder(address).plaintext().timeout(Duration.ofMinutes(1)).build();
  }

  @AfterAll
  static void stop() {
    server.toHandle().destroyForcibly();
    client.close();
  }

  @Test
  void binaryIsJavasOwn() {
    forEach(
        "binary equals Java's",
        Format.BINARY,
        sample -> {
          assertEquals(
              show(Format.BINARY, VespaForm.BINARY.writer.apply(sample.toVespa())),
              show(Format.BINARY, encode(sample, Format.BINARY)));
          return Optional.empty();
        });
  }

  @ParameterizedTest
  @EnumSource
  void javaReadsWhatTheServerWrites(Format format) {
    forEach(
        "Java reads our " + format,
        format,
        sample -> {
          if (format == Format.LITERAL && sample.hasBothQuotes()) {
            var refusal = assertThrows(TensorwireException.class, () -> encode(sample, format));
            assertEquals(Status.Code.INVALID_ARGUMENT, refusal.code());
            return Optional.of(VespaLimit.BOTH_QUOTES);
          }
          byte[] ours = encode(sample, format);
          if (format == Format.BINARY) {
            var limit =
                VespaLimit.met(
                    VespaForm.BINARY, sample, VespaForm.BINARY.writer.apply(sample.toVespa()));
            if (limit.isPresent()) {
              return limit;
            }
          }
          return showing(
              format,
              ours,
              () -> {
                assertEquals(
                    sample.content(), Content.of(VespaForm.read(format, sample.vespaType(), ours)));
                if (format == Format.HEX && !sample.isScalar()) {
                  // A query takes hex without quotes.
                  assertEquals(
                      sample.content(),
                      Content.of(Tensor.from(sample.vespaType(), new String(ours, UTF_8))));
                }
              });
        });
  }

  @ParameterizedTest
  @EnumSource
  void theServerReadsWhatJavaWrites(VespaForm form) {
    forEach(
        "we read Java's " + form,
        form.format,
        sample -> {
          byte[] theirs = form.writer.apply(sample.toVespa());
          Encoded encoded =
              Encoded.of(theirs, form.format).withType(form.hasType ? "" : sample.type());
          Optional<VespaLimit> limit = VespaLimit.met(form, sample, theirs);
          if (limit.isPresent() && !READERS_FAULT.contains(limit.get())) {
            return limit;
          }
          return showing(
              form.format, theirs, () -> assertEquals(sample.content(), decode(encoded)));
        });
  }

  private static byte[] encode(Sample sample, Format format) {
    return client
        .encode(sample.toArray(), EncodeOptions.to(format).withType(sample.type()))
        .toByteArray();
  }

  private static Content decode(Encoded encoded) {
    Decoded decoded = client.decode(encoded, DecodeOptions.to(ElementType.FLOAT64));
    Content content = Sample.of(decoded.type(), decoded.tensor()).content();
    return new Content(decoded.type(), content.cells());
  }

  /** Runs a check that returns the limit, if any, for which it excluded the sample. */
  private static void forEach(
      String title, Format format, Function<Sample, Optional<VespaLimit>> check) {
    int passed = 0;
    Map<VespaLimit, Integer> excluded = new EnumMap<>(VespaLimit.class);
    List<String> failures = new ArrayList<>();
    for (Sample sample : SAMPLES) {
      if (format == Format.HEX && !sample.isDense()) {
        continue;
      }
      try {
        Optional<VespaLimit> limit = check.apply(sample);
        limit.ifPresent(met -> excluded.merge(met, 1, Integer::sum));
        passed += limit.isEmpty() ? 1 : 0;
      } catch (AssertionError | RuntimeException e) {
        failures.add(sample + "\n    " + e);
      }
    }
    System.out.printf("%s: %d right, %d wrong%n", title, passed, failures.size());
    excluded.forEach(
        (limit, count) -> System.out.printf("  %d excluded: %s%n", count, limit.reason));
    failures.sort(Comparator.comparing(String::length));
    assertTrue(
        failures.isEmpty(),
        () ->
            title
                + " with seed "
                + SEED
                + "; the shortest failures:\n"
                + String.join("\n", failures.subList(0, Math.min(5, failures.size()))));
    assertTrue(passed > 0, title + " ran on no sample");
  }

  /** Adds the encoded tensor to a failure. */
  private static Optional<VespaLimit> showing(Format format, byte[] data, Runnable check) {
    try {
      check.run();
      return Optional.empty();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError(show(format, data) + "\n    " + e, e);
    }
  }

  private static String show(Format format, byte[] data) {
    return format == Format.BINARY ? HexFormat.of().formatHex(data) : new String(data, UTF_8);
  }
}
