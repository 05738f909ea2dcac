package tensorwire;

import com.google.gson.stream.JsonWriter;
import com.google.protobuf.ByteString;
import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.Collection;

/** Writes a value of a record as JSON: exactly, or not at all. */
final class RecordJson {
  private RecordJson() {}

  static void write(Object given, JsonWriter out, int depth) throws IOException {
    Object value = Scalars.present(given);
    if (value == null) {
      out.nullValue();
    } else if (value instanceof String text) {
      out.value(text);
    } else if (value instanceof Number number) {
      number(number, out);
    } else if (value instanceof Boolean flag) {
      out.value(flag);
    } else if (value instanceof byte[] bytes) {
      out.value(Base64.getEncoder().encodeToString(bytes));
    } else if (value instanceof ByteBuffer bytes) {
      write(ByteString.copyFrom(bytes.slice()).toByteArray(), out, depth);
    } else if (value instanceof Encoded encoded) {
      write(encoded.toJsonValue(), out, depth);
    } else if (value instanceof Tensor tensor) {
      number(scalar(tensor), out);
    } else if (depth == Nested.MAX_DEPTH) {
      throw new IllegalArgumentException("the nesting is deeper than " + Nested.MAX_DEPTH);
    } else if (value instanceof Collection<?> items) {
      list(items.toArray(), out, depth);
    } else if (value.getClass().isArray() && !(value instanceof char[])) {
      list(value, out, depth);
    } else {
      textOrObject(value, out, depth);
    }
  }

  private static void number(Number number, JsonWriter out) throws IOException {
    boolean binary = number instanceof Float || number instanceof Double;
    if (binary && !Double.isFinite(number.doubleValue())) {
      // As Vespa spells them. A bare NaN would pass for a missing value, as pandas has it.
      out.value(number.toString());
    } else {
      out.value(Scalars.printable(number));
    }
  }

  private static double scalar(Tensor tensor) {
    if (tensor.layout().rank() > 0) {
      throw new IllegalArgumentException("a Tensor must be a member of the record itself");
    }
    return tensor.elementType() == ElementType.FLOAT32
        ? tensor.toFloatArray()[0]
        : tensor.toDoubleArray()[0];
  }

  private static void list(Object array, JsonWriter out, int depth) throws IOException {
    out.beginArray();
    for (int i = 0, length = Array.getLength(array); i < length; i++) {
      write(array instanceof Object[] items ? items[i] : Array.get(array, i), out, depth + 1);
    }
    out.endArray();
  }

  private static void textOrObject(Object value, JsonWriter out, int depth) throws IOException {
    String text = Scalars.text(value);
    if (text != null) {
      out.value(text);
      return;
    }
    Members members = Members.of(value);
    if (members == null) {
      throw new IllegalArgumentException(
          "found " + Nested.kindOf(value) + "; make a record, a map, a list or a string of it");
    }
    out.beginObject();
    for (int i = 0; i < members.size(); i++) {
      write(members.values()[i], out.name(members.names()[i]), depth + 1);
    }
    out.endObject();
  }
}
