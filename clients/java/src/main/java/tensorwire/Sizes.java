package tensorwire;

/** The sizes that clients/README.md sets for all clients. */
final class Sizes {
  /** Above this much input, a stream holds less of the server's memory than a unary call. */
  static final int UNARY_INPUT = 1 << 20;

  /** The same for a query, or a body to decode. */
  static final int UNARY_BODY = 3 << 20;

  static final int CHUNK = 256 << 10;

  /** The input in one message of rows, batch items or records. */
  static final int MESSAGE_INPUT = 960 << 10;

  /** Keeps a reply small even if every row has an error. */
  static final int MESSAGE_ITEMS = 8192;

  static final int MESSAGES_IN_FLIGHT = 3;

  /** A busy server may refuse a stream after its first replies, so these wait for a retry. */
  static final int OUTPUT_HELD_BACK = 1 << 20;

  static final int INPUT_KEPT = 4 << 20;

  private Sizes() {}
}
