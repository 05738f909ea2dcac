package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.gson.Gson;
import com.google.gson.JsonParser;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.AbstractList;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The shared cases on what a call is given, on closing, and on a server that is not there. */
class SafetyTest extends WithServer {
  record Case(
      String name,
      String call,
      int rows,
      int inputBytes,
      List<String> script,
      List<String> rpcs,
      String type,
      boolean packBits,
      boolean truncate,
      List<long[]> shapes,
      String outcome,
      int row,
      String says,
      String json,
      List<String> cells,
      String text,
      String elementType,
      String hex,
      boolean listens,
      Integer timeoutMs,
      Status.Code code) {}

  record Fields(Encoded field) {}

  private static final Gson GSON = new Gson();
  private static final ObjectMapper JACKSON = new ObjectMapper();
  private static final Duration MILLISECOND = Duration.ofMillis(1);

  private final Queue<String> script = new ArrayDeque<>();

  /** A call that is scripted to fail goes to the server, and its answer is replaced. */
  @Override
  public <Q, R> ClientCall<Q, R> interceptCall(
      MethodDescriptor<Q, R> method, CallOptions options, Channel next) {
    String entry = script.poll();
    ClientCall<Q, R> call = super.interceptCall(method, options, next);
    if (entry == null) {
      return call;
    }
    var error =
        entry.equals("LOST")
            ? Status.UNKNOWN
                .withCause(new ClosedChannelException())
                .asRuntimeException(new Metadata())
            : ScriptedServer.error(entry, MILLISECOND);
    return new SimpleForwardingClientCall<>(call) {
      @Override
      public void start(Listener<R> listener, Metadata headers) {
        super.start(
            new SimpleForwardingClientCallListener<>(listener) {
              @Override
              public void onMessage(R reply) {}

              @Override
              public void onClose(Status status, Metadata trailers) {
                super.onClose(error.getStatus(), error.getTrailers());
              }
            },
            headers);
      }
    };
  }

  /** A call on one tensor blocks, so its caller has no moment at which to change it. */
  static List<Case> reuse() throws IOException {
    return CasesTest.table("reuse", Case.class).stream().filter(one -> one.rows() > 0).toList();
  }

  @ParameterizedTest
  @MethodSource
  void reuse(Case given) {
    List<Integer> numbers = IntStream.range(0, given.rows()).boxed().toList();
    float[] scratch = new float[given.inputBytes() / Float.BYTES];
    byte[] bytes = new byte[given.inputBytes()];
    String type = "tensor<int8>(x[" + bytes.length / 2 + "])";
    Function<Integer, Tensor> toTensor =
        n -> {
          Arrays.fill(scratch, n);
          return Tensor.of(scratch);
        };
    Function<Integer, Encoded> toEncoded =
        n -> {
          Arrays.fill(bytes, (byte) ('0' + n % 7));
          return Encoded.of(bytes, Format.HEX).withType(type);
        };
    Function<Encoded, Float> lastCell =
        row -> ByteBuffer.wrap(row.toByteArray()).getFloat(row.size() - Float.BYTES);
    Function<Decoded, Float> digit = row -> row.tensor().toFloatArray()[0] / 0x11;

    script.addAll(given.script());
    List<Float> found =
        switch (given.call()) {
          case "encode_rows" ->
              client.encodeRows(numbers, toTensor, BINARY).stream().map(lastCell).toList();
          case "encode_batch" ->
              client.encodeBatch(numbers, toTensor, BINARY).stream()
                  .map(Result::get)
                  .map(lastCell)
                  .toList();
          case "decode_rows" ->
              client.decodeRows(numbers, toEncoded, FLOATS).stream().map(digit).toList();
          case "decode_batch" ->
              client.decodeBatch(numbers, toEncoded, FLOATS).stream()
                  .map(Result::get)
                  .map(digit)
                  .toList();
          default -> throw new AssertionError("no such call: " + given.call());
        };
    int period = given.call().startsWith("encode") ? given.rows() : 7;
    assertEquals(numbers.stream().map(n -> (float) (n % period)).toList(), found);
  }

