package tensorwire;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import tensorwire.v1.CallInPiecesRequest;
import tensorwire.v1.CallInPiecesResponse;
import tensorwire.v1.DecodeDocumentsRequest;
import tensorwire.v1.DecodeDocumentsResponse;
import tensorwire.v1.DocumentServiceGrpc;
import tensorwire.v1.EncodeDocumentsRequest;
import tensorwire.v1.EncodeDocumentsResponse;
import tensorwire.v1.EncodeQueryRequest;
import tensorwire.v1.EncodeQueryResponse;

/**
 * Fails a unary call, or changes the digest, for each entry of its script. The real server does the
 * work of the rest.
 */
final class ScriptedDocuments extends DocumentServiceGrpc.DocumentServiceImplBase
    implements AutoCloseable {
  final List<String> rpcs = new CopyOnWriteArrayList<>();

  /** What each unary call carried. */
  final List<String> digests = new CopyOnWriteArrayList<>();

  private final Queue<String> script;
  private final ManagedChannel channel;
  private final DocumentServiceGrpc.DocumentServiceBlockingStub real;
  private final io.grpc.Server server;
  private int version;

  ScriptedDocuments(List<String> script, Server behind) throws IOException {
    this.script = new ArrayDeque<>(script);
    channel = Grpc.newChannelBuilder(behind.address(), InsecureChannelCredentials.create()).build();
    real = DocumentServiceGrpc.newBlockingStub(channel);
    var address = new InetSocketAddress("127.0.0.1", 0);
    server = NettyServerBuilder.forAddress(address).addService(this).build().start();
  }

  TensorwireClient connect() {
    return TensorwireClient.builder("127.0.0.1:" + server.getPort()).plaintext().build();
  }

  synchronized String digest() {
    return "version " + version;
  }

  @Override
  public void close() {
    server.shutdownNow();
    channel.shutdownNow();
  }

  @Override
  public void encodeDocuments(
      EncodeDocumentsRequest request, StreamObserver<EncodeDocumentsResponse> replies) {
    var unpinned = request.toBuilder().clearDigest().build();
    answer(
        "EncodeDocuments",
        request.getDigest(),
        replies,
        digest -> real.encodeDocuments(unpinned).toBuilder().setDigest(digest).build());
  }

  @Override
  public void encodeQuery(EncodeQueryRequest request, StreamObserver<EncodeQueryResponse> replies) {
    answer("EncodeQuery", request.getDigest(), replies, digest -> real.encodeQuery(request));
  }

  @Override
  public void decodeDocuments(
      DecodeDocumentsRequest request, StreamObserver<DecodeDocumentsResponse> replies) {
    var unpinned = request.toBuilder().clearDigest().build();
    answer(
        "DecodeDocuments",
        request.getDigest(),
        replies,
        digest -> real.decodeDocuments(unpinned).toBuilder().setDigest(digest).build());
  }

  @Override
  public StreamObserver<CallInPiecesRequest> callInPieces(
      StreamObserver<CallInPiecesResponse> replies) {
    rpcs.add("CallInPieces");
    return DocumentServiceGrpc.newStub(channel).callInPieces(replies);
  }

  private synchronized <R> void answer(
      String name, String carried, StreamObserver<R> replies, Function<String, R> reply) {
    rpcs.add(name);
    digests.add(carried);
    String entry = script.isEmpty() ? "OK" : script.remove();
    if (entry.equals("CHANGED")) {
      version++;
    } else if (!entry.equals("OK")) {
      replies.onError(ScriptedServer.error(entry, Duration.ofMillis(1)));
      return;
    }
    if (!carried.isEmpty() && !carried.equals(digest())) {
      replies.onError(ScriptedServer.error("MAPPING_CHANGED", Duration.ZERO));
      return;
    }
    replies.onNext(reply.apply(digest()));
    replies.onCompleted();
  }
}
