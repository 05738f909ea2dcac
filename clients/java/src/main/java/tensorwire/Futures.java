package tensorwire;

import io.grpc.Context;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.Supplier;

/** Runs blocking operations on other threads. */
record Futures(Executor executor) {
  static final Futures SHARED =
      new Futures(
          Executors.newCachedThreadPool(
              task -> {
                var thread = new Thread(task, "tensorwire");
                thread.setDaemon(true);
                return thread;
              }));

  /** The operation begins on this thread, so closing the client afterwards lets it finish. */
  <T> CompletableFuture<T> run(Supplier<Calls> begin, Function<Calls, T> operation) {
    Calls calls;
    try {
      calls = begin.get();
    } catch (TensorwireException closed) {
      return CompletableFuture.failedFuture(closed);
    }
    var future = new CompletableFuture<T>();
    Context.CancellableContext context = Context.current().withCancellation();
    // However the future ends, by a cancel or a timeout too, nothing is left to wait for.
    future.whenComplete(
        (result, failure) -> {
          context.close();
          calls.close();
        });
    try {
      executor.execute(
          () -> {
            try {
              future.complete(context.call(() -> operation.apply(calls)));
            } catch (Exception | Error e) {
              future.completeExceptionally(e);
            }
          });
    } catch (RuntimeException refused) {
      future.completeExceptionally(refused);
    }
    return future;
  }
}
