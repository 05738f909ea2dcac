import com.google.protobuf.UnsafeByteOperations;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import tensorwire.Hits;
import tensorwire.TensorField;
import tensorwire.TensorwireClient;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.ElementType;
import tensorwire.v1.EncodeRequest;
import tensorwire.v1.Format;

/** Documents, queries and hits through the server, beside the same by hand: ADDRESS PID. */
public record DocumentBenchmark(TensorwireClient client, Rounds rounds) {
  private static final String MAPPING = "passages";
  private static final Corpus CORPUS = new Corpus();
  private static final ByHand BY_HAND = new ByHand();

  private interface Feed<T> {
    void write(List<T> records, OutputStream out) throws IOException;
  }

  public static void main(String[] args) throws IOException {
    var channel = Grpc.newChannelBuilder(args[0], InsecureChannelCredentials.create()).build();
    try (var client = TensorwireClient.builder(args[0]).plaintext().build()) {
      new DocumentBenchmark(client, new Rounds(Long.parseLong(args[1]))).run(channel);
    } finally {
      channel.shutdownNow();
    }
  }

  /** Two ways to do the same for so many documents, results or queries. */
  private record Pair(int count, Rounds.Work ours, Rounds.Work theirs) {}

  private void run(ManagedChannel channel) throws IOException {
    var passages = CORPUS.passages(2000);
    Pair hex = feeds(passages, BY_HAND::hex);
    Pair numbers = feeds(passages, BY_HAND::numbers);
    Pair colbert = feeds(CORPUS.tokens(500), BY_HAND::tokens);
    Pair sparse = feeds(CORPUS.terms(2000), BY_HAND::terms);
    Pair hits = hits();
    Pair query = query(channel);
    // All together, or each kind would undo what was compiled for the last.
    Rounds.warmUp(
        Stream.of(hex, numbers, colbert, sparse, hits, query)
            .flatMap(pair -> Stream.of(pair.ours, pair.theirs))
            .toList());

    var cost = rounds.cpu(hex.ours, hex.theirs, numbers.theirs);
    print("caller", hex.count, cost[0].caller(), cost[1].caller());
    print("both", hex.count, cost[0].both(), cost[1].caller());
    print("numbers", hex.count, cost[0].caller(), cost[2].caller());
    printCpu("colbert", colbert);
    printCpu("sparse", sparse);
    printTime("hits", hits, 75);
    printTime("query", query, 5000);
  }

  private void printCpu(String kind, Pair pair) throws IOException {
    var cost = rounds.cpu(pair.ours, pair.theirs);
    print(kind, pair.count, cost[0].caller(), cost[1].caller());
  }

  private static void printTime(String kind, Pair pair, int runs) throws IOException {
    double[] seconds = Rounds.time(runs, pair.ours, pair.theirs);
    print(kind, pair.count, seconds[0], seconds[1]);
  }

  private <T> Pair feeds(List<T> records, Feed<T> feed) throws IOException {
    List<T> sample = records.subList(0, 20);
    var out = new ByteArrayOutputStream();
    feed.write(sample, out);
    check(
        meaning(out.toByteArray())
            .equals(meaning(client.encodeDocuments(sample, MAPPING).lines())));
    return new Pair(
        records.size(),
        () ->
            client
                .encodeDocuments(records.iterator(), MAPPING)
                .writeTo(OutputStream.nullOutputStream()),
        () -> feed.write(records, OutputStream.nullOutputStream()));
  }

  /** The two sides spell a feed differently. */
  private List<Object> meaning(byte[] feed) {
    Hits documents = client.decodeDocuments(feed, MAPPING);
    List<Object> parts = new ArrayList<>(documents.ids());
    for (int i = 0; i < documents.size(); i++) {
      parts.add(documents.fields(i));
      for (TensorField field : documents.tensors().values()) {
        parts.add(field.get(i).map(tensor -> List.of(tensor.labels(), tensor.toByteBuffer())));
      }
    }
    return parts;
  }

  private Pair hits() throws IOException {
    byte[] body = result();
    Supplier<List<Object>> ours =
        () -> {
          Hits hits = client.decodeDocuments(body, MAPPING);
          TensorField embedding = hits.tensors().get("embedding");
          List<Object> found = new ArrayList<>();
          for (int i = 0; i < hits.size(); i++) {
            found.add(hits.fields(i).get("text"));
            found.add(embedding.get(i).orElseThrow().toFloatArray());
          }
          return found;
        };
    var reader = ByHand.JACKSON.readerFor(ByHand.Result.class);
    List<Object> theirs = new ArrayList<>();
    for (var hit : reader.<ByHand.Result>readValue(body).root().children()) {
      theirs.addAll(List.of(hit.fields().text(), hit.fields().embedding().values()));
    }
    check(Arrays.deepEquals(ours.get().toArray(), theirs.toArray()));
    return new Pair(1, ours::get, () -> reader.readValue(body));
  }

  /** Vespa prints a bfloat16 cell as the double that it equals. */
  private static byte[] result() throws IOException {
    List<Object> hits = new ArrayList<>();
    for (var passage : CORPUS.passages(100)) {
      double[] cells = new double[passage.vector().length];
      Arrays.setAll(
          cells,
          i -> Float.intBitsToFloat(Float.floatToRawIntBits(passage.vector()[i]) & 0xFFFF0000));
      var embedding = Map.of("type", "tensor<bfloat16>(x[768])", "values", cells);
      var fields =
          Map.of(
              "title",
              passage.title(),
              "text",
              passage.text(),
              "year",
              passage.year(),
              "embedding",
              embedding);
      hits.add(
          Map.of("id", "id:docs:passage::" + passage.id(), "relevance", 0.5, "fields", fields));
    }
    return ByHand.JACKSON.writeValueAsBytes(Map.of("root", Map.of("children", hits)));
  }

  private Pair query(ManagedChannel channel) {
    float[] vector = CORPUS.floats(768);
    var stub = CodecServiceGrpc.newBlockingStub(channel);
    Supplier<Map<String, Object>> ours =
        () -> client.encodeQuery(Map.of("vector", vector), MAPPING);
    Supplier<String> bare =
        () -> {
          var bytes =
              ByteBuffer.allocate(Float.BYTES * vector.length).order(ByteOrder.LITTLE_ENDIAN);
          bytes.asFloatBuffer().put(vector);
          var request =
              EncodeRequest.newBuilder()
                  .setType("tensor<float>(x[768])")
                  .setFormat(Format.FORMAT_HEX);
          request
              .getTensorBuilder()
              .setElementType(ElementType.ELEMENT_TYPE_FLOAT32)
              .setData(UnsafeByteOperations.unsafeWrap(bytes.array()));
          return stub.encode(request.build()).getText();
        };
    check(ours.get().size() == 2 && ours.get().get("input.query(q)").equals(bare.get()));
    return new Pair(1, ours::get, bare::get);
  }

  private static void check(boolean same) {
    if (!same) {
      throw new AssertionError("the two results differ");
    }
  }

  private static void print(String kind, int count, double ours, double theirs) {
    System.out.printf(Locale.ROOT, "%s %.9f %.9f%n", kind, ours / count, theirs / count);
  }
}
