package tensorwire;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;

/** Puts the server's advice in the names of this client's options. */
final class Remedies {
  private static final Map<String, String> WORDS =
      Map.of(
          "REINTERPRET",
          "if the numbers already are the cells' bits, use the Conversion withReinterpret(true)",
          "SATURATE",
          "to clamp, use the Conversion withSaturate(true)",
          "ROUND",
          "to round, use the Conversion withRounding(NEAREST_EVEN) or withRounding(TOWARD_ZERO)",
          "QUANTIZE",
          "to quantize, use the Conversion withScale(127) for unit vectors, and"
              + " withRounding(NEAREST_EVEN)",
          "WIDEN",
          "choose a wider type",
          "USE_JSON_HEX",
          "use Format.JSON_HEX",
          "USE_JSON",
          "use Format.JSON",
          "GIVE_TYPE",
          "give the type, with all its sizes, in withType or a stream's type argument");

  private Remedies() {}

  /** Keeps the server's message unless there are words for all its remedies. */
  static String message(String servers, String problem, List<String> remedies) {
    if (remedies.isEmpty() || problem.isEmpty() || !WORDS.keySet().containsAll(remedies)) {
      return servers;
    }
    return problem + "; " + remedies.stream().map(WORDS::get).collect(joining("; or "));
  }
}
