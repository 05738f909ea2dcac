package tensorwire;

import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Makes a tensor of numbers that all have one class and lie in rows of one length, as most do. So
 * none is converted. Each method returns null for anything else, a byte[] included.
 */
final class Alike {
  private Alike() {}

  /** Takes a primitive array, or lists and arrays within each other. */
  static Tensor array(Object value) {
    return array(value, 0);
  }

  static Tensor primitive(Object value) {
    if (value instanceof float[] array) {
      return Tensor.of(array);
    } else if (value instanceof double[] array) {
      return Tensor.of(array);
    } else if (value instanceof int[] array) {
      return Tensor.of(array);
    } else if (value instanceof long[] array) {
      return Tensor.of(array);
    }
    return value instanceof short[] array ? Tensor.of(array) : null;
  }

  private static Tensor array(Object value, int depth) {
    if (value instanceof Object[] items) {
      return items(items, depth);
    }
    return value instanceof List<?> list ? items(list.toArray(), depth) : primitive(value);
  }

  private static Tensor items(Object[] items, int depth) {
    if (items.length == 0 || depth == Nested.MAX_DEPTH) {
      return null;
    } else if (items[0] instanceof Float) {
      return floats(items);
    } else if (items[0] instanceof Double) {
      return doubles(items);
    } else if (items[0] instanceof Number first) {
      ElementType type = Numbers.typeOf(first);
      return type != null && Arrays.stream(items).allMatch(first.getClass()::isInstance)
          ? Numbers.vector(type, Arrays.asList(items))
          : null;
    } else if (items[0] instanceof float[] first
        && (long) first.length * items.length <= Integer.MAX_VALUE) {
      return floatRows(items, first.length);
    }
    return stacked(items, depth);
  }

  private static Tensor floats(Object[] items) {
    float[] array = new float[items.length];
    for (int i = 0; i < array.length; i++) {
      if (!(items[i] instanceof Float number)) {
        return null;
      }
      array[i] = number;
    }
    return Tensor.of(array);
  }

  private static Tensor doubles(Object[] items) {
    double[] array = new double[items.length];
    for (int i = 0; i < array.length; i++) {
      if (!(items[i] instanceof Double number)) {
        return null;
      }
      array[i] = number;
    }
    return Tensor.of(array);
  }

  /** The rows of ColBERT are so short that a tensor for each would cost more than their copy. */
  private static Tensor floatRows(Object[] rows, int width) {
    for (Object row : rows) {
      if (!(row instanceof float[] array) || array.length != width) {
        return null;
      }
    }
    Elements.Copier fill =
        (bytes, index, count) -> {
          FloatBuffer into = bytes.asFloatBuffer().limit(count);
          for (int at = index; into.hasRemaining(); at = index + into.position()) {
            int start = at % width;
            into.put((float[]) rows[at / width], start, Math.min(width - start, into.remaining()));
          }
        };
    return new Tensor(
        Layout.of(ElementType.FLOAT32, rows.length, width),
        Elements.of(rows.length * width, Float.BYTES, fill));
  }

  private static Tensor stacked(Object[] items, int depth) {
    Layout shared = null;
    List<Elements> rows = new ArrayList<>();
    for (Object item : items) {
      Tensor row = item instanceof List == items[0] instanceof List ? array(item, depth + 1) : null;
      if (row == null || shared != null && !shared.hasElementsOf(row.layout(), 0)) {
        return null;
      }
      shared = row.layout();
      rows.add(row.elements);
    }
    return new Tensor(shared.withFirstAxis(items.length, List.of()), Elements.joined(rows));
  }
}
