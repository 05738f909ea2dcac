package tensorwire;

import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** Cuts items into messages, in order. An item that has failed already is passed on by itself. */
record Planner<I>(Carrier<I, ?> carrier, List<Result<I>> items, AsRows asRows) {
  /** Which of the items that can be rows are sent so. */
  enum AsRows {
    ALL,
    /** Those with a neighbour that shares their header. */
    RUNS,
    NONE
  }

  enum Way {
    ROWS,
    BATCH,
    ALONE
  }

  /** The items from start up to end. */
  record Part(Way way, int start, int end) {}

  /** Looks at the items of a part only when it is asked for. */
  Iterator<Part> parts() {
    return Stream.iterate(partAt(0), Objects::nonNull, part -> partAt(part.end())).iterator();
  }

  private Part partAt(int start) {
    if (start == items.size()) {
      return null;
    } else if (goesAsRow(start)) {
      return filled(Way.ROWS, start, next -> shareHeader(start, next));
    } else if (canBeBatched(start)) {
      return filled(Way.BATCH, start, next -> canBeBatched(next) && !goesAsRow(next));
    }
    return new Part(Way.ALONE, start, start + 1);
  }

  private Part filled(Way way, int start, IntPredicate joins) {
    int limit = start + Math.min(items.size() - start, Sizes.MESSAGE_ITEMS);
    long bytes = carrier.inputBytes(item(start));
    int end = start + 1;
    for (; end < limit && joins.test(end); end++) {
      bytes += carrier.inputBytes(item(end));
      if (bytes > Sizes.MESSAGE_INPUT) {
        break;
      }
    }
    return new Part(way, start, end);
  }

  private boolean goesAsRow(int index) {
    return canBeRow(index)
        && switch (asRows) {
          case ALL -> true;
          case RUNS ->
              shareHeader(index, index + 1) || canBeRow(index - 1) && shareHeader(index - 1, index);
          case NONE -> false;
        };
  }

  private boolean shareHeader(int row, int other) {
    return canBeRow(other) && carrier.shareHeader(item(row), item(other));
  }

  private boolean canBeRow(int index) {
    return fitsAMessage(index) && carrier.canBeRow(item(index));
  }

  private boolean canBeBatched(int index) {
    return fitsAMessage(index) && carrier.canBeBatched(item(index));
  }

  private boolean fitsAMessage(int index) {
    return index >= 0
        && index < items.size()
        && items.get(index).error().isEmpty()
        && carrier.inputBytes(item(index)) <= Sizes.MESSAGE_INPUT;
  }

  private I item(int index) {
    return items.get(index).get();
  }
}
