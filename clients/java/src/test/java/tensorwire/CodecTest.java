package tensorwire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Status;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalDouble;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class CodecTest extends WithServer {
  @ParameterizedTest
  @EnumSource
  void everyFormatSmallAndLarge(Format format) {
    for (int count : new int[] {100, 700_001}) {
      Decoded decoded =
          client.decode(client.encode(Tensor.of(ramp(count)), EncodeOptions.to(format)), FLOATS);
      assertArrayEquals(ramp(count), decoded.tensor().toFloatArray());
      assertEquals("tensor<float>(d0[" + count + "])", decoded.type());
      assertEquals(CellType.FLOAT, decoded.cellType());
      String suffix = count == 100 ? "" : "Stream";
      assertCalls("Encode" + suffix, "Decode" + suffix);
    }
  }

  @Test
  void optionsReachTheServer() {
    var quantize =
        Conversion.defaults().withScale(127).withRounding(Rounding.NEAREST_EVEN).withSaturate(true);
    assertEquals(
        "5980",
        client
            .encode(
                Tensor.of(new float[] {0.7f, -2}),
                HEX.withCellType(CellType.INT8).withConversion(quantize))
            .text());
    var finite = HEX.withConversion(Conversion.defaults().withRejectNonFinite(true));
    assertFails(
        Status.Code.INVALID_ARGUMENT,
        "VALUE_NOT_FINITE",
        () -> client.encode(Tensor.of(new float[] {Float.NaN}), finite));

    Encoded packed =
        client.encode(Tensor.of(new float[] {1, -1, 1, 0, 0, 0, 0, 3}), HEX.withPackBits(true));
    assertEquals("A1", packed.text());
    assertArrayEquals(
        new float[] {1, 0, 1, 0, 0, 0, 0, 1},
        client.decode(packed, FLOATS.withUnpackBits(true)).tensor().toFloatArray());
    var halved = FLOATS.withConversion(Conversion.defaults().withScale(0.5));
    assertArrayEquals(new float[] {-47.5f}, client.decode(packed, halved).tensor().toFloatArray());
  }

  @Test
  void fromAModelsOutputToAField() {
    Conversion plain = Conversion.defaults();
    Tensor output = Tensor.of(new float[] {3, -4, 12}, 1, 3);
    EncodeOptions field = EncodeOptions.to(Format.LITERAL).withType("tensor<float>(x[2])");
    assertFails(Status.Code.INVALID_ARGUMENT, "TYPE_MISMATCH", () -> client.encode(output, field));
    Conversion cut = plain.withTruncate(true);
    assertEquals(
        "tensor<float>(x[2]):[0.6, -0.8]",
        client.encode(output, field.withConversion(cut.withNormalize(Normalize.L2))).text());
    assertEquals(
        "tensor<float>(x[2]):[0.75, -1.0]",
        client.encode(output, field.withConversion(cut.withNormalize(Normalize.MAX))).text());

    EncodeOptions sparse = BINARY.withType("tensor(t{})").withConversion(plain.withDropZeros(true));
    List<Encoded> rows = client.encodeRows(Tensor.of(new float[][] {{0, 2, 0}, {0, 0, 0}}), sparse);
    assertEquals(
        List.of(List.of("1"), List.of()),
        client.decodeRows(rows, FLOATS).stream().map(row -> row.tensor().labels()).toList());

    Encoded floats = Encoded.of("tensor<float>(x[8]):[1,-1,1,0,0,0,0,3]", Format.LITERAL);
    assertEquals(
        "A1", client.convert(floats, ConvertOptions.to(Format.HEX).withPackBits(true)).text());
  }

  static Encoded allZeros(int count) {
    return Encoded.of("{\"cells\":[]}", Format.JSON).withType("tensor<float>(x[" + count + "])");
  }

  @Test
  void aSmallRequestWithALargeReplyIsStreamed() {
    assertEquals(
        8_000_000,
        client.encode(Tensor.of(new byte[500_000]), HEX.withCellType(CellType.DOUBLE)).size());
    assertCalls("Encode", "EncodeStream");

    // The first passes only gRPC's limit in the client, the second the server's too.
    for (int count : new int[] {2_000_000, 5_000_000}) {
      assertArrayEquals(
          new float[count], client.decode(allZeros(count), FLOATS).tensor().toFloatArray());
      assertCalls("Decode", "DecodeStream");
    }
  }

  private static List<String> labels(int count) {
    return IntStream.range(0, count).mapToObj(i -> "東京 number " + i).toList();
  }

  @Test
  void aMillionLabels() {
    Tensor tensor =
        Tensor.of(ramp(1_000_000)).withMappedDimensions("k").withLabels(labels(1_000_000));
    Tensor back = client.decode(client.encode(tensor, BINARY), FLOATS).tensor();
    assertTrue(tensor.labels().equals(back.labels()));
    assertArrayEquals(tensor.toFloatArray(), back.toFloatArray());
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 65_535, 65_536, 65_537, 200_000})
  void labelsPrecedeBlocksThatStraddleChunks(int size) {
    int blocks = 600_000 / size;
    Tensor tensor = Tensor.of(ramp(blocks * size), blocks, size).withMappedDimensions("a", "b");
    Encoded encoded = client.encode(tensor.withLabels(labels(2 * blocks)), BINARY);
    assertTrue(labels(2 * blocks).equals(client.decode(encoded, FLOATS).tensor().labels()));
    for (int wrong : new int[] {2 * blocks - 2, 2 * blocks + 2}) {
      var error =
          assertThrows(
              TensorwireException.class,
              () -> client.encode(tensor.withLabels(labels(wrong)), BINARY));
      assertEquals(Status.Code.INVALID_ARGUMENT, error.code());
    }
  }

  @Test
  void convertIsTheSameAtAnySize() {
    var nearest = Conversion.defaults().withRounding(Rounding.NEAREST_EVEN);
    var truncate = Conversion.defaults().withScale(10).withRounding(Rounding.TOWARD_ZERO);
    for (String literal :
        List.of(
            "tensor():{0.15}",
            "tensor<float>(k{}):{}",
            "tensor<float>(y[2],x[2]):[[0.1,2],[3,4.5]]",
            "tensor<bfloat16>(k{},x[2]):{b:[0.1,2],a:[3,4]}")) {
      for (ConvertOptions to :
          List.of(
              ConvertOptions.to(Format.BINARY),
              ConvertOptions.to(Format.BINARY).withConversion(nearest),
              ConvertOptions.to(Format.BINARY)
                  .withCellType(CellType.BFLOAT16)
                  .withConversion(nearest.withScale(3)),
              ConvertOptions.to(Format.JSON).withCellType(CellType.DOUBLE),
              ConvertOptions.to(Format.JSON_HEX)
                  .withCellType(CellType.INT8)
                  .withConversion(truncate))) {
        assertEquals(
            client.convert(Encoded.of(literal, Format.LITERAL), to),
            client.convert(Encoded.of(" ".repeat(2 << 20) + literal, Format.LITERAL), to),
            literal);
        assertCalls("Convert", "ConvertStream");
      }
    }
    Encoded hex = Encoded.of("3F9E0610", Format.HEX).withType("tensor<float>(x[1])");
    Encoded binary =
        client.convert(hex, ConvertOptions.to(Format.BINARY).withCellType(CellType.BFLOAT16));
    assertEquals("0602010178013f9e", HexFormat.of().formatHex(binary.toByteArray()));
  }

  @Test
  void inspect() {
    String type = "tensor(x[3],y[3])";
    Encoded matrix =
        Encoded.of("[1,\"NaN\",\"NaN\",0,2,0,0,\"Infinity\",-4]", Format.JSON).withType(type);
    assertEquals(
        new Summary(
            type,
            9,
            1,
            2,
            1,
            3,
            OptionalDouble.of(-4),
            OptionalDouble.of(2),
            OptionalDouble.of(-1),
            OptionalDouble.of(-1)),
        client.inspect(matrix));
    var none = OptionalDouble.empty();
    assertEquals(
        new Summary("tensor(k{})", 0, 0, 0, 0, 0, none, none, none, none),
        client.inspect(Encoded.of("tensor(k{}):{}", Format.LITERAL)));

    Encoded large = client.encode(Tensor.of(ramp(5_000_000)), BINARY);
    assertEquals(5_000_000, client.inspect(large).cells());
    Encoded cut = Encoded.of(Arrays.copyOf(large.toByteArray(), large.size() - 1), Format.BINARY);
    assertEquals(
        Status.Code.INVALID_ARGUMENT,
        assertThrows(TensorwireException.class, () -> client.inspect(cut)).code());
  }

  @Test
  void oneClientServesManyThreads() {
    IntStream.range(0, 8)
        .mapToObj(i -> ramp(1 + i * 100_000))
        .map(
            data ->
                CompletableFuture.runAsync(
                    () ->
                        assertArrayEquals(
                            data,
                            client
                                .decode(client.encode(Tensor.of(data), BINARY), FLOATS)
                                .tensor()
                                .toFloatArray()),
                    task -> new Thread(task).start()))
        .toList()
        .forEach(CompletableFuture::join);
  }
}
