package interop;

import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorAddress;
import com.yahoo.tensor.TensorType;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;

/**
 * A tensor as an array, known to neither side. The type names the dimensions in the order of the
 * array's axes, which is seldom Vespa's sorted order.
 */
record Sample(
    String type,
    List<String> mapped,
    List<String> indexed,
    long[] sizes,
    List<String> labels,
    double[] cells) {

  TensorType vespaType() {
    return TensorType.fromSpec(type);
  }

  boolean isDense() {
    return mapped.isEmpty();
  }

  boolean isScalar() {
    return isDense() && indexed.isEmpty();
  }

  boolean hasBothQuotes() {
    return labels.stream().anyMatch(label -> label.contains("'") && label.contains("\""));
  }

  long[] shape() {
    return isDense()
        ? sizes
        : LongStream.concat(LongStream.of(labels.size() / mapped.size()), LongStream.of(sizes))
            .toArray();
  }

  tensorwire.Tensor toArray() {
    return isScalar()
        ? tensorwire.Tensor.scalar(cells[0])
        : tensorwire.Tensor.of(cells, shape()).withLabels(labels);
  }

  Tensor toVespa() {
    TensorType vespaType = vespaType();
    Tensor.Builder builder = Tensor.Builder.of(vespaType);
    for (int i = 0; i < cells.length; i++) {
      var address = new TensorAddress.Builder(vespaType);
      addressOf(i).forEach(address::add);
      builder.cell(address.build(), cells[i]);
    }
    return builder.build();
  }

  Content content() {
    var content = new Content(vespaType().toString());
    for (int i = 0; i < cells.length; i++) {
      content.add(addressOf(i), cells[i]);
    }
    return content;
  }

  private Map<String, String> addressOf(int index) {
    Map<String, String> address = new TreeMap<>();
    long rest = index;
    for (int axis = sizes.length - 1; axis >= 0; axis--) {
      address.put(indexed.get(axis), Long.toString(rest % sizes[axis]));
      rest /= sizes[axis];
    }
    for (int i = 0; i < mapped.size(); i++) {
      address.put(mapped.get(i), labels.get((int) rest * mapped.size() + i));
    }
    return address;
  }

  /** Takes what the server decoded to FLOAT64. */
  static Sample of(String type, tensorwire.Tensor array) {
    long[] shape = array.shape();
    int blockAxes = array.mappedDimensions().isEmpty() ? 0 : 1;
    return new Sample(
        type,
        array.mappedDimensions(),
        array.indexedDimensions(),
        Arrays.copyOfRange(shape, blockAxes, shape.length),
        array.labels(),
        array.toDoubleArray());
  }

  @Override
  public String toString() {
    return type + " " + labels + " " + Arrays.toString(cells);
  }
}
