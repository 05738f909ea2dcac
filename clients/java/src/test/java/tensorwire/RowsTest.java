package tensorwire;

import static java.util.Collections.nCopies;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tensorwire.v1.DecodeRowsResponse;
import tensorwire.v1.EncodeRowsResponse;
import tensorwire.v1.RowError;

class RowsTest extends WithServer {
  private static void assertRowFails(int row, String reason, Executable call) {
    var error = assertThrows(TensorwireException.class, call);
    assertEquals(OptionalInt.of(row), error.row(), error.getMessage());
    assertTrue(error.getMessage().startsWith(reason + ": row " + row + ": "), error.getMessage());
  }

  @ParameterizedTest
  @EnumSource
  void aMatrixThereAndBack(Format format) {
    float[] data = ramp(3000 * 6 * 50);
    EncodeOptions options = EncodeOptions.to(format).withType("tensor<float>(y[6],x[50])");
    List<Encoded> rows = client.encodeRows(Tensor.of(data, 3000, 6, 50), options);
    DecodedRows back =
        client.decodeRows(rows, row -> row.withType("tensor<float>(y[6],x[50])"), FLOATS);
    assertEquals(Set.of("EncodeRows", "DecodeRows"), Set.copyOf(calls));
    assertArrayEquals(new long[] {3000, 6, 50}, back.stacked().shape());
    assertArrayEquals(data, back.stacked().toFloatArray());

    float[] last = Arrays.copyOfRange(data, data.length - 300, data.length);
    assertEquals(client.encode(Tensor.of(last, 6, 50), options), rows.get(2999));
    assertArrayEquals(last, back.get(2999).tensor().toFloatArray());
    assertEquals(rows, client.encodeRows(back.stacked(), options));
  }

  @Test
  void rowsOfEveryWidthAndScalars() {
    List<Encoded> bytes = client.encodeRows(Tensor.of(new byte[][] {{1, 2}, {3, 4}}), HEX);
    assertEquals(List.of("0102", "0304"), bytes.stream().map(Encoded::text).toList());
    List<Encoded> flags = client.encodeRows(Tensor.of(new boolean[] {true, false}, 2, 1), HEX);
    assertEquals(List.of("01", "00"), flags.stream().map(Encoded::text).toList());
    List<Encoded> scalars = client.encodeRows(Tensor.of(new double[] {1, 2, 3}), BINARY);
    assertEquals(client.encode(Tensor.scalar(2), BINARY), scalars.get(1));
    Tensor back = client.decodeRows(scalars, FLOATS).stacked();
    assertArrayEquals(new long[] {3}, back.shape());
    assertArrayEquals(new float[] {1, 2, 3}, back.toFloatArray());
  }

  @Test
  void raggedAndEmptyRowsShareAMessage() {
    EncodeOptions tokens = EncodeOptions.to(Format.JSON).withType("tensor<float>(t{},x[2])");
    List<float[][]> pages =
        List.of(new float[][] {{1, 2}, {3, 4}}, new float[0][], new float[][] {{5, 6}});
    List<Encoded> encoded = client.encodeRows(pages, Tensor::of, tokens);
    assertCalls("EncodeRows");
    assertEquals(
        pages.stream().map(page -> client.encode(Tensor.of(page), tokens)).toList(), encoded);
    DecodedRows back = client.decodeRows(encoded, FLOATS);
    assertEquals(
        List.of(List.of("0", "1"), List.of(), List.of("0")),
        back.stream().map(row -> row.tensor().labels()).toList());
    assertArrayEquals(new long[] {0, 2}, back.get(1).tensor().shape());
    assertArrayEquals(new float[] {5, 6}, back.get(2).tensor().toFloatArray());
    assertThrows(IllegalStateException.class, back::stacked);

    calls.clear();
    List<Map<List<String>, Double>> sparse =
        List.of(Map.of(List.of("東京", "a"), 1.0), Map.of(), Map.of(List.of("b", "😀"), 2.0));
    back =
        client.decodeRows(
            client.encodeRows(sparse, Tensor::of, BINARY.withType("tensor(p{},q{})")), FLOATS);
    assertCalls("EncodeRows", "DecodeRows");
    assertEquals(
        List.of(List.of("東京", "a"), List.of(), List.of("b", "😀")),
        back.stream().map(row -> row.tensor().labels()).toList());
  }

