package tensorwire;

/** An encoded form of a tensor. */
public enum Format {
  /** The content of a .tbf file. */
  BINARY(tensorwire.v1.Format.FORMAT_BINARY, 8),
  /** The cells of a dense tensor, without the type. */
  HEX(tensorwire.v1.Format.FORMAT_HEX, 16),
  /** Vespa's tensor JSON. */
  JSON(tensorwire.v1.Format.FORMAT_JSON, 26),
  /** JSON with hex for the dense parts. */
  JSON_HEX(tensorwire.v1.Format.FORMAT_JSON_HEX, 16),
  /** A literal, as a query takes it. */
  LITERAL(tensorwire.v1.Format.FORMAT_LITERAL, 26);

  final tensorwire.v1.Format wire;

  /** The most bytes that a cell takes: a double, with its separator. */
  final int cellSize;

  Format(tensorwire.v1.Format wire, int cellSize) {
    this.wire = wire;
    this.cellSize = cellSize;
  }
}
