package tensorwire;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/** Gives each test a server, and a client whose calls are recorded. */
@Timeout(120)
abstract class WithServer implements ClientInterceptor {
  static final EncodeOptions BINARY = EncodeOptions.to(Format.BINARY);
  static final EncodeOptions HEX = EncodeOptions.to(Format.HEX);
  static final DecodeOptions FLOATS = DecodeOptions.to(ElementType.FLOAT32);
  static final Tensor ONE = Tensor.of(new float[] {1});
  static final RetryPolicy PATIENT =
      new RetryPolicy(1000, Duration.ofMillis(5), Duration.ofMillis(50));

  final List<String> calls = new CopyOnWriteArrayList<>();
  private final List<AutoCloseable> open = new ArrayList<>();

  // These get a count from 1: of the recorded calls, and of one call's messages and replies.
  IntConsumer beforeCall = n -> {};
  IntConsumer beforeSend = n -> {};
  IntConsumer beforeReply = n -> {};

  Server server;
  TensorwireClient client;

  @BeforeEach
  void start() {
    server = serve();
    client = connect(server, RetryPolicy.DEFAULT);
  }

  @AfterEach
  void stop() throws Exception {
    for (AutoCloseable resource : open) {
      resource.close();
    }
  }

  Server serve(String... flags) {
    var started = new Server(flags);
    open.add(started);
    return started;
  }

  TensorwireClient connect(Server to, RetryPolicy retry) {
    var connected =
        TensorwireClient.builder(to.address())
            .plaintext()
            .retry(retry)
            .configureChannel(channel -> channel.intercept(this))
            .build();
    open.add(0, connected);
    return connected;
  }

  @Override
  public <Q, R> ClientCall<Q, R> interceptCall(
      MethodDescriptor<Q, R> method, CallOptions options, Channel next) {
    calls.add(method.getBareMethodName());
    beforeCall.accept(calls.size());
    return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
      private int messages;
      private int requests;

      @Override
      public void sendMessage(Q message) {
        beforeSend.accept(++messages);
        super.sendMessage(message);
      }

      @Override
      public void request(int count) {
        beforeReply.accept(++requests);
        super.request(count);
      }
    };
  }

  /** Checks the calls since it was last called. */
  void assertCalls(String... want) {
    assertEquals(List.of(want), calls);
    calls.clear();
  }

  static void assertFails(Status.Code code, String reason, Executable call) {
    var error = assertThrows(TensorwireException.class, call);
    assertEquals(code + " " + reason, error.code() + " " + error.reason(), error.getMessage());
  }

  static float[] ramp(int count) {
    float[] data = new float[count];
    for (int i = 0; i < count; i++) {
      data[i] = i % 100_003 / 7f;
    }
    return data;
  }

  static Layout floats(long... shape) {
    return Layout.of(ElementType.FLOAT32, shape);
  }

  interface Action {
    void run() throws IOException;
  }

  static InputStream zeros(long size) {
    return new InputStream() {
      private long left = size;

      @Override
      public int read() {
        return read(new byte[1], 0, 1) < 0 ? -1 : 0;
      }

      @Override
      public int read(byte[] into, int offset, int length) {
        int count = (int) Math.min(length, left);
        Arrays.fill(into, offset, offset + count, (byte) 0);
        left -= count;
        return count == 0 && length > 0 ? -1 : count;
      }
    };
  }

  /** An empty stream that does something when reading gets to it. */
  static InputStream at(Action action) {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        action.run();
        return -1;
      }
    };
  }

  static Input joined(InputStream... parts) {
    return Input.of(new SequenceInputStream(Collections.enumeration(List.of(parts))));
  }

  /** Counts bytes, and does something before it takes the first. */
  static final class Sink extends OutputStream {
    private final Action first;
    long size;

    Sink(Action first) {
      this.first = first;
    }

    Sink() {
      this(() -> {});
    }

    @Override
    public void write(int b) throws IOException {
      write(new byte[1], 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      if (size == 0 && length > 0) {
        first.run();
      }
      size += length;
    }
  }
}
