package tensorwire;

/**
 * What becomes of a value that the target type cannot hold exactly. The default is Vespa's way
 * between floating types, and {@link #EXACT} for integers.
 */
public enum Rounding {
  NEAREST_EVEN(tensorwire.v1.Rounding.ROUNDING_NEAREST_EVEN),
  TOWARD_ZERO(tensorwire.v1.Rounding.ROUNDING_TOWARD_ZERO),
  /** Such a value is an error. */
  EXACT(tensorwire.v1.Rounding.ROUNDING_EXACT);

  final tensorwire.v1.Rounding wire;

  Rounding(tensorwire.v1.Rounding wire) {
    this.wire = wire;
  }
}
