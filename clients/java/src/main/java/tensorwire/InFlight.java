package tensorwire;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;

/** Keeps a few messages under way, and gives their replies in order. Closing cancels the rest. */
final class InFlight<T> implements AutoCloseable {
  private final Supplier<Pending<T>> send;
  private final Deque<Pending<T>> sent = new ArrayDeque<>();
  private boolean allSent;

  /** The supplier sends the next message, or returns null if there is none. */
  InFlight(Supplier<Pending<T>> send) {
    this.send = send;
  }

  /** Returns null at the end. */
  T next() {
    while (!allSent && sent.size() < Sizes.MESSAGES_IN_FLIGHT) {
      Pending<T> next = send.get();
      allSent = next == null;
      if (!allSent) {
        sent.add(next);
      }
    }
    return sent.isEmpty() ? null : sent.remove().await();
  }

  @Override
  public void close() {
    sent.forEach(Pending::cancel);
    sent.clear();
    allSent = true;
  }
}
