package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.gson.Gson;
import io.grpc.Status;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Maps, lists and arrays of rows on the way in, and JSON values on the way out. */
class NestedTest extends WithServer {
  static Map<Object, Object> map(Object... keysAndValues) {
    Map<Object, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      map.put(keysAndValues[i], keysAndValues[i + 1]);
    }
    return map;
  }

  private void assertBecomes(String literal, Tensor tensor) {
    String type = literal.substring(0, literal.indexOf(':'));
    assertEquals(
        client.convert(Encoded.of(literal, Format.LITERAL), ConvertOptions.to(Format.BINARY)),
        client.encode(tensor, BINARY.withType(type)),
        literal);
  }

  @Test
  void aMapKeepsItsLabels() {
    assertBecomes("tensor<float>(t{}):{red:1.5,fox:0.2}", Tensor.of(map("red", 1.5f, "fox", 0.2f)));
    assertBecomes("tensor(t{}):{2054:1,7:0.5}", Tensor.of(map(2054, 1, 7L, 0.5)));
    assertBecomes(
        "tensor<int8>(t{},x[2]):{b:[1,2],a:[3,4]}",
        Tensor.of(map("b", new byte[] {1, 2}, "a", new byte[] {3, 4})));
    assertBecomes(
        "tensor(t{},x[2],y[1]):{b:[[1],[2]]}",
        Tensor.of(map("b", List.of(List.of(1), List.of(2)))));
    String two = "tensor(p{},q{}):{{p:a,q:0}:1,{p:a,q:b}:2}";
    assertBecomes(two, Tensor.of(map("a", map(0, 1, "b", 2), "none", map())));
    assertBecomes(two, Tensor.of(map(List.of("a", 0), 1, List.of("a", "b"), 2)));
  }

  @Test
  void anEmptyContainerFitsAnyMappedType() {
    assertBecomes("tensor(t{}):{}", Tensor.of(map()));
    assertBecomes("tensor<int8>(p{},q{},x[4]):{}", Tensor.of(map()));
    assertBecomes("tensor(t{},x[128]):{}", Tensor.of(new float[0][128]));
    EncodeOptions tokens = BINARY.withType("tensor<int8>(t{},x[16])");
    Conversion plain = Conversion.defaults();
    for (EncodeOptions options :
        List.of(
            tokens.withPackBits(true),
            tokens.withConversion(plain.withReinterpret(true)),
            tokens.withConversion(plain.withTruncate(true).withNormalize(Normalize.L2)))) {
      Encoded none = client.encode(Tensor.of(map()), options);
      assertEquals(0, client.inspect(none).blocks());
      assertEquals(List.of(none), client.encodeRows(List.of(Tensor.of(map())), options));
    }
    assertEquals(
        "tensor(k{})", client.encode(Tensor.of(map()).withMappedDimensions("k"), BINARY).type());
  }

  @Test
  void labelsAreNeverDroppedOrMerged() {
    for (EncodeOptions dense : List.of(BINARY, BINARY.withType("tensor(x[2])"))) {
      var error =
          assertThrows(
              TensorwireException.class,
              () -> client.encode(Tensor.of(map("a", 1, "b", 2)), dense));
      assertEquals(Status.Code.INVALID_ARGUMENT, error.code());
    }
    EncodeOptions sparse = BINARY.withType("tensor(t{})");
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "DUPLICATE_ADDRESS",
        () -> client.encode(Tensor.of(map(1, 1, "1", 2)), sparse));
    assertThrows(TensorwireException.class, () -> client.encode(Tensor.of(map("", 1)), sparse));
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(List.of(map("a", 1))));
    assertThrows(
        IllegalArgumentException.class, () -> client.encodeRows(Tensor.of(map("a", 1)), sparse));
  }

  @Test
  void arraysAndListsOfRows() {
    String matrix = "tensor(x[2],y[2]):[[1,2],[3,4]]";
    assertBecomes(matrix, Tensor.of(new float[][] {{1, 2}, {3, 4}}));
    assertBecomes(matrix, Tensor.of(new Short[][] {{1, 2}, {3, 4}}));
    assertBecomes(matrix, Tensor.of(List.of(new long[] {1, 2}, new long[] {3, 4})));
    assertBecomes(matrix, Tensor.of(List.of(List.of(1, 2f), List.of(3L, new BigDecimal("4.0")))));
    assertBecomes("tensor(x[2]):[1,0]", Tensor.of(List.of(true, false)));
    assertBecomes("tensor(x[2]):[1,0]", Tensor.of(new boolean[][] {{true, false}}));
    assertBecomes(
        "tensor(p{},q{},x[1]):{0:{0:[1],1:[2]}}", Tensor.of(new double[][][] {{{1}, {2}}}));

    // The chunks of a stream end inside rows.
    float[] flat = ramp(1001 * 700);
    float[][] rows = new float[700][];
    Arrays.setAll(rows, row -> Arrays.copyOfRange(flat, row * 1001, (row + 1) * 1001));
    assertEquals(
        client.encode(Tensor.of(flat, 700, 1001), BINARY), client.encode(Tensor.of(rows), BINARY));
  }

  @Test
  void boxedNumbersKeepEveryDigit() {
    long odd = (1L << 53) + 1;
    assertArrayEquals(new float[] {0.1f}, Tensor.of(List.of(0.1f)).toFloatArray());
    assertArrayEquals(new byte[] {-1}, Tensor.of(List.of((byte) -1)).toByteArray());
    assertArrayEquals(new int[] {7}, Tensor.of(List.of(7)).toIntArray());
    assertArrayEquals(
        new long[] {1, odd}, Tensor.of(List.of(1, BigInteger.valueOf(odd))).toLongArray());
    assertArrayEquals(
        new double[] {0.1f, 0.1, 16_777_217, 0x1p64},
        Tensor.of(List.of(0.1f, 0.1, 16_777_217, BigInteger.TWO.pow(64))).toDoubleArray());
    assertRefused("[0] is " + odd, () -> Tensor.of(List.of(odd, 0.5)));
    assertRefused("[1] is " + Long.MAX_VALUE, () -> Tensor.of(List.of(0.5f, Long.MAX_VALUE)));
    BigInteger huge = BigInteger.TWO.pow(64).add(BigInteger.ONE);
    assertRefused("[0] is " + huge, () -> Tensor.of(List.of(huge)));
    assertRefused("[0] is too large", () -> Tensor.of(List.of(new BigDecimal("1e400"))));
  }

  @Test
  void whatIsMissingOrRaggedIsRefusedWithItsPlace() {
    assertRefused("[1] is null", () -> Tensor.of(Arrays.asList(1.0, null)));
    assertRefused("[1, 0] is null", () -> Tensor.of(new Float[][] {{1f}, {null}}));
    assertRefused("[1] is null", () -> Tensor.of(new float[][] {{1}, null}));
    assertRefused("[fox] is null", () -> Tensor.of(map("red", 1, "fox", null)));
    assertRefused("[0] is a java.util.Optional", () -> Tensor.of(List.of(Optional.empty())));
    assertRefused("[0] is a java.lang.String", () -> Tensor.of(List.of("1")));
    assertRefused("[0] is a char[]", () -> Tensor.of(new char[][] {{'1'}}));
    assertRefused("[0] is a java.util.", () -> Tensor.of(List.of(Set.of(1))));
    assertRefused("[null] has a label that is null", () -> Tensor.of(map(null, 1)));
    assertRefused("[1.5] has a label that is a", () -> Tensor.of(map(1.5, 1)));
    assertRefused("[[]] has no label", () -> Tensor.of(map(List.of(), 1)));
    assertRefused("[b, c] has 2 labels", () -> Tensor.of(map("a", 1, "b", map("c", 1))));
    assertRefused("[2] has the length 3", () -> Tensor.of(new int[][] {{1, 2}, {1, 2}, {1, 2, 3}}));
    assertRefused("[1] is a list", () -> Tensor.of(List.of(1, List.of(2))));
    assertRefused("[1] is less deeply", () -> Tensor.of(List.of(List.of(), 1)));
    assertRefused("[1] differs", () -> Tensor.of(List.of(new float[1], new double[1])));
    assertRefused("[1, 0] differs", () -> Tensor.of(List.of(new float[1], List.of(1f))));
    assertRefused("[1] differs", () -> Tensor.of(List.of(List.of(1f), new float[1])));
    assertRefused("[1] makes a mix", () -> Tensor.of(List.of(1, true)));
    assertEquals(
        "label 0 is null",
        assertThrows(
                IllegalArgumentException.class,
                () -> ONE.withLabels(Collections.singletonList(null)))
            .getMessage());
    List<Object> endless = new ArrayList<>();
    endless.add(endless);
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(endless));
  }

  private static void assertRefused(String start, Executable call) {
    String message = assertThrows(IllegalArgumentException.class, call).getMessage();
    String want = "the value at " + start;
    assertEquals(want, message.substring(0, Math.min(want.length(), message.length())), message);
  }

  @Test
  void aResultIsAValueForJacksonAndGson() throws IOException {
    Tensor tokens = Tensor.of(map("a \"b\"", new float[] {-0f, 0.1f}, "7", new float[] {3, 0}));
    for (Format format : List.of(Format.JSON, Format.JSON_HEX)) {
      Encoded encoded =
          client.encode(tokens, EncodeOptions.to(format).withType("tensor<float>(t{},x[2])"));
      Map<String, Object> fields = Map.of("f", encoded.toJsonValue());
      String want = "{\"f\":" + encoded.text() + "}";
      assertEquals(want, new ObjectMapper().writeValueAsString(fields));
      assertEquals(want, new Gson().newBuilder().disableHtmlEscaping().create().toJson(fields));
    }
    Tensor bytes = Tensor.of(new byte[] {0x10, -1});
    assertEquals(
        Map.of("type", "tensor<int8>(d0[2])", "values", List.of(16L, -1L)),
        client.encode(bytes, EncodeOptions.to(Format.JSON)).toJsonValue());
    assertEquals("10FF", client.encode(bytes, HEX).toJsonValue());
    assertThrows(IllegalStateException.class, client.encode(bytes, BINARY)::toJsonValue);
    assertThrows(IllegalStateException.class, Encoded.of("{a:1}", Format.JSON)::toJsonValue);
  }
}
