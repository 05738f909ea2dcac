package tensorwire;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** All of a {@link Tensor} but its elements. Immutable. */
public final class Layout {
  private static final long MAX_SIZE = 0xFFFF_FFFFL;

  private final ElementType elementType;
  private final long[] shape;
  private final List<String> indexed;
  private final List<String> mapped;
  private final List<String> labels;
  private final long labelBytes;
  private final boolean open;

  private Layout(
      ElementType elementType,
      long[] shape,
      List<String> indexed,
      List<String> mapped,
      List<String> labels,
      boolean open) {
    this.elementType = Objects.requireNonNull(elementType);
    this.shape = shape;
    this.indexed = indexed;
    this.mapped = mapped;
    this.labels = labels;
    this.open = open;
    long bytes = 0;
    for (String label : labels) {
      bytes += Unicode.utf8Length(label);
    }
    this.labelBytes = bytes;
  }

  /**
   * Describes elements in row-major order.
   *
   * @param shape the axes, outermost first; with mapped dimensions, axis 0 counts the blocks. It is
   *     empty for a scalar, and may be where the type gives all sizes.
   */
  public static Layout of(ElementType elementType, long... shape) {
    long[] sizes = shape.clone();
    for (int axis = 0; axis < sizes.length; axis++) {
      if (sizes[axis] < 0 || sizes[axis] > MAX_SIZE) {
        throw new IllegalArgumentException(
            "axis " + axis + " has size " + sizes[axis] + ", which is not from 0 to " + MAX_SIZE);
      }
    }
    return new Layout(elementType, sizes, List.of(), List.of(), List.of(), false);
  }

  /** See {@link #isOpen}. */
  static Layout open() {
    return new Layout(ElementType.FLOAT64, new long[] {0}, List.of(), List.of(), List.of(), true);
  }

  static Layout of(tensorwire.v1.Tensor message, List<String> labels) {
    return new Layout(
        ElementType.of(message.getElementType()),
        message.getShapeList().stream().mapToLong(Integer::toUnsignedLong).toArray(),
        List.copyOf(message.getIndexedDimensionsList()),
        List.copyOf(message.getMappedDimensionsList()),
        List.copyOf(labels),
        false);
  }

  /** Names the indexed axes. Default: the names in the type, else d0, d1, ... */
  public Layout withIndexedDimensions(String... names) {
    List<String> checked = Unicode.checkedCopy("indexed dimension", Arrays.asList(names));
    return new Layout(elementType, shape, checked, mapped, labels, open);
  }

  /** Names the mapped dimensions. Default: those in the type. */
  public Layout withMappedDimensions(String... names) {
    List<String> checked = Unicode.checkedCopy("mapped dimension", Arrays.asList(names));
    return new Layout(elementType, shape, indexed, checked, labels, open);
  }

  /**
   * Sets, block after block, one label per mapped dimension. None may be empty. With no labels,
   * each mapped dimension takes a leading axis and is numbered from "0".
   */
  public Layout withLabels(List<String> labels) {
    return new Layout(
        elementType, shape, indexed, mapped, Unicode.checkedCopy("label", labels), open);
  }

  Layout withElementType(ElementType type) {
    return new Layout(type, shape, indexed, mapped, labels, open);
  }

  Layout withFirstAxis(long size, List<String> labels) {
    long[] sizes = new long[shape.length + 1];
    sizes[0] = size;
    System.arraycopy(shape, 0, sizes, 1, shape.length);
    return new Layout(elementType, sizes, indexed, mapped, labels, false);
  }

  Layout withoutFirstAxis() {
    if (open) {
      return this;
    }
    long[] sizes = Arrays.copyOfRange(shape, 1, shape.length);
    return new Layout(elementType, sizes, indexed, mapped, List.of(), false);
  }

  public ElementType elementType() {
    return elementType;
  }

  public long[] shape() {
    return shape.clone();
  }

  public List<String> indexedDimensions() {
    return indexed;
  }

  public List<String> mappedDimensions() {
    return mapped;
  }

  public List<String> labels() {
    return labels;
  }

  /** Whether it is of an empty container, which shows neither its other axes nor its elements. */
  boolean isOpen() {
    return open;
  }

  int rank() {
    return shape.length;
  }

  long axis(int index) {
    return shape[index];
  }

  /** The size of the elements that the shape calls for, or Long.MAX_VALUE if it is more. */
  long bytes() {
    long bytes = elementType.bytes();
    for (long size : shape) {
      bytes =
          Math.multiplyHigh(bytes, size) != 0 || bytes * size < 0 ? Long.MAX_VALUE : bytes * size;
    }
    return bytes;
  }

  long labelBytes() {
    return labelBytes;
  }

  boolean hasNamesOf(Layout other) {
    return this == other || indexed.equals(other.indexed) && mapped.equals(other.mapped);
  }

  /** Whether the element types are the same, and the sizes from the given axis on. */
  boolean hasElementsOf(Layout other, int axis) {
    return elementType == other.elementType
        && Arrays.equals(shape, axis, shape.length, other.shape, axis, other.shape.length);
  }

  /** All but the elements and labels, which a stream sends apart. */
  tensorwire.v1.Tensor.Builder message() {
    var message = tensorwire.v1.Tensor.newBuilder().setElementType(elementType.wire);
    // With no shape, the server takes the sizes from the type.
    for (int axis = 0; axis < shape.length && !open; axis++) {
      message.addShape((int) shape[axis]);
    }
    return message.addAllIndexedDimensions(indexed).addAllMappedDimensions(mapped);
  }

  /**
   * Counts the labels of the blocks that begin in the first bytes. Sending no more than those
   * spares the server from holding them all until their cells come.
   */
  int labelsDue(long bytes) {
    if (shape.length == 0 || shape[0] == 0 || labels.size() % shape[0] != 0) {
      return labels.size();
    }
    // Dividing axis by axis cannot overflow, as the size of a block could.
    long lastBlock = (bytes - 1) / elementType.bytes();
    for (int axis = 1; axis < shape.length; axis++) {
      lastBlock /= Math.max(1, shape[axis]);
    }
    return (int) (Math.min(lastBlock + 1, shape[0]) * (labels.size() / shape[0]));
  }

  @Override
  public String toString() {
    return elementType + Arrays.toString(shape);
  }
}
