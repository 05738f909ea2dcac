package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.yahoo.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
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
    HttpServer mock = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    mock.createContext("/", this::record);
    mock.start();
    try {
      String script = Path.of("feed_and_query.py").toAbsolutePath().toString();
      String port = Integer.toString(mock.getAddress().getPort());
      Programs.run(0, folder, Programs.python(), script, address, port);
    } finally {
      mock.stop(0);
    }

    Map<?, ?> parameters = Vespa.parameters(bodies.get("/search/"));
    FIELDS.forEach(
        (name, want) -> {
          String put = bodies.get("/document/v1/test/doc/docid/" + name);
          assertEquals(Content.of(want), Content.of(Vespa.fed(name, want.type(), put)), put);
          String input = (String) parameters.get("input.query(" + name + ")");
          assertEquals(Content.of(want), Content.of(Vespa.input(want.type(), input)), input);
        });
  }

  private void record(HttpExchange exchange) throws IOException {
    try (exchange) {
      InputStream body = exchange.getRequestBody();
      if ("gzip".equals(exchange.getRequestHeaders().getFirst("Content-Encoding"))) {
        body = new GZIPInputStream(body);
      }
      bodies.put(exchange.getRequestURI().getPath(), new String(body.readAllBytes(), UTF_8));
      byte[] reply = "{}".getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(200, reply.length);
      exchange.getResponseBody().write(reply);
    }
  }
}
