package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.UnsafeByteOperations;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.OptionalLong;
import tensorwire.v1.CodecServiceGrpc;
import tensorwire.v1.EncodeBatchRequest;
import tensorwire.v1.EncodeBatchResponse;
import tensorwire.v1.EncodeRowsRequest;

/** Carries arrays to be encoded. */
final class EncodeCarrier implements Carrier<Tensor, Encoded> {
  private final Calls calls;
  private final EncodeOptions options;

  // All that the client needs of the type. The server parses it, and refuses one that is bad.
  private final long mappedInType;
  private final boolean indexedInType;
  private final boolean typeIsWhole;

  EncodeCarrier(Calls calls, EncodeOptions options) {
    this.calls = calls;
    this.options = options;
    String type = options.wire.getType();
    mappedInType = type.chars().filter(c -> c == '{').count();
    indexedInType = type.contains("[");
    typeIsWhole = !type.isEmpty() && !type.contains("[]");
  }

  @Override
  public long inputBytes(Tensor tensor) {
    return tensor.inputBytes();
  }

  /** A row with too many elements or labels would pass them on to the next. */
  @Override
  public boolean canBeRow(Tensor tensor) {
    Layout layout = tensor.layout();
    int labels = layout.labels().size();
    if (tensor.elements.size() != layout.bytes()) {
      return false;
    } else if (mapped(layout) == 0) {
      return labels == 0;
    }
    // A header with no shape would take the indexed sizes from the type.
    int leastRank = indexedInType && !layout.isOpen() ? 2 : 1;
    return layout.rank() >= leastRank && (labels == 0 || labels == layout.axis(0) * mapped(layout));
  }

  @Override
  public boolean shareHeader(Tensor first, Tensor other) {
    Layout a = first.layout();
    Layout b = other.layout();
    if (a == b) {
      return true;
    } else if (!a.hasNamesOf(b)) {
      return false;
    } else if (a.isOpen()) {
      return b.isOpen();
    } else if (mapped(a) == 0) {
      return !b.isOpen() && a.hasElementsOf(b, 0);
    } else if (b.isOpen()) {
      // It has no element type or sizes to disagree with, and must not take them from the others.
      return typeIsWhole;
    }
    // Blocks are numbered in all rows of a message, or in none.
    return a.hasElementsOf(b, 1)
        && (b.axis(0) == 0 || a.labels().isEmpty() == b.labels().isEmpty());
  }

  /** The elements of a dense row, or those along the last axis of a mixed one that has any. */
  OptionalLong length(Tensor row) {
    Layout layout = row.layout();
    if (mapped(layout) == 0) {
      return OptionalLong.of(row.elements.size() / layout.elementType().bytes());
    }
    boolean mixed = indexedInType || !layout.indexedDimensions().isEmpty();
    return mixed && layout.rank() > 1 && row.elements.size() > 0
        ? OptionalLong.of(layout.axis(layout.rank() - 1))
        : OptionalLong.empty();
  }

  private long mapped(Layout layout) {
    return Math.max(mappedInType, layout.mappedDimensions().size());
  }

  @Override
  public boolean canBeBatched(Tensor tensor) {
    return true;
  }

  @Override
  public Encoded alone(Tensor tensor) {
    return new InMemory(calls).encode(tensor, options);
  }

  @Override
  public Pending<List<Result<Encoded>>> asRows(List<Tensor> rows) {
    var request =
        EncodeRowsRequest.newBuilder()
            .setRowCount(rows.size())
            .setData(Elements.joined(rows.stream().map(row -> row.elements).toList()).all());
    Layout shared = rows.get(0).layout();
    if (mapped(shared) > 0) {
      shared = shared.withoutFirstAxis();
      addBlocks(rows, request);
    }
    request.setHeader(options.header(shared));
    return calls.start(
        Uncopied.ENCODE_ROWS,
        request.build(),
        reply -> RowsReply.read(reply, rows.size(), options.format));
  }

  private static void addBlocks(List<Tensor> rows, EncodeRowsRequest.Builder request) {
    var text = new ByteArrayOutputStream();
    for (Tensor row : rows) {
      request.addBlockCounts((int) row.layout().axis(0));
      for (String label : row.labels()) {
        byte[] bytes = label.getBytes(UTF_8);
        text.writeBytes(bytes);
        request.addLabelLengths(bytes.length);
      }
    }
    request.setLabelText(UnsafeByteOperations.unsafeWrap(text.toByteArray()));
  }

  @Override
  public Pending<List<Result<Encoded>>> asBatch(List<Tensor> tensors) {
    var request = EncodeBatchRequest.newBuilder();
    tensors.forEach(tensor -> request.addRequests(Messages.request(tensor, options)));
    return calls.start(
        CodecServiceGrpc.getEncodeBatchMethod(),
        request.build(),
        reply -> reply.getResultsList().stream().map(this::result).toList());
  }

  private Result<Encoded> result(EncodeBatchResponse.Result item) {
    return item.hasError()
        ? Result.failed(TensorwireException.of(item.getError()))
        : Result.of(Messages.result(item.getResponse(), options.format));
  }

  @Override
  public boolean dependsOnOtherRows(TensorwireException error) {
    return false;
  }
}
