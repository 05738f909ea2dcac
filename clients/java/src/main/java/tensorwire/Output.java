package tensorwire;

import com.google.protobuf.ByteString;
import io.grpc.Status;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Objects;

/** Takes the chunks of a reply. */
interface Output {
  void write(ByteString chunk) throws IOException;

  /** Passes on what was held back. */
  default void release() throws IOException {}

  /** Takes back what was written, if that can be done. */
  boolean rewind();

  final class Memory implements Output {
    /** The longest array that a JVM makes. */
    private static final int MAX_SIZE = Integer.MAX_VALUE - 8;

    ByteString bytes = ByteString.EMPTY;

    @Override
    public void write(ByteString chunk) {
      if (chunk.size() > MAX_SIZE - bytes.size()) {
        throw new TensorwireException(
            Status.RESOURCE_EXHAUSTED.withDescription(
                "the result passes 2 GiB; use encodeStream, decodeStream or convertStream"));
      }
      bytes = bytes.concat(chunk);
    }

    @Override
    public boolean rewind() {
      bytes = ByteString.EMPTY;
      return true;
    }
  }

  /**
   * Holds back the start of the output: a busy server may refuse a stream after its first replies,
   * and there is no retry once the caller's stream has them.
   */
  final class Stream implements Output {
    private final OutputStream stream;
    private ByteString held = ByteString.EMPTY;
    private boolean written;

    Stream(OutputStream stream) {
      this.stream = Objects.requireNonNull(stream);
    }

    @Override
    public void write(ByteString chunk) throws IOException {
      held = held.concat(chunk);
      if (written || held.size() > Sizes.OUTPUT_HELD_BACK) {
        release();
      }
    }

    @Override
    public void release() throws IOException {
      written = true;
      held.writeTo(stream);
      held = ByteString.EMPTY;
    }

    @Override
    public boolean rewind() {
      held = ByteString.EMPTY;
      return !written;
    }
  }
}
