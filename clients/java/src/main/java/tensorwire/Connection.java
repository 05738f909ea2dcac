package tensorwire;

import io.grpc.ManagedChannel;
import io.grpc.Status;

/** A channel, which stays open for the operations that began before it was closed. */
final class Connection {
  final ManagedChannel channel;
  final String address;
  private int operations;
  private boolean closed;

  Connection(ManagedChannel channel, String address) {
    this.channel = channel;
    this.address = address;
  }

  /** Begins an operation, which {@link #leave} must end. */
  synchronized void enter() {
    if (closed) {
      throw new TensorwireException(Status.CANCELLED.withDescription("the client is closed"));
    }
    operations++;
  }

  synchronized void leave() {
    operations--;
    endIfIdle();
  }

  synchronized void close() {
    closed = true;
    endIfIdle();
  }

  private void endIfIdle() {
    if (closed && operations == 0) {
      channel.shutdownNow();
    }
  }
}
