package tensorwire;

import java.util.List;

/** The three ways in which items of type I become values of type V: alone, as rows, in a batch. */
interface Carrier<I, V> {
  long inputBytes(I item);

  /** Whether the item means the same in a message of rows as in a call of its own. */
  boolean canBeRow(I item);

  /** Whether the first's header serves the other too. Both can be rows. */
  boolean shareHeader(I first, I other);

  boolean canBeBatched(I item);

  V alone(I item);

  Pending<List<Result<V>>> asRows(List<I> items);

  Pending<List<Result<V>>> asBatch(List<I> items);

  /** Whether a row may owe this error to its neighbours. */
  boolean dependsOnOtherRows(TensorwireException error);
}
