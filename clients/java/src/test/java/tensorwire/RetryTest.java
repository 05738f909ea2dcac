package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Context;
import io.grpc.Status;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RetryTest extends WithServer {
  private static final RetryPolicy HOURLY =
      new RetryPolicy(2, Duration.ofHours(1), Duration.ofHours(1));

  @Test
  void aCallOutlivesARestart() {
    client.encode(ONE, HEX);
    server.kill();
    beforeCall =
        n -> {
          if (n == 3) {
            server.start();
          }
        };
    assertEquals("3F800000", client.encode(ONE, HEX).text());
  }

  @Test
  void retriesAreBoundedAndOnlyForTransientErrors() {
    client = connect(server, new RetryPolicy(3, Duration.ZERO, Duration.ZERO));
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "TYPE_MISMATCH",
        () -> client.encode(ONE, HEX.withType("tensor(x[2])")));
    assertCalls("Encode");
    server.kill();
    assertFails(Status.Code.UNAVAILABLE, "", () -> client.encodeBatch(List.of(ONE, ONE), HEX));
    assertCalls("EncodeRows", "EncodeRows", "EncodeRows");
    client.close();
    assertFails(Status.Code.CANCELLED, "", () -> client.encode(ONE, HEX));
    assertCalls();
  }

  @Test
  void aPauseThatWouldPassTheDeadlineIsNotTaken() {
    server.kill();
    client = connect(server, HOURLY);
    TensorwireClient hurried = client.withTimeout(Duration.ofMinutes(10));
    assertFails(Status.Code.UNAVAILABLE, "", () -> hurried.encode(ONE, HEX));
    var timer = Executors.newSingleThreadScheduledExecutor();
    try (var context = Context.current().withDeadlineAfter(10, TimeUnit.MINUTES, timer)) {
      context.run(() -> assertFails(Status.Code.UNAVAILABLE, "", () -> client.encode(ONE, HEX)));
    } finally {
      timer.shutdownNow();
    }
    assertCalls("Encode", "Encode");
  }

  @Test
  void rowsOutliveARestart() {
    client = connect(server, PATIENT);
    beforeCall =
        n -> {
          if (n == 6) {
            server.restart();
          }
        };
    float[] data = ramp(2_000_000);
    List<Encoded> rows = client.encodeRows(Tensor.of(data, 2000, 1000), BINARY);
    assertArrayEquals(data, client.decodeRows(rows, FLOATS).stacked().toFloatArray());
  }

  @Test
  void aBurstFinishesOnASmallBudget() throws Exception {
    client =
        connect(
            serve("--memory-budget=64MiB", "--max-message-size=2MiB", "--spill-budget=0"),
            RetryPolicy.DEFAULT);
    int size = 8 << 20;
    // A transpose holds all of its input, so only a few fit at once.
    Tensor turned = Tensor.of(new byte[size], 2048, 4096).withIndexedDimensions("y", "x");
    Callable<Long> inMemory = () -> (long) client.encode(turned, BINARY).size();
    Callable<Long> fromAStream =
        () -> {
          var sink = new Sink();
          client.encodeStream(Input.of(zeros(size)), floats(size / 4), sink, BINARY);
          return sink.size;
        };
    List<Callable<Long>> burst = new ArrayList<>(Collections.nCopies(12, inMemory));
    burst.addAll(Collections.nCopies(40, fromAStream));
    var threads = Executors.newFixedThreadPool(burst.size());
    try {
      List<Future<Long>> sizes = threads.invokeAll(burst);
      for (int i = 0; i < burst.size(); i++) {
        assertEquals(size + (burst.get(i) == inMemory ? 15 : 10), sizes.get(i).get());
      }
    } finally {
      threads.shutdownNow();
    }
  }

  @Test
  void theTimeoutEndsAStream() {
    Layout endless = floats(Integer.MAX_VALUE, 1000);
    var error =
        assertThrows(
            TensorwireException.class,
            () ->
                client
                    .withTimeout(Duration.ofMillis(200))
                    .encodeStream(Input.of(zeros(Long.MAX_VALUE)), endless, new Sink(), BINARY));
    assertEquals(Status.Code.DEADLINE_EXCEEDED, error.code());
  }

  @Test
  void anInterruptEndsAStream() {
    Input input =
        joined(zeros(1 << 20), at(Thread.currentThread()::interrupt), zeros(Long.MAX_VALUE));
    assertFails(
        Status.Code.CANCELLED,
        "",
        () -> client.encodeStream(input, floats(Integer.MAX_VALUE), new Sink(), BINARY));
    assertTrue(Thread.interrupted());
  }

  @Test
  void aCancelledContextEndsAPause() {
    server.kill();
    client = connect(server, HOURLY);
    var context = Context.current().withCancellation();
    CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS)
        .execute(() -> context.cancel(null));
    context.run(() -> assertFails(Status.Code.CANCELLED, "", () -> client.encode(ONE, HEX)));
  }

  private void restartAtReply(int count) {
    calls.clear();
    beforeReply =
        n -> {
          if (n == count && calls.size() == 1) {
            server.restart();
          }
        };
  }

  @Test
  void aStreamInMemoryStartsAfreshAfterARestart() {
    client = connect(server, PATIENT);
    float[] data = ramp(16_000_000);
    List<String> labels = IntStream.range(0, 4000).mapToObj(i -> "k" + i).toList();
    restartAtReply(4);
    Encoded encoded =
        client.encode(
            Tensor.of(data, 4000, 4000).withMappedDimensions("k").withLabels(labels), BINARY);
    assertTrue(calls.size() > 1);
    restartAtReply(4);
    Tensor back = client.decode(encoded, FLOATS).tensor();
    assertTrue(calls.size() > 1);
    assertArrayEquals(data, back.toFloatArray());
    assertEquals(labels, back.labels());
  }

  @Test
  void anInputIsReplayedIfItsStartWasKeptOrItCanSeek(@TempDir Path folder) throws IOException {
    client = connect(server, PATIENT);
    String literal = " ".repeat(6 << 20) + "tensor(x[2]):[1,2]";
    Path file = Files.writeString(folder.resolve("literal"), "skipped" + literal);
    int kept = Sizes.INPUT_KEPT / Sizes.CHUNK;
    try (var channel = FileChannel.open(file).position(7)) {
      assertEquals(3, sumAfterFailingAt(kept + 1, Input.of(channel)));
    }
    byte[] bytes = literal.getBytes(StandardCharsets.UTF_8);
    assertEquals(3, sumAfterFailingAt(kept, Input.of(new ByteArrayInputStream(bytes))));
    assertFails(
        Status.Code.UNAVAILABLE,
        "",
        () -> sumAfterFailingAt(kept + 1, Input.of(new ByteArrayInputStream(bytes))));
  }

  /** Fails the first attempt once it has read so many chunks. */
  private double sumAfterFailingAt(int chunks, Input input) throws IOException {
    calls.clear();
    beforeSend =
        n -> {
          if (n == 1 + chunks && calls.size() == 1) {
            throw new TensorwireException(Status.UNAVAILABLE);
          }
        };
    double sum = client.inspectStream(input, Format.LITERAL, "").sum().orElseThrow();
    assertCalls("Inspect", "Inspect");
    return sum;
  }

  @Test
  void anInputThatWasNotTouchedIsRetried() throws IOException {
    server.kill();
    beforeCall =
        n -> {
          if (n == 2) {
            server.start();
          }
        };
    var hex = new ByteArrayOutputStream();
    connect(server, PATIENT).encodeStream(Input.of(zeros(4)), floats(1), hex, HEX);
    assertEquals(8, hex.size());
  }

  @Test
  void theFirstRepliesDoNotPreventARetry(@TempDir Path folder) throws IOException {
    client = connect(server, PATIENT);
    restartAtReply(2);
    var sink = new Sink();
    try (var channel = FileChannel.open(Files.write(folder.resolve("zeros"), new byte[32 << 20]))) {
      // Packed, all of the output fits in what is held back.
      client.encodeStream(
          Input.of(channel),
          Layout.of(ElementType.FLOAT64, 4 << 20),
          sink,
          BINARY.withPackBits(true));
    }
    assertTrue(calls.size() > 1);
    assertEquals((512 << 10) + 10, sink.size);
  }

  @Test
  void noRetryAfterAWrite(@TempDir Path folder) throws IOException {
    try (var channel = FileChannel.open(Files.write(folder.resolve("zeros"), new byte[64 << 20]))) {
      assertFails(
          Status.Code.UNAVAILABLE,
          "",
          () ->
              client.encodeStream(
                  Input.of(channel), floats(16 << 20), new Sink(server::restart), BINARY));
      assertCalls("EncodeStream");
    }
  }

  @Test
  void anOverloadedServerIsAskedAgain() throws Exception {
    Server small = serve("--memory-budget=64MiB", "--max-message-size=2MiB", "--spill-budget=0");
    // A transpose holds its 40 MiB, so two do not fit.
    Tensor tensor =
        Tensor.of(new float[10 << 20], 10 << 10, 1 << 10).withIndexedDimensions("y", "x");
    var holding = new CompletableFuture<Void>();
    var release = new CompletableFuture<Void>();
    Input held =
        joined(
            zeros(39 << 20),
            at(
                () -> {
                  holding.complete(null);
                  release.join();
                }),
            zeros(1 << 20));
    TensorwireClient impatient = connect(small, RetryPolicy.NONE);
    var holder =
        new FutureTask<>(() -> impatient.encodeStream(held, tensor.layout(), new Sink(), BINARY));
    new Thread(holder).start();
    try {
      holding.get();
      assertFails(
          Status.Code.RESOURCE_EXHAUSTED, "OVERLOADED", () -> impatient.encode(tensor, BINARY));
      calls.clear();
      beforeCall =
          n -> {
            if (n == 2) {
              release.complete(null);
            }
          };
      assertEquals(connect(small, PATIENT).encode(tensor, BINARY).type(), holder.get());
      assertTrue(calls.size() > 1);
    } finally {
      release.complete(null);
    }

    calls.clear();
    Tensor never =
        Tensor.of(new float[20 << 20], 20 << 10, 1 << 10).withIndexedDimensions("y", "x");
    assertFails(
        Status.Code.RESOURCE_EXHAUSTED,
        "MEMORY_LIMIT",
        () -> connect(small, PATIENT).encode(never, BINARY));
    assertCalls("EncodeStream");
  }
}
