package interop;

import static com.yahoo.document.json.DocumentOperationType.PUT;
import static com.yahoo.document.json.DocumentOperationType.UPDATE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.yahoo.document.DataType;
import com.yahoo.document.Document;
import com.yahoo.document.DocumentPut;
import com.yahoo.document.DocumentType;
import com.yahoo.document.DocumentUpdate;
import com.yahoo.document.TensorDataType;
import com.yahoo.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** pyvespa sends our Python client's values to a mock, and Vespa's readers read the bodies. */
class PyvespaTest extends WithServer {
  /** What the fields of feed_and_query.py should come to. */
  private static final Map<String, Tensor> FIELDS =
      Map.of(
          "dense", Tensor.from("tensor<bfloat16>(x[4]):[0.5, -0.25, 3, 1]"),
          "matrix", Tensor.from("tensor<float>(hidden[2],vocab[3]):[[1, 3, 5], [2, 4, 6]]"),
          "packed", Tensor.from("tensor<int8>(x[2]):[-109, 1]"),
          "colbert", Tensor.from("tensor<int8>(token{},x[1]):{0:[-109], 2:[1]}"),
          "sparse", Tensor.from("tensor<float>(token{}):{cells:1.5, '東京':0.25, 2054:-2}"),
          "splade", Tensor.from("tensor<float>(token{}):{1:0.5, 4:2}"));

  private final Map<String, String> bodies = new ConcurrentHashMap<>();

  @Test
  void vespaFindsTheTensorsInAFeedAndAQuery(@TempDir Path folder) throws Exception {
    runWithMock(folder, "feed_and_query.py", address);

    Map<?, ?> parameters = Vespa.parameters(bodies.get("POST /search/"));
    FIELDS.forEach(
        (name, want) -> {
          String put = bodies.get("POST /document/v1/test/doc/docid/" + name);
          assertEquals(Content.of(want), Content.of(Vespa.fed(name, want.type(), put)), put);
          String input = (String) parameters.get("input.query(" + name + ")");
          assertEquals(Content.of(want), Content.of(Vespa.input(want.type(), input)), input);
        });
  }

  @Test
  void vespaFindsAMappingsDocumentsAndInputs(@TempDir Path folder) throws Exception {
    runWithMock(folder, "mapped.py");

    var tensors =
        Map.of(
            "short", Tensor.from("tensor<float>(x[2]):[0.25, -1]"),
            "bits", Tensor.from("tensor<int8>(x[1]):[-109]"),
            "terms", Tensor.from("tensor<float>(term{}):{cells:1.5, '東京':-2}"));
    var type = new DocumentType("item");
    type.addField("title", DataType.STRING);
    tensors.forEach((name, tensor) -> type.addField(name, new TensorDataType(tensor.type())));

    String path = " /document/v1/shop/item/group/süd ost/a/b?c %41#";
    assertEquals(Set.of("POST" + path + 1, "PUT" + path + 2, "POST /search/"), bodies.keySet());
    var put = (DocumentPut) Vespa.operation(type, PUT, bodies.get("POST" + path + 1));
    var update = (DocumentUpdate) Vespa.operation(type, UPDATE, bodies.get("PUT" + path + 2));
    var updated = new Document(type, update.getId());
    update.applyTo(updated);
    for (Document document : List.of(put.getDocument(), updated)) {
      assertEquals(4, document.getFieldCount());
      assertEquals("a \"fox\"\n", document.getFieldValue("title").getWrappedValue());
      tensors.forEach(
          (name, want) -> assertEquals(Content.of(want), Content.of(Vespa.tensor(document, name))));
    }

    Map<?, ?> parameters = Vespa.parameters(bodies.get("POST /search/"));
    Map.of("q_short", "short", "q_bits", "bits", "terms", "terms")
        .forEach(
            (name, field) -> {
              Tensor want = tensors.get(field);
              String input = (String) parameters.get("input.query(" + name + ")");
              assertEquals(Content.of(want), Content.of(Vespa.input(want.type(), input)), input);
            });
  }

  /** The script gets the mock's port as its last argument. */
  private void runWithMock(Path folder, String script, String... arguments) throws Exception {
    HttpServer mock = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    mock.createContext("/", this::record);
    mock.start();
    try {
      var command =
          new ArrayList<>(List.of(Programs.python(), Path.of(script).toAbsolutePath().toString()));
      command.addAll(List.of(arguments));
      command.add(Integer.toString(mock.getAddress().getPort()));
      Programs.run(0, folder, command.toArray(String[]::new));
    } finally {
      mock.stop(0);
    }
  }

  private void record(HttpExchange exchange) throws IOException {
    try (exchange) {
      InputStream body = exchange.getRequestBody();
      if ("gzip".equals(exchange.getRequestHeaders().getFirst("Content-Encoding"))) {
        body = new GZIPInputStream(body);
      }
      String request = exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath();
      bodies.put(request, new String(body.readAllBytes(), UTF_8));
      byte[] reply = "{}".getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(200, reply.length);
      exchange.getResponseBody().write(reply);
    }
  }
}
