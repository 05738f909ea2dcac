package tensorwire;

import java.math.BigDecimal;
import java.net.URI;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.UUID;

/**
 * The text of the values that have no parts. Only known classes have one: toString may not be it.
 */
final class Scalars {
  /** Java prints a number from here on with an exponent, and with fewer digits than it has. */
  private static final double SHORTENED = 1e7;

  private Scalars() {}

  /** What an optional holds, or null. Any other value stays as it is. */
  static Object present(Object value) {
    if (value instanceof Optional<?> optional) {
      return present(optional.orElse(null));
    } else if (value instanceof OptionalInt optional) {
      return optional.isPresent() ? optional.getAsInt() : null;
    } else if (value instanceof OptionalLong optional) {
      return optional.isPresent() ? optional.getAsLong() : null;
    } else if (value instanceof OptionalDouble optional) {
      return optional.isPresent() ? optional.getAsDouble() : null;
    }
    return value;
  }

  /** Returns null for a value that is no string in JSON. */
  static String text(Object value) {
    if (value instanceof CharSequence
        || value instanceof Character
        || value instanceof UUID
        || value instanceof URI
        || value instanceof Duration
        || value instanceof Period) {
      return value.toString();
    } else if (value instanceof Enum<?> constant) {
      return constant.name();
    } else if (value instanceof OffsetDateTime || value instanceof ZonedDateTime) {
      return DateTimeFormatter.ISO_OFFSET_DATE_TIME.format((TemporalAccessor) value);
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    }
    // Those of other packages have other calendars.
    boolean isIso =
        value instanceof TemporalAccessor && value.getClass().getPackageName().equals("java.time");
    return isIso ? value.toString() : null;
  }

  /** The same number, in a class that prints all that an integer field would keep of it. */
  static Number printable(Number number) {
    if (number instanceof Float || number instanceof Double) {
      double size = Math.abs(number.doubleValue());
      if (size >= SHORTENED && size <= 0x1p63 && size == Math.rint(size)) {
        return new BigDecimal(number.doubleValue()).setScale(1);
      }
    }
    return number;
  }

  static String key(Object key) {
    if (key instanceof String text) {
      return text;
    } else if (key instanceof Number number) {
      return printable(number).toString();
    }
    String text = key instanceof Boolean ? key.toString() : text(key);
    if (text == null) {
      throw new IllegalArgumentException("a key is " + Nested.kindOf(key) + ", which has no text");
    }
    return text;
  }
}
