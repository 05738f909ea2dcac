package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Status;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BatchTest extends WithServer {
  /** Under the second limit, a full message of rows has a reply that is too large. */
  @ParameterizedTest
  @ValueSource(strings = {"16MiB", "600KiB"})
  void batchesOfAnySize(String limit) {
    client = connect(serve("--max-message-size", limit), RetryPolicy.DEFAULT);
    List<Tensor> tensors = new ArrayList<>();
    for (int i = 0; i < 6000; i++) {
      float[] data = ramp(1000);
      data[0] = i;
      tensors.add(Tensor.of(data));
    }
    tensors.set(10, Tensor.of(ramp(5_000_000)));
    tensors.set(20, Tensor.of(ramp(1000), 999));
    tensors.set(30, Tensor.of(ramp(1_000_000), 1_000_001));

    List<Result<Encoded>> encoded = client.encodeBatch(tensors, HEX);
    Encoded junk = Encoded.of(new byte[] {9}, Format.BINARY);
    List<Result<Decoded>> decoded =
        client.decodeBatch(
            encoded.stream().map(result -> result.error().isEmpty() ? result.get() : junk).toList(),
            FLOATS);
    assertEquals(tensors.size(), decoded.size());
    for (int i = 0; i < tensors.size(); i++) {
      if (i == 20 || i == 30) {
        assertFails(Status.Code.INVALID_ARGUMENT, "COUNT_MISMATCH", encoded.get(i)::get);
        assertEquals(Status.Code.INVALID_ARGUMENT, decoded.get(i).error().orElseThrow().code());
      } else {
        assertArrayEquals(
            tensors.get(i).toFloatArray(), decoded.get(i).get().tensor().toFloatArray());
      }
    }
    assertTrue(calls.size() < tensors.size() / 10, calls.size() + " calls");
  }

  @Test
  void aBatchWhoseReplyIsLargerThanItLooks() {
    List<Integer> counts = List.of(600_000, 600_000, 1, 5_000_000, 600_000);
    var results = client.decodeBatch(counts.stream().map(CodecTest::allZeros).toList(), FLOATS);
    assertEquals(
        counts,
        results.stream().map(result -> result.get().tensor().toFloatArray().length).toList());
    assertEquals(List.of(), client.decodeBatch(List.of(), FLOATS));
  }

  @Test
  void runsGoAsRowsAndTheRestInBatches() {
    Tensor two = Tensor.of(new float[2]);
    Tensor three = Tensor.of(new float[3]);
    client.encodeBatch(List.of(two, three, ONE, ONE, ONE, two, two, three), HEX);
    assertCalls("EncodeBatch", "EncodeRows", "EncodeRows", "EncodeBatch");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "not a type",
        "tensor()",
        "tensor<int8>(x[2])",
        "tensor(x[])",
        "tensor<int8>(k{})",
        "tensor(k{},x[])",
        "tensor(k{},x[1])",
        "tensor(k{},x[2])",
        "tensor(p{},q{})"
      })
  void eachArrayEndsAsItsOwnCallWould(String type) {
    List<Tensor> tensors =
        List.of(
            Tensor.scalar(1),
            ONE,
            Tensor.of(new float[0]),
            Tensor.of(Map.of()),
            Tensor.of(Map.of()).withMappedDimensions("k"),
            Tensor.of(ramp(2)),
            Tensor.of(new float[] {1, 2}),
            Tensor.of(new int[] {1, 300}),
            Tensor.of(ramp(2)).withIndexedDimensions("y"),
            Tensor.of(ramp(2)).withMappedDimensions("k"),
            // These two would make up for each other in one buffer, as would the next two.
            Tensor.of(ramp(1), 2),
            Tensor.of(ramp(3), 2),
            Tensor.of(ramp(2)).withLabels(List.of("a")),
            Tensor.of(ramp(2)).withLabels(List.of("a", "b", "c")),
            Tensor.of(ramp(2)).withLabels(List.of("a", "b")),
            Tensor.of(ramp(2)).withLabels(List.of("a", "a")),
            Tensor.of(ramp(1)).withLabels(List.of("a", "b")),
            Tensor.of(ramp(0), 0, 2),
            Tensor.of(ramp(2), 1, 2),
            Tensor.of(ramp(4), 2, 2),
            Tensor.of(ramp(4), 2, 2).withLabels(List.of("a", "")),
            Tensor.of(ramp(4), 1, 2, 2),
            Tensor.of(ramp(8), 2, 2, 2));
    EncodeOptions options = BINARY.withType(type);
    assertEachPairEndsAsAlone(
        tensors,
        tensor -> client.encode(tensor, options),
        batch -> client.encodeBatch(batch, options),
        encoded -> encoded.type() + HexFormat.of().formatHex(encoded.toByteArray()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "not a type", "tensor<int8>(x[])", "tensor(x[2])", "tensor(k{})"})
  void eachEncodedTensorEndsAsItsOwnCallWould(String type) {
    List<Encoded> tensors = new ArrayList<>();
    for (String literal :
        List.of(
            "tensor():{1}",
            "tensor(x[2]):[1,2]",
            "tensor(x[2]):[1]",
            "tensor<int8>(x[1]):[1]",
            "tensor<int8>(x[2]):[1,2]",
            "tensor(k{}):{a:1}",
            "tensor(k{}):{}",
            "[1,2,3]",
            "")) {
      tensors.add(Encoded.of(literal, Format.LITERAL));
    }
    List.of("01", "0102", "0").forEach(hex -> tensors.add(Encoded.of(hex, Format.HEX)));
    List.of("[1]", "[1,2]", "{\"cells\":[]}")
        .forEach(json -> tensors.add(Encoded.of(json, Format.JSON)));
    tensors.add(Encoded.of(new byte[] {'"', -1, '"'}, Format.JSON));
    assertEachPairEndsAsAlone(
        tensors.stream().map(encoded -> encoded.withType(type)).toList(),
        encoded -> client.decode(encoded, FLOATS),
        batch -> client.decodeBatch(batch, FLOATS),
        found ->
            found + " " + found.tensor().labels() + Arrays.toString(found.tensor().toFloatArray()));
  }

  /** Makes one batch in which each item follows each, itself included. */
  private <I, V> void assertEachPairEndsAsAlone(
      List<I> kinds,
      Function<I, V> alone,
      Function<List<I>, List<Result<V>>> together,
      Function<V, String> show) {
    Map<I, String> own = new IdentityHashMap<>();
    List<I> batch = new ArrayList<>();
    for (I first : kinds) {
      own.put(first, outcome(() -> alone.apply(first), show));
      kinds.forEach(second -> batch.addAll(List.of(first, second)));
    }
    List<Result<V>> results = together.apply(batch);
    for (int i = 0; i < batch.size(); i++) {
      assertEquals(
          own.get(batch.get(i)),
          outcome(results.get(i)::get, show),
          "kind " + kinds.indexOf(batch.get(i)) + " at " + i);
    }
    assertTrue(calls.stream().anyMatch(call -> call.endsWith("Rows")));
  }

  private static <V> String outcome(Supplier<V> call, Function<V, String> show) {
    try {
      return show.apply(call.get());
    } catch (TensorwireException e) {
      return e.getMessage();
    }
  }

  @Test
  void anItemThatIsNullOrThrowsFailsAlone() {
    var failure = new IndexOutOfBoundsException();
    List<Tensor> lazy =
        new AbstractList<>() {
          @Override
          public Tensor get(int index) {
            return index == 1 ? Tensor.of(new float[1], -1) : ONE;
          }

          @Override
          public int size() {
            return 3;
          }
        };
    List<Result<Encoded>> thrown =
        client.encodeBatch(
            List.of(0, 1, 2),
            i -> {
              if (i == 1) {
                throw failure;
              }
              return ONE;
            },
            HEX);
    assertSame(failure, thrown.get(1).error().orElseThrow().getCause());
    List<float[][]> arrays =
        List.of(new float[][] {{1}}, new float[][] {null}, new float[][] {{1}});
    for (List<Result<Encoded>> results :
        List.of(
            thrown,
            client.encodeBatch(lazy, HEX),
            client.encodeBatch(arrays, Tensor::of, HEX),
            client.encodeBatch(Arrays.asList(ONE, null, ONE), HEX))) {
      assertEquals("3F800000", results.get(0).get().text());
      assertFails(Status.Code.INVALID_ARGUMENT, "INVALID_REQUEST", results.get(1)::get);
      assertEquals("3F800000", results.get(2).get().text());
    }
    var decoded = client.decodeBatch(Arrays.asList(null, client.encode(ONE, BINARY)), FLOATS);
    assertFails(Status.Code.INVALID_ARGUMENT, "INVALID_REQUEST", decoded.get(0)::get);
    assertArrayEquals(new float[] {1}, decoded.get(1).get().tensor().toFloatArray());
  }
}
