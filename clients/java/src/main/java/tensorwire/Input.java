package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.SeekableByteChannel;
import java.util.Objects;

/**
 * The bytes that a streaming call reads, from where they stand to their end. It serves one call,
 * which does not close it.
 */
public abstract class Input {
  Input() {}

  /** A call that has begun to read a stream is not retried. */
  public static Input of(InputStream stream) {
    return new Stream(stream, null);
  }

  /**
   * Takes a blocking channel. If it can seek, as a file's can, a retry reads it again from the same
   * position.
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

    Stream(InputStream stream, SeekableByteChannel seekable) {
      this.stream = Objects.requireNonNull(stream);
      this.seekable = seekable;
    }

    @Override
    ByteString next() throws IOException {
      if (ended) {
        return ByteString.EMPTY;
      }
      // gRPC may keep a message after sending it, so each has its own array.
      byte[] chunk = new byte[Cost.CHUNK_SIZE];
      int size = stream.readNBytes(chunk, 0, chunk.length);
      taken += size;
      ended = size < chunk.length;
      return UnsafeByteOperations.unsafeWrap(chunk, 0, size);
    }

    @Override
    boolean rewind() {
      if (taken > 0 && seekable != null) {
        try {
          seekable.position(seekable.position() - taken);
        } catch (IOException isAPipe) {
          return false;
        }
        taken = 0;
        ended = false;
      }
      return taken == 0;
    }
  }
}
