package interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.schema.parser.ParseException;
import com.yahoo.schema.parser.TokenMgrException;
import com.yahoo.tensor.IndexedTensor;
import com.yahoo.tensor.TensorType;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tensorwire.Format;

/** The constant files that the command writes. */
class CommandTest {
  private static final List<String> NAMES =
      List.of(
          "dense/bias:0",
          "dense_bias_0",
          "dense:bias/0",
          "",
          "_",
          "0",
          "0.weight",
          "1e3",
          "a",
          "A",
          "Bias",
          "bias",
          "BIAS",
          "-x",
          ".",
          "..",
          "../x",
          ".hidden",
          "two words",
          "東京",
          "大阪",
          "50%",
          "a~1",
          "#x",
          "{x}",
          "x\ny",
          "file",
          "type",
          "tensor",
          "constant",
          "https://x/y",
          "encoder.layer-0.weight",
          "n".repeat(300),
          "n".repeat(301));

  @TempDir Path folder;

  private void convert(int exitCode, String... arguments) throws Exception {
    Stream<String> command = Stream.of(Programs.tensorwire(), "convert");
    Programs.run(
        exitCode, folder, Stream.concat(command, Stream.of(arguments)).toArray(String[]::new));
  }

  @ParameterizedTest
  @ValueSource(strings = {"tbf", "json"})
  void aSchemaCanNameEachFileOfAModel(String format) throws Exception {
    writeModel(folder.resolve("model.safetensors"));
    convert(0, "model.safetensors", "constants/", "--to", format);

    TensorType type = TensorType.fromSpec("tensor<float>(d0[1])");
    Set<String> names = new HashSet<>();
    Set<Double> cells = new HashSet<>();
    try (Stream<Path> files = Files.list(folder.resolve("constants"))) {
      for (Path file : files.toList()) {
        String name = file.getFileName().toString();
        assertEquals(name, Vespa.constantPath(name));
        assertEquals("constants/" + name, Vespa.constantPath("constants/" + name));
        names.add(name.toLowerCase(Locale.ROOT));
        if (format.equals("json")) {
          Vespa.validateConstant(type, Files.readString(file));
        }
        Format form = format.equals("json") ? Format.JSON : Format.BINARY;
        cells.add(VespaForm.read(form, type, Files.readAllBytes(file)).sum().asDouble());
      }
    }
    assertEquals(NAMES.size(), names.size(), "files, whatever their case");
    assertEquals(NAMES.size(), cells.size(), "tensors");
  }

  @ParameterizedTest
  @ValueSource(strings = {"dense%2Fbias%3A0.tbf", "a~1.tbf", "-x.tbf", "\"a b.tbf\""})
  void theGrammarRefuses(String path) {
    Throwable refusal = assertThrows(Throwable.class, () -> Vespa.constantPath(path));
    assertTrue(
        refusal instanceof ParseException || refusal instanceof TokenMgrException,
        refusal.toString());
  }

  @Test
  void aCompressedConstantIsAFrameOfPlainJson() throws Exception {
    // Its text needs several blocks of the largest size that a frame has.
    int rows = 1500;
    int columns = 384;
    TensorType type = TensorType.fromSpec("tensor<float>(d0[%d],d1[%d])".formatted(rows, columns));
    float[] cells = new float[rows * columns];
    for (int i = 0; i < cells.length; i++) {
      cells[i] = i % 1009 / 7f;
    }
    writeNpy(folder.resolve("m.npy"), cells, rows, columns);
    convert(0, "m.npy", "out.json.lz4");

    byte[] json;
    try (var frame =
        new FramedLZ4CompressorInputStream(Files.newInputStream(folder.resolve("out.json.lz4")))) {
      json = frame.readAllBytes();
      assertEquals(Files.size(folder.resolve("out.json.lz4")), frame.getCompressedCount());
    }
    Vespa.validateConstant(type, new String(json, UTF_8));
    var read = (IndexedTensor) VespaForm.read(Format.JSON, type, json);
    for (int i = 0; i < cells.length; i++) {
      assertEquals(cells[i], read.getFloat(i));
    }
    assertEquals("out.json.lz4", Vespa.constantPath("out.json.lz4"));

    // Nothing validates such a file, and Vespa would load hex as zeros.
    convert(2, "m.npy", "hex.json.lz4", "--to", "json-hex");
    assertFalse(Files.exists(folder.resolve("hex.json.lz4")));
  }

  /** Each tensor has one cell, which holds its number. */
  private static void writeModel(Path file) throws IOException {
    Map<String, Object> header = new LinkedHashMap<>();
    for (int i = 0; i < NAMES.size(); i++) {
      header.put(
          NAMES.get(i),
          Map.of("dtype", "F32", "shape", List.of(1), "data_offsets", List.of(4 * i, 4 * i + 4)));
    }
    byte[] json = new ObjectMapper().writeValueAsBytes(header);
    ByteBuffer bytes =
        littleEndian(8 + json.length + 4 * NAMES.size()).putLong(json.length).put(json);
    for (int i = 0; i < NAMES.size(); i++) {
      bytes.putFloat(i);
    }
    Files.write(file, bytes.array());
  }

  private static void writeNpy(Path file, float[] cells, int rows, int columns) throws IOException {
    String fields =
        "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d)}".formatted(rows, columns);
    byte[] header = "%-117s\n".formatted(fields).getBytes(UTF_8);
    ByteBuffer bytes = littleEndian(10 + header.length + 4 * cells.length);
    bytes.put((byte) 0x93).put("NUMPY\1\0".getBytes(UTF_8)).putShort((short) header.length);
    bytes.put(header).asFloatBuffer().put(cells);
    Files.write(file, bytes.array());
  }

  private static ByteBuffer littleEndian(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
  }
}
