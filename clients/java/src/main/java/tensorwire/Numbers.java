package tensorwire;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Gathers boxed values into elements of their own type. A mix, as a JSON parser gives, becomes
 * INT64 if all are integers and else FLOAT64, which must then hold each integer exactly.
 */
final class Numbers {
  /** A double holds every integer up to this. */
  private static final long EXACT = 1L << 53;

  private final Supplier<String> place;
  private final List<Object> values = new ArrayList<>();
  private ElementType type;

  /** Tells of the first integer that a double cannot hold. */
  private String inexact;

  /** The supplier tells where the value that is being added lies. */
  Numbers(Supplier<String> place) {
    this.place = place;
  }

  boolean isEmpty() {
    return values.isEmpty();
  }

  /** Takes a Number or a Boolean. */
  void add(Object given) {
    Object value = typeOf(given) == null ? asLongOrDouble((Number) given) : given;
    ElementType own = typeOf(value);
    if (type == null || type == own) {
      type = own;
    } else if (type == ElementType.BOOL || own == ElementType.BOOL) {
      throw new IllegalArgumentException(place.get() + " makes a mix of booleans and numbers");
    } else {
      type = type.isInteger() && own.isInteger() ? ElementType.INT64 : ElementType.FLOAT64;
    }
    if (inexact == null && value instanceof Long whole && (whole > EXACT || whole < -EXACT)) {
      checkExact(BigDecimal.valueOf(whole));
    }
    values.add(value);
  }

  /** Null for any but the boxed primitives. */
  static ElementType typeOf(Object value) {
    if (value instanceof Float) {
      return ElementType.FLOAT32;
    } else if (value instanceof Double) {
      return ElementType.FLOAT64;
    } else if (value instanceof Integer) {
      return ElementType.INT32;
    } else if (value instanceof Long) {
      return ElementType.INT64;
    } else if (value instanceof Short) {
      return ElementType.INT16;
    } else if (value instanceof Byte) {
      return ElementType.INT8;
    }
    return value instanceof Boolean ? ElementType.BOOL : null;
  }

  /** Any other kind of number is known by its text, since its accessors cut it in silence. */
  private Number asLongOrDouble(Number number) {
    BigDecimal decimal;
    try {
      decimal = new BigDecimal(number.toString());
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(place.get() + " is " + number + ", not a decimal", e);
    }
    boolean whole = decimal.scale() == 0;
    if (whole && decimal.unscaledValue().bitLength() < Long.SIZE) {
      return decimal.longValue();
    }
    // A BigDecimal has no negative zero.
    double nearest = Double.parseDouble(number.toString());
    if (Double.isInfinite(nearest)) {
      throw new IllegalArgumentException(place.get() + " is too large for a double");
    } else if (whole && inexact == null) {
      checkExact(decimal);
    }
    return nearest;
  }

  private void checkExact(BigDecimal whole) {
    if (new BigDecimal(whole.doubleValue()).compareTo(whole) != 0) {
      inexact = place.get() + " is " + whole + ", which a double cannot hold exactly";
    }
  }

  /** Returns a vector. */
  Tensor finish() {
    if (type == ElementType.FLOAT64 && inexact != null) {
      throw new IllegalArgumentException(inexact + ", and not all values fit in a long");
    }
    return vector(type, values);
  }

  /** The type must hold each of the values. */
  static Tensor vector(ElementType type, List<Object> values) {
    Elements.Copier fill =
        (bytes, index, count) -> {
          for (Object value : values.subList(index, index + count)) {
            Number number =
                value instanceof Boolean flag ? (Number) (flag ? 1 : 0) : (Number) value;
            switch (type) {
              case FLOAT64 -> bytes.putDouble(number.doubleValue());
              case FLOAT32 -> bytes.putFloat(number.floatValue());
              case INT64 -> bytes.putLong(number.longValue());
              case INT32 -> bytes.putInt(number.intValue());
              case INT16 -> bytes.putShort(number.shortValue());
              case INT8, BOOL -> bytes.put(number.byteValue());
              default -> throw new AssertionError("Java boxes no " + type);
            }
          }
        };
    return new Tensor(
        Layout.of(type, values.size()), Elements.of(values.size(), type.bytes(), fill));
  }
}
