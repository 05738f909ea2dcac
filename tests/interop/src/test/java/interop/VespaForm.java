package interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.yahoo.io.GrowableByteBuffer;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import com.yahoo.tensor.serialization.JsonFormat;
import com.yahoo.tensor.serialization.TypedBinaryFormat;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Function;
import tensorwire.Format;

/** The ways in which Vespa's Java writes a tensor. */
enum VespaForm {
  BINARY(Format.BINARY, true, TypedBinaryFormat::encode),
  HEX(Format.HEX, false, tensor -> unquoted(json(tensor, true, true, true))),
  SHORT_JSON(Format.JSON, true, tensor -> json(tensor, true, false, false)),
  LONG_JSON(Format.JSON, true, tensor -> json(tensor, false, false, false)),
  HEX_JSON(Format.JSON_HEX, true, tensor -> json(tensor, true, false, true)),
  DIRECT_SHORT_JSON(Format.JSON, false, tensor -> json(tensor, true, true, false)),
  DIRECT_LONG_JSON(Format.JSON, false, tensor -> json(tensor, false, true, false)),
  DIRECT_HEX_JSON(Format.JSON_HEX, false, tensor -> json(tensor, true, true, true)),
  SHORT_LITERAL(Format.LITERAL, true, tensor -> tensor.toString(true, true).getBytes(UTF_8)),
  LONG_LITERAL(Format.LITERAL, true, tensor -> tensor.toString(true, false).getBytes(UTF_8)),
  UNTYPED_SHORT_LITERAL(
      Format.LITERAL, false, tensor -> tensor.toString(false, true).getBytes(UTF_8)),
  UNTYPED_LONG_LITERAL(
      Format.LITERAL, false, tensor -> tensor.toString(false, false).getBytes(UTF_8));

  final Format format;
  final boolean hasType;
  final Function<Tensor, byte[]> writer;

  VespaForm(Format format, boolean hasType, Function<Tensor, byte[]> writer) {
    this.format = format;
    this.hasType = hasType;
    this.writer = writer;
  }

  /** Reads as Vespa does for a field of the given type. */
  static Tensor read(Format format, TensorType type, byte[] data) {
    return switch (format) {
      case BINARY -> TypedBinaryFormat.decode(Optional.of(type), GrowableByteBuffer.wrap(data));
      case HEX -> JsonFormat.decode(type, ('"' + new String(data, UTF_8) + '"').getBytes(UTF_8));
      case JSON, JSON_HEX -> JsonFormat.decode(type, data);
      case LITERAL -> Tensor.from(type, new String(data, UTF_8));
    };
  }

  private static byte[] json(Tensor tensor, boolean shortForm, boolean direct, boolean hex) {
    return JsonFormat.encode(tensor, new JsonFormat.EncodeOptions(shortForm, direct, hex));
  }

  private static byte[] unquoted(byte[] string) {
    return Arrays.copyOfRange(string, 1, string.length - 1);
  }
}
