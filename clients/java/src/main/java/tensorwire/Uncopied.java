package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Parser;
import com.google.protobuf.UnsafeByteOperations;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.Marshaller;
import io.grpc.Status;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.DecodeDocumentsRequest;
import tensorwire.v1.DecodeDocumentsResponse;
import tensorwire.v1.DecodeRowsRequest;
import tensorwire.v1.DecodeRowsResponse;
import tensorwire.v1.DocumentServiceGrpc;
import tensorwire.v1.EncodeDocumentsRequest;
import tensorwire.v1.EncodeDocumentsResponse;
import tensorwire.v1.EncodeRowsRequest;
import tensorwire.v1.EncodeRowsResponse;

/** Reads a reply whose fields of bytes stay in its buffer. gRPC would copy them once more. */
record Uncopied<R>(Marshaller<R> usual, Parser<R> parser) implements Marshaller<R> {
  static final MethodDescriptor<EncodeRowsRequest, EncodeRowsResponse> ENCODE_ROWS =
      replies(CodecServiceGrpc.getEncodeRowsMethod(), EncodeRowsResponse.parser());
  static final MethodDescriptor<DecodeRowsRequest, DecodeRowsResponse> DECODE_ROWS =
      replies(CodecServiceGrpc.getDecodeRowsMethod(), DecodeRowsResponse.parser());
  static final MethodDescriptor<EncodeDocumentsRequest, EncodeDocumentsResponse> ENCODE_DOCUMENTS =
      replies(DocumentServiceGrpc.getEncodeDocumentsMethod(), EncodeDocumentsResponse.parser());
  static final MethodDescriptor<DecodeDocumentsRequest, DecodeDocumentsResponse> DECODE_DOCUMENTS =
      replies(DocumentServiceGrpc.getDecodeDocumentsMethod(), DecodeDocumentsResponse.parser());

  private static <Q, R> MethodDescriptor<Q, R> replies(
      MethodDescriptor<Q, R> method, Parser<R> parser) {
    var replies = new Uncopied<>(method.getResponseMarshaller(), parser);
    return method.toBuilder(method.getRequestMarshaller(), replies).build();
  }

  /** Writes a field of a reply. Its own writeTo would copy it first. */
  static void write(ByteString bytes, OutputStream out) throws IOException {
    CodedOutputStream coded = CodedOutputStream.newInstance(out);
    coded.writeRawBytes(bytes);
    coded.flush();
  }

  @Override
  public InputStream stream(R reply) {
    return usual.stream(reply);
  }

  @Override
  public R parse(InputStream stream) {
    if (!(stream instanceof KnownLength)) {
      return usual.parse(stream);
    }
    try {
      byte[] bytes = new byte[stream.available()];
      new DataInputStream(stream).readFully(bytes);
      CodedInputStream input = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
      input.enableAliasing(true);
      return parser.parseFrom(input);
    } catch (IOException e) {
      throw Status.INTERNAL
          .withDescription("the reply is not protobuf")
          .withCause(e)
          .asRuntimeException();
    }
  }
}
