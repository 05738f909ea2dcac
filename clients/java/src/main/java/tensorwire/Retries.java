package tensorwire;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.grpc.Deadline;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;

/** Decides whether one call is tried again, and when. */
final class Retries {
  private static final int UNAVAILABLE_ATTEMPTS = 7;
  private static final int OVERLOADED_MINUTES = 5;

  private final RetryPolicy policy;

  /** Null if there is none. */
  private final Deadline deadline;

  /** The same for an overloaded server. */
  private final Deadline patience;

  private long backoff;
  private int attempts;
  private int unavailableInARow;

  Retries(RetryPolicy policy, Deadline deadline, Deadline.Ticker clock) {
    this.policy = policy;
    this.backoff = NANOSECONDS.convert(policy.initialBackoff());
    this.deadline = deadline;
    this.patience =
        deadline == null && policy.maxAttempts() == RetryPolicy.BY_FAILURE
            ? Deadline.after(OVERLOADED_MINUTES, MINUTES, clock)
            : deadline;
  }

  /** Counts a failed attempt. Returns the pause in nanoseconds, or nothing if it was the last. */
  OptionalLong after(TensorwireException failure) {
    attempts++;
    unavailableInARow = failure.isOverloaded() ? 0 : unavailableInARow + 1;
    boolean spent =
        policy.maxAttempts() == RetryPolicy.BY_FAILURE
            ? unavailableInARow == UNAVAILABLE_ATTEMPTS
            : attempts == policy.maxAttempts();
    if (spent || !failure.isTransient()) {
      return OptionalLong.empty();
    }
    // The jitter keeps clients that were refused together from coming back together.
    double jitter = ThreadLocalRandom.current().nextDouble(1, 1.5);
    long pause = (long) (Math.max(backoff, NANOSECONDS.convert(failure.retryAfter)) * jitter);
    backoff = (long) Math.min(2.0 * backoff, NANOSECONDS.convert(policy.maxBackoff()));
    Deadline end = failure.isOverloaded() ? patience : deadline;
    return end != null && pause >= end.timeRemaining(NANOSECONDS)
        ? OptionalLong.empty()
        : OptionalLong.of(pause);
  }
}
