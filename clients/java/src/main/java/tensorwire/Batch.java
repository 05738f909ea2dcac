package tensorwire;

import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Spreads items over calls that keep within the message limits. */
record Batch<I, V>(
    Function<I, Cost> cost, Function<I, V> alone, Function<List<I>, List<Result<V>>> together) {

  List<Result<V>> run(List<I> given) {
    List<I> items = List.copyOf(given);
    List<Result<V>> results = new ArrayList<>(items.size());
    int start = 0;
    while (start < items.size()) {
      Cost total = cost.apply(items.get(start));
      int end = start + 1;
      for (; end < items.size(); end++) {
        total = total.plus(cost.apply(items.get(end)));
        if (!total.fits()) {
          break;
        }
      }
      runGroup(items.subList(start, end), results);
      start = end;
    }
    return List.copyOf(results);
  }

  private void runGroup(List<I> items, List<Result<V>> results) {
    if (items.size() == 1) {
      results.add(runAlone(items.get(0)));
      return;
    }
    List<Result<V>> replies;
    try {
      replies = together.apply(items);
    } catch (TensorwireException e) {
      if (!e.isTooLarge()) {
        throw e;
      }
      runGroup(items.subList(0, items.size() / 2), results);
      runGroup(items.subList(items.size() / 2, items.size()), results);
      return;
    }
    if (replies.size() != items.size()) {
      throw TensorwireException.unexpected(
          replies.size() + " results for " + items.size() + " requests");
    }
    for (int i = 0; i < items.size(); i++) {
      // On its own an item can be streamed and retried.
      boolean again =
          replies.get(i).error().filter(e -> e.isTooLarge() || e.isTransient()).isPresent();
      results.add(again ? runAlone(items.get(i)) : replies.get(i));
    }
  }

  /** Throws only the errors that are not the item's fault. */
  private Result<V> runAlone(I item) {
    try {
      return Result.of(alone.apply(item));
    } catch (TensorwireException e) {
      if (e.code() == Status.Code.INVALID_ARGUMENT || e.isTooLarge()) {
        return Result.failed(e);
      }
      throw e;
    }
  }
}
