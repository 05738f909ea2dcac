package tensorwire;

import java.util.Optional;
import tensorwire.v1.BadRow;

/**
 * A record that gave no document.
 *
 * @param row counted from 0 in the whole input
 * @param id its key
 * @param field the one at fault, or the member that the client could not write
 * @param reason the stable name for the cause, such as "COUNT_MISMATCH"
 */
public record Reject(
    long row, Optional<String> id, Optional<String> field, String reason, String message) {
  static Reject of(BadRow bad) {
    return new Reject(
        bad.getRow(),
        bad.hasId() ? Optional.of(bad.getId()) : Optional.empty(),
        bad.hasField() ? Optional.of(bad.getField()) : Optional.empty(),
        bad.getError().getReason(),
        bad.getError().getMessage());
  }
}
