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
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** The calls of one operation: they are retried, and share one deadline. */
final class Calls {
  private interface Attempt<T, E extends Exception> {
    T run() throws E;
  }

  private final ManagedChannel channel;
  private final RetryPolicy retry;
  private final CallOptions options;

  /** The deadline is null if there is none. */
  Calls(ManagedChannel channel, RetryPolicy retry, Deadline deadline) {
    this.channel = channel;
    this.retry = retry;
    this.options = CallOptions.DEFAULT.withDeadline(deadline);
  }

  <Q, R> R unary(MethodDescriptor<Q, R> method, Q request) {
    return retrying(
        () -> true,
        () -> {
          try {
            return ClientCalls.blockingUnaryCall(channel, method, options, request);
          } catch (StatusRuntimeException e) {
            throw TensorwireException.of(e.getStatus(), e.getTrailers());
          }
        });
  }

  /** Each attempt takes its requests from a new producer. */
  <Q, R> void stream(
      MethodDescriptor<Q, R> method,
      Supplier<Exchange.Producer<Q>> requests,
      Exchange.Consumer<R> responses,
      BooleanSupplier rewind)
      throws IOException {
    retrying(
        rewind,
        () -> {
          new Exchange<>(channel.newCall(method, options)).run(requests.get(), responses);
          return null;
        });
  }

  private <T, E extends Exception> T retrying(BooleanSupplier rewind, Attempt<T, E> attempt)
      throws E {
    Duration backoff = retry.initialBackoff();
    for (int n = 1; ; n++) {
      try {
        return attempt.run();
      } catch (TensorwireException e) {
        if (!e.isTransient()
            || n == retry.maxAttempts()
            || channel.isShutdown()
            || !rewind.getAsBoolean()) {
          throw e;
        }
        // gRPC's own pauses of 1 to 120 s would outlast the retries when a server restarts.
        channel.resetConnectBackoff();
        pause(backoff.compareTo(e.retryAfter) > 0 ? backoff : e.retryAfter, e);
      }
      Duration doubled = backoff.multipliedBy(2);
      backoff = doubled.compareTo(retry.maxBackoff()) < 0 ? doubled : retry.maxBackoff();
    }
  }

  private void pause(Duration least, TensorwireException last) {
    // The jitter keeps clients that were refused together from coming back together.
    double jitter = ThreadLocalRandom.current().nextDouble(1, 1.5);
    long nanos = (long) (TimeUnit.NANOSECONDS.convert(least) * jitter);
    Deadline deadline = options.getDeadline();
    long left = deadline == null ? Long.MAX_VALUE : deadline.timeRemaining(TimeUnit.NANOSECONDS);

    Context context = Context.current();
    CountDownLatch cancelled = new CountDownLatch(1);
    Context.CancellationListener listener = unused -> cancelled.countDown();
    context.addListener(listener, Runnable::run);
    try {
      if (cancelled.await(Math.min(nanos, left), TimeUnit.NANOSECONDS)) {
        throw gaveUp(Contexts.statusFromCancelled(context), last);
      } else if (left <= nanos) {
        throw gaveUp(Status.DEADLINE_EXCEEDED, last);
      }
    } catch (InterruptedException e) {
      throw TensorwireException.interrupted(e);
    } finally {
      context.removeListener(listener);
    }
  }

  private static TensorwireException gaveUp(Status status, TensorwireException last) {
    return new TensorwireException(
        status
            .withDescription("while waiting to retry after: " + last.getMessage())
            .withCause(last));
  }
}
