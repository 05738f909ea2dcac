package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.util.ArrayList;
import java.util.List;

/** Whole lines of a body to decode. The server's errors count on from the lines before them. */
record BodyPart(ByteString bytes, int linesBefore) {
  /** Makes no copy. */
  static List<BodyPart> cut(byte[] body) {
    List<BodyPart> parts = new ArrayList<>();
    for (int start = 0, lines = 0; ; ) {
      boolean last = body.length <= Sizes.UNARY_BODY || body.length - start <= Sizes.MESSAGE_INPUT;
      int end = last ? body.length : nextObject(body, start + Sizes.MESSAGE_INPUT);
      parts.add(new BodyPart(UnsafeByteOperations.unsafeWrap(body, start, end - start), lines));
      if (end == body.length) {
        return parts;
      }
      for (; start < end; start++) {
        lines += body[start] == '\n' ? 1 : 0;
      }
    }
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
