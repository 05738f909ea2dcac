package tensorwire;

import static tensorwire.v1.CellType.CELL_TYPE_UNSPECIFIED;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.ConvertRequest;
import tensorwire.v1.DecodeBatchRequest;
import tensorwire.v1.DecodeRequest;
import tensorwire.v1.DecodeResponse;
import tensorwire.v1.EncodeBatchRequest;
import tensorwire.v1.EncodeRequest;
import tensorwire.v1.EncodeResponse;

/** The operations on tensors in memory, by unary calls where those fit and else by streams. */
record InMemory(Calls calls) {
  private interface Streaming<T> {
    T run(Streams streams) throws IOException;
  }

  Encoded encode(Tensor tensor, EncodeOptions options) {
    return ifFits(
            Cost.toEncode(tensor, options.format),
            () -> calls.unary(CodecServiceGrpc.getEncodeMethod(), request(tensor, options)))
        .map(response -> result(response, options.format))
        .orElseGet(
            () ->
                streamed(
                    streams -> {
                      var output = new Output.Memory();
                      String type =
                          streams.encode(
                              Input.of(tensor.elements), tensor.layout(), output, options);
                      return new Encoded(output.bytes, options.format, type);
                    }));
  }

  Decoded decode(Encoded encoded, DecodeOptions options) {
    return ifFits(
            Cost.toRead(encoded, options.bytesPerCell()),
            () -> calls.unary(CodecServiceGrpc.getDecodeMethod(), request(encoded, options)))
        .map(InMemory::result)
        .orElseGet(
            () ->
                streamed(
                    streams -> {
                      var output = new Output.Memory();
                      Description found =
                          streams.decode(
                              input(encoded), encoded.format(), encoded.type(), output, options);
                      return new Decoded(
                          new Tensor(found.layout(), Elements.of(output.bytes)),
                          found.type(),
                          found.cellType());
                    }));
  }

  List<Result<Encoded>> encodeBatch(List<Tensor> tensors, EncodeOptions options) {
    return new Batch<Tensor, Encoded>(
            tensor -> Cost.toEncode(tensor, options.format),
            tensor -> encode(tensor, options),
            group -> encodeGroup(group, options))
        .run(tensors);
  }

  private List<Result<Encoded>> encodeGroup(List<Tensor> tensors, EncodeOptions options) {
    var batch = EncodeBatchRequest.newBuilder();
    tensors.forEach(tensor -> batch.addRequests(request(tensor, options)));
    return calls
        .unary(CodecServiceGrpc.getEncodeBatchMethod(), batch.build())
        .getResultsList()
        .stream()
        .map(
            item ->
                item.hasError()
                    ? Result.<Encoded>failed(TensorwireException.of(item.getError()))
                    : Result.of(result(item.getResponse(), options.format)))
        .toList();
  }

  List<Result<Decoded>> decodeBatch(List<Encoded> tensors, DecodeOptions options) {
    return new Batch<Encoded, Decoded>(
            encoded -> Cost.toRead(encoded, options.bytesPerCell()),
            encoded -> decode(encoded, options),
            group -> decodeGroup(group, options))
        .run(tensors);
  }

  private List<Result<Decoded>> decodeGroup(List<Encoded> tensors, DecodeOptions options) {
    var batch = DecodeBatchRequest.newBuilder();
    tensors.forEach(encoded -> batch.addRequests(request(encoded, options)));
    return calls
        .unary(CodecServiceGrpc.getDecodeBatchMethod(), batch.build())
        .getResultsList()
        .stream()
        .map(
            item ->
                item.hasError()
                    ? Result.<Decoded>failed(TensorwireException.of(item.getError()))
                    : Result.of(result(item.getResponse())))
        .toList();
  }

  Encoded convert(Encoded encoded, ConvertOptions target) {
    return ifFits(
            Cost.toRead(encoded, target.format.cellSize),
            () -> calls.unary(CodecServiceGrpc.getConvertMethod(), request(encoded, target)))
        .map(
            reply ->
                result(reply.getEncoded(), reply.getTextBytes(), target.format, reply.getType()))
        .orElseGet(() -> convertInTwoSteps(encoded, target));
  }

  /**
   * Stands in for a streaming Convert, which the service lacks. The first step does all the
   * converting, so that a number in text is rounded as Convert rounds it.
   */
  private Encoded convertInTwoSteps(Encoded encoded, ConvertOptions target) {
    DecodeOptions cells =
        target.cellType == null
            ? DecodeOptions.asStored()
            : DecodeOptions.to(target.cellType.element);
    Tensor tensor = decode(encoded, cells.withConversion(target.conversion)).tensor();
    // A scalar is a double whatever was asked for.
    if (tensor.shape().length == 0) {
      tensor =
          decode(encoded, DecodeOptions.to(ElementType.FLOAT64).withConversion(target.conversion))
              .tensor();
    }
    return encode(tensor, EncodeOptions.to(target.format));
  }

  Summary inspect(Encoded encoded) {
    return streamed(streams -> streams.inspect(input(encoded), encoded.format(), encoded.type()));
  }

  private static <R> Optional<R> ifFits(Cost cost, Supplier<R> unary) {
    try {
      return cost.fits() ? Optional.of(unary.get()) : Optional.empty();
    } catch (TensorwireException e) {
      if (e.isTooLarge()) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private <T> T streamed(Streaming<T> call) {
    try {
      return call.run(new Streams(calls));
    } catch (IOException e) {
      throw new AssertionError("memory does no I/O", e);
    }
  }

  private static Input input(Encoded encoded) {
    return Input.of(Elements.of(encoded.data));
  }

  private static EncodeRequest request(Tensor tensor, EncodeOptions options) {
    var message = tensor.layout().message().addAllLabels(tensor.labels());
    return options.wire.toBuilder().setTensor(message.setData(tensor.elements.all())).build();
  }

  private static DecodeRequest request(Encoded encoded, DecodeOptions options) {
    var request = options.wire.toBuilder().setFormat(encoded.format().wire).setType(encoded.type());
    boolean binary = encoded.format() == Format.BINARY;
    return (binary ? request.setEncoded(encoded.data) : request.setTextBytes(encoded.data)).build();
  }

  private static ConvertRequest request(Encoded encoded, ConvertOptions target) {
    var request =
        ConvertRequest.newBuilder()
            .setFormat(encoded.format().wire)
            .setType(encoded.type())
            .setToFormat(target.format.wire)
            .setToCellType(target.cellType == null ? CELL_TYPE_UNSPECIFIED : target.cellType.wire)
            .setConversion(target.conversion.wire);
    boolean binary = encoded.format() == Format.BINARY;
    return (binary ? request.setEncoded(encoded.data) : request.setTextBytes(encoded.data)).build();
  }

  private static Encoded result(EncodeResponse response, Format format) {
    return result(response.getEncoded(), response.getTextBytes(), format, response.getType());
  }

  private static Encoded result(ByteString binary, ByteString text, Format format, String type) {
    return new Encoded(format == Format.BINARY ? binary : text, format, type);
  }

  private static Decoded result(DecodeResponse response) {
    var message = response.getTensor();
    var tensor =
        new Tensor(Layout.of(message, message.getLabelsList()), Elements.of(message.getData()));
    return new Decoded(tensor, response.getType(), CellType.of(response.getCellType()));
  }
}
