package tensorwire;

import java.util.Objects;

/** What to make of an encoded tensor. Immutable. */
public final class ConvertOptions {
  final Format format;

  /** Null to keep the cell type. */
  final CellType cellType;

  final Conversion conversion;

  private ConvertOptions(Format format, CellType cellType, Conversion conversion) {
    this.format = Objects.requireNonNull(format);
    this.cellType = cellType;
    this.conversion = Objects.requireNonNull(conversion);
  }

  /** Converts to the format, and keeps the cell type. */
  public static ConvertOptions to(Format format) {
    return new ConvertOptions(format, null, Conversion.defaults());
  }

  public ConvertOptions withCellType(CellType cellType) {
    return new ConvertOptions(format, Objects.requireNonNull(cellType), conversion);
  }

  public ConvertOptions withConversion(Conversion conversion) {
    return new ConvertOptions(format, cellType, conversion);
  }
}
