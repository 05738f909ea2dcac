package tensorwire;

import io.grpc.CallOptions;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.util.OptionalLong;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The calls of one operation: they are retried, and share one deadline. It holds the connection
 * open until it is closed.
 */
final class Calls implements AutoCloseable {
  private interface Attempt<T, E extends Exception> {
    T run() throws E;
  }

  private final Connection connection;
  private final ManagedChannel channel;
  private final RetryPolicy retry;
  private final Deadline deadline;
  private final Deadline inherited = Context.current().getDeadline();
  private long excusedNanos;

  /** The deadline is null if there is none. That of the thread's context holds too. */
  Calls(Connection connection, RetryPolicy retry, Deadline deadline) {
    this.connection = connection;
    this.channel = connection.channel;
    this.retry = retry;
    this.deadline = deadline;
    connection.enter();
  }

  @Override
  public void close() {
    connection.leave();
  }

  /** Time in the caller's own code, which the client's timeout does not count. */
  void excuse(long nanos) {
    excusedNanos += nanos;
  }

  /** Runs the caller's own code, and excuses its time. */
  <T> T excused(Supplier<T> callers) {
    long start = System.nanoTime();
    T result = callers.get();
    excuse(System.nanoTime() - start);
    return result;
  }

  private CallOptions options() {
    Deadline own = deadline == null ? null : deadline.offset(excusedNanos, TimeUnit.NANOSECONDS);
    boolean sooner = inherited != null && (own == null || inherited.isBefore(own));
    return CallOptions.DEFAULT.withDeadline(sooner ? inherited : own);
  }

  <Q, R> R unary(MethodDescriptor<Q, R> method, Q request) {
    Attempt<R, RuntimeException> attempt = () -> once(method, request);
    return retrying(attempt, attempt, () -> true);
  }

  /** Sends a unary call, and leaves its retries and the reading of its reply to the awaiting. */
  <Q, R, T> Pending<T> start(MethodDescriptor<Q, R> method, Q request, Function<R, T> read) {
    Future<R> first = ClientCalls.futureUnaryCall(channel.newCall(method, options()), request);
    return new Pending<>() {
      @Override
      public T await() {
        return read.apply(retrying(() -> join(first), () -> once(method, request), () -> true));
      }

      @Override
      public void cancel() {
        first.cancel(true);
      }
    };
  }

  /** Each attempt takes its requests from a new producer. */
  <Q, R> void stream(
      MethodDescriptor<Q, R> method,
      Supplier<Exchange.Producer<Q>> requests,
      Exchange.Consumer<R> responses,
      BooleanSupplier rewind)
      throws IOException {
    Attempt<Void, IOException> attempt =
        () -> {
          new Exchange<>(channel.newCall(method, options())).run(requests.get(), responses);
          return null;
        };
    retrying(attempt, attempt, rewind);
  }

  private <Q, R> R once(MethodDescriptor<Q, R> method, Q request) {
    try {
      return ClientCalls.blockingUnaryCall(channel, method, options(), request);
    } catch (StatusRuntimeException e) {
      throw TensorwireException.of(e.getStatus(), e.getTrailers());
    }
  }

  private static <R> R join(Future<R> reply) {
    try {
      return reply.get();
    } catch (ExecutionException e) {
      throw TensorwireException.of(Status.fromThrowable(e), Status.trailersFromThrowable(e));
    } catch (InterruptedException e) {
      reply.cancel(true);
      throw TensorwireException.interrupted(e);
    }
  }

  private <T, E extends Exception> T retrying(
      Attempt<T, E> first, Attempt<T, E> later, BooleanSupplier rewind) throws E {
    var retries = new Retries(retry, options().getDeadline(), Deadline.getSystemTicker());
    for (Attempt<T, E> attempt = first; ; attempt = later) {
      try {
        return attempt.run();
      } catch (TensorwireException failure) {
        TensorwireException e = failure.from(connection.address);
        OptionalLong pause = retries.after(e);
        if (pause.isEmpty() || !rewind.getAsBoolean()) {
          throw e;
        }
        // gRPC's own pauses of 1 to 120 s would outlast the retries when a server restarts.
        channel.resetConnectBackoff();
        pause(pause.getAsLong(), e);
      }
    }
  }

  private static void pause(long nanos, TensorwireException last) {
    Context context = Context.current();
    CountDownLatch cancelled = new CountDownLatch(1);
    Context.CancellationListener listener = unused -> cancelled.countDown();
    context.addListener(listener, Runnable::run);
    try {
      if (cancelled.await(nanos, TimeUnit.NANOSECONDS)) {
        throw new TensorwireException(
            Contexts.statusFromCancelled(context)
                .withDescription("while waiting to retry after: " + last.getMessage())
                .withCause(last));
      }
    } catch (InterruptedException e) {
      throw TensorwireException.interrupted(e);
    } finally {
      context.removeListener(listener);
    }
  }
}
