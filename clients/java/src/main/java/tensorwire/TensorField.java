package tensorwire;

import java.util.Optional;
import java.util.Set;

/**
 * A tensor field or a feature of all documents. bfloat16 cells come as FLOAT32.
 *
 * @param rows one for each document, with axes and labels in the schema's order
 * @param missing the documents that lack it. Their rows have no blocks, or else NaN, or 0 for int8.
 */
public record TensorField(DecodedRows rows, Set<Integer> missing) {
  /** The tensor of one document, if it has one. */
  public Optional<Tensor> get(int index) {
    return missing.contains(index) ? Optional.empty() : Optional.of(rows.get(index).tensor());
  }
}
