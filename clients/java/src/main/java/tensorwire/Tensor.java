package tensorwire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/**
 * Elements in row-major order, with their shape, names and labels.
 *
 * <p>The {@code of} methods make a vector if they get no shape. They do not copy, so the data must
 * not change during a call. Of a buffer they take the remaining elements, in the buffer's own byte
 * order, and they leave its position alone.
 *
 * <p>The {@code to...Array} methods convert nothing: they throw {@link IllegalStateException} for
 * elements of another type. Ask for the type in {@link DecodeOptions#to}.
 */
public final class Tensor {
  private final Layout layout;
  final Elements elements;

  Tensor(Layout layout, Elements elements) {
    this.layout = layout;
    this.elements = elements;
  }

  public static Tensor scalar(double value) {
    return new Tensor(Layout.of(ElementType.FLOAT64), of(new double[] {value}).elements);
  }

  public static Tensor of(double[] data, long... shape) {
    return of(DoubleBuffer.wrap(data), shape);
  }

  public static Tensor of(DoubleBuffer data, long... shape) {
    DoubleBuffer view = data.slice();
    return of(
        ElementType.FLOAT64,
        view.remaining(),
        shape,
        (bytes, index, count) -> bytes.asDoubleBuffer().put(0, view, index, count));
  }

  public static Tensor of(float[] data, long... shape) {
    return of(FloatBuffer.wrap(data), shape);
  }

  public static Tensor of(FloatBuffer data, long... shape) {
    FloatBuffer view = data.slice();
    return of(
        ElementType.FLOAT32,
        view.remaining(),
        shape,
        (bytes, index, count) -> bytes.asFloatBuffer().put(0, view, index, count));
  }

  public static Tensor of(long[] data, long... shape) {
    return of(LongBuffer.wrap(data), shape);
  }

  public static Tensor of(LongBuffer data, long... shape) {
    LongBuffer view = data.slice();
    return of(
        ElementType.INT64,
        view.remaining(),
        shape,
        (bytes, index, count) -> bytes.asLongBuffer().put(0, view, index, count));
  }

  public static Tensor of(int[] data, long... shape) {
    return of(IntBuffer.wrap(data), shape);
  }

  public static Tensor of(IntBuffer data, long... shape) {
    IntBuffer view = data.slice();
    return of(
        ElementType.INT32,
        view.remaining(),
        shape,
        (bytes, index, count) -> bytes.asIntBuffer().put(0, view, index, count));
  }

  public static Tensor of(short[] data, long... shape) {
    return of(ShortBuffer.wrap(data), shape);
  }

  public static Tensor of(ShortBuffer data, long... shape) {
    ShortBuffer view = data.slice();
    return of(
        ElementType.INT16,
        view.remaining(),
        shape,
        (bytes, index, count) -> bytes.asShortBuffer().put(0, view, index, count));
  }

  /** Takes the bytes as INT8, which is also how bits that are already packed are sent. */
  public static Tensor of(byte[] data, long... shape) {
    return of(ByteBuffer.wrap(data), ElementType.INT8, shape);
  }

  public static Tensor of(boolean[] data, long... shape) {
    return of(
        ElementType.BOOL,
        data.length,
        shape,
        (bytes, index, count) -> {
          for (int i = 0; i < count; i++) {
            bytes.put((byte) (data[index + i] ? 1 : 0));
          }
        });
  }

  /**
   * Takes elements of any type. A new or mapped buffer is big-endian until {@link
   * ByteBuffer#order(ByteOrder)} says otherwise, and most files of weights are little-endian.
   */
  public static Tensor of(ByteBuffer data, ElementType type, long... shape) {
    if (data.remaining() % type.bytes() != 0) {
      throw new IllegalArgumentException(
          data.remaining() + " bytes are not a whole number of " + type + " elements");
    }
    return switch (type.bytes()) {
      case Long.BYTES -> of(data.asLongBuffer(), shape).reinterpret(type);
      case Integer.BYTES -> of(data.asIntBuffer(), shape).reinterpret(type);
      case Short.BYTES -> of(data.asShortBuffer(), shape).reinterpret(type);
      default -> {
        ByteBuffer view = data.slice();
        yield of(
            type,
            view.remaining(),
            shape,
            (bytes, index, count) -> bytes.put(bytes.position(), view, index, count));
      }
    };
  }

