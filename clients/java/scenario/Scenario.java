import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import tensorwire.CellType;
import tensorwire.DecodeOptions;
import tensorwire.ElementType;
import tensorwire.EncodeOptions;
import tensorwire.Encoded;
import tensorwire.Format;
import tensorwire.Result;
import tensorwire.Tensor;
import tensorwire.TensorwireClient;
import tensorwire.TensorwireException;

/**
 * Does what every client must do alike, and writes the results for comparison: ADDRESS OUTDIR
 * INDIR.
 */
public record Scenario(TensorwireClient client) {
  public static void main(String[] args) throws IOException, NoSuchAlgorithmException {
    Path out = Path.of(args[1]);
    try (var client =
        TensorwireClient.builder(args[0]).plaintext().timeout(Duration.ofMinutes(5)).build()) {
      var scenario = new Scenario(client);
      Files.writeString(out.resolve("embedding.hex"), scenario.embedding());
      Files.writeString(out.resolve("mixed.json"), scenario.mixed());
      Files.writeString(out.resolve("large.sha256"), scenario.large());
      Files.writeString(out.resolve("batch.txt"), scenario.batch());
      Files.writeString(out.resolve("refused.txt"), scenario.refused());
      new DocumentScenario(client, Path.of(args[2]), out).run();
    }
  }

  private String embedding() {
    Tensor tensor = Tensor.of(floats(384, i -> (i - 192) / 256.0));
    return client
        .encode(tensor, EncodeOptions.to(Format.HEX).withType("tensor<bfloat16>(x[384])"))
        .text();
  }

  private String mixed() {
    Tensor tensor =
        Tensor.of(floats(12, i -> i * 0.5 - 2), 3, 4).withLabels(List.of("a", "two words", "東京"));
    Encoded json =
        client.encode(
            tensor, EncodeOptions.to(Format.JSON).withType("tensor<float>(token{},x[4])"));
    checkDecodesTo(json, tensor.withMappedDimensions("token").withIndexedDimensions("x"));
    return json.text();
  }

  private String large() throws NoSuchAlgorithmException {
    Tensor tensor = Tensor.of(floats(4096 * 4096, i -> i % 65521 - 32760), 4096, 4096);
    Encoded binary =
        client.encode(tensor, EncodeOptions.to(Format.BINARY).withCellType(CellType.FLOAT));
    checkDecodesTo(binary, tensor.withIndexedDimensions("d0", "d1"));
    return HexFormat.of()
        .formatHex(MessageDigest.getInstance("SHA-256").digest(binary.toByteArray()));
  }

  private String batch() {
    List<Tensor> tensors =
        List.of(
            Tensor.of(new float[] {1, 2}),
            Tensor.of(new float[] {300, 0}),
            Tensor.of(new float[] {-3, 4}));
    var lines = new StringBuilder();
    for (Result<Encoded> result :
        client.encodeBatch(tensors, EncodeOptions.to(Format.HEX).withType("tensor<int8>(x[2])"))) {
      lines.append(
          result.error().map(TensorwireException::reason).orElseGet(() -> result.get().text()));
      lines.append('\n');
    }
    return lines.toString();
  }

  private String refused() {
    try {
      client.encode(
          Tensor.of(new float[] {0.7f}),
          EncodeOptions.to(Format.BINARY).withCellType(CellType.INT8));
    } catch (TensorwireException e) {
      return e.reason();
    }
    throw new AssertionError("0.7 passed as int8");
  }

  private void checkDecodesTo(Encoded encoded, Tensor want) {
    Tensor got = client.decode(encoded, DecodeOptions.to(ElementType.FLOAT32)).tensor();
    if (!Arrays.equals(got.toFloatArray(), want.toFloatArray())
        || !Arrays.equals(got.shape(), want.shape())
        || !got.indexedDimensions().equals(want.indexedDimensions())
        || !got.mappedDimensions().equals(want.mappedDimensions())
        || !got.labels().equals(want.labels())) {
      throw new AssertionError("another tensor came back from " + encoded);
    }
  }

  private static float[] floats(int count, IntToDoubleFunction value) {
    float[] data = new float[count];
    for (int i = 0; i < count; i++) {
      data[i] = (float) value.applyAsDouble(i);
    }
    return data;
  }
}
