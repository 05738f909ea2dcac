package tensorwire;

import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import tensorwire.v1.BadRow;

/** Splits one record after the other into a line of JSON and the arrays beside it. */
final class RecordWriter {
  /** Far more than a server takes, and little enough for a message's sizes to fit in an int. */
  private static final int MAX_SIZE = 1 << 30;

  /** Why a record cannot be written. The member is null if none is to blame. */
  record Fault(String member, RuntimeException cause) {
    /** The row is negative for a query, and the key null if there is none. */
    BadRow asBadRow(long row, String key) {
      String problem =
          cause instanceof IllegalArgumentException ? cause.getMessage() : cause.toString();
      String message = member == null ? problem : '"' + member + "\": " + problem;
      BadRow.Builder bad =
          TensorwireException.invalid("INVALID_VALUE", message, null).asBadRow(row);
      Optional.ofNullable(key).ifPresent(bad::setId);
      Optional.ofNullable(member).ifPresent(bad::setField);
      return bad.build();
    }
  }

  /** It is good until the next record is read. The fault is null if there is none. */
  record Written(ByteBuffer json, List<Beside> arrays, long size, Fault fault) {}

  private final Utf8Writer text = new Utf8Writer();

  Written write(Object record) {
    Members members = Members.NONE;
    try {
      members = members(record);
      return write(members, null);
    } catch (RuntimeException e) {
      return soundPart(members, e);
    }
  }

  private static Members members(Object record) {
    Members members = Members.of(record);
    if (members == null) {
      throw new IllegalArgumentException(
          "found " + Nested.kindOf(record) + ", where a Java record or a map belongs");
    }
    return members;
  }

  /** The rest of a bad record keeps its place in the message, and lets the server tell its id. */
  private Written soundPart(Members members, RuntimeException cause) {
    Fault first = null;
    Map<String, Object> sound = new LinkedHashMap<>();
    for (int i = 0; i < members.size(); i++) {
      try {
        write(members.only(i), null);
        sound.put(members.names()[i], members.values()[i]);
      } catch (RuntimeException e) {
        first = first == null ? new Fault(members.names()[i], e) : first;
      }
    }
    first = first == null ? new Fault(null, cause) : first;
    try {
      return write(Members.of(sound), first);
    } catch (RuntimeException e) {
      return write(Members.NONE, first);
    }
  }

  private Written write(Members members, Fault fault) {
    List<Beside> arrays = new ArrayList<>();
    long size = 0;
    text.clear();
    try {
      JsonWriter out = new JsonWriter(text).beginObject();
      for (int i = 0; i < members.size(); i++) {
        Object value = Scalars.present(members.values()[i]);
        Beside array = Beside.of(members.names()[i], value);
        RecordJson.write(array == null ? value : null, out.name(members.names()[i]), 0);
        if (array != null) {
          arrays.add(array);
          size += array.size();
        }
      }
      out.endObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    text.write('\n');
    ByteBuffer json = text.encoded();
    size += json.remaining();
    if (size > MAX_SIZE) {
      throw new IllegalArgumentException("found " + size + " bytes, and the limit is " + MAX_SIZE);
    }
    return new Written(json, arrays, size, fault);
  }
}
