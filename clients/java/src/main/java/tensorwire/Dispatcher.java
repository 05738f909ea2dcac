package tensorwire;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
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
  private record Sent<I, V>(Way way, List<Result<I>> items, Pending<List<Result<V>>> reply) {}

  List<Result<V>> all(List<Result<I>> items, AsRows asRows) {
    List<Result<V>> results = new ArrayList<>(items.size());
    run(items, asRows, results::add);
    return List.copyOf(results);
  }

  /** Gives the results in order. If the consumer throws, the calls in flight are cancelled. */
  void run(List<Result<I>> items, AsRows asRows, Consumer<Result<V>> results) {
    var planner = new Planner<>(carrier, items, asRows);
    Deque<Sent<I, V>> inFlight = new ArrayDeque<>();
    try {
      for (int next = 0, answered = 0; next < items.size() || !inFlight.isEmpty(); ) {
        if (next < items.size() && inFlight.size() < Sizes.MESSAGES_IN_FLIGHT) {
          Part part = planner.partAt(next);
          inFlight.add(send(part.way(), items.subList(part.start(), part.end())));
          next = part.end();
        } else {
          answered += inFlight.element().items().size();
          finish(inFlight.remove(), results);
          if (items instanceof Items<?, ?> computed) {
            // The planner looks one item back.
            computed.forgetBefore(answered - 1);
          }
        }
      }
    } finally {
      inFlight.forEach(sent -> sent.reply().cancel());
    }
  }

  private Sent<I, V> send(Way way, List<Result<I>> items) {
    return new Sent<>(
        way,
        items,
        switch (way) {
          case ROWS -> carrier.asRows(items.stream().map(Result::get).toList());
          case BATCH -> carrier.asBatch(items.stream().map(Result::get).toList());
          case ALONE -> () -> List.of(alone(items.get(0)));
        });
  }

  private void finish(Sent<I, V> sent, Consumer<Result<V>> results) {
    List<Result<I>> items = sent.items();
    List<Result<V>> replies;
    try {
      replies = sent.reply().await();
    } catch (TensorwireException e) {
      if (e.isTooLarge() && items.size() == 1) {
        results.accept(alone(items.get(0)));
      } else if (e.isTooLarge()) {
        finish(send(sent.way(), items.subList(0, items.size() / 2)), results);
        finish(send(sent.way(), items.subList(items.size() / 2, items.size())), results);
      } else if (e.isRefusal() && sent.way() == Way.ROWS) {
        // The header was refused. In a batch each item has its own, and gets its own error.
        run(items, AsRows.NONE, results);
      } else {
        throw e;
      }
      return;
    }
    if (replies.size() != items.size()) {
      throw TensorwireException.unexpected(
          replies.size() + " results for " + items.size() + " items");
    }
    if (sent.way() == Way.ALONE) {
      replies.forEach(results);
      return;
    }
    if (sent.way() == Way.ROWS) {
      replies = apartFromOtherRows(items, replies);
    }
    for (int i = 0; i < items.size(); i++) {
      // On its own an item can be streamed and retried.
      boolean again = replies.get(i).failedWith(e -> e.isTooLarge() || e.isTransient());
      results.accept(again ? alone(items.get(i)) : replies.get(i));
    }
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
