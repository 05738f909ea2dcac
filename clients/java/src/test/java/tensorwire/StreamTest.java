package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Status;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Test;

class StreamTest extends WithServer {
  @Test
  void inputToOutputAndBack() throws IOException {
    ByteBuffer raw = ByteBuffer.allocate(1_200_000).order(ByteOrder.LITTLE_ENDIAN);
    raw.asFloatBuffer().put(ramp(300_000));
    Layout layout =
        floats(2, 150_000)
            .withIndexedDimensions("x")
            .withMappedDimensions("k")
            .withLabels(List.of("東京", "b"));
    var json = new ByteArrayOutputStream();
    // The first read is short, and ends inside an element.
    Input parts =
        joined(
            new ByteArrayInputStream(raw.array(), 0, 7),
            new ByteArrayInputStream(raw.array(), 7, raw.limit()));
    String type = client.encodeStream(parts, layout, json, EncodeOptions.to(Format.JSON));
    assertEquals("tensor<float>(k{},x[150000])", type);

    var back = new ByteArrayOutputStream();
    Description found =
        client.decodeStream(
            Input.of(new ByteArrayInputStream(json.toByteArray())),
            Format.JSON,
            "",
            back,
            DecodeOptions.asStored());
    assertArrayEquals(raw.array(), back.toByteArray());
    assertEquals(type, found.type());
    assertEquals(layout.labels(), found.layout().labels());
    assertArrayEquals(layout.shape(), found.layout().shape());
    assertEquals(ElementType.FLOAT32, found.layout().elementType());

    var binary = new ByteArrayOutputStream();
    Input text = Input.of(new ByteArrayInputStream(json.toByteArray()));
    assertEquals(
        type,
        client.convertStream(text, Format.JSON, "", binary, ConvertOptions.to(Format.BINARY)));
    Tensor tensor = client.decode(Encoded.of(binary.toByteArray(), Format.BINARY), FLOATS).tensor();
    assertEquals(raw, tensor.toByteBuffer());
  }

  @Test
  void aStreamHoldsLittleOfItsTensor() throws IOException {
    // More than the heap, and than an int counts.
    long size = (2L << 30) + 4;
    var sink = new Sink();
    Action nearlyAllIsWritten = () -> assertTrue(size - sink.size < 96 << 20, sink.size + " bytes");
    client.encodeStream(
        joined(zeros(size), at(nearlyAllIsWritten)), floats(size / 4), sink, BINARY);
    assertEquals(size + 10, sink.size);
  }

  @Test
  void aFailingInputIsNeverTakenForTheEnd() {
    var failure = new IOException("disk");
    for (long size : new long[] {0, 1 << 20, 4 << 20}) {
      Input input =
          joined(
              zeros(size),
              at(
                  () -> {
                    throw failure;
                  }));
      assertSame(
          failure,
          assertThrows(
              IOException.class,
              () -> client.encodeStream(input, floats(1 << 20), new Sink(), BINARY)));
      assertCalls("EncodeStream");
    }
  }

  @Test
  void aFailingOutputEndsTheCall() {
    var failure = new IOException("disk full");
    var sink =
        new Sink(
            () -> {
              throw failure;
            });
    assertSame(
        failure,
        assertThrows(
            IOException.class,
            () ->
                client.encodeStream(
                    Input.of(zeros(Long.MAX_VALUE)), floats(Integer.MAX_VALUE), sink, BINARY)));
  }

  @Test
  void anEarlyRefusalStopsTheSending() {
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "TYPE_MISMATCH",
        () ->
            client.encodeStream(
                Input.of(zeros(Long.MAX_VALUE)),
                floats(3),
                new Sink(),
                BINARY.withType("tensor(x[4])")));
  }

  @Test
  void aLateRefusalGivesNoPartOfTheResult() {
    float[] data = new float[5_000_000];
    data[data.length - 1] = 300;
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "VALUE_OUT_OF_RANGE",
        () -> client.encode(Tensor.of(data), BINARY.withCellType(CellType.INT8)));
    Encoded encoded = client.encode(Tensor.of(data), BINARY);
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "VALUE_OUT_OF_RANGE",
        () -> client.decode(encoded, DecodeOptions.to(ElementType.INT8)));
  }
}
