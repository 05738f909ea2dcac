package tensorwire;

import io.grpc.Status;
import java.util.function.Function;

/** Holds all replies of a call to one version of its mapping. */
final class Digest {
  private static final String CHANGED = "MAPPING_CHANGED";
  private static final int RESTARTS = 3;

  private String known;

  /** The digest is empty unless the caller has pinned one. */
  Digest(String pinned) {
    known = pinned;
  }

  /**
   * Runs a call that can read its input again, and starts again if the mapping changes under it.
   */
  static <T> T restarting(String pinned, Function<Digest, T> call) {
    for (int restarts = 0; ; restarts++) {
      try {
        return call.apply(new Digest(pinned));
      } catch (TensorwireException e) {
        if (!e.reason().equals(CHANGED) || !pinned.isEmpty() || restarts == RESTARTS) {
          throw e;
        }
      }
    }
  }

  /** For the next request. */
  String known() {
    return known;
  }

  /** The messages that were sent before the first reply carry no digest for the server to check. */
  void check(String replied) {
    if (!known.isEmpty() && !known.equals(replied)) {
      String message = "the mapping's digest changed from " + known + " to " + replied;
      throw TensorwireException.of(Status.FAILED_PRECONDITION.withDescription(message), CHANGED);
    }
    known = replied;
  }
}
