package interop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.document.datatypes.Array;
import com.yahoo.document.datatypes.BoolFieldValue;
import com.yahoo.document.datatypes.DoubleFieldValue;
import com.yahoo.document.datatypes.FieldValue;
import com.yahoo.document.datatypes.FloatFieldValue;
import com.yahoo.document.datatypes.IntegerFieldValue;
import com.yahoo.document.datatypes.MapFieldValue;
import com.yahoo.document.datatypes.NumericFieldValue;
import com.yahoo.document.datatypes.Raw;
import com.yahoo.document.datatypes.ReferenceFieldValue;
import com.yahoo.document.datatypes.StringFieldValue;
import com.yahoo.document.datatypes.Struct;
import com.yahoo.document.datatypes.WeightedSet;
import com.yahoo.document.internal.GeoPosType;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Whether what Vespa holds is what a person would read in the JSON that was given. */
final class Meaning {
  static final ObjectMapper JACKSON = new ObjectMapper();

  private Meaning() {}

  static boolean isKept(JsonNode given, FieldValue held) {
    if (given.isNull() || held == null) {
      return given.isNull() && held == null;
    } else if (held instanceof Array<?> list) {
      return given.isArray()
          && given.size() == list.size()
          && IntStream.range(0, list.size()).allMatch(i -> isKept(given.get(i), list.get(i)));
    } else if (held instanceof MapFieldValue<?, ?> map) {
      return isMap(given, map);
    } else if (held instanceof WeightedSet<?> set) {
      Map<FieldValue, FieldValue> weights = new HashMap<>();
      set.keySet().forEach(key -> weights.put(key, new IntegerFieldValue(set.get(key))));
      return isMap(given, weights);
    } else if (held instanceof Struct struct) {
      return struct.getDataType() instanceof GeoPosType
          ? isPlace(given, struct)
          : given.isObject()
              && given.properties().stream()
                  .allMatch(
                      member -> isKept(member.getValue(), struct.getFieldValue(member.getKey())));
    }
    return given.isValueNode() && isSingle(given.asText(), held);
  }

  private static boolean isSingle(String text, FieldValue held) {
    if (held instanceof StringFieldValue string) {
      return text.equals(string.getString());
    } else if (held instanceof BoolFieldValue bool) {
      return (bool.getBoolean() ? List.of("true", "1") : List.of("false", "0"))
          .contains(text.toLowerCase());
    } else if (held instanceof Raw raw) {
      return ByteBuffer.wrap(Base64.getDecoder().decode(text)).equals(raw.getByteBuffer());
    } else if (held instanceof ReferenceFieldValue reference) {
      return text.equals(reference.getDocumentId().map(Object::toString).orElse(""));
    } else if (held instanceof FloatFieldValue number) {
      return Float.compare(Float.parseFloat(text), number.getFloat()) == 0
          && Float.isInfinite(number.getFloat()) == text.endsWith("Infinity");
    } else if (held instanceof DoubleFieldValue number) {
      return Double.compare(Double.parseDouble(text), number.getDouble()) == 0
          && Double.isInfinite(number.getDouble()) == text.endsWith("Infinity");
    }
    long whole = ((NumericFieldValue) held).getNumber().longValue();
    return new BigDecimal(text).compareTo(BigDecimal.valueOf(whole)) == 0;
  }

  /** A null is an absent key, as in a struct. */
  private static boolean isMap(
      JsonNode given, Map<? extends FieldValue, ? extends FieldValue> map) {
    var present = given.properties().stream().filter(own -> !own.getValue().isNull()).toList();
    return given.isObject()
        && present.size() == map.size()
        && present.stream()
            .allMatch(
                own ->
                    map.entrySet().stream()
                        .filter(entry -> isSingle(own.getKey(), entry.getKey()))
                        .anyMatch(entry -> isKept(own.getValue(), entry.getValue())));
  }

  /** Vespa keeps millionths of a degree. People write x and y in those only if they are large. */
  private static boolean isPlace(JsonNode given, Struct place) {
    double scale = Math.abs(given.path("x").asDouble()) > 360 ? 1 : 1e6;
    return given.size() == 2
        && given.properties().stream()
            .allMatch(
                member -> {
                  String axis = List.of("lat", "y").contains(member.getKey()) ? "y" : "x";
                  int held = ((IntegerFieldValue) place.getFieldValue(axis)).getInteger();
                  double meant = Double.parseDouble(member.getValue().asText()) * scale;
                  return Math.abs(meant - held) <= 0.5;
                });
  }
}
