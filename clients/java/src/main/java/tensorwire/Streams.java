package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import tensorwire.v1.CallInPiecesRequest;
import tensorwire.v1.CallInPiecesResponse;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.ConvertStreamRequest;
import tensorwire.v1.DecodeResponse;
import tensorwire.v1.DecodeStreamRequest;
import tensorwire.v1.DocumentServiceGrpc;
import tensorwire.v1.InspectRequest;
import tensorwire.v1.InspectResponse;

/** The service's streaming calls. Those that encode return the type. */
record Streams(Calls calls) {
  String encode(Input input, Layout layout, Output output, EncodeOptions options)
      throws IOException {
    var type = new AtomicReference<>("");
    pipe(
        CodecServiceGrpc.getEncodeStreamMethod(),
        input,
        () -> new EncodeMessages(input, layout, options),
        response -> {
          type.accumulateAndGet(response.getType(), Streams::latest);
          return response.getChunk();
        },
        output);
    return type.get();
  }

  String convert(Input input, Format format, String type, Output output, ConvertOptions options)
      throws IOException {
    var first = ConvertStreamRequest.newBuilder().setHeader(options.header(format, type)).build();
    var result = new AtomicReference<>("");
    pipe(
        CodecServiceGrpc.getConvertStreamMethod(),
        input,
        () ->
            chunks(
                first, input, chunk -> ConvertStreamRequest.newBuilder().setChunk(chunk).build()),
        response -> {
          result.accumulateAndGet(response.getType(), Streams::latest);
          return response.getChunk();
        },
        output);
    return result.get();
  }

  private static String latest(String known, String sent) {
    return sent.isEmpty() ? known : sent;
  }

  Description decode(Input input, Format format, String type, Output output, DecodeOptions options)
      throws IOException {
    var first = DecodeStreamRequest.newBuilder().setHeader(options.header(format, type)).build();
    var header = new AtomicReference<>(DecodeResponse.getDefaultInstance());
    List<String> labels = new ArrayList<>();
    pipe(
        CodecServiceGrpc.getDecodeStreamMethod(),
        input,
        () ->
            chunks(first, input, chunk -> DecodeStreamRequest.newBuilder().setChunk(chunk).build()),
        response -> {
          if (response.hasHeader()) {
            header.set(response.getHeader());
            // They are from an attempt that failed.
            labels.clear();
          }
          labels.addAll(response.getLabelsList());
          return response.getChunk();
        },
        output);
    return Description.of(header.get(), labels);
  }

  Summary inspect(Input input, Format format, String type) throws IOException {
    var first = InspectRequest.newBuilder().setFormat(format.wire).setType(type).build();
    var response = new AtomicReference<InspectResponse>();
    calls.stream(
        CodecServiceGrpc.getInspectMethod(),
        () -> chunks(first, input, chunk -> InspectRequest.newBuilder().setChunk(chunk).build()),
        response::set,
        input::rewind);
    return Summary.of(response.get());
  }

  /** Makes a call on documents whose request or reply does not fit in a message. */
  <R> R inPieces(CallInPiecesRequest.Call call, MessageLite request, Parser<R> reply) {
    ByteString whole = request.toByteString();
    var first = CallInPiecesRequest.newBuilder().setCall(call).setTotalBytes(whole.size()).build();
    Input input = Input.of(Elements.of(whole));
    var output = new Output.Memory();
    try {
      pipe(
          DocumentServiceGrpc.getCallInPiecesMethod(),
          input,
          () ->
              chunks(
                  first, input, chunk -> CallInPiecesRequest.newBuilder().setChunk(chunk).build()),
          CallInPiecesResponse::getChunk,
          output);
      return reply.parseFrom(output.bytes);
    } catch (IOException e) {
      throw TensorwireException.unexpected("pieces that are not protobuf");
    }
  }

  /** Runs a call whose requests are made from the input, and whose replies each yield a chunk. */
  private <Q, R> void pipe(
      MethodDescriptor<Q, R> method,
      Input input,
      Supplier<Exchange.Producer<Q>> requests,
      Function<R, ByteString> take,
      Output output)
      throws IOException {
    calls.stream(
        method,
        requests,
        response -> output.write(take.apply(response)),
        () -> output.rewind() && input.rewind());
    output.release();
  }

  private static <Q> Exchange.Producer<Q> chunks(
      Q first, Input input, Function<ByteString, Q> wrap) {
    return new Exchange.Producer<>() {
      private boolean begun;

      @Override
      public Q next() throws IOException {
        if (!begun) {
          begun = true;
          return first;
        }
        ByteString chunk = input.next();
        return chunk.isEmpty() ? null : wrap.apply(chunk);
      }
    };
  }
}
