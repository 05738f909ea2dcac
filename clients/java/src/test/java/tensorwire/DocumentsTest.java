package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tensorwire.WithServer.assertFails;

import io.grpc.Status;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The calls that encode documents and queries. */
class DocumentsTest extends WithMappings {
  @Test
  void anOperationHasItsMethodPathAndBody() {
    var fields = Map.of("year", 1);
    List<?> records =
        List.of(
            Map.of("put", "id:n:doc:g=a+b c:k/+ %é:?", "fields", fields),
            Map.of("id", "id:n:doc:n=-7:k", "fields", fields),
            Map.of("update", "id:n:doc::k", "fields", Map.of("year", Map.of("assign", 1))),
            Map.of("remove", "id:n:doc::gone"),
            Map.of("remove", "id:n:doc::old", "condition", "doc.year<1"));
    assertEquals(
        List.of(
            "POST /document/v1/n/doc/group/a%2Bb%20c/k%2F%2B%20%25%C3%A9%3A%3F {\"fields\":{\"year\":1}}",
            "POST /document/v1/n/doc/number/-7/k {\"fields\":{\"year\":1}}",
            "PUT /document/v1/n/doc/docid/k {\"fields\":{\"year\":{\"assign\":1}}}",
            "DELETE /document/v1/n/doc/docid/gone {}",
            "DELETE /document/v1/n/doc/docid/old?condition=doc.year%3C1 {\"condition\":\"doc.year<1\"}"),
        client.encodeDocuments(records, "doc").stream()
            .map(one -> one.method() + " " + one.path() + " " + one.body())
            .toList());
  }

  @Test
  void anIteratorMayReuseAnArrayAndExceedMemory() {
    byte[] scratch = new byte[1 << 18];
    float[] scores = new float[1];
    var asked = new AtomicInteger();
    // More than the heap that the tests have.
    int count = 2200;
    var records =
        Stream.generate(
                () -> {
                  scores[0] = asked.get();
                  return NestedTest.map(
                      "sku",
                      "a",
                      "part",
                      asked.getAndIncrement(),
                      "scores",
                      scores,
                      "html",
                      scratch);
                })
            .limit(count);
    int row = 0;
    try (DocumentStream stream =
        client.encodeDocuments(
            records.iterator(), ITEMS, DocumentOptions.defaults().withUpdate(true))) {
      while (stream.hasNext()) {
        assertTrue(asked.get() <= row + 4 * 3, "more than four messages are held");
        for (Document document : stream.next()) {
          assertEquals("{\"fields\":{\"scores\":{\"assign\":[" + row++ + ".0]}}}", document.body());
        }
      }
    }
    assertEquals(count, row);
  }

  @Test
  void rowsAreCountedAndWarningsGivenOnceAcrossMessages() throws IOException {
    List<?> records =
        IntStream.range(0, 3000)
            .mapToObj(
                n ->
                    Map.of(
                        "sku",
                        "a",
                        "part",
                        n,
                        "name",
                        n == 1500 ? "\uD800" : "t".repeat(1000),
                        "vector",
                        new float[n == 2999 ? 1 : 8],
                        "stray",
                        1))
            .toList();
    Documents all = client.encodeDocuments(records, ITEMS, REJECTS);
    assertEquals(List.of(1500L, 2999L), all.rejects().stream().map(Reject::row).toList());
    assertEquals(1, all.warnings().stream().filter(text -> text.contains("stray")).count());

    var file = new ByteArrayOutputStream();
    assertEquals(
        new DocumentStream.Written(2998, all.rejects(), all.warnings(), all.digest()),
        client.encodeDocuments(records.iterator(), ITEMS, REJECTS).writeTo(file));
    assertArrayEquals(all.lines(), file.toByteArray());

    file.reset();
    var error =
        assertThrows(
            TensorwireException.class,
            () -> client.encodeDocuments(records.iterator(), ITEMS).writeTo(file));
    assertEquals(1500, error.row().getAsInt());
    assertArrayEquals(
        client.encodeDocuments(records.subList(0, 1500), ITEMS).lines(), file.toByteArray());
  }

  @Test
  void whatAnIteratorThrowsEndsTheCall() {
    var lost = new IllegalStateException("the database is gone");
    var records =
        Stream.generate(
                () -> {
                  throw lost;
                })
            .iterator();
    DocumentStream stream = client.encodeDocuments(records, ITEMS, REJECTS);
    assertSame(
        lost,
        assertThrows(
            RuntimeException.class, () -> stream.writeTo(OutputStream.nullOutputStream())));
  }

  @Test
  void aRecordThatIsTooLargeForTheServerFailsAlone() {
    try (var small = new Server("--mappings=../app", "--memory-budget=16MiB");
        var client = TensorwireClient.builder(small.address()).plaintext().build()) {
      List<Item> records = new ArrayList<>(items(2, 1));
      records.add(1, items(1, 20_000_000).get(0));
      Documents documents = client.encodeDocuments(records, ITEMS, REJECTS);
      assertEquals(ids(2), ids(documents));
      Reject reject = documents.rejects().get(0);
      assertEquals("1 MEMORY_LIMIT", reject.row() + " " + reject.reason());
    }
  }

