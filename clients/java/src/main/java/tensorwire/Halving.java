package tensorwire;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Sends items in one message, and in halves for as long as that is refused as too large. */
record Halving<T>(Sender<T> together, IntFunction<T> alone) {
  interface Sender<T> {
    Pending<List<T>> send(int start, int end);
  }

  Pending<List<T>> send(int start, int end) {
    return together
        .send(start, end)
        .orElse(TensorwireException::isTooLarge, e -> apart(start, end));
  }

  private List<T> apart(int start, int end) {
    if (end - start <= 1) {
      return List.of(alone.apply(start));
    }
    int middle = start + (end - start) / 2;
    List<T> both = new ArrayList<>(send(start, middle).await());
    both.addAll(send(middle, end).await());
    return both;
  }
}