  @Test
  void noRows() {
    assertEquals(List.of(), client.encodeRows(Tensor.of(new float[0], 0, 384), HEX));
    assertEquals(List.of(), client.encodeRows(Tensor.of(new float[0][]), HEX));
    Tensor none = client.decodeRows(List.of(), DecodeOptions.to(ElementType.INT8)).stacked();
    assertArrayEquals(new long[] {0}, none.shape());
    assertArrayEquals(new byte[0], none.toByteArray());
    assertCalls();
  }

  @Test
  void theFirstBadRowIsCountedInTheWholeInput() {
    float[] data = new float[1_000_000];
    data[20_001] = data[30_000] = 300;
    Tensor matrix = Tensor.of(data, data.length, 1);
    assertRowFails(
        20_001,
        "VALUE_OUT_OF_RANGE",
        () -> client.encodeRows(matrix, HEX.withCellType(CellType.INT8)));
    // The bad row is in the third message, and two more were in flight.
    assertCalls(nCopies(2 + Sizes.MESSAGES_IN_FLIGHT, "EncodeRows").toArray(String[]::new));

    List<String> hex = new ArrayList<>(nCopies(20_000, "01"));
    hex.set(19_000, null);
    Executable decode =
        () ->
            client.decodeRows(
                hex, text -> Encoded.of(text, Format.HEX).withType("tensor<int8>(x[1])"), FLOATS);
    assertRowFails(19_000, "INVALID_REQUEST", decode);
    hex.set(9000, "0G");
    assertRowFails(9000, "MALFORMED", decode);

    assertRowFails(0, "INVALID_TYPE", () -> client.encodeRows(List.of(ONE), HEX.withType("x")));
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "COUNT_MISMATCH",
        () -> client.encodeRows(Tensor.of(new float[7], 3, 2), HEX));
  }

  @Test
  void rowsAreOfOneTypeAcrossMessages() {
    Tensor two = Tensor.of(new float[2]);
    for (int first : new int[] {5, Sizes.MESSAGE_ITEMS, Sizes.MESSAGE_ITEMS + 5}) {
      List<Tensor> tensors = new ArrayList<>(nCopies(first, ONE));
      tensors.addAll(List.of(two, two));
      assertRowFails(first, "TYPE_MISMATCH", () -> client.encodeRows(tensors, BINARY));
      List<Encoded> blobs = client.encodeBatch(tensors, BINARY).stream().map(Result::get).toList();
      assertRowFails(first, "TYPE_MISMATCH", () -> client.decodeRows(blobs, FLOATS));
    }
    Encoded square = client.encode(Tensor.of(ramp(4), 2, 2), BINARY);
    List<Encoded> turned = List.of(square, square.withType("tensor<float>(d1[2],d0[2])"));
    assertRowFails(1, "TYPE_MISMATCH", () -> client.decodeRows(turned, FLOATS));
  }

  @Test
  void rowsThatAreTooLargeForTheirMessage() {
    // Each reply is sixteen times its request.
    byte[] cells = new byte[1 << 20];
    Arrays.fill(cells, 1 << 19, 1 << 20, (byte) 1);
    for (int count : new int[] {2, 1024}) {
      Tensor matrix = Tensor.of(cells, count, cells.length / count);
      List<Encoded> rows = client.encodeRows(matrix, HEX.withCellType(CellType.DOUBLE));
      assertEquals(count == 2, calls.contains("EncodeStream"));
      assertArrayEquals(
          cells,
          client.decodeRows(rows, DecodeOptions.to(ElementType.INT8)).stacked().toByteArray());
      calls.clear();
    }
  }

  @Test
  void aReplyThatDoesNotFitItsRowsIsAnError() {
    var encoded = EncodeRowsResponse.newBuilder().setData(ByteString.copyFromUtf8("ab")).build();
    for (var reply :
        List.of(
            encoded.toBuilder(),
            encoded.toBuilder().addLengths(1),
            encoded.toBuilder().addLengths(3),
            encoded.toBuilder().addLengths(2).addErrors(RowError.newBuilder().setRow(1)))) {
      assertFails(Status.Code.INTERNAL, "", () -> RowsReply.read(reply.build(), 1, Format.HEX));
    }
    var decoded = DecodeRowsResponse.newBuilder().setData(encoded.getData());
    assertFails(Status.Code.INTERNAL, "", () -> RowsReply.read(decoded.build(), 2));
    decoded.setHeader(ScriptedServer.HEADER);
    assertEquals(2, RowsReply.read(decoded.build(), 2).size());
    assertFails(Status.Code.INTERNAL, "", () -> RowsReply.read(decoded.build(), 1));
    assertFails(Status.Code.INTERNAL, "", () -> RowsReply.read(decoded.build(), 3));
  }
}
