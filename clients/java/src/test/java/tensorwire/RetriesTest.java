package tensorwire;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** The pauses, on a clock that only they move. */
class RetriesTest {
  private long now;

  private final Deadline.Ticker clock =
      new Deadline.Ticker() {
        @Override
        public long nanoTime() {
          return now;
        }
      };

  private List<Double> pauses(RetryPolicy policy, Deadline deadline, String entry, Duration asked) {
    var sent = ScriptedServer.error(entry, asked);
    var failure = TensorwireException.of(sent.getStatus(), sent.getTrailers());
    var retries = new Retries(policy, deadline, clock);
    List<Double> seconds = new ArrayList<>();
    for (OptionalLong pause; (pause = retries.after(failure)).isPresent(); ) {
      now += pause.getAsLong();
      seconds.add(pause.getAsLong() / 1e9);
      assertTrue(seconds.size() < 10_000, "the retries do not end");
    }
    return seconds;
  }

  private static void assertWithin(double least, double most, double value) {
    assertTrue(least <= value && value <= most, value + " is not from " + least + " to " + most);
  }

  @Test
  void overloadIsRetriedForFiveMinutes() {
    pauses(RetryPolicy.DEFAULT, null, "OVERLOADED", Duration.ZERO);
    assertWithin(297, 300, now / 1e9);
  }

  @Test
  void aDeadlineReplacesTheFiveMinutes() {
    pauses(RetryPolicy.DEFAULT, Deadline.after(60, MINUTES, clock), "OVERLOADED", Duration.ZERO);
    assertWithin(3597, 3600, now / 1e9);
  }

  @Test
  void soDoesALimitOnAttempts() {
    RetryPolicy limited = RetryPolicy.DEFAULT.withMaxAttempts(1000);
    assertEquals(999, pauses(limited, null, "OVERLOADED", Duration.ZERO).size());
  }

  @Test
  void anAbsentServerFailsWithinSeconds() {
    List<Double> least = List.of(0.1, 0.2, 0.4, 0.8, 1.6, 2.0);
    List<Double> pauses = pauses(RetryPolicy.DEFAULT, null, "UNAVAILABLE", Duration.ZERO);
    assertEquals(least.size(), pauses.size());
    for (int i = 0; i < least.size(); i++) {
      assertWithin(least.get(i), 1.5 * least.get(i), pauses.get(i));
    }
  }

  @Test
  void aPauseIsAtLeastWhatTheServerAsksFor() {
    List<Double> pauses = pauses(RetryPolicy.DEFAULT, null, "OVERLOADED", Duration.ofSeconds(10));
    pauses.forEach(pause -> assertWithin(10, 15, pause));
    assertTrue(pauses.stream().distinct().count() > 1, "there is no jitter");
  }
}
