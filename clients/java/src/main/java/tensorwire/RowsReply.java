package tensorwire;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import tensorwire.v1.DecodeRowsResponse;
import tensorwire.v1.EncodeRowsResponse;
import tensorwire.v1.RowError;

/** Cuts a reply into its rows, which share its buffer. Every byte must belong to one. */
final class RowsReply {
  private RowsReply() {}

  static List<Result<Encoded>> read(EncodeRowsResponse reply, int count, Format format) {
    check(reply.getLengthsCount() == count, "lengths");
    var data = new Cutter(reply.getData());
    String type = reply.getType();
    List<Result<Encoded>> rows =
        results(
            count,
            reply.getErrorsList(),
            row -> new Encoded(data.take(reply.getLengths(row)), format, type));
    data.finish();
    return rows;
  }

  static List<Result<Decoded>> read(DecodeRowsResponse reply, int count) {
    if (!reply.hasHeader()) {
      return results(
          count,
          reply.getErrorsList(),
          row -> {
            throw TensorwireException.unexpected("rows with no header");
          });
    }
    Description shared = Description.of(reply.getHeader(), List.of());
    int mapped = shared.layout().mappedDimensions().size();
    check(mapped == 0 || reply.getBlockCountsCount() == count, "block counts");
    var data = new Cutter(reply.getData());
    Elements elements = Elements.of(reply.getData());
    var labels = new Labels(reply);
    List<Result<Decoded>> rows =
        results(
            count,
            reply.getErrorsList(),
            row -> {
              Layout layout = shared.layout();
              if (mapped > 0) {
                long blocks = Integer.toUnsignedLong(reply.getBlockCounts(row));
                layout = layout.withFirstAxis(blocks, labels.take(blocks * mapped));
              }
              long size = layout.bytes();
              var tensor = new Tensor(layout, elements.range(data.skip(size), size));
              return new Decoded(tensor, shared.type(), shared.cellType());
            });
    data.finish();
    labels.text.finish();
    return rows;
  }

  private static <V> List<Result<V>> results(
      int count, List<RowError> errors, IntFunction<V> good) {
    List<Result<V>> results = new ArrayList<>(count);
    int next = 0;
    for (int row = 0; row < count; row++) {
      if (next < errors.size() && errors.get(next).getRow() == row) {
        results.add(Result.failed(TensorwireException.of(errors.get(next++).getError())));
      } else {
        results.add(Result.of(good.apply(row)));
      }
    }
    check(next == errors.size(), "errors");
    return results;
  }

  static void check(boolean fit, String what) {
    if (!fit) {
      throw TensorwireException.unexpected(what + " that do not fit its rows");
    }
  }

  private static final class Labels {
    private final DecodeRowsResponse reply;
    private final Cutter text;
    private int taken;

    Labels(DecodeRowsResponse reply) {
      this.reply = reply;
      this.text = new Cutter(reply.getLabelText());
    }

    List<String> take(long count) {
      check(count <= reply.getLabelLengthsCount() - taken, "labels");
      String[] labels = new String[(int) count];
      for (int i = 0; i < labels.length; i++) {
        labels[i] = text.take(reply.getLabelLengths(taken++)).toStringUtf8();
      }
      return List.of(labels);
    }
  }
}
