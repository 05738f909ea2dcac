package tensorwire;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.RandomAccess;

/** The documents of the good records, in their order. Immutable. */
public final class Documents extends AbstractList<Document> implements RandomAccess {
  private final List<Document> documents;
  private final List<ByteString> lines;
  private final List<Reject> rejects;
  private final List<String> warnings;
  private final String digest;

  /** The error of the record that follows these, if that ends the call. */
  final TensorwireException failure;

  Documents(
      List<Document> documents,
      List<ByteString> lines,
      List<Reject> rejects,
      List<String> warnings,
      String digest,
      TensorwireException failure) {
    this.documents = documents;
    this.lines = lines;
    this.rejects = List.copyOf(rejects);
    this.warnings = List.copyOf(warnings);
    this.digest = digest;
    this.failure = failure;
  }

  /** One after the other, up to the first failure. */
  static Documents joined(List<Documents> parts) {
    if (parts.size() == 1) {
      return parts.get(0);
    }
    List<Document> documents = new ArrayList<>();
    List<ByteString> lines = new ArrayList<>();
    List<Reject> rejects = new ArrayList<>();
    List<String> warnings = new ArrayList<>();
    TensorwireException failure = null;
    for (int i = 0; i < parts.size() && failure == null; i++) {
      Documents part = parts.get(i);
      documents.addAll(part.documents);
      lines.addAll(part.lines);
      rejects.addAll(part.rejects);
      warnings.addAll(part.warnings);
      failure = part.failure;
    }
    return new Documents(documents, lines, rejects, warnings, parts.get(0).digest, failure);
  }

  Documents withWarnings(List<String> warnings) {
    return new Documents(documents, lines, rejects, warnings, digest, failure);
  }

  @Override
  public Document get(int index) {
    return documents.get(index);
  }

  @Override
  public int size() {
    return documents.size();
  }

  /** Copies the feed, as JSON Lines in UTF-8. Above 2 GiB, use {@link #writeTo}. */
  public byte[] lines() {
    var all =
        ByteBuffer.allocate(Math.toIntExact(lines.stream().mapToLong(ByteString::size).sum()));
    lines.forEach(part -> part.copyTo(all));
    return all.array();
  }

  /** Writes the feed in large pieces. The stream is neither flushed nor closed. */
  public void writeTo(OutputStream out) throws IOException {
    for (ByteString part : lines) {
      Uncopied.write(part, out);
    }
  }

  /** The bad records, if {@link DocumentOptions#withRejects} asked for them. */
  public List<Reject> rejects() {
    return rejects;
  }

  /** Such as of a column that goes nowhere. A call gives each once. */
  public List<String> warnings() {
    return warnings;
  }

  /** That of the mapping that made them. */
  public String digest() {
    return digest;
  }
}
