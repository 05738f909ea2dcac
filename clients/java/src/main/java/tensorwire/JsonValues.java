package tensorwire;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import com.google.gson.Strictness;
import com.google.gson.ToNumberPolicy;

/** Parses JSON into the JDK's own types, with the parser that gRPC brings along. */
final class JsonValues {
  /** int8 cells stay integers, and a double keeps every digit that a cell's text has. */
  private static final Gson PARSER =
      new GsonBuilder()
          .setStrictness(Strictness.STRICT)
          .setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE)
          .create();

  private JsonValues() {}

  static Object parse(String text) {
    try {
      return PARSER.fromJson(text, Object.class);
    } catch (JsonParseException e) {
      throw new IllegalStateException("the data is not JSON", e);
    }
  }
}
