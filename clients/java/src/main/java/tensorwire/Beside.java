package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/**
 * A member of a record that travels as bytes beside its JSON. The elements are not copied yet.
 *
 * @param labels the length of each label's text, or else each label's number
 */
record Beside(Kind kind, int length, Elements elements, byte[] labelText, int[] labels) {
  /**
   * What the arrays of one column share.
   *
   * @param type null for binary data
   */
  record Kind(
      String name, ElementType type, List<Integer> shape, int labelsEach, boolean numbered) {}

  /** A map of only these keys may be a tensor in one of the forms that the server reads. */
  private static final Set<String> FORM_KEYS =
      Set.of("type", "values", "cells", "blocks", "indices", "size");

  private static final byte[] NO_TEXT = {};
  private static final int[] NO_LABELS = {};

  /** Returns null for a value that stays in the JSON. */
  static Beside of(String name, Object value) {
    if (value == null || value instanceof String || value instanceof Number) {
      return null;
    } else if (value instanceof byte[] bytes) {
      return of(name, ByteBuffer.wrap(bytes));
    } else if (value instanceof ByteBuffer bytes) {
      var kind = new Kind(name, null, List.of(), 0, false);
      Elements elements = Tensor.of(bytes, ElementType.INT8).elements;
      return new Beside(kind, bytes.remaining(), elements, NO_TEXT, NO_LABELS);
    } else if (value instanceof Tensor tensor) {
      return tensor.layout().rank() == 0 ? null : given(name, tensor);
    }
    Tensor array = Alike.array(value);
    if (array != null) {
      return of(name, array, NO_TEXT, NO_LABELS);
    }
    Members members = Members.of(value);
    if (members == null) {
      return null;
    } else if (Arrays.stream(members.names()).allMatch(FORM_KEYS::contains)) {
      return sparse(name, members);
    }
    // The numbers of a struct, and the fields of one of Vespa's operations, are no cells.
    Tensor blocks =
        value instanceof Record || name.equals("fields") ? null : Alike.array(members.values());
    return blocks == null ? null : labelled(name, blocks, members.names());
  }

  long size() {
    return elements.size() + labelText.length + (kind.numbered ? 4L * labels.length : 0);
  }

  /** Too many elements or labels would be passed on to the next record. */
  private static Beside given(String name, Tensor tensor) {
    Layout layout = tensor.layout();
    int labels = layout.labels().size();
    if (tensor.elements.size() != layout.bytes()) {
      long count = tensor.elements.size() / layout.elementType().bytes();
      throw new IllegalArgumentException(count + " elements are not a " + tensor);
    } else if (labels > 0 && (layout.axis(0) == 0 || labels % layout.axis(0) != 0)) {
      throw new IllegalArgumentException(labels + " labels do not fit a " + tensor);
    } else if (layout.indexedDimensions().size() > 1 || layout.mappedDimensions().size() > 1) {
      throw new IllegalArgumentException(
          "names cannot order a tensor's axes here; if they are in the order of the field's type,"
              + " drop the names with withIndexedDimensions() and withMappedDimensions()");
    }
    return labelled(name, tensor, layout.labels().toArray(String[]::new));
  }

  private static Beside labelled(String name, Tensor blocks, String[] labels) {
    int[] lengths = new int[labels.length];
    var all = new StringBuilder(8 * labels.length);
    for (int i = 0; i < labels.length; i++) {
      lengths[i] = labels[i].length();
      all.append(labels[i]);
    }
    String joined = all.toString();
    byte[] text = joined.getBytes(UTF_8);
    // Most labels are ASCII, which the JDK tells far sooner of all together.
    if (text.length != joined.length() || !joined.equals(new String(text, UTF_8))) {
      Arrays.setAll(lengths, i -> (int) Unicode.utf8Length(Unicode.check("a key", labels[i])));
    }
    return of(name, blocks, text, lengths);
  }

  /** Indices and values that do not fit each other are left for the server to judge. */
  private static Beside sparse(String name, Members members) {
    List<String> names = Arrays.asList(members.names());
    if (names.size() != 2 || !names.contains("indices") || !names.contains("values")) {
      return null;
    }
    int[] indices = indices(Alike.array(members.values()[names.indexOf("indices")]));
    Tensor values = Alike.array(members.values()[names.indexOf("values")]);
    if (indices == null || values == null || values.layout().axis(0) != indices.length) {
      return null;
    }
    return of(name, values, null, indices);
  }

  private static int[] indices(Tensor vector) {
    if (vector == null || vector.layout().rank() != 1 || vector.elements.size() == 0) {
      return null;
    }
    int[] indices =
        switch (vector.elementType()) {
          case INT32 -> vector.toIntArray();
          case INT64 ->
              Arrays.stream(vector.toLongArray())
                  .mapToInt(n -> n == (int) n ? (int) n : -1)
                  .toArray();
          default -> null;
        };
    return indices == null || Arrays.stream(indices).anyMatch(n -> n < 0) ? null : indices;
  }

  /** With no text, the labels are numbers. */
  private static Beside of(String name, Tensor array, byte[] labelText, int[] labels) {
    Layout layout = array.layout();
    List<Integer> shape = new ArrayList<>();
    for (int axis = 1; axis < layout.rank(); axis++) {
      shape.add((int) layout.axis(axis));
    }
    int length = Math.toIntExact(layout.axis(0));
    int labelsEach = length == 0 ? 0 : labels.length / length;
    boolean numbered = labelText == null;
    var kind = new Kind(name, layout.elementType(), shape, labelsEach, numbered);
    return new Beside(kind, length, array.elements, numbered ? NO_TEXT : labelText, labels);
  }
}
