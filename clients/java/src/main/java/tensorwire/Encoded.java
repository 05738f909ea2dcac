package tensorwire;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import com.google.gson.annotations.JsonAdapter;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.regex.Pattern;

/**
 * A tensor in one of Vespa's forms. An array or buffer is not copied, so it must not change during
 * a call.
 *
 * <p>Jackson and Gson write it as the value that Vespa takes, and read it from a hit's field.
 */
@JsonAdapter(JsonValues.Adapter.class)
public final class Encoded {
  private static final Pattern SCALAR_TYPE = Pattern.compile("[^(]*(\\(\\s*\\)\\s*)?");

  final ByteString data;
  private final Format format;
  private final String type;

  /** Whether the data is in an array or a buffer of the caller's. */
  private final boolean borrowed;

  Encoded(ByteString data, Format format, String type) {
    this(data, format, type, false);
  }

  private Encoded(ByteString data, Format format, String type, boolean borrowed) {
    this.data = data;
    this.borrowed = borrowed;
    this.format = Objects.requireNonNull(format);
    this.type = type;
  }

  /** Takes the binary form, or a text form as UTF-8. */
  public static Encoded of(byte[] data, Format format) {
    return new Encoded(UnsafeByteOperations.unsafeWrap(data), format, "", true);
  }

  /** Takes the buffer's remaining bytes, and leaves its position alone. */
  public static Encoded of(ByteBuffer data, Format format) {
    return new Encoded(UnsafeByteOperations.unsafeWrap(data.slice()), format, "", true);
  }

  public static Encoded of(String text, Format format) {
    if (format == Format.BINARY) {
      throw new IllegalArgumentException("the binary form is not text; pass its bytes");
    }
    return new Encoded(ByteString.copyFromUtf8(Unicode.check("the text", text)), format, "");
  }

  /**
   * Takes a field or a feature of a hit, as maps, lists, strings and numbers or as Gson's tree. A
   * string is hex, a literal or a number that is not finite. Null is decoded as NaN, as Vespa
   * writes a feature so, unless the type has dimensions: then the tensor is missing.
   *
   * @throws IllegalArgumentException for an object of any other class
   */
  @JsonCreator
  public static Encoded ofJsonValue(Object value) {
    return JsonValues.encoded(value);
  }

  /**
   * Sets the expected type, which is required where the data has none, as in hex. Decoded axes and
   * labels come in the order in which it names the dimensions; without it, in sorted order.
   */
  public Encoded withType(String type) {
    return new Encoded(data, format, Unicode.check("the type", type), borrowed);
  }

  public Format format() {
    return format;
  }

  /** In a result, the type as Vespa prints it. Otherwise the expected type, or "". */
  public String type() {
    return type;
  }

  /** The size in bytes. */
  public int size() {
    return data.size();
  }

  public byte[] toByteArray() {
    return data.toByteArray();
  }

  public void writeTo(OutputStream out) throws IOException {
    data.writeTo(out);
  }

  /**
   * Returns a text form.
   *
   * @throws IllegalStateException if the data is not text
   */
  public String text() {
    if (!isText()) {
      throw new IllegalStateException("the data is binary or not UTF-8; use toByteArray()");
    }
    return data.toStringUtf8();
  }

  /**
   * Returns a text form as a value for Jackson, Gson and the like: JSON as maps, lists, strings and
   * numbers, and hex or a literal as a string. They would write the {@link #text} of JSON as a
   * string, which Vespa refuses.
   *
   * @throws IllegalStateException if the data is not text, or not the JSON that it should be
   */
  @JsonValue
  public Object toJsonValue() {
    return format == Format.JSON || format == Format.JSON_HEX ? JsonValues.parse(text()) : text();
  }

  Encoded owned() {
    return borrowed
        ? new Encoded(UnsafeByteOperations.unsafeWrap(data.toByteArray()), format, type)
        : this;
  }

  /** The server reads a number that is not finite only as a cell. */
  static Encoded readable(Encoded given) {
    if (given == null) {
      throw missing();
    } else if (given.format != Format.JSON || given.size() > "\"-Infinity\"".length()) {
      return given;
    }
    String text = given.data.toStringUtf8();
    if (text.equals("null") && !SCALAR_TYPE.matcher(given.type).matches()) {
      throw missing();
    } else if (text.equals("null") || JsonValues.NON_FINITE.contains(text)) {
      String scalar = "{\"type\":\"tensor()\",\"values\":[" + text + "]}";
      return new Encoded(ByteString.copyFromUtf8(scalar), Format.JSON, given.type);
    }
    return given;
  }

  private static TensorwireException missing() {
    return TensorwireException.invalid(
        "INVALID_REQUEST", "the tensor is missing: it is null", null);
  }

  boolean isText() {
    return format != Format.BINARY && data.isValidUtf8();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Encoded that
        && format == that.format
        && type.equals(that.type)
        && data.equals(that.data);
  }

  @Override
  public int hashCode() {
    return Objects.hash(data, format, type);
  }

  @Override
  public String toString() {
    return "Encoded(" + format + ", " + size() + " bytes, " + type + ")";
  }
}
