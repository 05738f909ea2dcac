package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.document.DataType;
import com.yahoo.document.Document;
import com.yahoo.document.DocumentOperation;
import com.yahoo.document.DocumentPut;
import com.yahoo.document.DocumentType;
import com.yahoo.document.DocumentTypeManager;
import com.yahoo.document.DocumentUpdate;
import com.yahoo.document.TensorDataType;
import com.yahoo.document.datatypes.TensorFieldValue;
import com.yahoo.document.json.JsonReader;
import com.yahoo.document.json.JsonWriter;
import com.yahoo.text.Text;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Vespa's feed reader takes what `feed` writes, and `extract` takes what Vespa writes. */
class CorpusTest {
  private static final ObjectMapper JACKSON = new ObjectMapper();
  private static final int COLUMNS = 16;
  private static final List<Sample> SAMPLES =
      Samples.generate(Long.getLong("seed", 1), Integer.getInteger("samples", 1280)).stream()
          .filter(sample -> !sample.labels().contains(""))
          .toList();

  @TempDir Path folder;
  private final DocumentType type = new DocumentType("doc");

  @ParameterizedTest
  @ValueSource(strings = {"--to=json-hex", "--to=json", "--update"})
  void aRandomTableComesBack(String flag) throws Exception {
    // Each sample has a field of its own, and each row has some of them.
    var schema = new StringBuilder();
    List<JsonNode> rows = new ArrayList<>();
    for (int i = 0; i < SAMPLES.size(); i++) {
      Sample sample = SAMPLES.get(i);
      type.addField("f" + i, new TensorDataType(sample.vespaType()));
      schema.append("field f%d type %s {}\n".formatted(i, sample.type()));
      if (i % COLUMNS == 0) {
        rows.add(JACKSON.createObjectNode().put("id", "é " + i / COLUMNS));
      }
      ((ObjectNode) rows.get(i / COLUMNS)).set("f" + i, nested(sample));
    }
    Files.writeString(folder.resolve("doc.sd"), "document doc {" + schema + "}");
    write("table.jsonl", rows);

    String feed = run(0, "feed", "table.jsonl", flag);
    assertHoldTheSamples(read(feed));
    Files.writeString(folder.resolve("feed.jsonl"), feed);
    run(0, "extract", "feed.jsonl", "--output=table.parquet");
    assertHoldTheSamples(read(run(0, "feed", "table.parquet", flag)));
  }

  @Test
  void otherFieldsComeBackFromWhatVespaWrites() throws Exception {
    type.addField("s", DataType.STRING);
    type.addField("n", DataType.LONG);
    type.addField("b", DataType.BOOL);
    type.addField("f", DataType.FLOAT);
    type.addField("d", DataType.DOUBLE);
    type.addField("r", DataType.RAW);
    type.addField("a", DataType.getArray(DataType.DOUBLE));
    type.addField("m", DataType.getMap(DataType.INT, DataType.getArray(DataType.STRING)));
    type.addField("w", DataType.getWeightedSet(DataType.STRING));
    String schema =
        """
        document doc {
          field s type string {} field n type long {} field b type bool {} field f type float {}
          field d type double {} field r type raw {} field a type array<double> {}
          field m type map<int, array<string>> {} field w type weightedset<string> {}
        }
        """;
    String fields =
        """
        "s": "007 \\"東京\\"\\n", "n": -9223372036854775807, "b": true, "f": 0.1, "d": 1e-300,
        "r": "AP8=", "a": [0.5, "NaN", "-Infinity"], "m": {"7": ["x"]}, "w": {"a b": -2}
        """;
    Files.writeString(folder.resolve("doc.sd"), schema);
    Files.writeString(folder.resolve("table.jsonl"), "{\"id\": 1, " + fields + "}");
    String put =
        JACKSON.readTree("{\"put\": \"id:doc:doc::1\", \"fields\": {" + fields + "}}") + "";
    Document expected = read(put).get(0);

    assertEquals(List.of(expected), read(run(0, "feed", "table.jsonl")));
    Files.write(folder.resolve("visit.jsonl"), JsonWriter.toByteArray(expected));
    run(0, "extract", "visit.jsonl", "--output=table.parquet");
    assertEquals(List.of(expected), read(run(0, "feed", "table.parquet")));
  }

