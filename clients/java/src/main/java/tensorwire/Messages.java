package tensorwire;

import com.google.protobuf.ByteString;
import tensorwire.v1.ConvertRequest;
import tensorwire.v1.ConvertResponse;
import tensorwire.v1.DecodeRequest;
import tensorwire.v1.DecodeResponse;
import tensorwire.v1.EncodeRequest;
import tensorwire.v1.EncodeResponse;

/** The messages for one whole tensor, as unary calls and batches have them. */
final class Messages {
  private Messages() {}

  static EncodeRequest request(Tensor tensor, EncodeOptions options) {
    var request = options.header(tensor.layout());
    request.getTensorBuilder().addAllLabels(tensor.labels()).setData(tensor.elements.all());
    return request.build();
  }

  static DecodeRequest request(Encoded encoded, DecodeOptions options) {
    var request = options.header(encoded.format(), encoded.type());
    boolean binary = encoded.format() == Format.BINARY;
    return (binary ? request.setEncoded(encoded.data) : request.setTextBytes(encoded.data)).build();
  }

  static ConvertRequest request(Encoded encoded, ConvertOptions options) {
    var request = options.header(encoded.format(), encoded.type());
    boolean binary = encoded.format() == Format.BINARY;
    return (binary ? request.setEncoded(encoded.data) : request.setTextBytes(encoded.data)).build();
  }

  /** A string field takes only UTF-8. A stream takes anything, and its error tells the place. */
  static boolean canHold(Encoded encoded) {
    return encoded.format() == Format.BINARY || encoded.isText();
  }

  static Encoded result(EncodeResponse response, Format format) {
    return result(response.getEncoded(), response.getTextBytes(), format, response.getType());
  }

  static Encoded result(ConvertResponse response, Format format) {
    return result(response.getEncoded(), response.getTextBytes(), format, response.getType());
  }

  private static Encoded result(ByteString binary, ByteString text, Format format, String type) {
    return new Encoded(format == Format.BINARY ? binary : text, format, type);
  }

  static Decoded result(DecodeResponse response) {
    var message = response.getTensor();
    return Description.of(response, message.getLabelsList()).with(Elements.of(message.getData()));
  }
}
