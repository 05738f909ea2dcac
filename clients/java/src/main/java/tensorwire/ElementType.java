package tensorwire;

/** How the caller stores an element. */
public enum ElementType {
  FLOAT64(tensorwire.v1.ElementType.ELEMENT_TYPE_FLOAT64, 8),
  FLOAT32(tensorwire.v1.ElementType.ELEMENT_TYPE_FLOAT32, 4),
  FLOAT16(tensorwire.v1.ElementType.ELEMENT_TYPE_FLOAT16, 2),
  BFLOAT16(tensorwire.v1.ElementType.ELEMENT_TYPE_BFLOAT16, 2),
  INT8(tensorwire.v1.ElementType.ELEMENT_TYPE_INT8, 1),
  INT16(tensorwire.v1.ElementType.ELEMENT_TYPE_INT16, 2),
  INT32(tensorwire.v1.ElementType.ELEMENT_TYPE_INT32, 4),
  INT64(tensorwire.v1.ElementType.ELEMENT_TYPE_INT64, 8),
  UINT8(tensorwire.v1.ElementType.ELEMENT_TYPE_UINT8, 1),
  UINT16(tensorwire.v1.ElementType.ELEMENT_TYPE_UINT16, 2),
  UINT32(tensorwire.v1.ElementType.ELEMENT_TYPE_UINT32, 4),
  UINT64(tensorwire.v1.ElementType.ELEMENT_TYPE_UINT64, 8),
  BOOL(tensorwire.v1.ElementType.ELEMENT_TYPE_BOOL, 1);

  final tensorwire.v1.ElementType wire;
  private final int bytes;

  ElementType(tensorwire.v1.ElementType wire, int bytes) {
    this.wire = wire;
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  boolean isInteger() {
    return switch (this) {
      case INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64 -> true;
      case FLOAT64, FLOAT32, FLOAT16, BFLOAT16, BOOL -> false;
    };
  }

  static ElementType of(tensorwire.v1.ElementType wire) {
    for (ElementType type : values()) {
      if (type.wire == wire) {
        return type;
      }
    }
    throw TensorwireException.unexpected("the element type " + wire);
  }
}
