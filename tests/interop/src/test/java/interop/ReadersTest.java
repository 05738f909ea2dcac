package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.EnumSource.Mode;
import tensorwire.Encoded;
import tensorwire.Format;

/** Each of Vespa's readers takes the forms that the manual says it takes, and no other. */
class ReadersTest extends WithSamples {
  private static final ObjectMapper JACKSON = new ObjectMapper();

  @ParameterizedTest
  @EnumSource(names = {"HEX", "JSON", "JSON_HEX"})
  void aFeedTakes(Format format) {
    forEachText(
        "a feed takes our " + format,
        format,
        (sample, text) -> {
          String written = format == Format.HEX ? '"' + text + '"' : text;
          assertEquals(sample.content(), Content.of(fed(sample.vespaType(), written)));
          assertEquals(sample.content(), Content.of(fed(sample.vespaType(), value(text, format))));
        });
  }

  @Test
  void aFeedRefusesLiteralsAndJsonInAString() {
    for (Format format : new Format[] {Format.LITERAL, Format.JSON_HEX}) {
      forEachText(
          "a feed refuses our " + format + " as a string",
          format,
          (sample, text) -> {
            String string = JACKSON.valueToTree(text).toString();
            assertThrows(RuntimeException.class, () -> fed(sample.vespaType(), string));
          });
    }
  }

  @Test
  void aFeedTakesNaNOnlyInQuotes() {
    TensorType type = TensorType.fromSpec("tensor(x[1])");
    assertEquals(Double.NaN, fed(type, "{\"values\":[\"NaN\"]}").sum().asDouble());
    assertThrows(RuntimeException.class, () -> fed(type, "{\"values\":[NaN]}"));
  }

  @ParameterizedTest
  @EnumSource(names = "BINARY", mode = Mode.EXCLUDE)
  void aQueryTakes(Format format) {
    forEachText(
        "a query takes our " + format,
        format,
        (sample, text) -> {
          if (format == Format.HEX && sample.isScalar()) {
            assertIsRefusedOrReadAsADecimal(sample.vespaType(), text);
            return;
          }
          assertEquals(sample.content(), Content.of(Vespa.input(sample.vespaType(), text)));
          String body = "{\"input.query(q)\":" + value(text, format) + "}";
          String parameter = (String) Vespa.parameters(body).get("input.query(q)");
          assertEquals(sample.content(), Content.of(Vespa.input(sample.vespaType(), parameter)));
        });
  }

  /** A query has no hex for a scalar, so 2.0 as 4000000000000000 comes out as 4e15. */
  private static void assertIsRefusedOrReadAsADecimal(TensorType type, String hex) {
    if (hex.matches("\\d+(E\\d+)?[DF]?")) {
      assertEquals(Double.parseDouble(hex), Vespa.input(type, hex).asDouble());
    } else {
      assertThrows(IllegalArgumentException.class, () -> Vespa.input(type, hex));
    }
  }

  @Test
  void aQueryRefusesALiteralOfAnotherCellType() {
    forEachText(
        "a query refuses our LITERAL of another cell type",
        Format.LITERAL,
        (sample, text) -> {
          TensorType own = sample.vespaType();
          var cells =
              own.valueType() == TensorType.Value.DOUBLE
                  ? TensorType.Value.FLOAT
                  : TensorType.Value.DOUBLE;
          var other = new TensorType(cells, own.dimensions());
          assertThrows(IllegalArgumentException.class, () -> Vespa.input(other, text));
        });
  }

  @ParameterizedTest
  @EnumSource(names = "BINARY", mode = Mode.EXCLUDE)
  void aConstantTakesOnlyPlainJsonAndNoScalar(Format format) {
    forEachText(
        "a constant takes or refuses our " + format,
        format,
        (sample, text) -> {
          boolean hasNoDensePart = sample.indexed().isEmpty() || sample.cells().length == 0;
          boolean plain = format == Format.JSON || format == Format.JSON_HEX && hasNoDensePart;
          String json = format == Format.HEX ? '"' + text + '"' : text;
          if (plain && !sample.isScalar()) {
            Vespa.validateConstant(sample.vespaType(), json);
          } else {
            assertThrows(
                IllegalArgumentException.class,
                () -> Vespa.validateConstant(sample.vespaType(), json));
          }
        });
  }

  private static Tensor fed(TensorType type, String value) {
    return Vespa.fed("f", type, "{\"fields\":{\"f\":" + value + "}}");
  }

  /** As a program writes our result into a body. */
  private static String value(String text, Format format) {
    return JACKSON.valueToTree(Encoded.of(text, format).toJsonValue()).toString();
  }

  private static void forEachText(String title, Format format, BiConsumer<Sample, String> check) {
    forEach(
        title,
        format,
        sample -> {
          if (refusesBothQuotes(sample, format)) {
            return Optional.of(VespaLimit.BOTH_QUOTES);
          }
          byte[] ours = encode(sample, format);
          return showing(format, ours, () -> check.accept(sample, new String(ours, UTF_8)));
        });
  }
}
