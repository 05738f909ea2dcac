package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CoderResult;
import java.util.Arrays;

/**
 * Gathers one text after the other. The JDK's writers take a lock for each character, and put a
 * question mark for an unpaired surrogate.
 */
final class Utf8Writer extends Writer {
  private final CharsetEncoder encoder = UTF_8.newEncoder();
  private char[] chars = new char[64];
  private int size;
  private ByteBuffer bytes = ByteBuffer.allocate(0);

  void clear() {
    size = 0;
  }

  /** The bytes are good until the next call. */
  ByteBuffer encoded() {
    for (int room = size; ; room = Math.addExact(room, room)) {
      bytes = bytes.capacity() < room ? ByteBuffer.allocate(room) : bytes.clear();
      CoderResult result = encoder.reset().encode(CharBuffer.wrap(chars, 0, size), bytes, true);
      if (result.isError()) {
        throw Unicode.refusal("a text");
      } else if (result.isUnderflow()) {
        return bytes.flip();
      }
    }
  }

  /** Makes room for more characters, and returns where they go. */
  private int grow(int more) {
    int start = size;
    size = Math.addExact(size, more);
    if (size > chars.length) {
      chars = Arrays.copyOf(chars, Math.max(size, 2 * chars.length));
    }
    return start;
  }

  @Override
  public void write(int character) {
    int at = grow(1);
    chars[at] = (char) character;
  }

  @Override
  public void write(String text, int offset, int length) {
    int at = grow(length);
    text.getChars(offset, offset + length, chars, at);
  }

  @Override
  public void write(char[] text, int offset, int length) {
    int at = grow(length);
    System.arraycopy(text, offset, chars, at, length);
  }

  @Override
  public void flush() {}

  @Override
  public void close() {}
}
