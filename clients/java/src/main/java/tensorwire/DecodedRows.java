package tensorwire;

import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;

/** Decoded tensors of one type. Immutable. */
public final class DecodedRows extends AbstractList<Decoded> implements RandomAccess {
  private final List<Decoded> rows;

  DecodedRows(List<Decoded> rows) {
    this.rows = rows;
  }

  @Override
  public Decoded get(int row) {
    return rows.get(row);
  }

  @Override
  public int size() {
    return rows.size();
  }

  /**
   * Returns all rows as one array, with no copy. Axis 0 counts them, and the names are those of a
   * row's axes. With no rows it has the shape [0], and gives an empty array of any type.
   *
   * @throws IllegalStateException if the type has a mapped dimension
   */
  public Tensor stacked() {
    if (rows.isEmpty()) {
      return Tensor.empty();
    }
    Layout layout = rows.get(0).tensor().layout();
    if (!layout.mappedDimensions().isEmpty()) {
      throw new IllegalStateException(
          "rows of " + rows.get(0).type() + " have labels of their own; take them one by one");
    }
    return new Tensor(
        layout.withFirstAxis(rows.size(), List.of()),
        Elements.joined(rows.stream().map(row -> row.tensor().elements).toList()));
  }
}
