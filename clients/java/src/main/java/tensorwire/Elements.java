package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Elements wherever they are held, seen as little-endian bytes. A slice starts and ends between
 * elements. The size is a long because a float[] can hold 8 GiB.
 */
record Elements(long size, Slicer slicer) {
  interface Slicer {
    ByteString slice(long offset, int length);
  }

  /** Moves count elements, from the index on, between an array and a little-endian buffer. */
  interface Copier {
    void copy(ByteBuffer bytes, int index, int count);
  }

  static Elements of(ByteString bytes) {
    return new Elements(
        bytes.size(), (offset, length) -> bytes.substring((int) offset, (int) offset + length));
  }

  static Elements of(int count, int width, Copier fill) {
    return new Elements(
        (long) count * width,
        (offset, length) -> {
          byte[] bytes = new byte[length];
          fill.copy(
              ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN),
              (int) (offset / width),
              length / width);
          return UnsafeByteOperations.unsafeWrap(bytes);
        });
  }

  ByteString all() {
    return slicer.slice(0, Math.toIntExact(size));
  }

  /** Returns no bytes at the end. */
  ByteString chunkAt(long offset) {
    return slicer.slice(offset, (int) Math.min(size - offset, Cost.CHUNK_SIZE));
  }

  void copyTo(int width, Copier drain) {
    for (long offset = 0; offset < size; offset += Cost.CHUNK_SIZE) {
      ByteBuffer bytes = chunkAt(offset).asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
      drain.copy(bytes, (int) (offset / width), bytes.remaining() / width);
    }
  }
}
