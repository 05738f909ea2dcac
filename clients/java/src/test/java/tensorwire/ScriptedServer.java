package tensorwire;

import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.ConvertRequest;
import tensorwire.v1.ConvertResponse;
import tensorwire.v1.ConvertStreamRequest;
import tensorwire.v1.ConvertStreamResponse;
import tensorwire.v1.DecodeRequest;
import tensorwire.v1.DecodeResponse;
import tensorwire.v1.DecodeRowsRequest;
import tensorwire.v1.DecodeRowsResponse;
import tensorwire.v1.DecodeStreamRequest;
import tensorwire.v1.DecodeStreamResponse;
import tensorwire.v1.EncodeRequest;
import tensorwire.v1.EncodeResponse;
import tensorwire.v1.EncodeRowsRequest;
import tensorwire.v1.EncodeRowsResponse;
import tensorwire.v1.EncodeStreamRequest;
import tensorwire.v1.EncodeStreamResponse;

/** Fails one RPC for each entry of its script, and answers the rest with a tensor of one cell. */
final class ScriptedServer extends CodecServiceGrpc.CodecServiceImplBase implements AutoCloseable {
  static final String TYPE = "tensor<int8>(x[1])";
  static final DecodeResponse HEADER =
      DecodeResponse.newBuilder()
          .setType(TYPE)
          .setCellType(CellType.INT8.wire)
          .setTensor(Layout.of(ElementType.INT8, 1).withIndexedDimensions("x").message())
          .build();

  final List<String> rpcs = new CopyOnWriteArrayList<>();

  /** What the last stream to succeed brought. */
  volatile byte[] streamed;

  private final Queue<String> script;
  private final Duration retryDelay;
  private final long refuseAfterBytes;
  private final io.grpc.Server server;

  ScriptedServer(List<String> script, Duration retryDelay, long refuseAfterBytes)
      throws IOException {
    this.script = new ConcurrentLinkedQueue<>(script);
    this.retryDelay = retryDelay;
    this.refuseAfterBytes = refuseAfterBytes;
    server =
        NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
            // Fixed, so that a client is never far ahead of what was read.
            .flowControlWindow(1 << 20)
            .addService(this)
            .build()
            .start();
  }

  String address() {
    return "127.0.0.1:" + server.getPort();
  }

  @Override
  public void close() {
    server.shutdownNow();
  }

  @Override
  public void encode(EncodeRequest request, StreamObserver<EncodeResponse> replies) {
    end(begin("Encode"), replies, EncodeResponse.newBuilder().setType(TYPE).build());
  }

  @Override
  public void decode(DecodeRequest request, StreamObserver<DecodeResponse> replies) {
    end(begin("Decode"), replies, HEADER);
  }

  @Override
  public void convert(ConvertRequest request, StreamObserver<ConvertResponse> replies) {
    end(begin("Convert"), replies, ConvertResponse.newBuilder().setType(TYPE).build());
  }

  @Override
  public void encodeRows(EncodeRowsRequest request, StreamObserver<EncodeRowsResponse> replies) {
    var reply =
        EncodeRowsResponse.newBuilder()
            .setType(TYPE)
            .setData(ByteString.copyFrom(new byte[request.getRowCount()]))
            .addAllLengths(Collections.nCopies(request.getRowCount(), 1));
    end(begin("EncodeRows"), replies, reply.build());
  }

  @Override
  public void decodeRows(DecodeRowsRequest request, StreamObserver<DecodeRowsResponse> replies) {
    var cells = ByteString.copyFrom(new byte[request.getLengthsCount()]);
    var reply = DecodeRowsResponse.newBuilder().setHeader(HEADER).setData(cells);
    end(begin("DecodeRows"), replies, reply.build());
  }

  @Override
  public StreamObserver<EncodeStreamRequest> encodeStream(
      StreamObserver<EncodeStreamResponse> replies) {
    var reply = EncodeStreamResponse.newBuilder().setType(TYPE).build();
    return stream("EncodeStream", EncodeStreamRequest::getChunk, replies, reply);
  }

  @Override
  public StreamObserver<DecodeStreamRequest> decodeStream(
      StreamObserver<DecodeStreamResponse> replies) {
    var reply = DecodeStreamResponse.newBuilder().setHeader(HEADER).build();
    return stream("DecodeStream", DecodeStreamRequest::getChunk, replies, reply);
  }

  @Override
  public StreamObserver<ConvertStreamRequest> convertStream(
      StreamObserver<ConvertStreamResponse> replies) {
    var reply = ConvertStreamResponse.newBuilder().setType(TYPE).build();
    return stream("ConvertStream", ConvertStreamRequest::getChunk, replies, reply);
  }

  private <Q, R> StreamObserver<Q> stream(
      String name, Function<Q, ByteString> chunk, StreamObserver<R> replies, R reply) {
    String failure = begin(name);
    return new StreamObserver<>() {
      private final ByteArrayOutputStream received = new ByteArrayOutputStream();
      private boolean refused;

      @Override
      public void onNext(Q request) {
        received.writeBytes(chunk.apply(request).toByteArray());
        if (failure != null && !refused && received.size() >= refuseAfterBytes) {
          refused = true;
          replies.onError(error(failure));
        }
      }

      @Override
      public void onError(Throwable cancelled) {}

      @Override
      public void onCompleted() {
        if (!refused) {
          streamed = received.toByteArray();
          end(failure, replies, reply);
        }
      }
    };
  }

  /** Returns how the RPC is to fail, or null. */
  private String begin(String name) {
    rpcs.add(name);
    return script.poll();
  }

  private <R> void end(String failure, StreamObserver<R> replies, R reply) {
    if (failure == null) {
      replies.onNext(reply);
      replies.onCompleted();
    } else {
      replies.onError(error(failure));
    }
  }

  private StatusRuntimeException error(String entry) {
    return error(entry, retryDelay);
  }

  static StatusRuntimeException error(String entry, Duration retryDelay) {
    Status.Code code =
        switch (entry) {
          case "UNAVAILABLE" -> Status.Code.UNAVAILABLE;
          case "MAPPING_CHANGED" -> Status.Code.FAILED_PRECONDITION;
          case "STALLED" -> Status.Code.DEADLINE_EXCEEDED;
          case "VALUE_INEXACT" -> Status.Code.INVALID_ARGUMENT;
          case "CHANNEL_LIMIT",
              "OVERLOADED",
              "LIMIT_EXCEEDED",
              "MEMORY_LIMIT",
              "REQUEST_TOO_LARGE",
              "REPLY_TOO_LARGE" ->
              Status.Code.RESOURCE_EXHAUSTED;
          default -> throw new AssertionError("no status is known for " + entry);
        };
    var status = com.google.rpc.Status.newBuilder().setCode(code.value()).setMessage("scripted");
    if (!entry.equals("UNAVAILABLE") && !entry.equals("CHANNEL_LIMIT")) {
      status.addDetails(Any.pack(ErrorInfo.newBuilder().setReason(entry).build()));
    }
    if (entry.equals("OVERLOADED")) {
      var delay =
          com.google.protobuf.Duration.newBuilder()
              .setSeconds(retryDelay.getSeconds())
              .setNanos(retryDelay.getNano());
      status.addDetails(Any.pack(RetryInfo.newBuilder().setRetryDelay(delay).build()));
    }
    return StatusProto.toStatusRuntimeException(status.build());
  }
}
