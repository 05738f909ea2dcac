package tensorwire;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Makes one tensor of maps, lists and arrays within each other. Primitive arrays are not copied.
 */
final class Nested {
  /** The most dimensions that a tensor has. It also ends a list that holds itself. */
  static final int MAX_DEPTH = 128;

  /** The keys and indexes that lead to the value at hand. */
  private final List<Object> path = new ArrayList<>();

  private final List<String> labels = new ArrayList<>();
  private int blocks;

  // The first block sets these for all.
  private int labelsEach = -1;
  private final List<Long> blockShape = new ArrayList<>();
  private int blockRank = -1;

  private final Numbers numbers = new Numbers(this::place);
  private final List<Elements> vectors = new ArrayList<>();
  private ElementType vectorType;

  private Nested() {}

  static Tensor of(List<?> array) {
    Tensor alike = Alike.array(array);
    if (alike != null) {
      return alike;
    }
    var nested = new Nested();
    nested.addArray(array, 0);
    return array.isEmpty() ? Tensor.empty() : nested.finish(nested.blockShape);
  }

  static Tensor of(Map<?, ?> map) {
    var nested = new Nested();
    nested.addBlocks(map, List.of());
    if (nested.blocks == 0) {
      return Tensor.empty();
    }
    List<Long> shape = new ArrayList<>(nested.blockShape);
    shape.add(0, (long) nested.blocks);
    return nested.finish(shape).withLabels(nested.labels);
  }

  private void addBlocks(Map<?, ?> map, List<String> outer) {
    map.forEach(
        (key, value) -> {
          enter(key);
          List<String> address = new ArrayList<>(outer);
          for (Object part :
              key instanceof List<?> parts ? parts : Arrays.asList(new Object[] {key})) {
            address.add(label(part));
          }
          if (value instanceof Map<?, ?> inner) {
            addBlocks(inner, address);
          } else {
            addBlock(address, value);
          }
          leave();
        });
  }

  private String label(Object key) {
    if (key instanceof CharSequence
        || key instanceof Integer
        || key instanceof Long
        || key instanceof Short
        || key instanceof Byte
        || key instanceof BigInteger) {
      return key.toString();
    }
    throw refusal("has a label that is " + kindOf(key) + ", not a string or an integer");
  }

  private void addBlock(List<String> address, Object value) {
    addArray(value, 0);
    if (address.isEmpty()) {
      throw refusal("has no label");
    } else if (labelsEach >= 0 && address.size() != labelsEach) {
      throw refusal("has " + address.size() + " labels, but the first block has " + labelsEach);
    }
    labelsEach = address.size();
    labels.addAll(address);
    blocks++;
  }

  private void addArray(Object value, int axis) {
    if (value instanceof Number || value instanceof Boolean) {
      checkRank(axis);
      checkType(null);
      numbers.add(value);
    } else if (value instanceof List<?> list) {
      checkSize(axis, list.size());
      int index = 0;
      for (Object inner : list) {
        enter(index++);
        addArray(inner, axis + 1);
        leave();
      }
    } else if (value instanceof Object[] array) {
      addArray(Arrays.asList(array), axis);
    } else {
      Tensor vector = vector(value);
      checkSize(axis, vector.layout().axis(0));
      checkRank(axis + 1);
      checkType(vector.elementType());
      vectorType = vector.elementType();
      vectors.add(vector.elements);
    }
  }

  private Tensor vector(Object value) {
    Tensor numbers = Alike.primitive(value);
    if (numbers != null) {
      return numbers;
    } else if (value instanceof byte[] array) {
      return Tensor.of(array);
    } else if (value instanceof boolean[] array) {
      return Tensor.of(array);
    }
    throw refusal("is " + kindOf(value) + ", not a number, a list or an array");
  }

  private void checkSize(int axis, long size) {
    if (axis == blockRank) {
      throw refusal("is a list or an array, but the first is a number");
    } else if (axis == blockShape.size()) {
      blockShape.add(size);
    } else if (blockShape.get(axis) != size) {
      throw refusal("has the length " + size + ", but the first has " + blockShape.get(axis));
    }
  }

  private void checkRank(int rank) {
    if (rank != blockShape.size()) {
      throw refusal("is less deeply nested than the first");
    }
    blockRank = rank;
  }

  /** The type is that of a primitive array, or null for a boxed value. */
  private void checkType(ElementType type) {
    if (type != vectorType && !(vectors.isEmpty() && numbers.isEmpty())) {
      throw refusal("differs from the first in the type of its elements");
    }
  }

  private Tensor finish(List<Long> shape) {
    long[] sizes = shape.stream().mapToLong(Long::longValue).toArray();
    if (!vectors.isEmpty()) {
      return new Tensor(Layout.of(vectorType, sizes), Elements.joined(vectors));
    }
    Tensor flat = numbers.isEmpty() ? Tensor.empty() : numbers.finish();
    return new Tensor(Layout.of(flat.elementType(), sizes), flat.elements);
  }

  private void enter(Object step) {
    if (path.size() == MAX_DEPTH) {
      throw new IllegalArgumentException("the nesting is deeper than " + MAX_DEPTH);
    }
    path.add(step);
  }

  private void leave() {
    path.remove(path.size() - 1);
  }

  private String place() {
    return "the value at " + path;
  }

  private IllegalArgumentException refusal(String what) {
    return new IllegalArgumentException(place() + " " + what);
  }

  static String kindOf(Object value) {
    return value == null ? "null" : "a " + value.getClass().getTypeName();
  }
}
