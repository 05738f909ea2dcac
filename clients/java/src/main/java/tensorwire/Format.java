package tensorwire;

/** An encoded form of a tensor. */
public enum Format {
  /** The content of a .tbf file. */
  BINARY(tensorwire.v1.Format.FORMAT_BINARY),
  /** The cells of a dense tensor, without the type. */
  HEX(tensorwire.v1.Format.FORMAT_HEX),
  /** Vespa's tensor JSON. */
  JSON(tensorwire.v1.Format.FORMAT_JSON),
  /** JSON with hex for the dense parts. Feeds and queries take it; constants do not. */
  JSON_HEX(tensorwire.v1.Format.FORMAT_JSON_HEX),
  /** A literal, as a query takes it. */
  LITERAL(tensorwire.v1.Format.FORMAT_LITERAL);

  final tensorwire.v1.Format wire;

  Format(tensorwire.v1.Format wire) {
    this.wire = wire;
  }
}
