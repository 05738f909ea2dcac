package interop;

import static com.yahoo.document.json.DocumentOperationType.PUT;
import static com.yahoo.document.json.DocumentOperationType.UPDATE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.vespa.feed.client.DocumentId;
import ai.vespa.feed.client.FeedClient;
import ai.vespa.feed.client.FeedClientBuilder;
import ai.vespa.feed.client.JsonFeeder;
import ai.vespa.feed.client.OperationParameters;
import com.google.gson.Gson;
import com.yahoo.document.DataType;
import com.yahoo.document.Document;
import com.yahoo.document.DocumentPut;
import com.yahoo.document.DocumentType;
import com.yahoo.document.DocumentUpdate;
import com.yahoo.document.TensorDataType;
import com.yahoo.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tensorwire.DocumentOptions;
import tensorwire.Documents;

/**
 * Vespa's own clients send a mapping's put, update and query to a mock, and Vespa's readers read
 * what arrives. mapped.py has the same values.
 */
@Timeout(120)
class FeedClientsTest extends WithServer {
  private record Item(
      String sku, int part, String tenant, String name, float[] vector, Map<String, Float> terms) {}

  private static final String SKU = "a/b?c %41";

  /** Vespa's command cannot send this one. */
  private static final String SKU_WITH_PLUS = SKU + "+";

  private static final String TITLE = "a \"fox\"\n";
  private static final String SEARCH = "POST /search/";
  private static final float[] VECTOR = {1, -4, 0, 2, -1, -1, 3, 5};
  private static final Map<String, Float> TERMS = Map.of("cells", 1.5f, "東京", -2f);
  private static final Map<String, Tensor> TENSORS =
      Map.of(
          "short", Tensor.from("tensor<float>(x[2]):[0.25, -1]"),
          "bits", Tensor.from("tensor<int8>(x[1]):[-109]"),
          "terms", Tensor.from("tensor<float>(term{}):{cells:1.5, '東京':-2}"));

  @TempDir Path folder;

  /** A put of part 1, or an update of part 2. */
  private static Documents encode(String sku, boolean update) {
    var item = new Item(sku, update ? 2 : 1, "süd ost", TITLE, VECTOR, TERMS);
    return client.encodeDocuments(
        List.of(item), "item", DocumentOptions.defaults().withUpdate(update));
  }

  private static byte[] lines(String sku) throws IOException {
    var lines = new ByteArrayOutputStream();
    encode(sku, false).writeTo(lines);
    encode(sku, true).writeTo(lines);
    return lines.toByteArray();
  }

  private static FeedClient feedClient(String url) {
    return FeedClientBuilder.create(URI.create(url)).setConnectionsPerEndpoint(1).build();
  }

  @Test
  void vespasCommandTakesTheLines() throws Exception {
    Files.write(folder.resolve("feed.jsonl"), lines(SKU));
    assertDocuments(
        SKU,
        Mock.receive(
            url ->
                Programs.run(
                    0,
                    folder,
                    Programs.vespa(),
                    "feed",
                    "--target",
                    url,
                    "--connections",
                    "1",
                    "feed.jsonl")));
  }

  @Test
  void vespaFeedClientTakesTheLines() throws Exception {
    Mock.Sender sender =
        url -> {
          try (var feeder = JsonFeeder.builder(feedClient(url)).build()) {
            feeder.feedMany(new ByteArrayInputStream(lines(SKU_WITH_PLUS))).get();
          }
        };
    assertDocuments(SKU_WITH_PLUS, Mock.receive(sender));
  }

  @Test
  void vespaFeedClientTakesIdsWithBodies() throws Exception {
    var put = encode(SKU_WITH_PLUS, false).get(0);
    var update = encode(SKU_WITH_PLUS, true).get(0);
    Mock.Sender sender =
        url -> {
          try (FeedClient feed = feedClient(url)) {
            feed.put(DocumentId.of(put.id()), put.body(), OperationParameters.empty()).get();
            feed.update(DocumentId.of(update.id()), update.body(), OperationParameters.empty())
                .get();
          }
        };
    assertDocuments(SKU_WITH_PLUS, Mock.receive(sender));
  }

  @Test
  void plainHttpTakesPathsWithBodies() throws Exception {
    Mock.Sender sender =
        url -> {
          for (boolean update : List.of(false, true)) {
            var document = encode(SKU_WITH_PLUS, update).get(0);
            send(document.method(), url + document.path(), document.body());
          }
        };
    assertDocuments(SKU_WITH_PLUS, Mock.receive(sender));
  }

  private static void send(String method, String url, String body) throws Exception {
    var request =
        HttpRequest.newBuilder(URI.create(url)).method(method, BodyPublishers.ofString(body));
    var http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    assertEquals(200, http.send(request.build(), BodyHandlers.discarding()).statusCode());
  }

  @Test
  void jacksonAndGsonWriteAQuerysInputs() throws Exception {
    var inputs = client.encodeQuery(Map.of("vector", VECTOR, "terms", TERMS), "item");
    assertInputs(Meaning.JACKSON.writeValueAsString(inputs));
    assertInputs(new Gson().toJson(inputs));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void pyvespaTakesDocumentsAndInputs(boolean embedded) throws Exception {
    String codec = embedded ? "embedded" : address;
    Map<String, String> bodies =
        Mock.receive(url -> Programs.script(folder, "mapped.py", codec, url));
    assertInputs(bodies.remove(SEARCH));
    assertDocuments(SKU, bodies);
  }

  private static void assertDocuments(String sku, Map<String, String> bodies) {
    var type = new DocumentType("item");
    type.addField("title", DataType.STRING);
    TENSORS.forEach((name, tensor) -> type.addField(name, new TensorDataType(tensor.type())));

    String path = " /document/v1/shop/item/group/süd ost/" + sku + "#";
    assertEquals(Set.of("POST" + path + 1, "PUT" + path + 2), bodies.keySet());
    var put = (DocumentPut) Vespa.operation(type, PUT, bodies.get("POST" + path + 1));
    var update = (DocumentUpdate) Vespa.operation(type, UPDATE, bodies.get("PUT" + path + 2));
    var updated = new Document(type, update.getId());
    update.applyTo(updated);
    for (Document document : List.of(put.getDocument(), updated)) {
      assertEquals(4, document.getFieldCount());
      assertEquals(TITLE, document.getFieldValue("title").getWrappedValue());
      TENSORS.forEach(
          (name, want) -> assertEquals(Content.of(want), Content.of(Vespa.tensor(document, name))));
    }
  }

  private static void assertInputs(String body) {
    Map<?, ?> parameters = Vespa.parameters(body);
    Map.of("q_short", "short", "q_bits", "bits", "terms", "terms")
        .forEach(
            (name, field) -> {
              Tensor want = TENSORS.get(field);
              String input = (String) parameters.get("input.query(" + name + ")");
              assertEquals(Content.of(want), Content.of(Vespa.input(want.type(), input)), input);
            });
  }
}
