package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.SeekableByteChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The bytes that a streaming call reads, from where they stand to their end. It serves one call,
 * which does not close it.
 */
public abstract class Input {
  Input() {}

  /** Keeps the first 4 MiB for a retry. A call that has read more is not retried. */
  public static Input of(InputStream stream) {
    return new Stream(stream, null);
  }

  /**
   * Takes a blocking channel. If it can seek, as a file's can, a retry reads it again from the same
   * position. Otherwise it is like a stream.
   */
  public static Input of(ReadableByteChannel channel) {
    return new Stream(
        Channels.newInputStream(channel),
        channel instanceof SeekableByteChannel seekable ? seekable : null);
  }

  static Input of(Elements elements) {
    return new Input() {
      private long offset;

      @Override
      ByteString next() {
        ByteString chunk = elements.chunkAt(offset);
        offset += chunk.size();
        return chunk;
      }

      @Override
      boolean rewind() {
        offset = 0;
        return true;
      }
    };
  }

  /** Returns no bytes at the end. */
  abstract ByteString next() throws IOException;

  /** Goes back to the start, if that can be done. */
  abstract boolean rewind();

  private static final class Stream extends Input {
    private final InputStream stream;
    private final SeekableByteChannel seekable;
    private long taken;
    private boolean ended;

    /** All that was taken, until that is too much. */
    private final List<ByteString> kept = new ArrayList<>();

    /** How many of those this attempt has had. */
    private int given;

    Stream(InputStream stream, SeekableByteChannel seekable) {
      this.stream = Objects.requireNonNull(stream);
      this.seekable = seekable;
    }

    @Override
    ByteString next() throws IOException {
      if (given < kept.size()) {
        return kept.get(given++);
      } else if (ended) {
        return ByteString.EMPTY;
      }
      // gRPC may keep a message after sending it, so each has its own array.
      byte[] chunk = new byte[Sizes.CHUNK];
      int size = stream.readNBytes(chunk, 0, chunk.length);
      taken += size;
      ended = size < chunk.length;
      ByteString bytes = UnsafeByteOperations.unsafeWrap(chunk, 0, size);
      if (taken <= Sizes.INPUT_KEPT) {
        kept.add(bytes);
      } else {
        kept.clear();
      }
      given = kept.size();
      return bytes;
    }

    @Override
    boolean rewind() {
      given = 0;
      if (taken > Sizes.INPUT_KEPT && seekable != null) {
        try {
          seekable.position(seekable.position() - taken);
        } catch (IOException isAPipe) {
          return false;
        }
        taken = 0;
        ended = false;
      }
      return taken <= Sizes.INPUT_KEPT;
    }
  }
}
