package tensorwire;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.List;
import tensorwire.v1.EncodeRequest;
import tensorwire.v1.EncodeStreamRequest;

/** The requests of one EncodeStream call: the header, then each chunk after its blocks' labels. */
final class EncodeMessages implements Exchange.Producer<EncodeStreamRequest> {
  /** The most bytes that a label's tag and length take. */
  private static final int LABEL_FRAMING = 4;

  private final Input input;
  private final Layout layout;
  private EncodeRequest header;

  /** Read, and waiting for its labels to be sent. */
  private ByteString chunk;

  private long bytesRead;
  private int labelsSent;

  EncodeMessages(Input input, Layout layout, EncodeOptions options) {
    this.input = input;
    this.layout = layout;
    this.header = options.header(layout).build();
  }

  @Override
  public EncodeStreamRequest next() throws IOException {
    var message = EncodeStreamRequest.newBuilder();
    if (header != null) {
      message.setHeader(header);
      header = null;
      return message.build();
    }
    if (chunk == null) {
      chunk = input.next();
      bytesRead += chunk.size();
    }
    List<String> labels = layout.labels();
    // At the end surplus labels go too, for the server to refuse.
    int due = chunk.isEmpty() ? labels.size() : layout.labelsDue(bytesRead);
    if (labelsSent < due) {
      for (long size = 0; labelsSent < due && size < Sizes.CHUNK; labelsSent++) {
        message.addLabels(labels.get(labelsSent));
        size += Unicode.utf8Length(labels.get(labelsSent)) + LABEL_FRAMING;
      }
    } else if (chunk.isEmpty()) {
      return null;
    } else {
      message.setChunk(chunk);
      chunk = null;
    }
    return message.build();
  }
}