  @Test
  void mappingsAreListedAndCanBePinned() {
    Mapping items =
        client.listMappings().stream().filter(one -> one.name().equals(ITEMS)).findAny().get();
    assertEquals(
        "shop doc false", items.namespace() + " " + items.documentType() + " " + items.update());
    assertTrue(items.fields().contains(new Mapping.Target("title", "string", "name")));
    assertTrue(
        items.inputs().contains(new Mapping.Target("q_bits", "tensor<int8>(x[1])", "vector")));

    var pinned = DocumentOptions.defaults().withDigest(items.digest());
    assertEquals(items.digest(), client.encodeDocuments(items(1, 1), ITEMS, pinned).digest());
    assertEquals(INPUTS, client.encodeQuery(QUERY, ITEMS, pinned));
    var stale = pinned.withDigest("0");
    Status.Code code = Status.Code.FAILED_PRECONDITION;
    assertFails(code, "MAPPING_CHANGED", () -> client.encodeDocuments(items(1, 1), ITEMS, stale));
    assertFails(code, "MAPPING_CHANGED", () -> client.encodeQuery(QUERY, ITEMS, stale));
    assertFails(code, "MAPPING_CHANGED", () -> client.decodeDocuments(visit(1, 1), ITEMS, stale));
    var unknown =
        assertThrows(TensorwireException.class, () -> client.encodeDocuments(List.of(), "itmes"));
    assertTrue(unknown.getMessage().contains(ITEMS), unknown.getMessage());
  }

  @Test
  void aQuerysErrorNamesItsInput() {
    for (Object bad : List.of(new float[3], new Object())) {
      var error =
          assertThrows(
              TensorwireException.class,
              () -> client.encodeQuery(Map.of("q_tokens", List.of(bad)), ITEMS));
      assertEquals(Status.Code.INVALID_ARGUMENT, error.code());
      assertTrue(
          error.field().orElseThrow().contains("q_tokens") && error.row().isEmpty(),
          error.getMessage());
    }
  }

  @Test
  void adviceNamesTheKeysOfAMapping() {
    var row = Map.of("sku", "a", "part", 0, "tokens", new float[][] {{300, 0}});
    var error =
        assertThrows(
            TensorwireException.class,
            () ->
                client.encodeDocuments(
                    List.of(row), ITEMS, DocumentOptions.defaults().withUpdate(true)));
    assertTrue(error.remedies().contains("SATURATE"));
    assertTrue(
        error.getMessage().contains("saturate") && !error.getMessage().contains("withSaturate"),
        error.getMessage());
  }

  @Test
  void aQueryOfAnySize() {
    Map<String, Object> large = Map.of("q_tokens", new float[500_000][2]);
    var tokens = (Map<?, ?>) client.encodeQuery(large, ITEMS).get("input.query(q_tokens)");
    assertEquals(500_000, ((Map<?, ?>) tokens.get("blocks")).size());
  }

  @Test
  void futuresWorkOnWhatTheyWereGivenAndOutlastClosing() {
    List<Runnable> waiting = new ArrayList<>();
    var lazy =
        TensorwireClient.builder(server.address()).plaintext().executor(waiting::add).build();
    float[] vector = VECTOR.clone();
    List<Item> records = new ArrayList<>(List.of(new Item("a", 0, "", "t", vector)));
    Map<String, Object> values = new HashMap<>(Map.of("vector", vector));
    byte[] body = visit(2, 1);
    var documents = lazy.encodeDocumentsAsync(records, ITEMS);
    var query = lazy.encodeQueryAsync(values, ITEMS);
    var hits = lazy.decodeDocumentsAsync(body, ITEMS);
    var refused = lazy.encodeQueryAsync(Map.of("vector", "\uD800"), ITEMS);

    Arrays.fill(vector, 0);
    Arrays.fill(body, (byte) 0);
    records.clear();
    values.clear();
    lazy.close();
    assertFalse(documents.isDone());
    waiting.forEach(Runnable::run);
    assertEquals(
        new String(client.encodeDocuments(items(1, 1), ITEMS).lines(), UTF_8),
        new String(documents.join().lines(), UTF_8));
    assertEquals(INPUTS, query.join());
    assertEquals(ids(2), hits.join().ids());
    Map.of(
            refused,
            Status.Code.INVALID_ARGUMENT,
            lazy.encodeQueryAsync(QUERY, ITEMS),
            Status.Code.CANCELLED)
        .forEach(
            (future, code) -> {
              Throwable cause = assertThrows(CompletionException.class, future::join).getCause();
              assertEquals(code, ((TensorwireException) cause).code());
            });
  }

  @Test
  void cancellingAFutureEndsItsRetries() throws InterruptedException {
    List<Thread> threads = new ArrayList<>();
    var gone = new Server();
    gone.close();
    var endless = WithServer.PATIENT.withMaxAttempts(Integer.MAX_VALUE);
    var builder = TensorwireClient.builder(gone.address()).plaintext().retry(endless);
    try (var client = builder.executor(task -> threads.add(new Thread(task))).build()) {
      var future = client.encodeQueryAsync(QUERY, ITEMS);
      threads.get(0).start();
      assertTrue(future.cancel(true));
      threads.get(0).join();
    }
  }

  @Test
  void aSocketFileIsAnAddress(@TempDir Path folder) {
    String address = "unix:" + folder.resolve("a b%.sock");
    try (var sidecar = new Server(address, List.of("--mappings=../app"));
        var client = TensorwireClient.builder(address).plaintext().build()) {
      assertEquals(ids(3), ids(client.encodeDocuments(items(3, 1_000_000), ITEMS)));
      sidecar.restart();
      assertEquals(INPUTS, client.encodeQuery(QUERY, ITEMS));
    }
  }
}
