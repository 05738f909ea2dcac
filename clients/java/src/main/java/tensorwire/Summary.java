package tensorwire;

import java.util.OptionalDouble;
import tensorwire.v1.InspectResponse;

/**
 * Describes a tensor without its cells. The minimum, maximum and sum are over the finite cells, and
 * empty if there are none. The trace is empty unless the tensor is a square dense matrix.
 */
public record Summary(
    String type,
    long cells,
    long blocks,
    long nans,
    long infinites,
    long zeros,
    OptionalDouble min,
    OptionalDouble max,
    OptionalDouble sum,
    OptionalDouble trace) {

  static Summary of(InspectResponse response) {
    return new Summary(
        response.getType(),
        response.getCellCount(),
        response.getBlockCount(),
        response.getNanCount(),
        response.getInfiniteCount(),
        response.getZeroCount(),
        optional(response.hasMin(), response.getMin()),
        optional(response.hasMax(), response.getMax()),
        optional(response.hasSum(), response.getSum()),
        optional(response.hasTrace(), response.getTrace()));
  }

  private static OptionalDouble optional(boolean present, double value) {
    return present ? OptionalDouble.of(value) : OptionalDouble.empty();
  }
}
