package tensorwire;

import java.time.Duration;

/**
 * Bounds the retries of a call that meets an unavailable or overloaded server.
 *
 * @param maxAttempts counts every attempt, the first too; or {@link #BY_FAILURE}
 * @param initialBackoff the first pause; each later one is twice as long
 * @param maxBackoff caps the doubling; a server may ask for a longer pause
 */
public record RetryPolicy(int maxAttempts, Duration initialBackoff, Duration maxBackoff) {
  /**
   * In place of a limit on attempts: an overloaded server is tried until the deadline, or for five
   * minutes if there is none, and an absent one seven times in a row.
   */
  public static final int BY_FAILURE = -1;

  public static final RetryPolicy DEFAULT =
      new RetryPolicy(BY_FAILURE, Duration.ofMillis(100), Duration.ofSeconds(2));
  public static final RetryPolicy NONE = new RetryPolicy(1, Duration.ZERO, Duration.ZERO);

  public RetryPolicy {
    if (maxAttempts < 1 && maxAttempts != BY_FAILURE) {
      throw new IllegalArgumentException(
          "maxAttempts is " + maxAttempts + ", but counts the first attempt");
    }
    if (initialBackoff.isNegative() || maxBackoff.compareTo(initialBackoff) < 0) {
      throw new IllegalArgumentException("initialBackoff must be from zero to maxBackoff");
    }
  }

  public RetryPolicy withMaxAttempts(int maxAttempts) {
    return new RetryPolicy(maxAttempts, initialBackoff, maxBackoff);
  }

  public RetryPolicy withBackoff(Duration initialBackoff, Duration maxBackoff) {
    return new RetryPolicy(maxAttempts, initialBackoff, maxBackoff);
  }
}
