package tensorwire;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.ListIterator;
import java.util.RandomAccess;
import java.util.function.Function;

/**
 * The caller's items, of which one that is null or throws fails alone. A function or a list that
 * computes them may fill one array again for each, so an item is copied before the next is asked
 * for. They are asked for as they are needed, and forgotten when they are answered.
 */
final class Items<T, I> extends AbstractList<Result<I>> implements RandomAccess {
  private final Calls calls;
  private final List<T> given;
  private final int count;
  private final Function<? super T, I> adapt;
  private final Function<I, I> own;
  private final List<Result<I>> taken;
  private ListIterator<T> cursor;
  private int forgotten;

  private Items(Calls calls, List<T> given, Function<? super T, I> adapt, Function<I, I> own) {
    this.calls = calls;
    this.given = given;
    this.count = given.size();
    this.adapt = adapt;
    this.own = own;
    this.taken = new ArrayList<>(count);
    this.cursor = given.listIterator();
  }

  static <T> List<Result<Tensor>> tensors(
      Calls calls, List<T> given, Function<? super T, Tensor> adapt) {
    return new Items<>(calls, given, adapt, Tensor::copy);
  }

  static <T> List<Result<Encoded>> encoded(
      Calls calls, List<T> given, Function<? super T, Encoded> adapt) {
    return new Items<>(calls, given, adapt, encoded -> Encoded.readable(encoded).owned());
  }

  @Override
  public int size() {
    return count;
  }

  @Override
  public Result<I> get(int index) {
    while (taken.size() <= index) {
      taken.add(calls.excused(this::next));
    }
    return taken.get(index);
  }

  void forgetBefore(int index) {
    while (forgotten < index) {
      taken.set(forgotten++, null);
    }
  }

  private Result<I> next() {
    I adapted;
    try {
      T item = cursor.next();
      adapted = item == null ? null : adapt.apply(item);
    } catch (RuntimeException e) {
      // A list that computes its items may not have moved past this one.
      if (cursor.nextIndex() != taken.size() + 1) {
        cursor = given.listIterator(taken.size() + 1);
      }
      return refused("the item is not a tensor: " + e, e);
    }
    try {
      return adapted == null ? refused("the item is null", null) : Result.of(own.apply(adapted));
    } catch (TensorwireException e) {
      return Result.failed(e);
    }
  }

  private static <I> Result<I> refused(String message, Throwable cause) {
    return Result.failed(TensorwireException.invalid("INVALID_REQUEST", message, cause));
  }
}
