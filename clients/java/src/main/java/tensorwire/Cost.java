package tensorwire;

/**
 * Estimates the messages of a unary call, in bytes. An estimate that is too low wastes one call:
 * the work is then done again in a stream or in smaller batches.
 */
record Cost(long request, long reply) {
  static final int CHUNK_SIZE = 256 << 10;

  /** Above this a stream holds less of the server's memory than a unary call. */
  private static final int MAX_REQUEST = 1 << 20;

  /** gRPC receives 4 MiB by default; the rest is room for a wrong estimate. */
  private static final int MAX_REPLY = 3 << 20;

  /** Room for a tensor's type and names, or for an error's message. */
  private static final int ITEM_OVERHEAD = 256;

  static Cost toEncode(Tensor tensor, Format format) {
    long fixed = ITEM_OVERHEAD + tensor.labels().stream().mapToLong(Cost::ofLabel).sum();
    long size = tensor.elements.size();
    return new Cost(fixed + size, fixed + size / tensor.elementType().bytes() * format.cellSize);
  }

  /** Supposes a cell in each byte. Only JSON that leaves out its zeros holds more. */
  static Cost toRead(Encoded encoded, long replyPerCell) {
    long size = encoded.size();
    Cost cost = new Cost(ITEM_OVERHEAD + size, ITEM_OVERHEAD + size * replyPerCell);
    // A string field takes only UTF-8. A stream takes anything, and the server then tells the
    // place.
    if (cost.fits() && encoded.format() != Format.BINARY && !encoded.isText()) {
      return cost.plus(new Cost(MAX_REQUEST, 0));
    }
    return cost;
  }

  /** A char is at most three bytes of UTF-8; the rest is for a tag and a length. */
  static long ofLabel(String label) {
    return 3L * label.length() + 4;
  }

  Cost plus(Cost other) {
    return new Cost(request + other.request, reply + other.reply);
  }

  boolean fits() {
    return request <= MAX_REQUEST && reply <= MAX_REPLY;
  }
}
