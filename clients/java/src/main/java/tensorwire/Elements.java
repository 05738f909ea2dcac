package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Elements wherever they are held, seen as little-endian bytes. Every range starts and ends between
 * elements. The size is a long because a float[] can hold 8 GiB.
 */
abstract class Elements {
  /**
   * Moves count elements, from the index on, between an array and a little-endian buffer. It starts
   * at the buffer's position, and may move it.
   */
  interface Copier {
    void copy(ByteBuffer bytes, int index, int count);
  }

  private final long size;

  private Elements(long size) {
    this.size = size;
  }

  static Elements of(ByteString bytes) {
    return new Elements(bytes.size()) {
      @Override
      ByteString slice(long offset, int length) {
        return bytes.substring((int) offset, (int) offset + length);
      }

      @Override
      void put(long offset, int length, ByteBuffer into) {
        slice(offset, length).copyTo(into);
      }
    };
  }

  static Elements of(int count, int width, Copier fill) {
    return new Elements((long) count * width) {
      @Override
      void put(long offset, int length, ByteBuffer into) {
        int end = into.position() + length;
        fill.copy(into, (int) (offset / width), length / width);
        into.position(end);
      }
    };
  }

  /** One after the other, with no copy. */
  static Elements joined(List<Elements> all) {
    Elements[] parts = merged(all);
    long[] starts = new long[parts.length + 1];
    for (int i = 0; i < parts.length; i++) {
      starts[i + 1] = starts[i] + parts[i].size;
    }
    return new Elements(starts[parts.length]) {
      @Override
      void put(long offset, int length, ByteBuffer into) {
        int found = Arrays.binarySearch(starts, offset);
        long end = offset + length;
        for (int i = found >= 0 ? found : -found - 2; starts[i] < end; i++) {
          long from = Math.max(offset, starts[i]);
          parts[i].put(from - starts[i], (int) (Math.min(end, starts[i + 1]) - from), into);
        }
      }
    };
  }

  /** Appends bytes to a little-endian buffer. */
  abstract void put(long offset, int length, ByteBuffer into);

  ByteString slice(long offset, int length) {
    byte[] bytes = new byte[length];
    put(offset, length, ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN));
    return UnsafeByteOperations.unsafeWrap(bytes);
  }

  /** The same bytes, in memory that no caller can write to. */
  Elements copy() {
    if (size <= Sizes.CHUNK) {
      return of(all());
    }
    List<Elements> chunks = new ArrayList<>();
    for (long offset = 0; offset < size; offset += Sizes.CHUNK) {
      chunks.add(of(chunkAt(offset)));
    }
    return joined(chunks);
  }

  /** A part, with no copy. */
  Elements range(long start, long size) {
    return new Range(this, start, size);
  }

  long size() {
    return size;
  }

  ByteString all() {
    return slice(0, Math.toIntExact(size));
  }

  /** Returns no bytes at the end. */
  ByteString chunkAt(long offset) {
    return slice(offset, (int) Math.min(size - offset, Sizes.CHUNK));
  }

  void copyTo(int width, Copier drain) {
    var chunk =
        ByteBuffer.allocate((int) Math.min(size, Sizes.CHUNK)).order(ByteOrder.LITTLE_ENDIAN);
    for (long offset = 0; offset < size; offset += Sizes.CHUNK) {
      int length = (int) Math.min(size - offset, Sizes.CHUNK);
      put(offset, length, chunk.clear());
      drain.copy(chunk.flip(), (int) (offset / width), length / width);
    }
  }

  /** Rows that lie side by side are then copied in one run. */
  private static Elements[] merged(List<Elements> all) {
    List<Elements> parts = new ArrayList<>();
    for (Elements part : all) {
      int last = parts.size() - 1;
      if (last >= 0
          && parts.get(last) instanceof Range before
          && part instanceof Range after
          && before.whole == after.whole
          && before.start + before.size() == after.start) {
        parts.set(last, before.whole.range(before.start, before.size() + after.size()));
      } else if (part.size > 0) {
        parts.add(part);
      }
    }
    return parts.toArray(Elements[]::new);
  }

  private static final class Range extends Elements {
    private final Elements whole;
    private final long start;

    Range(Elements whole, long start, long size) {
      super(size);
      this.whole = whole;
      this.start = start;
    }

    @Override
    ByteString slice(long offset, int length) {
      return whole.slice(start + offset, length);
    }

    @Override
    void put(long offset, int length, ByteBuffer into) {
      whole.put(start + offset, length, into);
    }
  }
}
