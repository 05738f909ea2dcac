package tensorwire;

import java.util.List;

/** Refuses the strings that protobuf would change in silence. */
final class Unicode {
  private Unicode() {}

  static String check(String what, String text) {
    if (!isValid(text)) {
      throw refusal(what);
    }
    return text;
  }

  static List<String> checkedCopy(String what, List<String> texts) {
    List<String> copy = List.copyOf(texts);
    for (int i = 0; i < copy.size(); i++) {
      if (!isValid(copy.get(i))) {
        throw refusal(what + " " + i);
      }
    }
    return copy;
  }

  private static boolean isValid(String text) {
    return text.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE);
  }

  private static IllegalArgumentException refusal(String what) {
    return new IllegalArgumentException(what + " has an unpaired surrogate, so it is not Unicode");
  }
}
