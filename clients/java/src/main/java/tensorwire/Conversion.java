package tensorwire;

/** What happens to a value on its way to another type. Immutable. */
public final class Conversion {
  private static final Conversion DEFAULTS = new Conversion(tensorwire.v1.Conversion.newBuilder());

  final tensorwire.v1.Conversion wire;

  private Conversion(tensorwire.v1.Conversion.Builder wire) {
    this.wire = wire.build();
  }

  /** A value that would wrap, turn infinite or lose its fraction is an error. */
  public static Conversion defaults() {
    return DEFAULTS;
  }

  public Conversion withRounding(Rounding rounding) {
    return new Conversion(wire.toBuilder().setRounding(rounding.wire));
  }

  /** Clamps values to the target's range. */
  public Conversion withSaturate(boolean saturate) {
    return new Conversion(wire.toBuilder().setSaturate(saturate));
  }

  /** Multiplies each value first: 127 quantizes unit vectors to int8. */
  public Conversion withScale(double scale) {
    return new Conversion(wire.toBuilder().setScale(scale));
  }

  /** Makes NaN and infinity errors. */
  public Conversion withRejectNonFinite(boolean reject) {
    return new Conversion(wire.toBuilder().setRejectNonFinite(reject));
  }

  /**
   * Says that the numbers already are the cells' bits: UINT8, or 128 to 255 in another type, for
   * int8, and INT16 or UINT16 for bfloat16. Decoding does the reverse.
   */
  public Conversion withReinterpret(boolean reinterpret) {
    return new Conversion(wire.toBuilder().setReinterpret(reinterpret));
  }

  /** Keeps the leading elements of the last axis, as many as the type takes. */
  public Conversion withTruncate(boolean truncate) {
    return new Conversion(wire.toBuilder().setTruncate(truncate));
  }

  /** Normalizes along the last axis, after truncating and before scaling. */
  public Conversion withNormalize(Normalize normalize) {
    return new Conversion(wire.toBuilder().setNormalize(normalize.wire));
  }

  /** Leaves out the blocks whose cells are all zero. The others keep their labels or numbers. */
  public Conversion withDropZeros(boolean drop) {
    return new Conversion(wire.toBuilder().setDropZeros(drop));
  }
}
