package tensorwire;

import tensorwire.v1.DecodeRequest;

/** How cells become elements. Immutable. */
public final class DecodeOptions {
  private final DecodeRequest wire;

  private DecodeOptions(DecodeRequest.Builder wire) {
    this.wire = wire.build();
  }

  /** Decodes to elements of the given type. */
  public static DecodeOptions to(ElementType type) {
    return new DecodeOptions(DecodeRequest.newBuilder().setElementType(type.wire));
  }

  /** Decodes to elements of the cells' own type. */
  public static DecodeOptions asStored() {
    return new DecodeOptions(DecodeRequest.newBuilder());
  }

  public DecodeOptions withConversion(Conversion conversion) {
    return new DecodeOptions(wire.toBuilder().setConversion(conversion.wire));
  }

  /** Gives eight elements of 0 or 1 for each int8 cell. */
  public DecodeOptions withUnpackBits(boolean unpack) {
    return new DecodeOptions(wire.toBuilder().setUnpackBits(unpack));
  }

  /** A request without the encoded tensor. */
  DecodeRequest.Builder header(Format from, String type) {
    return wire.toBuilder().setFormat(from.wire).setType(type);
  }
}
