package tensorwire;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import tensorwire.Planner.AsRows;
import tensorwire.Planner.Part;
import tensorwire.Planner.Way;

/**
 * Sends many items, a few messages at a time, so that each ends as its own call would. It throws
 * only the errors that are no item's fault.
 */
record Dispatcher<I, V>(Carrier<I, V> carrier) {
  List<Result<V>> all(List<Result<I>> items, AsRows asRows) {
    List<Result<V>> results = new ArrayList<>(items.size());
    run(items, asRows, results::add);
    return List.copyOf(results);
  }

  /** Gives the results in order. If the consumer throws, the calls in flight are cancelled. */
  void run(List<Result<I>> items, AsRows asRows, Consumer<Result<V>> results) {
    Iterator<Part> parts = new Planner<>(carrier, items, asRows).parts();
    try (var replies = new InFlight<>(() -> parts.hasNext() ? send(parts.next(), items) : null)) {
      int answered = 0;
      for (var reply = replies.next(); reply != null; reply = replies.next()) {
        reply.forEach(results);
        answered += reply.size();
        if (items instanceof Items<?, ?> computed) {
          // The planner looks one item back.
          computed.forgetBefore(answered - 1);
        }
      }
    }
  }

  private Pending<List<Result<V>>> send(Part part, List<Result<I>> items) {
    if (part.way() == Way.ALONE) {
      return () -> List.of(alone(items.get(part.start())));
    }
    return new Halving<>(
            (start, end) -> together(part.way(), items.subList(start, end)),
            index -> alone(items.get(index)))
        .send(part.start(), part.end());
  }

  private Pending<List<Result<V>>> together(Way way, List<Result<I>> items) {
    List<I> values = items.stream().map(Result::get).toList();
    if (way == Way.BATCH) {
      return carrier.asBatch(values).then(replies -> settled(items, replies));
    }
    return carrier
        .asRows(values)
        .then(replies -> settled(items, apartFromOtherRows(items, replies)))
        // The header was refused. In a batch each item has its own, and gets its own error.
        .orElse(e -> e.isRefusal() && !e.isTooLarge(), e -> all(items, AsRows.NONE));
  }

  private List<Result<V>> settled(List<Result<I>> items, List<Result<V>> replies) {
    if (replies.size() != items.size()) {
      throw TensorwireException.unexpected(
          replies.size() + " results for " + items.size() + " items");
    }
    List<Result<V>> results = new ArrayList<>(replies);
    for (int i = 0; i < items.size(); i++) {
      // On its own an item can be streamed and retried.
      if (replies.get(i).failedWith(e -> e.isTooLarge() || e.isTransient())) {
        results.set(i, alone(items.get(i)));
      }
    }
    return results;
  }

  /** Asks again, in a batch, for the rows that may have failed because of their neighbours. */
  private List<Result<V>> apartFromOtherRows(List<Result<I>> rows, List<Result<V>> replies) {
    List<Result<I>> doubted = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      if (replies.get(i).failedWith(carrier::dependsOnOtherRows)) {
        doubted.add(rows.get(i));
      }
    }
    if (doubted.isEmpty()) {
      return replies;
    }
    Iterator<Result<V>> own = all(doubted, AsRows.NONE).iterator();
    List<Result<V>> settled = new ArrayList<>(replies);
    settled.replaceAll(reply -> reply.failedWith(carrier::dependsOnOtherRows) ? own.next() : reply);
    return settled;
  }

  private Result<V> alone(Result<I> item) {
    if (item.error().isPresent()) {
      return Result.failed(item.error().get());
    }
    try {
      return Result.of(carrier.alone(item.get()));
    } catch (TensorwireException e) {
      if (e.isRefusal()) {
        return Result.failed(e);
      }
      throw e;
    }
  }
}
