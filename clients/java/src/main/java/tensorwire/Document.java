package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import java.net.URLEncoder;
import java.util.Map;
import java.util.Optional;

/** One operation of a feed, in the parts that vespa-feed-client and plain HTTP take. Immutable. */
public final class Document {
  private final long row;
  private final ByteString id;
  private final ByteString line;
  private final int bodyStart;

  Document(long row, ByteString id, ByteString line, int bodyStart) {
    this.row = row;
    this.id = id;
    this.line = line;
    this.bodyStart = bodyStart;
  }

  /** The number of its record, counted from 0 in the whole input. */
  public long row() {
    return row;
  }

  /** The whole id, such as "id:shop:doc::a-1". */
  public String id() {
    return id.toStringUtf8();
  }

  /** The operation as JSON, without its id. */
  public String body() {
    return new String(bodyBytes(), UTF_8);
  }

  /** The body in UTF-8. */
  public byte[] bodyBytes() {
    byte[] body = line.substring(bodyStart - 1, line.size() - 1).toByteArray();
    body[0] = '{';
    return body;
  }

  /** "POST" for a put, "PUT" for an update, and "DELETE" for a remove. */
  public String method() {
    return switch (line.byteAt("{\"".length())) {
      case 'u' -> "PUT";
      case 'r' -> "DELETE";
      default -> "POST";
    };
  }

  /** The test-and-set condition of an operation that came with one. */
  public Optional<String> condition() {
    return Optional.ofNullable((String) ((Map<?, ?>) JsonValues.parse(body())).get("condition"));
  }

  /**
   * Its place under /document/v1, escaped. A remove has its condition here, since Vespa reads no
   * body of it.
   */
  public String path() {
    Optional<String> condition = method().equals("DELETE") ? condition() : Optional.empty();
    String[] parts = parts();
    String group = parts[3];
    String kind = group.startsWith("n=") ? "number/" : "group/";
    return String.join(
        "/",
        "/document/v1",
        escaped(parts[1]),
        escaped(parts[2]),
        group.isEmpty() ? "docid" : kind + escaped(group.substring("g=".length())),
        escaped(parts[4]) + condition.map(text -> "?condition=" + escaped(text)).orElse(""));
  }

  /** The encoder is one for forms, where a space is a plus. */
  private static String escaped(String part) {
    return URLEncoder.encode(part, UTF_8).replace("+", "%20");
  }

  /** Those of id:NAMESPACE:TYPE:GROUP:KEY. */
  private String[] parts() {
    return id().split(":", 5);
  }

  String key() {
    return parts()[4];
  }

  ByteString line() {
    return line;
  }

  @Override
  public String toString() {
    return "Document(" + id() + ")";
  }
}
