package tensorwire;

import io.grpc.Status;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import tensorwire.v1.CallInPiecesRequest.Call;
import tensorwire.v1.DecodeDocumentsRequest;
import tensorwire.v1.DecodeDocumentsResponse;
import tensorwire.v1.DocumentServiceGrpc;
import tensorwire.v1.EncodeDocumentsRequest;
import tensorwire.v1.EncodeDocumentsResponse;
import tensorwire.v1.EncodeQueryRequest;
import tensorwire.v1.EncodeQueryResponse;

/** The calls that apply a mapping, each in as many messages as its size needs. */
record DocumentCalls(Calls calls, String mapping, DocumentOptions options) {
  /** The batches are asked for again if the mapping changes. */
  Documents encode(Iterable<Batch> batches) {
    return Digest.restarting(
        options.digest,
        digest -> {
          List<Documents> parts = new ArrayList<>();
          stream(batches.iterator(), digest, () -> {}).forEachRemaining(parts::add);
          return Documents.joined(parts);
        });
  }

  DocumentStream stream(Iterator<Batch> batches, Runnable atEnd) {
    return stream(batches, new Digest(options.digest), atEnd);
  }

  private DocumentStream stream(Iterator<Batch> batches, Digest digest, Runnable atEnd) {
    var replies =
        new InFlight<>(() -> batches.hasNext() ? send(calls.excused(batches::next), digest) : null);
    return new DocumentStream(replies, calls, atEnd);
  }

  private Pending<Documents> send(Batch batch, Digest digest) {
    var halving =
        new Halving<>(
            (start, end) ->
                calls.start(
                    Uncopied.ENCODE_DOCUMENTS,
                    request(batch, start, end, digest),
                    reply -> List.of(read(reply, batch, start, end, digest))),
            row -> alone(batch, row, digest));
    Pending<List<Documents>> sent =
        batch.size() > Sizes.MESSAGE_INPUT
            ? () -> List.of(alone(batch, 0, digest))
            : halving.send(0, batch.rows());
    return sent.then(
        parts -> {
          batch.answered();
          return Documents.joined(parts);
        });
  }

  private Documents alone(Batch batch, int row, Digest digest) {
    int end = Math.min(row + 1, batch.rows());
    EncodeDocumentsRequest request = request(batch, row, end, digest);
    EncodeDocumentsResponse reply;
    try {
      reply =
          new Streams(calls)
              .inPieces(Call.CALL_ENCODE_DOCUMENTS, request, EncodeDocumentsResponse.parser());
    } catch (TensorwireException e) {
      if (e.code() != Status.Code.RESOURCE_EXHAUSTED || !e.isRefusal() || end == row) {
        throw e;
      }
      // A record that is too large for the server fails alone. With no record, it tells its digest.
      reply =
          calls.unary(Uncopied.ENCODE_DOCUMENTS, request(batch, row, row, digest)).toBuilder()
              .addErrors(e.asBadRow(request.getFirstRow()))
              .build();
    }
    return read(reply, batch, row, end, digest);
  }

  private EncodeDocumentsRequest request(Batch batch, int start, int end, Digest digest) {
    var request =
        EncodeDocumentsRequest.newBuilder()
            .setMapping(mapping)
            .setDigest(digest.known())
            .setFirstRow(batch.firstRow + start)
            .setRecords(batch.records(start, end))
            .addAllColumns(batch.columns(start, end));
    return (options.update == null ? request : request.setUpdate(options.update)).build();
  }

  private Documents read(
      EncodeDocumentsResponse reply, Batch batch, int start, int end, Digest digest) {
    digest.check(reply.getDigest());
    return new DocumentsReply(reply, batch).read(start, end, options.rejects);
  }

  Map<String, Object> query(Batch values) {
    if (!values.faults.isEmpty()) {
      throw TensorwireException.of(values.faults.get(0).asBadRow(-1, null));
    }
    var request =
        EncodeQueryRequest.newBuilder()
            .setMapping(mapping)
            .setDigest(options.digest)
            .setValues(values.records(0, 1))
            .addAllColumns(values.columns(0, 1))
            .build();
    EncodeQueryResponse reply =
        whole(
                values.size(),
                () -> () -> calls.unary(DocumentServiceGrpc.getEncodeQueryMethod(), request),
                () ->
                    new Streams(calls)
                        .inPieces(Call.CALL_ENCODE_QUERY, request, EncodeQueryResponse.parser()))
            .await();
    values.answered();
    Map<String, Object> inputs = new LinkedHashMap<>();
    for (var input : reply.getInputsList()) {
      inputs.put(
          input.getName(), input.hasHex() ? input.getHex() : JsonValues.parse(input.getJson()));
    }
    return inputs;
  }

  Hits decode(byte[] body) {
    List<BodyPart> parts = BodyPart.cut(body);
    return Digest.restarting(options.digest, digest -> decode(parts.iterator(), digest));
  }

  private Hits decode(Iterator<BodyPart> parts, Digest digest) {
    var hits = new HitsBuilder();
    try (var replies = new InFlight<>(() -> parts.hasNext() ? send(parts.next(), digest) : null)) {
      for (var reply = replies.next(); reply != null; reply = replies.next()) {
        digest.check(reply.getDigest());
        hits.add(reply);
      }
    }
    return hits.build(digest.known());
  }

  private Pending<DecodeDocumentsResponse> send(BodyPart part, Digest digest) {
    var request =
        DecodeDocumentsRequest.newBuilder()
            .setMapping(mapping)
            .setDigest(digest.known())
            .setFirstRow(part.linesBefore())
            .setBody(part.bytes())
            .build();
    return whole(
        part.bytes().size(),
        () -> calls.start(Uncopied.DECODE_DOCUMENTS, request, reply -> reply),
        () ->
            new Streams(calls)
                .inPieces(Call.CALL_DECODE_DOCUMENTS, request, DecodeDocumentsResponse.parser()));
  }

  /** Sends a request that cannot be halved. */
  private static <R> Pending<R> whole(long size, Supplier<Pending<R>> unary, Pending<R> inPieces) {
    Pending<R> sent =
        size > Sizes.UNARY_BODY
            ? inPieces
            : unary.get().orElse(TensorwireException::isTooLarge, e -> inPieces.await());
    return sent.orElse(
        any -> true,
        e -> {
          throw e.ofMapping();
        });
  }
}
