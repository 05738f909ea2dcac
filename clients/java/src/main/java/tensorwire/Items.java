package tensorwire;

import java.util.ArrayList;
import java.util.List;
import java.util.ListIterator;
import java.util.function.Function;

/** Takes the caller's items, so that one that is null or throws fails alone. */
final class Items {
  private Items() {}

  static <T, I> List<Result<I>> of(List<T> given, Function<? super T, I> adapt) {
    int count = given.size();
    List<Result<I>> items = new ArrayList<>(count);
    ListIterator<T> cursor = given.listIterator();
    while (items.size() < count) {
      try {
        T item = cursor.next();
        I adapted = item == null ? null : adapt.apply(item);
        items.add(adapted == null ? refused("the item is null", null) : Result.of(adapted));
      } catch (RuntimeException e) {
        items.add(refused("the item is not a tensor: " + e, e));
        // A list that computes its items may not have moved past this one.
        if (cursor.nextIndex() != items.size()) {
          cursor = given.listIterator(items.size());
        }
      }
    }
    return items;
  }

  private static <I> Result<I> refused(String message, Throwable cause) {
    return Result.failed(TensorwireException.invalid("INVALID_REQUEST", message, cause));
  }
}
