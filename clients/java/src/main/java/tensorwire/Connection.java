package tensorwire;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import java.nio.file.Path;

/** A channel, which stays open for the operations that began before it was closed. */
final class Connection {
  private static final String UNIX = "unix:";

  final ManagedChannel channel;
  final String address;
  private int operations;
  private boolean closed;

  Connection(ManagedChannel channel, String address) {
    this.channel = channel;
    this.address = address;
  }

  static ManagedChannelBuilder<?> builder(String address, ChannelCredentials credentials) {
    if (!address.startsWith(UNIX)) {
      return Grpc.newChannelBuilder(address, credentials);
    }
    // gRPC takes a URI, in which a path must be absolute and escaped. It would also send the path
    // as the name of the host, which HTTP does not allow.
    String path = Path.of(address.substring(UNIX.length())).toUri().getRawPath();
    ManagedChannelBuilder<?> builder = Grpc.newChannelBuilder(UNIX + "//" + path, credentials);
    if (builder instanceof NettyChannelBuilder netty) {
      // Netty would warn, at each connection, that a socket file has no such option.
      netty.withOption(ChannelOption.SO_KEEPALIVE, null);
    }
    return builder.overrideAuthority("localhost");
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
