import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.Supplier;
import tensorwire.CellType;
import tensorwire.DecodeOptions;
import tensorwire.ElementType;
import tensorwire.EncodeOptions;
import tensorwire.Encoded;
import tensorwire.Format;
import tensorwire.Tensor;
import tensorwire.TensorwireClient;

/** Times rows beside the same cells as one large array: ADDRESS. */
public record RowsBenchmark(TensorwireClient client) {
  private static final int BYTES = 64 << 20;
  private static final int WARM_UP_ROUNDS = 12;
  private static final int ROUNDS = 9;

  public static void main(String[] args) {
    try (var client = TensorwireClient.builder(args[0]).plaintext().build()) {
      new RowsBenchmark(client).run(384);
      new RowsBenchmark(client).run(768);
    }
  }

  private void run(int cells) {
    int count = BYTES / Float.BYTES / cells;
    float[] data = new float[count * cells];
    var random = new Random(1);
    for (int i = 0; i < data.length; i++) {
      data[i] = random.nextFloat(-1, 1);
    }
    Tensor matrix = Tensor.of(data, count, cells);
    EncodeOptions hex = EncodeOptions.to(Format.HEX).withCellType(CellType.BFLOAT16);
    EncodeOptions field = hex.withType("tensor<bfloat16>(x[" + cells + "])");
    Supplier<List<Encoded>> encodeRows = () -> client.encodeRows(matrix, field);
    Supplier<Encoded> encodeLarge = () -> client.encode(matrix, hex);
    compare("encode", cells, encodeRows, encodeLarge);

    List<Encoded> rows = encodeRows.get();
    Encoded large = encodeLarge.get();
    DecodeOptions floats = DecodeOptions.to(ElementType.FLOAT32);
    Supplier<float[]> decodeRows = () -> client.decodeRows(rows, floats).stacked().toFloatArray();
    Supplier<float[]> decodeLarge = () -> client.decode(large, floats).tensor().toFloatArray();
    if (!Arrays.equals(decodeRows.get(), decodeLarge.get())) {
      throw new AssertionError("the rows and the large array differ");
    }
    compare("decode", cells, decodeRows, decodeLarge);
  }

  private static void compare(String direction, int cells, Supplier<?> rows, Supplier<?> large) {
    double[] rowsSeconds = new double[WARM_UP_ROUNDS + ROUNDS];
    double[] largeSeconds = new double[WARM_UP_ROUNDS + ROUNDS];
    for (int round = 0; round < rowsSeconds.length; round++) {
      rowsSeconds[round] = seconds(rows);
      largeSeconds[round] = seconds(large);
    }
    System.out.printf(
        Locale.ROOT,
        "%s %d %.4f %.4f%n",
        direction,
        cells,
        median(rowsSeconds),
        median(largeSeconds));
  }

  private static double seconds(Supplier<?> work) {
    long start = System.nanoTime();
    work.get();
    return (System.nanoTime() - start) / 1e9;
  }

  private static double median(double[] rounds) {
    return Arrays.stream(rounds).skip(WARM_UP_ROUNDS).sorted().toArray()[ROUNDS / 2];
  }
}
