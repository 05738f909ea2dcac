package tensorwire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;

/**
 * A growing part of a request. Large ones are used again, which spares clearing and moving them.
 */
final class Buffer {
  private static final int SMALL = 32 << 10;

  /** Enough for the messages of one call. */
  private static final Queue<byte[]> SPARE = new ArrayBlockingQueue<>(12);

  private ByteBuffer bytes = ByteBuffer.allocate(0);

  /** Returns a little-endian buffer to append so many bytes to. */
  ByteBuffer room(int more) {
    if (more > bytes.remaining()) {
      bytes =
          ByteBuffer.wrap(array(size() + more)).order(ByteOrder.LITTLE_ENDIAN).put(bytes.flip());
    }
    return bytes;
  }

  private byte[] array(int least) {
    if (least <= SMALL || least > Sizes.MESSAGE_INPUT) {
      return new byte[Math.max(least, 2 * size())];
    }
    byte[] spare = SPARE.poll();
    return spare == null ? new byte[Sizes.MESSAGE_INPUT] : spare;
  }

  int size() {
    return bytes.position();
  }

  ByteString slice(int start, int end) {
    return UnsafeByteOperations.unsafeWrap(bytes.array(), start, end - start);
  }

  /** Nothing may read its slices afterwards. */
  void release() {
    if (bytes.capacity() == Sizes.MESSAGE_INPUT) {
      SPARE.offer(bytes.array());
    }
    bytes = null;
  }
}
