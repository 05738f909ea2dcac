package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.yahoo.tensor.Tensor;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tensorwire.DecodeOptions;
import tensorwire.Decoded;
import tensorwire.ElementType;
import tensorwire.Encoded;
import tensorwire.Format;

/** Compares the server with Vespa's tensor library, in both directions. */
class LibraryTest extends WithSamples {
  /**
   * Here what Java writes is whole and has one meaning, so the server must read it all the same.
   */
  private static final Set<VespaLimit> READERS_FAULT =
      Set.of(VespaLimit.EMPTY_LABEL, VespaLimit.BARE_BLOCKS);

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
          if (refusesBothQuotes(sample, format)) {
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

  private static Content decode(Encoded encoded) {
    Decoded decoded = client.decode(encoded, DecodeOptions.to(ElementType.FLOAT64));
    Content content = Sample.of(decoded.type(), decoded.tensor()).content();
    return new Content(decoded.type(), content.cells());
  }
}
