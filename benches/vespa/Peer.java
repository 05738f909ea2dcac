import com.yahoo.io.GrowableByteBuffer;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import com.yahoo.tensor.serialization.JsonFormat;
import com.yahoo.tensor.serialization.TypedBinaryFormat;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * One case in Vespa's Java codec, timed once for each line of standard input. A tensor is given and
 * returned in the binary form, outside the timing.
 */
public final class Peer {
  private static volatile Object kept;

  private static Tensor decode(byte[] blob) {
    return TypedBinaryFormat.decode(Optional.empty(), GrowableByteBuffer.wrap(blob));
  }

  public static void main(String[] args) throws IOException {
    boolean binary = args[1].equals("Binary");
    TensorType type = TensorType.fromSpec(args[2]);
    byte[] input = Files.readAllBytes(Path.of(args[3]));
    Supplier<Object> work;
    if (args[0].equals("encode")) {
      Tensor tensor = decode(input);
      var options = new JsonFormat.EncodeOptions(true, false, args[1].equals("JsonHex"));
      work =
          binary
              ? () -> TypedBinaryFormat.encode(tensor)
              : () -> JsonFormat.encode(tensor, options);
    } else {
      work = binary ? () -> decode(input) : () -> JsonFormat.decode(type, input);
    }
    Object result = work.get();
    Files.write(
        Path.of(args[4]),
        result instanceof Tensor tensor ? TypedBinaryFormat.encode(tensor) : (byte[]) result);

    int batch = (1 << 18) / input.length + 1;
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    while (lines.readLine() != null) {
      long start = System.nanoTime();
      long runs = 0;
      while (System.nanoTime() - start < 50_000_000) {
        for (int run = 0; run < batch; run++) {
          kept = work.get();
        }
        runs += batch;
      }
      System.out.println((System.nanoTime() - start) / 1e9 / runs);
    }
  }
}
