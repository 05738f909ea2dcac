package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import tensorwire.v1.ItemError;

/** Each test follows a refusal's advice, and gets what the user meant. */
class RemedyTest extends WithServer {
  private static final Conversion PLAIN = Conversion.defaults();
  private static final Conversion BITS = PLAIN.withReinterpret(true);
  private static final EncodeOptions INT8 = HEX.withCellType(CellType.INT8);

  /** Returns the remedy's rank. */
  private static int assertAdvises(String remedy, String words, Executable call) {
    var error = assertThrows(TensorwireException.class, call);
    String message = error.getMessage();
    assertTrue(error.remedies().contains(remedy), error.remedies() + " " + message);
    assertTrue(message.contains(": " + error.problem() + "; ") && message.contains(words), message);
    return error.remedies().indexOf(remedy);
  }

  private void assertAdvisesBitsFirst(Executable call) {
    assertEquals(0, assertAdvises("REINTERPRET", "withReinterpret(true)", call));
  }

  @Test
  void reinterpretPackedBits() {
    Tensor packed = Tensor.of(new byte[] {(byte) 0xB5, 1}).reinterpret(ElementType.UINT8);
    assertAdvisesBitsFirst(() -> client.encode(packed, INT8));
    assertAdvisesBitsFirst(() -> client.encodeRows(List.of(packed), INT8));
    assertAdvisesBitsFirst(() -> client.encodeBatch(List.of(packed, ONE), INT8).get(0).get());
    Encoded hex = client.encode(packed, INT8.withConversion(BITS));
    assertEquals("B501", hex.text());
    Tensor back = client.decode(hex, DecodeOptions.asStored().withConversion(BITS)).tensor();
    assertEquals(ElementType.UINT8, back.elementType());
    assertEquals(packed.toByteBuffer(), back.toByteBuffer());

    Encoded json = Encoded.of("[128,255,1]", Format.JSON).withType("tensor<int8>(x[3])");
    ConvertOptions toHex = ConvertOptions.to(Format.HEX);
    assertAdvisesBitsFirst(() -> client.convert(json, toHex));
    assertEquals("80FF01", client.convert(json, toHex.withConversion(BITS)).text());
  }

  @Test
  void reinterpretBfloat16() {
    Tensor tenth = Tensor.of(new short[] {0x3DCD});
    EncodeOptions bfloat16 = HEX.withCellType(CellType.BFLOAT16);
    assertAdvisesBitsFirst(() -> client.encode(tenth, bfloat16));
    Encoded hex = client.encode(tenth, bfloat16.withConversion(BITS));
    assertEquals("3DCD", hex.text());

    Tensor back = client.decode(hex, DecodeOptions.asStored().withConversion(BITS)).tensor();
    String advice = assertThrows(IllegalStateException.class, back::toShortArray).getMessage();
    assertTrue(advice.contains("reinterpret(INT16)"), advice);
    assertArrayEquals(tenth.toShortArray(), back.reinterpret(ElementType.INT16).toShortArray());
  }

  @Test
  void saturateOrWiden() {
    Tensor large = Tensor.of(new float[] {300, -5});
    assertAdvises("SATURATE", "withSaturate(true)", () -> client.encode(large, INT8));
    assertEquals(
        "7FFB", client.encode(large, INT8.withConversion(PLAIN.withSaturate(true))).text());
    assertAdvises("WIDEN", "a wider type", () -> client.encode(large, INT8));
    assertEquals("4396C0A0", client.encode(large, HEX.withCellType(CellType.BFLOAT16)).text());
  }

  @Test
  void round() {
    Tensor odd = Tensor.of(new int[] {16_777_219});
    EncodeOptions floats = HEX.withCellType(CellType.FLOAT);
    assertAdvises("ROUND", "withRounding(NEAREST_EVEN)", () -> client.encode(odd, floats));
    Encoded rounded =
        client.encode(odd, floats.withConversion(PLAIN.withRounding(Rounding.NEAREST_EVEN)));
    assertArrayEquals(
        new float[] {16_777_220}, client.decode(rounded, FLOATS).tensor().toFloatArray());
  }

  @Test
  void quantize() {
    Tensor unit = Tensor.of(new float[] {0.6f, -0.8f});
    assertAdvises("QUANTIZE", "withScale(127)", () -> client.encode(unit, INT8));
    Conversion quantize = PLAIN.withScale(127).withRounding(Rounding.NEAREST_EVEN);
    assertEquals("4C9A", client.encode(unit, INT8.withConversion(quantize)).text());
  }

  @Test
  void useAnotherFormat() {
    String type = "tensor<int8>(k{},x[1])";
    Tensor mixed = Tensor.of(new byte[] {1}, 1, 1).withLabels(List.of("'\""));
    String start = "{\"type\":\"" + type + "\",\"blocks\":{\"'\\\"\":";
    assertAdvises(
        "USE_JSON_HEX", "Format.JSON_HEX", () -> client.encode(mixed, HEX.withType(type)));
    assertEquals(
        start + "\"01\"}}",
        client.encode(mixed, EncodeOptions.to(Format.JSON_HEX).withType(type)).text());
    assertAdvises(
        "USE_JSON",
        "Format.JSON",
        () -> client.encode(mixed, EncodeOptions.to(Format.LITERAL).withType(type)));
    assertEquals(
        start + "[1]}}", client.encode(mixed, EncodeOptions.to(Format.JSON).withType(type)).text());
  }

  @Test
  void giveTheType() {
    Encoded hex = Encoded.of("3F80", Format.HEX);
    assertAdvises("GIVE_TYPE", "withType", () -> client.decode(hex, FLOATS));
    assertArrayEquals(
        new float[] {1},
        client.decode(hex.withType("tensor<bfloat16>(x[1])"), FLOATS).tensor().toFloatArray());
  }

  @Test
  void withAnUnknownRemedyTheMessageIsTheServers() {
    var item =
        ItemError.newBuilder()
            .setCode(3)
            .setReason("MALFORMED")
            .setMessage("bad; do this")
            .setProblem("bad")
            .addAllRemedies(List.of("USE_JSON", "WIDEN"));
    assertEquals(
        "MALFORMED: bad; use Format.JSON; or choose a wider type",
        TensorwireException.of(item.build()).getMessage());
    var error = TensorwireException.of(item.addRemedies("NEW").build());
    assertEquals("MALFORMED: bad; do this", error.getMessage());
    assertEquals(List.of("USE_JSON", "WIDEN", "NEW"), error.remedies());
  }
}
