package tensorwire;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Runs one streaming call. The server stops reading when its replies are not taken, so this sends
 * whenever flow control allows and takes replies in between. All of that happens on the caller's
 * thread, so no other thread touches the caller's streams, and none does after the call.
 */
final class Exchange<Q, R> extends ClientCall.Listener<R> {
  interface Producer<Q> {
    /** Returns null at the end. */
    Q next() throws IOException;
  }

  interface Consumer<R> {
    void accept(R response) throws IOException;
  }

  /** A reply, the call's end, or neither: a sign that there is room to send. */
  private record Event<R>(R response, Status status, Metadata trailers) {}

  /** Stays short, since replies are requested only as they are taken. */
  private final BlockingQueue<Event<R>> events = new LinkedBlockingQueue<>();

  private final ClientCall<Q, R> call;

  Exchange(ClientCall<Q, R> call) {
    this.call = call;
  }

  void run(Producer<Q> requests, Consumer<R> responses) throws IOException {
    call.start(this, new Metadata());
    try {
      // The next reply is read while this thread writes the last.
      call.request(2);
      pump(requests, responses);
    } catch (InterruptedException e) {
      throw TensorwireException.interrupted(e);
    } finally {
      // Does nothing to a call that has ended. Any other is cancelled, not half-closed: half of an
      // input must not pass for all of it.
      call.cancel("the caller gave up", null);
    }
  }

  private void pump(Producer<Q> requests, Consumer<R> responses)
      throws IOException, InterruptedException {
    boolean sending = true;
    while (true) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      if (sending && events.isEmpty() && call.isReady()) {
        Q request = requests.next();
        sending = request != null;
        if (sending) {
          call.sendMessage(request);
        } else {
          call.halfClose();
        }
        continue;
      }
      Event<R> event = events.take();
      if (event.response() != null) {
        call.request(1);
        responses.accept(event.response());
      } else if (event.status() != null) {
        if (!event.status().isOk()) {
          throw TensorwireException.of(event.status(), event.trailers());
        }
        return;
      }
    }
  }

  @Override
  public void onMessage(R response) {
    events.add(new Event<>(response, null, null));
  }

  @Override
  public void onReady() {
    events.add(new Event<>(null, null, null));
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    events.add(new Event<>(null, status, trailers));
  }
}
