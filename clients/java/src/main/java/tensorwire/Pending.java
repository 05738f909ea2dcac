package tensorwire;

import java.util.function.Function;
import java.util.function.Predicate;

/** Work that may be under way. It is awaited or cancelled, once. */
interface Pending<T> {
  T await();

  default void cancel() {}

  /** The same work, awaited by the function. */
  default <U> Pending<U> awaitedBy(Function<Pending<T>, U> awaiting) {
    Pending<T> work = this;
    return new Pending<>() {
      @Override
      public U await() {
        return awaiting.apply(work);
      }

      @Override
      public void cancel() {
        work.cancel();
      }
    };
  }

  default <U> Pending<U> then(Function<T, U> read) {
    return awaitedBy(work -> read.apply(work.await()));
  }

  /** Takes another way after a failure of that kind. */
  default Pending<T> orElse(
      Predicate<TensorwireException> kind, Function<TensorwireException, T> otherWay) {
    return awaitedBy(
        work -> {
          try {
            return work.await();
          } catch (TensorwireException e) {
            if (!kind.test(e)) {
              throw e;
            }
            return otherWay.apply(e);
          }
        });
  }
}
