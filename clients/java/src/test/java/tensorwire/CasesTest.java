package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static tensorwire.WithServer.BINARY;
import static tensorwire.WithServer.ONE;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParser;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The table of cases that all clients run. */
@Timeout(60)
class CasesTest {
  record Call(
      String name,
      String call,
      int inputBytes,
      int rows,
      List<String> script,
      List<String> rpcs,
      String outcome) {}

  record Retry(
      String name,
      List<String> script,
      Integer maxAttempts,
      Integer timeoutMs,
      Integer retryDelayMs,
      Integer readerBytes,
      int refuseAfterBytes,
      int attempts,
      String outcome) {}

  private static final Duration MILLISECOND = Duration.ofMillis(1);

  static <T> List<T> table(String kind, Class<T> type) throws IOException {
    var all = JsonParser.parseString(Files.readString(Path.of("../cases.json"))).getAsJsonObject();
    var gson =
        new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .create();
    return all.getAsJsonArray(kind).asList().stream().map(one -> gson.fromJson(one, type)).toList();
  }

  static List<Call> calls() throws IOException {
    return table("calls", Call.class);
  }

  static List<Retry> retries() throws IOException {
    return table("retries", Retry.class);
  }

  @ParameterizedTest
  @MethodSource
  void calls(Call given) throws IOException {
    try (var server = new ScriptedServer(given.script(), MILLISECOND, 0);
        var client = TensorwireClient.builder(server.address()).plaintext().build()) {
      assertEquals(given.outcome(), outcome(() -> call(client, given)), given.name());
      assertEquals(given.rpcs(), server.rpcs, given.name());
    }
  }

  private static void call(TensorwireClient client, Call given) {
    Tensor tensor = Tensor.of(new float[given.inputBytes() / Float.BYTES]);
    Encoded encoded = Encoded.of(new byte[given.inputBytes()], Format.BINARY);
    List<Tensor> tensors = Collections.nCopies(given.rows(), tensor);
    List<Encoded> blobs = Collections.nCopies(given.rows(), encoded);
    DecodeOptions cells = DecodeOptions.asStored();
    switch (given.call()) {
      case "encode" -> client.encode(tensor, BINARY);
      case "decode" -> client.decode(encoded, cells);
      case "convert" -> client.convert(encoded, ConvertOptions.to(Format.HEX));
      case "encode_rows" -> assertEquals(given.rows(), client.encodeRows(tensors, BINARY).size());
      case "decode_rows" -> assertEquals(given.rows(), client.decodeRows(blobs, cells).size());
      case "encode_batch" -> client.encodeBatch(tensors, BINARY).forEach(Result::get);
      case "decode_batch" -> client.decodeBatch(blobs, cells).forEach(Result::get);
      default -> throw new AssertionError("no such call: " + given.call());
    }
  }

  @ParameterizedTest
  @MethodSource
  void retries(Retry given) throws IOException {
    RetryPolicy retry = RetryPolicy.DEFAULT.withBackoff(MILLISECOND, MILLISECOND);
    if (given.maxAttempts() != null) {
      retry = retry.withMaxAttempts(given.maxAttempts());
    }
    Duration delay =
        given.retryDelayMs() == null ? MILLISECOND : Duration.ofMillis(given.retryDelayMs());
    try (var server = new ScriptedServer(given.script(), delay, given.refuseAfterBytes());
        var shared = TensorwireClient.builder(server.address()).plaintext().retry(retry).build()) {
      TensorwireClient client =
          given.timeoutMs() == null
              ? shared
              : shared.withTimeout(Duration.ofMillis(given.timeoutMs()));
      WithServer.Action call =
          given.readerBytes() == null
              ? () -> client.encode(ONE, BINARY)
              : () -> assertAllArrives(client, given.readerBytes(), server);
      assertEquals(given.outcome(), outcome(call), given.name());
      assertEquals(given.attempts(), server.rpcs.size(), given.name());
    }
  }

  private static void assertAllArrives(TensorwireClient client, int size, ScriptedServer server)
      throws IOException {
    byte[] bytes = new byte[size];
    new Random(1).nextBytes(bytes);
    client.encodeStream(
        Input.of(new ByteArrayInputStream(bytes)),
        Layout.of(ElementType.INT8, size),
        OutputStream.nullOutputStream(),
        BINARY);
    assertArrayEquals(bytes, server.streamed);
  }

  static String outcome(WithServer.Action call) throws IOException {
    try {
      call.run();
      return "OK";
    } catch (TensorwireException e) {
      return e.reason().isEmpty() ? e.code().name() : e.reason();
    }
  }
}
