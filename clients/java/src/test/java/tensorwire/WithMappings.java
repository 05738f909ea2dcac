package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;

/** Gives a class of tests a server with the mappings of clients/app, and a client of it. */
@Timeout(120)
abstract class WithMappings {
  static final String ITEMS = "items";
  static final DocumentOptions REJECTS = DocumentOptions.defaults().withRejects(true);
  static final float[] VECTOR = {3, 4, -1, 0.5f, 0, -0.25f, 2, 1};
  static final Map<String, Object> QUERY = Map.of("vector", VECTOR);
  static final Map<String, Object> INPUTS =
      Map.of("input.query(q_short)", "3F19999A3F4CCCCD", "input.query(q_bits)", "D3");

  static Server server;
  static TensorwireClient client;

  record Item(String sku, int part, String name, String text, float[] vector) {}

  @BeforeAll
  static void start() {
    server = new Server("--mappings=../app");
    client = TensorwireClient.builder(server.address()).plaintext().build();
  }

  @AfterAll
  static void stop() {
    client.close();
    server.close();
  }

  static List<Item> items(int count, int textBytes) {
    String text = "t".repeat(textBytes);
    return IntStream.range(0, count).mapToObj(n -> new Item("a", n, "", text, VECTOR)).toList();
  }

  static List<String> ids(int count) {
    return IntStream.range(0, count).mapToObj(n -> "id:shop:doc::a#" + n).toList();
  }

  static List<String> ids(Documents documents) {
    return documents.stream().map(Document::id).toList();
  }

  static byte[] visit(int count, int textBytes) {
    String fields = "\",\"fields\":{\"text\":\"" + "t".repeat(textBytes) + "\"}}\n";
    return ids(count).stream()
        .map(id -> "{\"id\":\"" + id + fields)
        .collect(Collectors.joining())
        .getBytes(UTF_8);
  }
}
