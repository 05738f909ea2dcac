package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.util.ArrayList;
import java.util.List;

/** Cuts a long body between its lines, with no copy. */
final class Bodies {
  private Bodies() {}

  static List<ByteString> cut(byte[] body) {
    List<ByteString> parts = new ArrayList<>();
    int start = 0;
    do {
      boolean last = body.length <= Sizes.UNARY_BODY || body.length - start <= Sizes.MESSAGE_INPUT;
      int end = last ? body.length : nextObject(body, start + Sizes.MESSAGE_INPUT);
      parts.add(UnsafeByteOperations.unsafeWrap(body, start, end - start));
      start = end;
    } while (start < body.length);
    return parts;
  }

  /** No string of JSON holds a line feed, and within a value a comma would follow the brace. */
  private static int nextObject(byte[] body, int from) {
    for (int at = from; at < body.length; at++) {
      if (body[at - 1] == '\n' && body[at] == '{') {
        int lineEnd = body[at - 2] == '\r' ? at - 3 : at - 2;
        if (body[lineEnd] == '}') {
          return at;
        }
      }
    }
    return body.length;
  }
}
