package tensorwire;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.ReflectionAccessFilter.FilterResult;
import com.google.gson.Strictness;
import com.google.gson.ToNumberPolicy;
import com.google.gson.TypeAdapter;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.util.Set;

/** Between JSON and the JDK's own types, with the library that gRPC brings along. */
final class JsonValues {
  /** int8 cells stay integers, and a double keeps every digit that a cell's text has. */
  private static final Gson PARSER =
      new GsonBuilder()
          .setStrictness(Strictness.STRICT)
          .setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE)
          .create();

  /** It would otherwise drop a null cell, and write the private fields of any object. */
  private static final Gson TREES =
      new GsonBuilder()
          .serializeNulls()
          .serializeSpecialFloatingPointValues()
          .addReflectionAccessFilter(anyClass -> FilterResult.BLOCK_ALL)
          .create();

  /** As JSON has them. */
  static final Set<String> NON_FINITE = Set.of("\"NaN\"", "\"Infinity\"", "\"-Infinity\"");

  static final class Adapter extends TypeAdapter<Encoded> {
    @Override
    public void write(JsonWriter out, Encoded encoded) throws IOException {
      // A null cell is NaN, and without it the cell would be gone.
      boolean keptNulls = out.getSerializeNulls();
      out.setSerializeNulls(true);
      TREES.getAdapter(Object.class).write(out, encoded.toJsonValue());
      out.setSerializeNulls(keptNulls);
    }

    @Override
    public Encoded read(JsonReader in) {
      return encoded(JsonParser.parseReader(in));
    }
  }

  private JsonValues() {}

  static Encoded encoded(Object value) {
    JsonElement tree;
    try {
      tree = TREES.toJsonTree(value);
    } catch (JsonParseException e) {
      throw new IllegalArgumentException("the value is not of maps, lists, strings and numbers", e);
    }
    if (!tree.isJsonPrimitive()) {
      return Encoded.of(tree.toString(), Format.JSON);
    }
    String text = tree.getAsString();
    if (NON_FINITE.contains('"' + text + '"')) {
      return Encoded.of('"' + text + '"', Format.JSON);
    } else if (!tree.getAsJsonPrimitive().isString()) {
      return Encoded.of(text, Format.JSON);
    }
    boolean isLiteral = text.chars().anyMatch(c -> c == ':' || c == '[' || c == '{');
    return Encoded.of(text, isLiteral ? Format.LITERAL : Format.HEX);
  }

  static Object parse(String text) {
    try {
      return PARSER.fromJson(text, Object.class);
    } catch (JsonParseException e) {
      throw new IllegalStateException("the data is not JSON", e);
    }
  }
}