  /**
   * Takes base64 of little-endian elements, as embedding APIs give it.
   *
   * @throws IllegalArgumentException if the text is not base64, or not of whole elements
   */
  public static Tensor fromBase64(String text, ElementType type, long... shape) {
    byte[] bytes = Base64.getDecoder().decode(text);
    return of(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN), type, shape);
  }

  /** Takes rows, such as a float[][] or a float[][][], as one array. See {@link #of(List)}. */
  public static Tensor of(Object[] rows) {
    return of(Arrays.asList(rows));
  }

  /**
   * Takes numbers, or primitive arrays, or lists of these to any depth, as one array. Boxed numbers
   * keep their type; a mix of them is INT64 if all are integers, and else FLOAT64.
   *
   * @throws IllegalArgumentException with the index, for a null, for anything else that is not a
   *     number, for rows of different lengths, and for an integer that FLOAT64 would round
   */
  public static Tensor of(List<?> values) {
    return Nested.of(values);
  }

  /**
   * Takes a block for each key, in the map's order. A key is a label, as a string or an integer, or
   * a list of them for several mapped dimensions; so is each level of nested maps. A value is a
   * number, a primitive array, or what {@link #of(List)} takes, and is refused as there.
   */
  public static Tensor of(Map<?, ?> blocks) {
    return Nested.of(blocks);
  }

  static Tensor empty() {
    return new Tensor(Layout.open(), Elements.joined(List.of()));
  }

  private static Tensor of(ElementType type, int count, long[] shape, Elements.Copier fill) {
    Layout layout = shape.length == 0 ? Layout.of(type, count) : Layout.of(type, shape);
    return new Tensor(layout, Elements.of(count, type.bytes(), fill));
  }

  /**
   * Takes the same bits as another type of the same size, for the types that Java lacks: a short[]
   * as BFLOAT16, or UINT8 as INT8 to get a byte[].
   */
  public Tensor reinterpret(ElementType type) {
    if (type.bytes() != elementType().bytes()) {
      throw new IllegalArgumentException(elementType() + " and " + type + " differ in size");
    }
    return new Tensor(layout.withElementType(type), elements);
  }

  /** See {@link Layout#withIndexedDimensions}. */
  public Tensor withIndexedDimensions(String... names) {
    return new Tensor(layout.withIndexedDimensions(names), elements);
  }

  /** See {@link Layout#withMappedDimensions}. */
  public Tensor withMappedDimensions(String... names) {
    return new Tensor(layout.withMappedDimensions(names), elements);
  }

  /** See {@link Layout#withLabels}. */
  public Tensor withLabels(List<String> labels) {
    return new Tensor(layout.withLabels(labels), elements);
  }

  public Layout layout() {
    return layout;
  }

  public ElementType elementType() {
    return layout.elementType();
  }

  public long[] shape() {
    return layout.shape();
  }

  public List<String> indexedDimensions() {
    return layout.indexedDimensions();
  }

  public List<String> mappedDimensions() {
    return layout.mappedDimensions();
  }

  public List<String> labels() {
    return layout.labels();
  }

  /** Copies FLOAT64 elements. */
  public double[] toDoubleArray() {
    double[] array = new double[countOf(ElementType.FLOAT64)];
    copyTo((bytes, index, count) -> bytes.asDoubleBuffer().get(array, index, count));
    return array;
  }

  /** Copies FLOAT32 elements. */
  public float[] toFloatArray() {
    float[] array = new float[countOf(ElementType.FLOAT32)];
    copyTo((bytes, index, count) -> bytes.asFloatBuffer().get(array, index, count));
    return array;
  }

  /** Copies INT64 elements. */
  public long[] toLongArray() {
    long[] array = new long[countOf(ElementType.INT64)];
    copyTo((bytes, index, count) -> bytes.asLongBuffer().get(array, index, count));
    return array;
  }

  /** Copies INT32 elements. */
  public int[] toIntArray() {
    int[] array = new int[countOf(ElementType.INT32)];
    copyTo((bytes, index, count) -> bytes.asIntBuffer().get(array, index, count));
    return array;
  }

  /** Copies INT16 elements. */
  public short[] toShortArray() {
    short[] array = new short[countOf(ElementType.INT16)];
    copyTo((bytes, index, count) -> bytes.asShortBuffer().get(array, index, count));
    return array;
  }

  /** Copies INT8 elements. */
  public byte[] toByteArray() {
    byte[] array = new byte[countOf(ElementType.INT8)];
    copyTo((bytes, index, count) -> bytes.get(array, index, count));
    return array;
  }

  /** Copies BOOL elements. */
  public boolean[] toBooleanArray() {
    boolean[] array = new boolean[countOf(ElementType.BOOL)];
    copyTo(
        (bytes, index, count) -> {
          for (int i = 0; i < count; i++) {
            array[index + i] = bytes.get() != 0;
          }
        });
    return array;
  }

  /** Returns elements of any type, up to 2 GiB of them, in a read-only, little-endian buffer. */
  public ByteBuffer toByteBuffer() {
    return elements.all().asReadOnlyByteBuffer().slice().order(ByteOrder.LITTLE_ENDIAN);
  }

  Tensor copy() {
    return new Tensor(layout, elements.copy());
  }

  long inputBytes() {
    return elements.size() + layout.labelBytes();
  }

  private int countOf(ElementType type) {
    if (elementType() != type && !layout.isOpen()) {
      boolean sameBits = type.isInteger() && type.bytes() == elementType().bytes();
      throw new IllegalStateException(
          "the elements are "
              + elementType()
              + (sameBits ? "; take their bits with reinterpret(" + type + "), or" : ";")
              + " decode their values with DecodeOptions.to("
              + type
              + ")");
    }
    return Math.toIntExact(elements.size() / type.bytes());
  }

  private void copyTo(Elements.Copier drain) {
    elements.copyTo(elementType().bytes(), drain);
  }

  @Override
  public String toString() {
    return "Tensor(" + layout + ")";
  }
}
