package tensorwire;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Refuses the strings that protobuf would change in silence. */
final class Unicode {
  private Unicode() {}

  static String check(String what, String text) {
    if (utf8Length(text) < 0) {
      throw refusal(what);
    }
    return text;
  }

  static List<String> checkedCopy(String what, List<String> texts) {
    List<String> copy = new ArrayList<>(texts);
    for (int i = 0; i < copy.size(); i++) {
      if (copy.get(i) == null) {
        throw new IllegalArgumentException(what + " " + i + " is null");
      } else if (utf8Length(copy.get(i)) < 0) {
        throw refusal(what + " " + i);
      }
    }
    return Collections.unmodifiableList(copy);
  }

  /** Negative if the text has an unpaired surrogate. */
  static long utf8Length(String text) {
    long length = 0;
    for (int i = 0; i < text.length(); ) {
      int point = text.codePointAt(i);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        return -1;
      }
      length += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
      i += Character.charCount(point);
    }
    return length;
  }

  static IllegalArgumentException refusal(String what) {
    return new IllegalArgumentException(what + " has an unpaired surrogate, so it is not Unicode");
  }
}
