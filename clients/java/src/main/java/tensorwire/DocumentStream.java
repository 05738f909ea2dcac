package tensorwire;

import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;

/**
 * The documents of a call, a message at a time and in order, for one thread. It closes itself at
 * its end and on a failure; close it if you leave it earlier. Before a bad record's error, it gives
 * the documents of all records ahead of that.
 */
public final class DocumentStream implements Iterator<Documents>, AutoCloseable {
  private final InFlight<Documents> replies;
  private final Calls calls;
  private final Runnable atEnd;
  private final Set<String> warned = new HashSet<>();
  private Documents ready;
  private RuntimeException failure;
  private boolean closed;

  /** When the caller's own code began to run. */
  private long left = System.nanoTime();

  DocumentStream(InFlight<Documents> replies, Calls calls, Runnable atEnd) {
    this.replies = replies;
    this.calls = calls;
    this.atEnd = atEnd;
  }

  /**
   * Waits for the next message.
   *
   * @throws TensorwireException for a bad record or a failed call, each time that it is asked
   */
  @Override
  public boolean hasNext() {
    if (ready == null && !closed) {
      calls.excuse(System.nanoTime() - left);
      receive();
      left = System.nanoTime();
    }
    if (ready == null && failure != null) {
      throw failure;
    }
    return ready != null;
  }

  private void receive() {
    try {
      ready = replies.next();
      failure = ready == null ? null : ready.failure;
    } catch (RuntimeException e) {
      failure = e instanceof TensorwireException own ? own.ofMapping() : e;
    } finally {
      if (ready == null || failure != null) {
        close();
      }
    }
  }

  @Override
  public Documents next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    Documents next = ready;
    ready = null;
    return next.withWarnings(next.warnings().stream().filter(warned::add).toList());
  }

  /**
   * Writes the rest of the feed, and closes this. The output is neither flushed nor closed.
   *
   * @return all that the lines do not tell
   */
  public Written writeTo(OutputStream out) throws IOException {
    long documents = 0;
    List<Reject> rejects = new ArrayList<>();
    List<String> warnings = new ArrayList<>();
    String digest = "";
    try (this) {
      while (hasNext()) {
        Documents part = next();
        part.writeTo(out);
        documents += part.size();
        rejects.addAll(part.rejects());
        warnings.addAll(part.warnings());
        digest = part.digest();
      }
    }
    return new Written(documents, List.copyOf(rejects), List.copyOf(warnings), digest);
  }

  /** The number of documents, and the rest as in {@link Documents}. */
  public record Written(
      long documents, List<Reject> rejects, List<String> warnings, String digest) {}

  /** Cancels the messages that are under way. */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      replies.close();
      atEnd.run();
    }
  }
}
