package tensorwire;

import com.google.protobuf.ByteString;

/** Cuts a reply's buffer by the lengths that came with it. */
final class Cutter {
  private final ByteString bytes;
  private int taken;

  Cutter(ByteString bytes) {
    this.bytes = bytes;
  }

  ByteString take(int length) {
    return bytes.substring(skip(length), taken);
  }

  /** Returns where the bytes start. */
  int skip(long length) {
    RowsReply.check(length >= 0 && length <= bytes.size() - taken, "bytes");
    taken += (int) length;
    return taken - (int) length;
  }

  void finish() {
    RowsReply.check(taken == bytes.size(), "bytes");
  }
}
