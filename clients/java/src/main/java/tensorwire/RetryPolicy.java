package tensorwire;

import java.time.Duration;

/**
 * Bounds the retries of a call that meets an unavailable or overloaded server.
 *
 * @param maxAttempts counts the first attempt too
 * @param initialBackoff the first pause; each later one is twice as long
 * @param maxBackoff caps the doubling; a server may ask for a longer pause
 */
public record RetryPolicy(int maxAttempts, Duration initialBackoff, Duration maxBackoff) {
  public static final RetryPolicy DEFAULT =
      new RetryPolicy(6, Duration.ofMillis(100), Duration.ofSeconds(2));
  public static final RetryPolicy NONE = new RetryPolicy(1, Duration.ZERO, Duration.ZERO);

  public RetryPolicy {
    if (maxAttempts < 1) {
      throw new IllegalArgumentException(
          "maxAttempts is " + maxAttempts + ", but counts the first attempt");
    }
    if (initialBackoff.isNegative() || maxBackoff.compareTo(initialBackoff) < 0) {
      throw new IllegalArgumentException("initialBackoff must be from zero to maxBackoff");
    }
  }
}