  @Test
  void aListThatComputesItsRowsMayReuseAnArrayAndExceedMemory() {
    float[] scratch = new float[1 << 16];
    List<Tensor> rows =
        new AbstractList<>() {
          @Override
          public Tensor get(int index) {
            scratch[0] = index;
            return Tensor.of(scratch);
          }

          /** Twice the heap that the tests have. */
          @Override
          public int size() {
            return 4096;
          }
        };
    var options =
        HEX.withType("tensor<float>(x[1])")
            .withConversion(Conversion.defaults().withTruncate(true));
    List<Encoded> results = client.encodeRows(rows, options);
    for (int i = 0; i < rows.size(); i++) {
      assertEquals("%08X".formatted(Float.floatToIntBits(i)), results.get(i).text());
    }
  }

  @Test
  void theTimeoutLeavesOutTheTimeThatAMapperTakes() {
    Duration timeout = Duration.ofSeconds(3);
    Function<Tensor, Tensor> slow =
        row ->
            new CompletableFuture<Tensor>()
                .completeOnTimeout(row, timeout.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    client.encode(ONE, HEX);
    assertEquals(1, client.withTimeout(timeout).encodeRows(List.of(ONE), slow, HEX).size());
  }

  @Test
  void aConnectionThatIsLostAsACallBeginsIsRetried() {
    script.add("LOST");
    assertEquals("3F800000", client.encode(ONE, HEX).text());
    assertCalls("Encode", "Encode");
  }

  static List<Case> closing() throws IOException {
    return CasesTest.table("closing", Case.class);
  }

  @ParameterizedTest
  @MethodSource
  void closing(Case given) {
    script.addAll(given.script());
    beforeCall =
        n -> {
          client.close();
          assertFails(Status.Code.CANCELLED, "", () -> client.encode(ONE, HEX));
        };
    assertEquals("3F800000", client.encode(ONE, HEX).text());
    assertEquals(given.rpcs(), calls);
  }

  static List<Case> lengths() throws IOException {
    return CasesTest.table("lengths", Case.class);
  }

  @ParameterizedTest
  @MethodSource
  void lengths(Case given) {
    List<Tensor> rows = new ArrayList<>();
    for (long[] shape : given.shapes()) {
      float[] ones = new float[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
      Arrays.fill(ones, 1);
      rows.add(Tensor.of(ones, shape));
    }
    var options =
        BINARY
            .withType(given.type())
            .withPackBits(given.packBits())
            .withConversion(Conversion.defaults().withTruncate(given.truncate()));
    if (given.outcome().equals("OK")) {
      assertEquals(rows.size(), client.encodeRows(rows, options).size());
      return;
    }
    var error = assertThrows(TensorwireException.class, () -> client.encodeRows(rows, options));
    assertEquals(given.outcome() + given.row(), error.reason() + error.row().getAsInt());
    assertTrue(given.says() == null || error.getMessage().contains(given.says()));
  }

  static List<Case> hits() throws IOException {
    return CasesTest.table("hits", Case.class);
  }

  @ParameterizedTest
  @MethodSource
  void hits(Case given) throws IOException {
    List<Encoded> read = new ArrayList<>();
    read.add(Encoded.ofJsonValue(JACKSON.readValue(given.json(), Object.class)));
    read.add(Encoded.ofJsonValue(JsonParser.parseString(given.json())));
    if (!given.json().equals("null")) {
      String fields = "{\"field\":" + given.json() + "}";
      read.add(JACKSON.readValue(fields, Fields.class).field());
      read.add(GSON.fromJson(fields, Fields.class).field());
    }
    read.replaceAll(encoded -> encoded.withType(given.type()));
    var doubles = DecodeOptions.to(ElementType.FLOAT64);
    var batch = client.decodeBatch(read, doubles);
    if (given.cells() == null) {
      var error =
          assertThrows(TensorwireException.class, () -> client.decode(read.get(0), doubles));
      assertEquals(Status.Code.INVALID_ARGUMENT, error.code());
      assertTrue(error.getMessage().contains("missing"));
      batch.forEach(item -> assertEquals(error.getMessage(), item.error().get().getMessage()));
      return;
    }
    double[] cells = given.cells().stream().mapToDouble(Double::parseDouble).toArray();
    assertArrayEquals(cells, client.decode(read.get(0), doubles).tensor().toDoubleArray());
    batch.forEach(item -> assertArrayEquals(cells, item.get().tensor().toDoubleArray()));
  }

  @Test
  void anObjectIsNotTakenForItsPrivateFields() throws IOException {
    Object tree = JACKSON.readTree("{\"a\":1}");
    assertThrows(IllegalArgumentException.class, () -> Encoded.ofJsonValue(tree));
    assertEquals("{\"a\":1}", JACKSON.convertValue(tree, Encoded.class).text());
  }

  @Test
  void gsonAndJacksonWriteTheValueThatVespaTakes() throws IOException {
    Tensor tensor = Tensor.of(new byte[] {1, -2});
    var values =
        Map.of(
            Format.HEX, "\"01FE\"",
            Format.JSON, "{\"type\":\"tensor<int8>(d0[2])\",\"values\":[1,-2]}",
            Format.JSON_HEX, "{\"type\":\"tensor<int8>(d0[2])\",\"values\":\"01FE\"}",
            Format.LITERAL, "\"tensor<int8>(d0[2]):[1, -2]\"");
    for (var value : values.entrySet()) {
      Encoded encoded = client.encode(tensor, EncodeOptions.to(value.getKey()));
      for (Object fields : List.of(Map.of("field", encoded), new Fields(encoded))) {
        String expected = "{\"field\":" + value.getValue() + "}";
        assertEquals(expected, JACKSON.writeValueAsString(fields));
        assertEquals(expected, JsonParser.parseString(GSON.toJson(fields)).toString());
      }
    }
    assertEquals("{\"a\":null}", GSON.toJson(Encoded.of("{\"a\":null}", Format.JSON)));
    Encoded binary = client.encode(tensor, BINARY);
    assertThrows(IllegalStateException.class, () -> GSON.toJson(binary));
    assertThrows(JsonMappingException.class, () -> JACKSON.writeValueAsString(binary));
  }

  static List<Case> base64() throws IOException {
    return CasesTest.table("base64", Case.class);
  }

  @ParameterizedTest
  @MethodSource
  void base64(Case given) {
    var type = ElementType.valueOf(given.elementType().toUpperCase(Locale.ROOT));
    if (given.hex() == null) {
      assertThrows(IllegalArgumentException.class, () -> Tensor.fromBase64(given.text(), type));
    } else {
      assertEquals(given.hex(), client.encode(Tensor.fromBase64(given.text(), type), HEX).text());
    }
  }

  static List<Case> unreachable() throws IOException {
    return CasesTest.table("unreachable", Case.class);
  }

  @ParameterizedTest
  @MethodSource
  void unreachable(Case given) throws IOException {
    var port = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    String address = "localhost:" + port.getLocalPort();
    if (!given.listens()) {
      port.close();
    }
    var builder =
        TensorwireClient.builder(address)
            .plaintext()
            .retry(RetryPolicy.DEFAULT.withBackoff(MILLISECOND, MILLISECOND))
            .timeout(Duration.ofMillis(given.timeoutMs() == null ? 60_000 : given.timeoutMs()));
    try (port;
        var lost = builder.build()) {
      Tensor tensor = Tensor.of(new byte[given.inputBytes()]);
      var error = assertThrows(TensorwireException.class, () -> lost.encode(tensor, BINARY));
      assertEquals(given.code(), error.code());
      assertTrue(
          error.getMessage().contains("no answer from " + address + ": "), error.getMessage());
    }
  }
}
