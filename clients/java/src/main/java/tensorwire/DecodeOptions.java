package tensorwire;

import tensorwire.v1.DecodeRequest;

/** How cells become elements. Immutable. */
public final class DecodeOptions {
  /** The most bytes that an element takes. */
  private final int width;

  /** A request without the encoded tensor, its format and its type. */
  final DecodeRequest wire;

  private DecodeOptions(int width, DecodeRequest.Builder wire) {
    this.width = width;
    this.wire = wire.build();
  }

  /** Decodes to elements of the given type. */
  public static DecodeOptions to(ElementType type) {
    return new DecodeOptions(type.bytes(), DecodeRequest.newBuilder().setElementType(type.wire));
  }

  /** Decodes to elements of the cells' own type. */
  public static DecodeOptions asStored() {
    return new DecodeOptions(Double.BYTES, DecodeRequest.newBuilder());
  }

  public DecodeOptions withConversion(Conversion conversion) {
    return new DecodeOptions(width, wire.toBuilder().setConversion(conversion.wire));
  }

  /** Gives eight elements of 0 or 1 for each int8 cell. */
  public DecodeOptions withUnpackBits(boolean unpack) {
    return new DecodeOptions(width, wire.toBuilder().setUnpackBits(unpack));
  }

  int bytesPerCell() {
    return wire.getUnpackBits() ? 8 * width : width;
  }
}
