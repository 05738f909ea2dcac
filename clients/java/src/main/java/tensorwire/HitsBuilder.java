package tensorwire;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import tensorwire.v1.DecodeDocumentsResponse;

/** Joins the replies to the parts of a body. */
final class HitsBuilder {
  private final List<String> ids = new ArrayList<>();
  private final List<Double> relevance = new ArrayList<>();
  private final List<ByteString> fields = new ArrayList<>();
  private final Map<String, Field> tensors = new LinkedHashMap<>();
  private final Set<String> warnings = new LinkedHashSet<>();
  private boolean degraded;
  private boolean continues;

  private int size() {
    return ids.size();
  }

  void add(DecodeDocumentsResponse reply) {
    int count = reply.getIdsCount();
    for (var field : reply.getTensorsList()) {
      tensors.computeIfAbsent(field.getName(), Field::new).add(field, size(), count);
    }
    ids.addAll(reply.getIdsList());
    relevance.addAll(reply.getRelevanceList());
    addLines(reply.getFields());
    RowsReply.check(relevance.size() == size() && fields.size() == size(), "fields");
    warnings.addAll(reply.getWarningsList());
    degraded |= reply.getDegraded();
    continues = reply.hasContinues() ? reply.getContinues() : continues;
  }

  private void addLines(ByteString lines) {
    ByteBuffer bytes = lines.asReadOnlyByteBuffer().slice();
    for (int start = 0, at = 0; at < bytes.limit(); at++) {
      if (bytes.get(at) == '\n') {
        fields.add(lines.substring(start, at));
        start = at + 1;
      }
    }
  }

  Hits build(String digest) {
    // The server cannot know which part is the last.
    if (continues) {
      warnings.add("the input is incomplete: its last page has a continuation token");
    }
    Map<String, TensorField> built = new LinkedHashMap<>();
    tensors.forEach((name, field) -> built.put(name, field.build(size())));
    return new Hits(
        List.copyOf(ids),
        relevance.stream().mapToDouble(Double::doubleValue).toArray(),
        fields,
        Collections.unmodifiableMap(built),
        degraded || continues,
        List.copyOf(warnings),
        digest);
  }

  /** A feature is only in the replies to those parts that have it. */
  private static final class Field {
    private final String name;
    private final List<Decoded> rows = new ArrayList<>();
    private final Set<Integer> missing = new TreeSet<>();
    private Description first;

    Field(String name) {
      this.name = name;
    }

    void add(tensorwire.v1.TensorField part, int start, int count) {
      Description own = Description.of(part.getRows().getHeader(), List.of());
      first = first == null ? own : first;
      if (!first.type().equals(own.type()) || !first.layout().hasNamesOf(own.layout())) {
        String problem = "\"%s\" is %s in some documents, and %s in others";
        throw TensorwireException.invalid(
            "TYPE_MISMATCH", problem.formatted(name, first.type(), own.type()), null);
      }
      fillUpTo(start);
      RowsReply.read(part.getRows(), count).forEach(row -> rows.add(row.get()));
      part.getMissingList().forEach(row -> missing.add(start + row));
    }

    TensorField build(int count) {
      fillUpTo(count);
      return new TensorField(new DecodedRows(rows), Collections.unmodifiableSet(missing));
    }

    private void fillUpTo(int count) {
      while (rows.size() < count) {
        missing.add(rows.size());
        rows.add(new Decoded(blank(first.layout()), first.type(), first.cellType()));
      }
    }

    /** As the server has a missing row. Bytes that are all ones are NaN in any floating type. */
    private static Tensor blank(Layout like) {
      Layout layout = like.mappedDimensions().isEmpty() ? like : like.withFirstAxis(0, List.of());
      byte filler = (byte) (layout.elementType().isInteger() ? 0 : -1);
      Elements.Copier fill =
          (bytes, index, count) -> {
            for (int i = 0; i < count; i++) {
              bytes.put(filler);
            }
          };
      return new Tensor(layout, Elements.of(Math.toIntExact(layout.bytes()), 1, fill));
    }
  }
}