  @Test
  void textIsRefusedExactlyWhereVespaRefusesIt() throws Exception {
    type.addField("s", DataType.STRING);
    Files.writeString(folder.resolve("doc.sd"), "document doc { field s type string {} }");
    // All of the first plane, and both ends of each other.
    int[] codes =
        IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
            .filter(code -> code < 0x10000 || (code + 4 & 0xFFFF) < 8)
            .filter(code -> Character.getType(code) != Character.SURROGATE)
            .toArray();
    List<JsonNode> rows = new ArrayList<>();
    for (int code : codes) {
      rows.add(JACKSON.createObjectNode().put("id", code).put("s", Character.toString(code)));
    }
    write("table.jsonl", rows);
    List<Integer> taken =
        read(run(1, "feed", "table.jsonl", "--rejects=rejects.jsonl")).stream()
            .map(document -> document.getFieldValue("s").toString().codePointAt(0))
            .toList();
    var allowed = Arrays.stream(codes).filter(Text::isTextCharacter).boxed().toList();
    assertEquals(List.of(), difference(allowed, taken));
  }

  private static List<String> difference(List<Integer> first, List<Integer> second) {
    var both = new HashSet<>(first);
    both.retainAll(new HashSet<>(second));
    return Stream.concat(first.stream(), second.stream())
        .filter(code -> !both.contains(code))
        .map(Integer::toHexString)
        .toList();
  }

  private static void assertHoldTheSamples(List<Document> documents) {
    assertEquals((SAMPLES.size() + COLUMNS - 1) / COLUMNS, documents.size());
    for (int i = 0; i < SAMPLES.size(); i++) {
      Document document = documents.get(i / COLUMNS);
      assertEquals("id:doc:doc::é " + i / COLUMNS, document.getId().toString());
      var tensor = ((TensorFieldValue) document.getFieldValue("f" + i)).getTensor().orElseThrow();
      assertEquals(SAMPLES.get(i).content(), Content.of(tensor), SAMPLES.get(i).toString());
      assertNull(documents.get((i / COLUMNS + 1) % documents.size()).getFieldValue("f" + i));
    }
  }

  /** Maps for the mapped dimensions, around lists for the indexed ones. */
  private static JsonNode nested(Sample sample) {
    if (sample.isDense()) {
      return block(sample, 0, 0);
    }
    int depth = sample.mapped().size();
    ObjectNode all = JACKSON.createObjectNode();
    for (int block = 0; block < sample.labels().size() / depth; block++) {
      List<String> address = sample.labels().subList(block * depth, (block + 1) * depth);
      ObjectNode map = all;
      for (String label : address.subList(0, depth - 1)) {
        map = map.has(label) ? (ObjectNode) map.get(label) : map.putObject(label);
      }
      map.set(address.get(depth - 1), block(sample, 0, block));
    }
    return all;
  }

  private static JsonNode block(Sample sample, int axis, long index) {
    if (axis == sample.sizes().length) {
      return JACKSON.getNodeFactory().numberNode(sample.cells()[(int) index]);
    }
    ArrayNode list = JACKSON.createArrayNode();
    for (int i = 0; i < sample.sizes()[axis]; i++) {
      list.add(block(sample, axis + 1, index * sample.sizes()[axis] + i));
    }
    return list;
  }

  private void write(String name, List<JsonNode> rows) throws Exception {
    Files.write(folder.resolve(name), rows.stream().map(JsonNode::toString).toList());
  }

  private String run(int exitCode, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, Programs.tensorwire());
    command.add("--schema=doc.sd");
    return Programs.run(exitCode, folder, command.toArray(String[]::new));
  }

  /** An update is applied to an empty document. */
  private List<Document> read(String lines) {
    var types = new DocumentTypeManager();
    types.register(type);
    byte[] list = ("[" + String.join(",", lines.split("\n")) + "]").getBytes(UTF_8);
    var reader = new JsonReader(types, new ByteArrayInputStream(list), new JsonFactory());
    List<Document> documents = new ArrayList<>();
    for (DocumentOperation next = reader.next(); next != null; next = reader.next()) {
      if (next instanceof DocumentUpdate update) {
        documents.add(new Document(type, update.getId()));
        update.applyTo(documents.get(documents.size() - 1));
      } else {
        documents.add(((DocumentPut) next).getDocument());
      }
    }
    return documents;
  }
}
