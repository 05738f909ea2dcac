package tensorwire;

import java.io.IOException;
import java.util.function.Supplier;
import tensorwire.v1.CodecServiceGrpc;

/** The operations on one tensor in memory, by a unary call where that fits and else by a stream. */
record InMemory(Calls calls) {
  private interface Streaming<T> {
    T run(Streams streams, Output.Memory output) throws IOException;
  }

  Encoded encode(Tensor tensor, EncodeOptions options) {
    return unaryOrStreamed(
        tensor.inputBytes() <= Sizes.UNARY_INPUT,
        () ->
            Messages.result(
                calls.unary(CodecServiceGrpc.getEncodeMethod(), Messages.request(tensor, options)),
                options.format),
        (streams, output) -> {
          String type = streams.encode(Input.of(tensor.elements), tensor.layout(), output, options);
          return new Encoded(output.bytes, options.format, type);
        });
  }

  Decoded decode(Encoded encoded, DecodeOptions options) {
    return unaryOrStreamed(
        fits(encoded),
        () ->
            Messages.result(
                calls.unary(
                    CodecServiceGrpc.getDecodeMethod(), Messages.request(encoded, options))),
        (streams, output) -> {
          Description found =
              streams.decode(input(encoded), encoded.format(), encoded.type(), output, options);
          return found.with(Elements.of(output.bytes));
        });
  }

  Encoded convert(Encoded encoded, ConvertOptions options) {
    return unaryOrStreamed(
        fits(encoded),
        () ->
            Messages.result(
                calls.unary(
                    CodecServiceGrpc.getConvertMethod(), Messages.request(encoded, options)),
                options.format),
        (streams, output) -> {
          String type =
              streams.convert(input(encoded), encoded.format(), encoded.type(), output, options);
          return new Encoded(output.bytes, options.format, type);
        });
  }

  Summary inspect(Encoded encoded) {
    return streamed(
        (streams, unused) -> streams.inspect(input(encoded), encoded.format(), encoded.type()));
  }

  private static boolean fits(Encoded encoded) {
    return encoded.size() <= Sizes.UNARY_INPUT && Messages.canHold(encoded);
  }

  private <T> T unaryOrStreamed(boolean fits, Supplier<T> unary, Streaming<T> streaming) {
    if (fits) {
      try {
        return unary.get();
      } catch (TensorwireException e) {
        if (!e.isTooLarge()) {
          throw e;
        }
      }
    }
    return streamed(streaming);
  }

  private <T> T streamed(Streaming<T> call) {
    try {
      return call.run(new Streams(calls), new Output.Memory());
    } catch (IOException e) {
      throw new AssertionError("memory does no I/O", e);
    }
  }

  private static Input input(Encoded encoded) {
    return Input.of(Elements.of(encoded.data));
  }
}
