package tensorwire;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.Map;

/** The documents of a result, a page or a visit, as columns. Immutable. */
public final class Hits {
  private final List<String> ids;
  private final double[] relevance;
  private final List<ByteString> fields;
  private final Map<String, TensorField> tensors;
  private final boolean incomplete;
  private final List<String> warnings;
  private final String digest;

  Hits(
      List<String> ids,
      double[] relevance,
      List<ByteString> fields,
      Map<String, TensorField> tensors,
      boolean incomplete,
      List<String> warnings,
      String digest) {
    this.ids = ids;
    this.relevance = relevance;
    this.fields = fields;
    this.tensors = tensors;
    this.incomplete = incomplete;
    this.warnings = warnings;
    this.digest = digest;
  }

  public int size() {
    return ids.size();
  }

  /** Each document's id, or the hit's own where its summary has none. */
  public List<String> ids() {
    return ids;
  }

  /** Each hit's score, or NaN for a document that is no hit. */
  public double[] relevance() {
    return relevance.clone();
  }

  /**
   * Parses the fields of one document that are no tensors, into maps, lists, strings, booleans,
   * longs and doubles.
   */
  @SuppressWarnings("unchecked")
  public Map<String, Object> fields(int index) {
    return (Map<String, Object>) JsonValues.parse(fieldsJson(index));
  }

  /** The same as an object of JSON, for a library to bind to a class of your own. */
  public String fieldsJson(int index) {
    return fields.get(index).toStringUtf8();
  }

  /** The tensor fields, and the features under names such as "matchfeatures.bm25(title)". */
  public Map<String, TensorField> tensors() {
    return tensors;
  }

  /** Whether Vespa says that its coverage is degraded, or that a further page follows. */
  public boolean incomplete() {
    return incomplete;
  }

  public List<String> warnings() {
    return warnings;
  }

  /** That of the mapping that read them. */
  public String digest() {
    return digest;
  }

  @Override
  public String toString() {
    return "Hits(" + size() + ", " + tensors.keySet() + ")";
  }
}
