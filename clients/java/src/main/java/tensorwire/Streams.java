package tensorwire;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.DecodeRequest;
import tensorwire.v1.DecodeResponse;
import tensorwire.v1.DecodeStreamRequest;
import tensorwire.v1.InspectRequest;
import tensorwire.v1.InspectResponse;

/** The service's three streaming calls. */
record Streams(Calls calls) {
  String encode(Input input, Layout layout, Output output, EncodeOptions options)
      throws IOException {
    var type = new AtomicReference<String>();
    calls.stream(
        CodecServiceGrpc.getEncodeStreamMethod(),
        () -> new EncodeMessages(input, layout, options),
        response -> {
          if (!response.getType().isEmpty()) {
            type.set(response.getType());
          }
          output.write(response.getChunk());
        },
        () -> output.rewind() && input.rewind());
    output.release();
    return type.get();
  }

  Description decode(Input input, Format format, String type, Output output, DecodeOptions options)
      throws IOException {
    DecodeRequest request = options.wire.toBuilder().setFormat(format.wire).setType(type).build();
    var first = DecodeStreamRequest.newBuilder().setHeader(request).build();
    var header = new AtomicReference<>(DecodeResponse.getDefaultInstance());
    List<String> labels = new ArrayList<>();
    calls.stream(
        CodecServiceGrpc.getDecodeStreamMethod(),
        () ->
            chunks(first, input, chunk -> DecodeStreamRequest.newBuilder().setChunk(chunk).build()),
        response -> {
          if (response.hasHeader()) {
            header.set(response.getHeader());
            // They are from an attempt that failed.
            labels.clear();
          }
          labels.addAll(response.getLabelsList());
          output.write(response.getChunk());
        },
        () -> output.rewind() && input.rewind());
    output.release();
    DecodeResponse found = header.get();
    return new Description(
        Layout.of(found.getTensor(), labels), found.getType(), CellType.of(found.getCellType()));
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
