package tensorwire;

import tensorwire.v1.ConvertRequest;

/** What to make of an encoded tensor. Immutable. */
public final class ConvertOptions {
  final Format format;

  private final ConvertRequest wire;

  private ConvertOptions(Format format, ConvertRequest.Builder wire) {
    this.format = format;
    this.wire = wire.setToFormat(format.wire).build();
  }

  /** Converts to the format, and keeps the cell type. */
  public static ConvertOptions to(Format format) {
    return new ConvertOptions(format, ConvertRequest.newBuilder());
  }

  public ConvertOptions withCellType(CellType cellType) {
    return new ConvertOptions(format, wire.toBuilder().setToCellType(cellType.wire));
  }

  public ConvertOptions withConversion(Conversion conversion) {
    return new ConvertOptions(format, wire.toBuilder().setConversion(conversion.wire));
  }

  /**
   * Stores one bit per cell along the last indexed dimension, 1 if it is above zero. The source's
   * type has the size before packing.
   */
  public ConvertOptions withPackBits(boolean pack) {
    return new ConvertOptions(format, wire.toBuilder().setPackBits(pack));
  }

  /** A request without the encoded tensor. */
  ConvertRequest.Builder header(Format from, String type) {
    return wire.toBuilder().setFormat(from.wire).setType(type);
  }
}
