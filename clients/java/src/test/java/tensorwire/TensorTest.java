package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Status;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class TensorTest extends WithServer {
  private Tensor through(Tensor tensor, String hex) {
    Encoded encoded = client.encode(tensor, HEX);
    assertEquals(hex, encoded.text());
    return client.decode(encoded, DecodeOptions.to(tensor.elementType())).tensor();
  }

  @Test
  void everyPrimitiveArray() {
    double[] doubles = {1.5, -2};
    assertArrayEquals(
        doubles, through(Tensor.of(doubles), "3FF8000000000000C000000000000000").toDoubleArray());
    float[] floats = {1.5f, -2};
    assertArrayEquals(floats, through(Tensor.of(floats), "3FC00000C0000000").toFloatArray());
    long[] longs = {1L << 40, -2};
    assertArrayEquals(
        longs, through(Tensor.of(longs), "4270000000000000C000000000000000").toLongArray());
    int[] ints = {1 << 20, -2};
    assertArrayEquals(
        ints, through(Tensor.of(ints), "4130000000000000C000000000000000").toIntArray());
    short[] shorts = {256, -2};
    assertArrayEquals(shorts, through(Tensor.of(shorts), "43800000C0000000").toShortArray());
    byte[] bytes = {1, -2};
    assertArrayEquals(bytes, through(Tensor.of(bytes), "01FE").toByteArray());
    boolean[] booleans = {true, false};
    assertArrayEquals(booleans, through(Tensor.of(booleans), "0100").toBooleanArray());
  }

  @Test
  void typesThatJavaLacks() {
    short[] bits = {0x3E00, (short) 0xC000};
    Tensor halves = through(Tensor.of(bits).reinterpret(ElementType.FLOAT16), "3FC00000C0000000");
    assertArrayEquals(bits, halves.reinterpret(ElementType.INT16).toShortArray());
    through(Tensor.of(bits).reinterpret(ElementType.BFLOAT16), "3E00C000");
    Tensor unsigned =
        through(Tensor.of(new byte[] {(byte) 200}).reinterpret(ElementType.UINT8), "43480000");
    assertThrows(IllegalStateException.class, unsigned::toByteArray);
    assertThrows(IllegalArgumentException.class, () -> unsigned.reinterpret(ElementType.INT16));
  }

  @Test
  void aBufferIsReadFromItsPositionInItsOwnOrderAndNotMoved() {
    for (int count : new int[] {3, 300_001}) {
      float[] data = ramp(count);
      // A signalling NaN, which a pass through a float register may change.
      data[1] = Float.intBitsToFloat(0x7F800001);
      Encoded want = client.encode(Tensor.of(data), BINARY);
      for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
        for (ByteBuffer bytes :
            List.of(ByteBuffer.allocate(4 * count + 9), ByteBuffer.allocateDirect(4 * count + 9))) {
          bytes.order(order).position(3).limit(3 + 4 * count).asFloatBuffer().put(data);
          assertEquals(want, client.encode(Tensor.of(bytes, ElementType.FLOAT32), BINARY));
          assertEquals(
              want, client.encode(Tensor.of(bytes.asFloatBuffer().asReadOnlyBuffer()), BINARY));
          assertEquals(3, bytes.position());
        }
      }
      ByteBuffer back = client.decode(want, FLOATS).tensor().toByteBuffer();
      assertEquals(0, back.position());
      assertEquals(0x7F800001, back.getInt(4));
      assertEquals(FloatBuffer.wrap(data), back.asFloatBuffer());
    }
    through(Tensor.of(FloatBuffer.wrap(new float[] {9, 1, 9}, 1, 1)), "3F800000");
    through(
        Tensor.of(ByteBuffer.allocate(8).putDouble(0, -2), ElementType.FLOAT64),
        "C000000000000000");
    through(Tensor.of(ByteBuffer.wrap(new byte[] {0x3F, 0x40}), ElementType.BFLOAT16), "3F40");
    through(Tensor.of(ByteBuffer.wrap(new byte[] {9, 1, 9}, 1, 1), ElementType.INT8), "01");

    ByteBuffer hex = ByteBuffer.wrap(new byte[] {'x', '0', '7', 'x'}, 1, 2);
    Encoded encoded = Encoded.of(hex, Format.HEX).withType("tensor<int8>(x[1])");
    assertArrayEquals(new float[] {7}, client.decode(encoded, FLOATS).tensor().toFloatArray());
    assertEquals(1, hex.position());
  }

  @Test
  void whatWouldBeChangedInSilenceIsRefused() {
    String lone = "a\uD83D";
    var label =
        assertThrows(IllegalArgumentException.class, () -> ONE.withLabels(List.of("😀", lone)));
    assertTrue(label.getMessage().startsWith("label 1 "), label.getMessage());
    assertThrows(IllegalArgumentException.class, () -> ONE.withIndexedDimensions(lone));
    assertThrows(IllegalArgumentException.class, () -> ONE.withMappedDimensions("\uDE00"));
    assertThrows(IllegalArgumentException.class, () -> HEX.withType(lone));
    assertThrows(IllegalArgumentException.class, () -> Encoded.of(lone, Format.JSON));
    assertThrows(IllegalArgumentException.class, () -> Encoded.of("0601", Format.BINARY));
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(new float[1], (1L << 32) + 1));
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(new float[1], -1));
    assertThrows(
        IllegalArgumentException.class,
        () -> Tensor.of(ByteBuffer.allocate(7), ElementType.FLOAT32));
    assertThrows(IllegalStateException.class, () -> client.encode(ONE, BINARY).text());

    Encoded notUtf8 =
        Encoded.of(new byte[] {'{', '"', -1, '"', ':', '1', '}'}, Format.JSON)
            .withType("tensor(k{})");
    assertThrows(IllegalStateException.class, notUtf8::text);
    assertEquals(
        Status.Code.INVALID_ARGUMENT,
        assertThrows(TensorwireException.class, () -> client.decode(notUtf8, FLOATS)).code());
  }

  @Test
  void shapesNamesAndLabelsComeBack() {
    assertComesBack("tensor()", Tensor.scalar(7));
    assertComesBack(
        "tensor(y[2],x[3])",
        Tensor.of(new double[] {1, 2, 3, 4, 5, 6}, 2, 3).withIndexedDimensions("y", "x"));
    assertComesBack(
        "tensor(k{},x[3])",
        Tensor.of(new double[0], 0, 3).withIndexedDimensions("x").withMappedDimensions("k"));
    assertComesBack(
        "tensor(q{},p{})",
        Tensor.of(new double[] {1, 2})
            .withMappedDimensions("q", "p")
            .withLabels(List.of("0", "é", "😀", " ")));
  }

  private void assertComesBack(String type, Tensor tensor) {
    Tensor back =
        client
            .decode(client.encode(tensor, BINARY).withType(type), DecodeOptions.asStored())
            .tensor();
    assertEquals(parts(tensor), parts(back));
  }

  private static List<Object> parts(Tensor tensor) {
    return List.of(
        Arrays.toString(tensor.toDoubleArray()),
        Arrays.toString(tensor.shape()),
        tensor.indexedDimensions(),
        tensor.mappedDimensions(),
        tensor.labels());
  }
}
