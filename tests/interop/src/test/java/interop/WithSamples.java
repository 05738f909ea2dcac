package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Status;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.function.Executable;
import tensorwire.ConvertOptions;
import tensorwire.EncodeOptions;
import tensorwire.Encoded;
import tensorwire.Format;
import tensorwire.TensorwireException;

/** Runs checks on seeded random tensors. */
abstract class WithSamples extends WithServer {
  private static final long SEED = Long.getLong("seed", 1);
  private static final List<Sample> SAMPLES =
      Samples.generate(SEED, Integer.getInteger("samples", 1280));

  /** An array with an empty label is refused, but a stored tensor that has one is converted. */
  static byte[] encode(Sample sample, Format format) {
    EncodeOptions options = EncodeOptions.to(format).withType(sample.type());
    if (!sample.labels().contains("")) {
      return client.encode(sample.toArray(), options).toByteArray();
    }
    assertRefused(() -> client.encode(sample.toArray(), options));
    Encoded stored = Encoded.of(VespaForm.BINARY.writer.apply(sample.toVespa()), Format.BINARY);
    return client.convert(stored, ConvertOptions.to(format)).toByteArray();
  }

  /** Whether the format cannot hold the sample's labels, in which case the server must say so. */
  static boolean refusesBothQuotes(Sample sample, Format format) {
    if (format != Format.LITERAL || !sample.hasBothQuotes()) {
      return false;
    }
    assertRefused(() -> encode(sample, format));
    return true;
  }

  private static void assertRefused(Executable call) {
    assertEquals(
        Status.Code.INVALID_ARGUMENT, assertThrows(TensorwireException.class, call).code());
  }

  /** Runs a check that returns the limit, if any, for which it excluded the sample. */
  static void forEach(String title, Format format, Function<Sample, Optional<VespaLimit>> check) {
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
  static Optional<VespaLimit> showing(Format format, byte[] data, Runnable check) {
    try {
      check.run();
      return Optional.empty();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError(show(format, data) + "\n    " + e, e);
    }
  }

  static String show(Format format, byte[] data) {
    return format == Format.BINARY ? HexFormat.of().formatHex(data) : new String(data, UTF_8);
  }
}
