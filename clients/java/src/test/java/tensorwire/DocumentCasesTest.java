package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.grpc.Status;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The shared cases on documents, and what else needs a server that fails on cue. */
class DocumentCasesTest extends WithMappings {
  record Case(
      String name,
      String call,
      int rows,
      int inputBytes,
      boolean once,
      List<String> script,
      List<String> rpcs,
      String outcome) {}

  static List<Case> documents() throws IOException {
    return CasesTest.table("documents", Case.class);
  }

  @ParameterizedTest
  @MethodSource
  void documents(Case given) throws IOException {
    try (var scripted = new ScriptedDocuments(given.script(), server);
        var client = scripted.connect()) {
      assertEquals(given.outcome(), CasesTest.outcome(() -> call(client, given, scripted)));
      if (given.rpcs() != null) {
        assertEquals(given.rpcs(), scripted.rpcs);
      }
    }
  }

  private static void call(TensorwireClient client, Case given, ScriptedDocuments scripted)
      throws IOException {
    int textBytes = given.inputBytes() - 50;
    String digest;
    if (given.call().equals("encode_query")) {
      assertEquals(INPUTS, client.encodeQuery(QUERY, ITEMS));
      return;
    } else if (given.call().equals("decode_documents")) {
      Hits hits = client.decodeDocuments(visit(given.rows(), textBytes), ITEMS);
      assertEquals(ids(given.rows()), hits.ids());
      digest = hits.digest();
    } else if (given.once()) {
      var records = items(given.rows(), textBytes).iterator();
      digest =
          client.encodeDocuments(records, ITEMS).writeTo(OutputStream.nullOutputStream()).digest();
    } else {
      assertEquals("encode_documents", given.call());
      Documents documents = client.encodeDocuments(items(given.rows(), textBytes), ITEMS);
      assertEquals(ids(given.rows()), ids(documents));
      digest = documents.digest();
    }
    if (given.script().contains("CHANGED")) {
      assertEquals(scripted.digest(), digest);
    }
  }

  @Test
  void halvesKeepEachRecordsOwnArrays() throws IOException {
    List<Object> records = new ArrayList<>();
    for (int n = 0; n < 11; n++) {
      Object terms =
          n % 3 == 0
              ? Map.of("indices", new int[] {n, 99}, "values", new float[] {n, 1})
              : Map.of("t".repeat(n), (float) n);
      records.add(
          NestedTest.map(
              "sku",
              n == 7 ? "\uD800" : "a",
              "part",
              n,
              "terms",
              terms,
              "tokens",
              n % 2 == 0 ? null : Collections.nCopies(n, new int[] {n, -n}),
              "thumbnail",
              new byte[n],
              "vector",
              new float[n == 4 ? 3 : 8]));
    }
    Documents whole = client.encodeDocuments(records, ITEMS, REJECTS);
    assertEquals(List.of(4L, 7L), whole.rejects().stream().map(Reject::row).toList());
    try (var scripted = new ScriptedDocuments(Collections.nCopies(3, "REPLY_TOO_LARGE"), server);
        var halving = scripted.connect()) {
      Documents halved = halving.encodeDocuments(records, ITEMS, REJECTS);
      assertEquals(7, scripted.rpcs.size());
      assertArrayEquals(whole.lines(), halved.lines());
      assertEquals(whole.rejects(), halved.rejects());
    }
  }

  @Test
  void messagesAfterTheFirstReplyCarryItsDigest() throws IOException {
    try (var scripted = new ScriptedDocuments(List.of(), server);
        var client = scripted.connect()) {
      client.encodeDocuments(items(5, 900_000), ITEMS);
      assertEquals(
          List.of("", "", "", scripted.digest(), scripted.digest()),
          scripted.digests.stream().sorted().toList());
    }
  }

  @Test
  void aCallStartsAgainThreeTimes() throws IOException {
    for (int changes : new int[] {3, 4}) {
      try (var scripted =
              new ScriptedDocuments(Collections.nCopies(changes, "MAPPING_CHANGED"), server);
          var client = scripted.connect()) {
        String outcome = CasesTest.outcome(() -> client.encodeDocuments(items(1, 1), ITEMS));
        assertEquals(changes == 3 ? "OK" : "MAPPING_CHANGED", outcome);
        assertEquals(4, scripted.rpcs.size());
      }
    }
  }

  @Test
  void aFutureStartsAgainWithItsOwnCopy() throws IOException {
    float[] vector = VECTOR.clone();
    String text = "t".repeat(400_000);
    List<Item> records =
        new ArrayList<>(
            IntStream.range(0, 9).mapToObj(n -> new Item("a", n, "", text, vector)).toList());
    byte[] expected = client.encodeDocuments(records, ITEMS).lines();
    try (var scripted = new ScriptedDocuments(List.of("OK", "OK", "OK", "CHANGED"), server);
        var client = scripted.connect()) {
      var future = client.encodeDocumentsAsync(records, ITEMS);
      vector[0] = 9;
      records.clear();
      assertArrayEquals(expected, future.join().lines());
      assertEquals(scripted.digest(), future.join().digest());
    }
  }

  @Test
  void aStreamThatHasFailedNeverSeemsToEnd() throws IOException {
    try (var scripted = new ScriptedDocuments(List.of("STALLED"), server);
        var client = scripted.connect()) {
      DocumentStream stream = client.encodeDocuments(items(1, 1).iterator(), ITEMS);
      for (int i = 0; i < 2; i++) {
        assertEquals(
            Status.Code.DEADLINE_EXCEEDED,
            assertThrows(TensorwireException.class, stream::hasNext).code());
      }
      stream = client.encodeDocuments(items(9, 900_000).iterator(), ITEMS);
      assertEquals(ids(1), ids(stream.next()));
      stream.close();
      assertFalse(stream.hasNext());
    }
  }
}
