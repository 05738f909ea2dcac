package interop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.document.DataType;
import com.yahoo.document.DocumentType;
import com.yahoo.document.Field;
import com.yahoo.document.ReferenceDataType;
import com.yahoo.document.StructDataType;
import com.yahoo.document.internal.GeoPosType;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** A document type with fields of every type but tensors, nested at random, and their values. */
final class RandomFields {
  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;
  private static final List<String> TEXTS =
      List.of("007", "1", "01", "null", "NaN", "[1]", "{}", " a\t\n", "\"é東😀\\", "key", "value");

  /** A maker is given what may replace each single value, key and position. */
  private record Kind(String name, DataType type, Maker maker) {}

  private interface Maker {
    JsonNode make(UnaryOperator<JsonNode> spoil);
  }

  final DocumentType type = new DocumentType("doc");
  int fewestItems;
  private final Random random;
  private final StringBuilder declarations = new StringBuilder();
  private final List<Kind> fields = new ArrayList<>();
  private final List<Kind> keys;
  private final List<Kind> leaves;

  RandomFields(Random random, int nested) {
    this.random = random;
    keys =
        List.of(
            leaf("string", DataType.STRING, () -> TEXTS.get(random.nextInt(TEXTS.size()))),
            leaf("byte", DataType.BYTE, () -> (byte) random.nextInt()),
            leaf("int", DataType.INT, () -> random.nextInt() >> random.nextInt(32)),
            leaf("long", DataType.LONG, () -> random.nextLong() >> random.nextInt(64)));
    leaves = new ArrayList<>(keys);
    leaves.add(leaf("bool", DataType.BOOL, random::nextBoolean));
    leaves.add(leaf("float", DataType.FLOAT, () -> Float.intBitsToFloat(random.nextInt())));
    leaves.add(leaf("double", DataType.DOUBLE, () -> Double.longBitsToDouble(random.nextLong())));
    leaves.add(leaf("raw", DataType.RAW, this::base64));
    leaves.add(new Kind("position", new GeoPosType(8), this::position));

    fields.addAll(leaves);
    var shop = new ReferenceDataType(new DocumentType("shop"), 1);
    fields.add(leaf("reference<shop>", shop, () -> "id:n:shop::" + random.nextInt(9)));
    for (int i = 0; i < nested; i++) {
      fields.add(composite(1 + i % 3));
    }
    for (int i = 0; i < fields.size(); i++) {
      type.addField("f" + i, fields.get(i).type);
      declarations.append("field f%d type %s {}\n".formatted(i, fields.get(i).name));
    }
  }

  String schema() {
    return "document doc {\n" + declarations + "}";
  }

  int count() {
    return fields.size();
  }

  JsonNode value(int field, UnaryOperator<JsonNode> spoil) {
    return fields.get(field).maker.make(spoil);
  }

  private static Kind leaf(String name, DataType type, Supplier<Object> value) {
    return new Kind(name, type, spoil -> spoil.apply(Meaning.JACKSON.valueToTree(value.get())));
  }

  private String base64() {
    byte[] bytes = new byte[1 + random.nextInt(5)];
    random.nextBytes(bytes);
    return Base64.getEncoder().encodeToString(bytes);
  }

  private JsonNode position(UnaryOperator<JsonNode> spoil) {
    ObjectNode place = JSON.objectNode();
    place.set("lat", spoil.apply(JSON.numberNode(random.nextInt(-90_000_000, 90_000_000) / 1e6)));
    place.set("lng", spoil.apply(JSON.numberNode(random.nextInt(-180_000_000, 180_000_000) / 1e6)));
    return spoil.apply(place);
  }

  private Kind any(int depth) {
    return depth == 0 ? leaves.get(random.nextInt(leaves.size())) : composite(depth);
  }

  private Kind composite(int depth) {
    Kind key = keys.get(random.nextInt(keys.size()));
    Kind inner = any(depth - 1);
    return switch (random.nextInt(depth == 1 ? 4 : 3)) {
      case 0 -> array(inner);
      case 1 -> struct(List.of(inner, any(0), any(random.nextInt(depth))));
      case 2 -> {
        String name = "map<%s, %s>".formatted(key.name, inner.name);
        yield map(name, DataType.getMap(key.type, inner.type), key, inner);
      }
      default ->
          map("weightedset<" + key.name + ">", DataType.getWeightedSet(key.type), key, keys.get(2));
    };
  }

  private Kind array(Kind item) {
    return new Kind(
        "array<" + item.name + ">",
        DataType.getArray(item.type),
        spoil -> {
          var list = JSON.arrayNode();
          for (int left = random.nextInt(fewestItems, 4); left > 0; left--) {
            list.add(item.maker.make(spoil));
          }
          return list;
        });
  }

  private Kind map(String name, DataType mapType, Kind key, Kind value) {
    return new Kind(
        name,
        mapType,
        spoil -> {
          ObjectNode map = JSON.objectNode();
          for (int left = random.nextInt(fewestItems, 4); left > 0; left--) {
            map.set(key.maker.make(spoil).asText(), value.maker.make(spoil));
          }
          return map;
        });
  }

  private Kind struct(List<Kind> members) {
    var struct = new StructDataType("s" + declarations.length());
    declarations.append("struct ").append(struct.getName()).append(" {");
    for (int i = 0; i < members.size(); i++) {
      struct.addField(new Field("m" + i, members.get(i).type));
      declarations.append(" field m%d type %s {}".formatted(i, members.get(i).name));
    }
    declarations.append(" }\n");
    return new Kind(
        struct.getName(),
        struct,
        spoil -> {
          ObjectNode object = JSON.objectNode();
          for (int i = 0; i < members.size(); i++) {
            if (random.nextInt(4) > 0) {
              object.set("m" + i, members.get(i).maker.make(spoil));
            }
          }
          return object;
        });
  }
}
