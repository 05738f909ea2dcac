import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCallStreamObserver;
import io.grpc.stub.ClientResponseObserver;
import io.grpc.stub.StreamObserver;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tensorwire.CellType;
import tensorwire.DecodeOptions;
import tensorwire.ElementType;
import tensorwire.EncodeOptions;
import tensorwire.Encoded;
import tensorwire.Format;
import tensorwire.Tensor;
import tensorwire.TensorwireClient;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.DecodeStreamRequest;
import tensorwire.v1.DecodeStreamResponse;
import tensorwire.v1.EncodeRequest;
import tensorwire.v1.EncodeStreamRequest;
import tensorwire.v1.EncodeStreamResponse;

/** Times rows beside the same cells as one large array, and single calls beside bare stubs. */
public record Benchmark(TensorwireClient client, ManagedChannel channel) {
  private static final int BYTES = 64 << 20;
  private static final int CHUNK = 256 << 10;
  private static final int SMALL_CALLS = 1000;
  private static final int WARM_UP_ROUNDS = 6;
  private static final int ROUNDS = 9;

  public static void main(String[] args) {
    var channel = Grpc.newChannelBuilder(args[0], InsecureChannelCredentials.create()).build();
    try (var client = TensorwireClient.builder(args[0]).plaintext().build()) {
      var benchmark = new Benchmark(client, channel);
      // The compiler shares our one core, and needs all of a first pass.
      PrintStream out = System.out;
      for (var stream : List.of(new PrintStream(OutputStream.nullOutputStream()), out)) {
        System.setOut(stream);
        benchmark.small();
        benchmark.large();
        benchmark.rows(384);
        benchmark.rows(768);
      }
    } finally {
      channel.shutdownNow();
    }
  }

  private static float[] floats(int count) {
    float[] data = new float[count];
    var random = new Random(1);
    for (int i = 0; i < data.length; i++) {
      data[i] = random.nextFloat(-1, 1);
    }
    return data;
  }

  private static EncodeRequest.Builder header(float[] data) {
    var request = EncodeRequest.newBuilder().setType("tensor<float>(x[" + data.length + "])");
    request.getTensorBuilder().setElementType(tensorwire.v1.ElementType.ELEMENT_TYPE_FLOAT32);
    return request;
  }

  private static ByteString bytesOf(float[] data, int offset, int length) {
    var bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    bytes.asFloatBuffer().put(data, offset / Float.BYTES, length / Float.BYTES);
    return UnsafeByteOperations.unsafeWrap(bytes.array());
  }

  private void small() {
    float[] data = floats(768);
    var options = EncodeOptions.to(Format.BINARY).withType(header(data).getType());
    var stub = CodecServiceGrpc.newBlockingStub(channel);
    Supplier<byte[]> ours = () -> client.encode(Tensor.of(data, 768), options).toByteArray();
    Supplier<byte[]> theirs =
        () -> {
          var request = header(data);
          request.getTensorBuilder().setData(bytesOf(data, 0, data.length * Float.BYTES));
          return stub.encode(request.build()).getEncoded().toByteArray();
        };
    check(Arrays.equals(ours.get(), theirs.get()));
    compare(
        "small encode",
        data.length,
        () -> Stream.generate(ours).limit(SMALL_CALLS).toList(),
        () -> Stream.generate(theirs).limit(SMALL_CALLS).toList());
  }

