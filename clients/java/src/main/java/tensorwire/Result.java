package tensorwire;

import java.util.Optional;
import java.util.function.Predicate;

/** The outcome of one item of a batch. */
public final class Result<T> {
  private final T value;
  private final TensorwireException error;

  private Result(T value, TensorwireException error) {
    this.value = value;
    this.error = error;
  }

  static <T> Result<T> of(T value) {
    return new Result<>(value, null);
  }

  static <T> Result<T> failed(TensorwireException error) {
    return new Result<>(null, error);
  }

  /** Returns the item's value, or throws its error. */
  public T get() {
    if (error != null) {
      throw error;
    }
    return value;
  }

  public Optional<TensorwireException> error() {
    return Optional.ofNullable(error);
  }

  boolean failedWith(Predicate<TensorwireException> kind) {
    return error != null && kind.test(error);
  }

  @Override
  public String toString() {
    return "Result(" + (error == null ? value : error.getMessage()) + ")";
  }
}
