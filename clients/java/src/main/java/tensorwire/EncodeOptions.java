package tensorwire;

import tensorwire.v1.EncodeRequest;

/** What to make of an array. Immutable. */
public final class EncodeOptions {
  final Format format;

  /** A request without the tensor. */
  final EncodeRequest wire;

  private EncodeOptions(Format format, EncodeRequest.Builder wire) {
    this.format = format;
    this.wire = wire.setFormat(format.wire).build();
  }

  /** Encodes to the format, with the cell type that suits the elements. */
  public static EncodeOptions to(Format format) {
    return new EncodeOptions(format, EncodeRequest.newBuilder());
  }

  /** The field's type as a schema has it: <code>tensor&lt;bfloat16&gt;(token{},x[128])</code>. */
  public EncodeOptions withType(String type) {
    return new EncodeOptions(format, wire.toBuilder().setType(Unicode.check("the type", type)));
  }

  public EncodeOptions withCellType(CellType cellType) {
    return new EncodeOptions(format, wire.toBuilder().setCellType(cellType.wire));
  }

  public EncodeOptions withConversion(Conversion conversion) {
    return new EncodeOptions(format, wire.toBuilder().setConversion(conversion.wire));
  }

  /**
   * Stores one bit per element along the last axis, 1 if it is above zero. The type then gives the
   * packed size.
   */
  public EncodeOptions withPackBits(boolean pack) {
    return new EncodeOptions(format, wire.toBuilder().setPackBits(pack));
  }

  /** A request without the elements and labels. */
  EncodeRequest.Builder header(Layout layout) {
    var header = wire.toBuilder().setTensor(layout.message());
    if (layout.isOpen()) {
      // There is nothing to cut, and the server would ask for the shape.
      header.getConversionBuilder().clearTruncate();
    }
    return header;
  }
}