  private void large() {
    float[] data = floats(BYTES / Float.BYTES);
    var options = EncodeOptions.to(Format.BINARY).withType(header(data).getType());
    var stub = CodecServiceGrpc.newStub(channel);
    Supplier<Encoded> encode = () -> client.encode(Tensor.of(data, data.length), options);
    Supplier<ByteString> bareEncode =
        () -> {
          List<ByteString> chunks = new ArrayList<>();
          var first = EncodeStreamRequest.newBuilder().setHeader(header(data)).build();
          var rest =
              IntStream.range(0, BYTES / CHUNK)
                  .mapToObj(n -> bytesOf(data, n * CHUNK, CHUNK))
                  .map(chunk -> EncodeStreamRequest.newBuilder().setChunk(chunk).build());
          exchange(
              stub::encodeStream,
              Stream.concat(Stream.of(first), rest).iterator(),
              (EncodeStreamResponse reply) -> chunks.add(reply.getChunk()));
          return ByteString.copyFrom(chunks);
        };
    Encoded encoded = encode.get();
    ByteString blob = bareEncode.get();
    check(Arrays.equals(encoded.toByteArray(), blob.toByteArray()));
    compare("large encode", data.length, encode, bareEncode);

    DecodeOptions floats = DecodeOptions.to(ElementType.FLOAT32);
    Supplier<float[]> decode = () -> client.decode(encoded, floats).tensor().toFloatArray();
    Supplier<float[]> bareDecode =
        () -> {
          var result = FloatBuffer.allocate(data.length);
          var requests =
              IntStream.iterate(0, at -> at < blob.size(), at -> at + CHUNK)
                  .mapToObj(at -> blob.substring(at, Math.min(at + CHUNK, blob.size())))
                  .map(chunk -> DecodeStreamRequest.newBuilder().setChunk(chunk).build());
          exchange(
              stub::decodeStream,
              requests.iterator(),
              (DecodeStreamResponse reply) -> {
                ByteBuffer bytes = reply.getChunk().asReadOnlyByteBuffer();
                result.put(bytes.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer());
              });
          return result.array();
        };
    check(Arrays.equals(decode.get(), data) && Arrays.equals(bareDecode.get(), data));
    compare("large decode", data.length, decode, bareDecode);
  }

  /** Sends whenever flow control allows. */
  private static <Q, R> void exchange(
      Consumer<StreamObserver<R>> start, Iterator<Q> requests, Consumer<R> take) {
    var done = new CompletableFuture<Void>();
    start.accept(
        new ClientResponseObserver<Q, R>() {
          @Override
          public void beforeStart(ClientCallStreamObserver<Q> call) {
            call.setOnReadyHandler(
                () -> {
                  while (call.isReady() && requests.hasNext()) {
                    call.onNext(requests.next());
                    if (!requests.hasNext()) {
                      call.onCompleted();
                    }
                  }
                });
          }

          @Override
          public void onNext(R reply) {
            take.accept(reply);
          }

          @Override
          public void onError(Throwable error) {
            done.completeExceptionally(error);
          }

          @Override
          public void onCompleted() {
            done.complete(null);
          }
        });
    done.join();
  }

  private static void check(boolean same) {
    if (!same) {
      throw new AssertionError("the two results differ");
    }
  }

  private void rows(int cells) {
    int count = BYTES / Float.BYTES / cells;
    float[] data = floats(count * cells);
    Tensor matrix = Tensor.of(data, count, cells);
    EncodeOptions hex = EncodeOptions.to(Format.HEX).withCellType(CellType.BFLOAT16);
    EncodeOptions field = hex.withType("tensor<bfloat16>(x[" + cells + "])");
    Supplier<List<Encoded>> encodeRows = () -> client.encodeRows(matrix, field);
    Supplier<Encoded> encodeLarge = () -> client.encode(matrix, hex);
    compare("rows encode", cells, encodeRows, encodeLarge);

    List<Encoded> rows = encodeRows.get();
    Encoded large = encodeLarge.get();
    DecodeOptions floats = DecodeOptions.to(ElementType.FLOAT32);
    Supplier<float[]> decodeRows = () -> client.decodeRows(rows, floats).stacked().toFloatArray();
    Supplier<float[]> decodeLarge = () -> client.decode(large, floats).tensor().toFloatArray();
    check(Arrays.equals(decodeRows.get(), decodeLarge.get()));
    compare("rows decode", cells, decodeRows, decodeLarge);
  }

  private static void compare(String name, int cells, Supplier<?> ours, Supplier<?> theirs) {
    double[][] seconds = new double[2][WARM_UP_ROUNDS + ROUNDS];
    for (int round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      seconds[0][round] = seconds(ours);
      seconds[1][round] = seconds(theirs);
    }
    System.out.printf(
        Locale.ROOT, "%s %d %.6f %.6f%n", name, cells, median(seconds[0]), median(seconds[1]));
  }

  private static double seconds(Supplier<?> work) {
    // Neither pays for the other's garbage.
    System.gc();
    long start = System.nanoTime();
    work.get();
    return (System.nanoTime() - start) / 1e9;
  }

  private static double median(double[] rounds) {
    return Arrays.stream(rounds).skip(WARM_UP_ROUNDS).sorted().toArray()[ROUNDS / 2];
  }
}
