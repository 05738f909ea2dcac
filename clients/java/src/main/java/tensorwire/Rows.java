package tensorwire;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.IntConsumer;

/** What sets rows apart from a batch: they are of one type, and the first bad one ends the call. */
final class Rows {
  private Rows() {}

  static List<Encoded> encode(List<Result<Tensor>> rows, EncodeCarrier carrier) {
    var lengths = new OneLength();
    return run(
        rows,
        carrier,
        (first, row) -> first.type().equals(row.type()),
        Encoded::type,
        number -> lengths.check(carrier.length(rows.get(number).get()), number));
  }

  static DecodedRows decode(List<Result<Encoded>> rows, Carrier<Encoded, Decoded> carrier) {
    return new DecodedRows(run(rows, carrier, Rows::agree, Rows::describe, number -> {}));
  }

  /** Packing pads and truncation cuts, so the server may take rows of several lengths. */
  private static final class OneLength {
    private OptionalLong first = OptionalLong.empty();

    void check(OptionalLong length, int row) {
      if (first.isEmpty()) {
        first = length;
      } else if (length.isPresent() && !length.equals(first)) {
        String problem = "its length is %d, but the rows before it have %d";
        throw unlike(problem.formatted(length.getAsLong(), first.getAsLong()), row);
      }
    }
  }

  private static TensorwireException unlike(String problem, int row) {
    String message = problem + "; a batch takes tensors of several types";
    return TensorwireException.invalid("TYPE_MISMATCH", message, null).inRow(row);
  }

  /** Views of a matrix along axis 0. */
  static List<Result<Tensor>> of(Tensor matrix) {
    long[] shape = matrix.shape();
    if (shape.length == 0 || !matrix.labels().isEmpty()) {
      throw new IllegalArgumentException(
          "rows need an axis that counts them, and no labels; pass a list of tensors");
    }
    Layout layout = matrix.layout().withoutFirstAxis();
    if (matrix.elements.size() != matrix.layout().bytes()) {
      throw TensorwireException.invalid(
          "COUNT_MISMATCH",
          matrix.elements.size() / layout.elementType().bytes() + " elements are not a " + matrix,
          null);
    }
    long size = layout.bytes();
    List<Result<Tensor>> rows = new ArrayList<>(Math.toIntExact(shape[0]));
    for (long row = 0; row < shape[0]; row++) {
      rows.add(Result.of(new Tensor(layout, matrix.elements.range(row * size, size))));
    }
    return rows;
  }

  private static <I, V> List<V> run(
      List<Result<I>> rows,
      Carrier<I, V> carrier,
      BiPredicate<V, V> agree,
      Function<V, String> describe,
      IntConsumer checkRow) {
    List<V> values = new ArrayList<>(rows.size());
    new Dispatcher<>(carrier)
        .run(
            rows,
            Planner.AsRows.ALL,
            result -> {
              if (result.error().isPresent()) {
                throw result.error().get().inRow(values.size());
              } else if (!values.isEmpty() && !agree.test(values.get(0), result.get())) {
                String problem = "it is %s, but row 0 is %s";
                throw unlike(
                    problem.formatted(describe.apply(result.get()), describe.apply(values.get(0))),
                    values.size());
              }
              checkRow.accept(values.size());
              values.add(result.get());
            });
    return Collections.unmodifiableList(values);
  }

  /** Rows of one type still differ if they were asked for with their axes in other orders. */
  private static boolean agree(Decoded first, Decoded row) {
    return first.type().equals(row.type())
        && first.tensor().elementType() == row.tensor().elementType()
        && first.tensor().layout().hasNamesOf(row.tensor().layout());
  }

  private static String describe(Decoded row) {
    List<String> order = new ArrayList<>(row.tensor().mappedDimensions());
    order.addAll(row.tensor().indexedDimensions());
    return row.type() + " in the order " + order;
  }
}
