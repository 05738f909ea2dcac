package interop;

import static interop.Meaning.JACKSON;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.document.Document;
import com.yahoo.document.DocumentOperation;
import com.yahoo.document.DocumentPut;
import com.yahoo.document.DocumentTypeManager;
import com.yahoo.document.DocumentUpdate;
import com.yahoo.document.json.JsonReader;
import com.yahoo.document.json.JsonWriter;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Vespa's feed reader judges random values of every type but tensors, sound and wrong. */
class FieldsTest {
  private static final int SAMPLES = Integer.getInteger("samples", 1280);
  private static final String ODD_VALUES =
      """
      [null, true, false, 0, 1, -1, 2, 127, 128, -129, 2147483648, 9007199254740993,
       9223372036854775808, 1.0, 1.5, -0.0, 91, 181, 1e10, 1e39, 1e300, "", " ", "1", "01", "+1",
       "-0", "1.0", "1.000", "1,5", "1e3", "1e999", "0x10", "1f", " 1", "١", "NaN", "-Infinity",
       "true", "TRUE", "yes", "a\\u0000", "\\uFFFF", "AP8", "AP8=", "A P8=", "AP8=AP8=", "2024-01-02",
       "s0", "id:n:shop::1", "id:n:brand::1", "id:n:shop:n=x:1", [], [1], [59.9, 10.7], {}, {"a": 1},
       "59.9,10.7", {"x": 10.7, "y": 59.9}, {"x": 10, "y": 59}, {"x": 10700000, "y": 59900000},
       {"lat": 59.9, "lon": 10.7}, {"lat": 1}, {"lat": 1, "lng": 2, "x": 3}]
      """;

  @TempDir Path folder;
  private final Random random = new Random(Long.getLong("seed", 1));
  private final RandomFields fields = new RandomFields(random, 60);

  @BeforeEach
  void writeSchema() throws Exception {
    Files.writeString(folder.resolve("doc.sd"), fields.schema());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void randomDocumentsComeBack(boolean isVisit) throws Exception {
    // Vespa's writer fails on a map that holds an empty collection.
    fields.fewestItems = isVisit ? 1 : 0;
    List<String> input = new ArrayList<>();
    for (int i = 0; i < SAMPLES / 4; i++) {
      ObjectNode put = JACKSON.createObjectNode().put("put", "id:n:doc::" + i);
      ObjectNode values = put.putObject("fields");
      random.ints(20, 0, fields.count()).forEach(f -> values.set("f" + f, fields.value(f, v -> v)));
      Document document = read(List.of(put.toString())).get(0);
      input.add(isVisit ? new String(JsonWriter.toByteArray(document), UTF_8) : put.toString());
    }
    Files.write(folder.resolve("input.jsonl"), input);
    run(0, "extract", "input.jsonl", "--output=table.parquet");

    List<Document> expected = read(input);
    for (String file : List.of("table.parquet", "input.jsonl")) {
      List<Document> found = read(run(0, "feed", file));
      assertEquals(expected.size(), found.size());
      for (int i = 0; i < found.size(); i++) {
        assertEquals(expected.get(i).getId(), found.get(i).getId());
        for (var field : fields.type.getFields()) {
          assertEquals(
              expected.get(i).getFieldValue(field),
              found.get(i).getFieldValue(field),
              file + ", row " + i + ", " + field);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"rows", "puts", "assigns"})
  void aWrongValueIsRefusedOrKeepsItsMeaning(String form) throws Exception {
    JsonNode odd = JACKSON.readTree(ODD_VALUES);
    UnaryOperator<JsonNode> spoil =
        sound -> random.nextInt(3) == 0 ? odd.get(random.nextInt(odd.size())) : sound;
    List<JsonNode> given = new ArrayList<>();
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < 8 * SAMPLES; i++) {
      String name = "f" + i % fields.count();
      given.add(fields.value(i % fields.count(), spoil));
      String template =
          switch (form) {
            case "rows" -> "{'id': %d, '%s': %s}";
            case "puts" -> "{'put': 'id:n:doc::%d', 'fields': {'%s': %s}}";
            default -> "{'update': 'id:n:doc::%d', 'fields': {'%s': {'assign': %s}}}";
          };
      lines.add(template.replace('\'', '"').formatted(i, name, given.get(i)));
    }
    Files.write(folder.resolve("input.jsonl"), lines);

    List<String> written = run(1, "feed", "input.jsonl", "--rejects=rejects.jsonl");
    int rejected = Files.readAllLines(folder.resolve("rejects.jsonl")).size();
    assertEquals(lines.size(), written.size() + rejected);
    assertTrue(Math.min(written.size(), rejected) > lines.size() / 5, "rejected " + rejected);
    List<String> changed = new ArrayList<>();
    for (String line : written) {
      try {
        Document document = read(List.of(line)).get(0);
        int i = Integer.parseInt(document.getId().getScheme().getNamespaceSpecific());
        if (!Meaning.isKept(given.get(i), document.getFieldValue("f" + i % fields.count()))) {
          changed.add(lines.get(i) + " gives " + line);
        }
      } catch (RuntimeException e) {
        changed.add(line + ": " + e);
      }
    }
    assertEquals("", String.join("\n", changed.subList(0, Math.min(changed.size(), 20))));
  }

  private List<String> run(int exitCode, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, Programs.tensorwire());
    command.add("--schema=doc.sd");
    return Programs.run(exitCode, folder, command.toArray(String[]::new)).lines().toList();
  }

  /** An update is applied to an empty document. */
  private List<Document> read(List<String> lines) {
    var types = new DocumentTypeManager();
    types.register(fields.type);
    byte[] list = ("[" + String.join(",", lines) + "]").getBytes(UTF_8);
    var reader = new JsonReader(types, new ByteArrayInputStream(list), new JsonFactory());
    List<Document> documents = new ArrayList<>();
    for (DocumentOperation next = reader.next(); next != null; next = reader.next()) {
      if (next instanceof DocumentUpdate update) {
        documents.add(new Document(fields.type, update.getId()));
        update.applyTo(documents.get(documents.size() - 1));
      } else {
        documents.add(((DocumentPut) next).getDocument());
      }
    }
    return documents;
  }
}
