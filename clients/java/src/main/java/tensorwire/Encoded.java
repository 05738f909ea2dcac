package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * A tensor in one of Vespa's forms. An array or buffer is not copied, so it must not change during
 * a call.
 */
public final class Encoded {
  final ByteString data;
  private final Format format;
  private final String type;

  Encoded(ByteString data, Format format, String type) {
    this.data = data;
    this.format = Objects.requireNonNull(format);
    this.type = type;
  }

  /** Takes the binary form, or a text form as UTF-8. */
  public static Encoded of(byte[] data, Format format) {
    return new Encoded(UnsafeByteOperations.unsafeWrap(data), format, "");
  }

  /** Takes the buffer's remaining bytes, and leaves its position alone. */
  public static Encoded of(ByteBuffer data, Format format) {
    return new Encoded(UnsafeByteOperations.unsafeWrap(data.slice()), format, "");
  }

  public static Encoded of(String text, Format format) {
    if (format == Format.BINARY) {
      throw new IllegalArgumentException("the binary form is not text; pass its bytes");
    }
    return new Encoded(ByteString.copyFromUtf8(Unicode.check("the text", text)), format, "");
  }

  /**
   * Sets the expected type, which is required where the data has none, as in hex. Decoded axes and
   * labels come in the order in which it names the dimensions; without it, in sorted order.
   */
  public Encoded withType(String type) {
    return new Encoded(data, format, Unicode.check("the type", type));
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
  public Object toJsonValue() {
    return format == Format.JSON || format == Format.JSON_HEX ? JsonValues.parse(text()) : text();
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
