package interop;

import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * A tensor's type and cells, for an exact comparison. Vespa's own equals allows a small error; that
 * of Double tells the two zeros apart and makes NaN equal to itself.
 */
record Content(String type, Map<Map<String, String>, Double> cells) {
  Content(String type) {
    this(type, new HashMap<>());
  }

  void add(Map<String, String> address, double value) {
    if (cells.put(address, value) != null) {
      throw new AssertionError("two cells at " + address);
    }
  }

  static Content of(Tensor tensor) {
    TensorType type = tensor.type();
    var content = new Content(type.toString());
    tensor
        .cellIterator()
        .forEachRemaining(
            cell -> {
              Map<String, String> address = new TreeMap<>();
              for (int i = 0; i < type.rank(); i++) {
                address.put(type.dimensions().get(i).name(), cell.getKey().label(i));
              }
              content.add(address, stored(type.valueType(), cell.getValue()));
            });
    return content;
  }

  /** Java holds a number from text as a float or a double, and narrows it when it stores it. */
  static double stored(TensorType.Value cellType, double value) {
    return switch (cellType) {
      case DOUBLE -> value;
      case FLOAT -> (float) value;
      case BFLOAT16 -> Float.intBitsToFloat(Float.floatToIntBits((float) value) & 0xFFFF0000);
      case INT8 -> (byte) value;
    };
  }
}
