package tensorwire;

import com.google.protobuf.ByteString;
import java.util.List;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.DecodeBatchRequest;
import tensorwire.v1.DecodeBatchResponse;
import tensorwire.v1.DecodeRowsRequest;

/** Carries encoded tensors to be decoded. */
record DecodeCarrier(Calls calls, DecodeOptions options) implements Carrier<Encoded, Decoded> {
  @Override
  public long inputBytes(Encoded encoded) {
    return encoded.size();
  }

  @Override
  public boolean canBeRow(Encoded encoded) {
    return true;
  }

  @Override
  public boolean shareHeader(Encoded first, Encoded other) {
    return first.format() == other.format() && first.type().equals(other.type());
  }

  @Override
  public boolean canBeBatched(Encoded encoded) {
    return Messages.canHold(encoded);
  }

  @Override
  public Decoded alone(Encoded encoded) {
    return new InMemory(calls).decode(encoded, options);
  }

  @Override
  public Pending<List<Result<Decoded>>> asRows(List<Encoded> rows) {
    var request =
        DecodeRowsRequest.newBuilder()
            .setHeader(options.header(rows.get(0).format(), rows.get(0).type()))
            .setData(ByteString.copyFrom(rows.stream().map(row -> row.data).toList()));
    rows.forEach(row -> request.addLengths(row.size()));
    return calls.start(
        CodecServiceGrpc.getDecodeRowsMethod(),
        request.build(),
        reply -> RowsReply.read(reply, rows.size()));
  }

  @Override
  public Pending<List<Result<Decoded>>> asBatch(List<Encoded> tensors) {
    var request = DecodeBatchRequest.newBuilder();
    tensors.forEach(encoded -> request.addRequests(Messages.request(encoded, options)));
    return calls.start(
        CodecServiceGrpc.getDecodeBatchMethod(),
        request.build(),
        reply -> reply.getResultsList().stream().map(DecodeCarrier::result).toList());
  }

  private static Result<Decoded> result(DecodeBatchResponse.Result item) {
    return item.hasError()
        ? Result.failed(TensorwireException.of(item.getError()))
        : Result.of(Messages.result(item.getResponse()));
  }

  /** The first good row of a message settles what the type leaves open. */
  @Override
  public boolean dependsOnOtherRows(TensorwireException error) {
    return error.reason().equals("TYPE_MISMATCH");
  }
}
