package tensorwire;

/** What each vector along the last axis is divided by. A vector of zeros stays zero. */
public enum Normalize {
  /** Its Euclidean length. */
  L2(tensorwire.v1.Normalize.NORMALIZE_L2),
  /** Its greatest magnitude, so that a scale of 127 uses all of int8. */
  MAX(tensorwire.v1.Normalize.NORMALIZE_MAX);

  final tensorwire.v1.Normalize wire;

  Normalize(tensorwire.v1.Normalize wire) {
    this.wire = wire;
  }
}
