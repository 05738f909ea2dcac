package tensorwire;

/** Work that may be under way. It is awaited or cancelled, once. */
interface Pending<T> {
  T await();

  default void cancel() {}
}
