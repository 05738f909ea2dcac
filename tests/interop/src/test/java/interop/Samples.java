package interop;

import com.yahoo.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes random tensors, rich in what writers and readers get wrong. */
final class Samples {
  private static final List<String> NAMES =
      List.of("x", "y", "B", "a", "d10", "d2", "_k", "token", "values", "cells", "type", "address");

  private static final List<String> LABELS =
      List.of(
          "",
          " ",
          "a",
          "two words",
          " edges ",
          "東京",
          "😀",
          "é",
          "e\u0301",
          "0",
          "1",
          "007",
          "-1",
          "1.5",
          "1e3",
          "2147483648",
          "99999999999999999999",
          "it's",
          "\"quoted\"",
          "both ' and \"",
          "back\\slash",
          "\\",
          "tab\t",
          "line\nbreak",
          "\r",
          "\0",
          "\u001f",
          "\u007f",
          "\u2028",
          "\ufeff",
          "\uffff",
          "a,b",
          "a:b",
          "{",
          "}",
          "[",
          "]",
          "{x:0}",
          "(",
          "$a",
          "@a",
          "-",
          "NaN",
          "null",
          "FF",
          "tensor",
          "type",
          "cells",
          "values",
          "blocks",
          "address",
          "x".repeat(127),
          "x".repeat(128),
          "é".repeat(200));

  private static final String LABEL_CHARACTERS = "ab01_-.,:;{}[]()'\"\\/ \t\né東😀";

  private static final double[] EXTREMES = {
    0.0,
    -0.0,
    1,
    -1,
    0.1,
    1e7,
    1e-3,
    1e-5,
    1e15,
    1e16,
    1e21,
    1e22,
    1e23,
    0x1p31,
    0x1p53,
    0x1p63,
    -0x1p63,
    0x1p64,
    Double.MAX_VALUE,
    -Double.MAX_VALUE,
    Double.MIN_VALUE,
    Double.MIN_NORMAL,
    Float.MAX_VALUE,
    -Float.MAX_VALUE,
    Float.MIN_VALUE,
    Float.MIN_NORMAL,
    0x1p-133,
    // Its shortest text as a float gives a neighbour when it is read through a double.
    Float.intBitsToFloat(0x15AE43FD),
    Double.NaN,
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY
  };

  private final Random random;

  private Samples(long seed) {
    random = new Random(seed);
  }

  /** Each cell type with each count of mapped and of indexed dimensions, in turn. */
  static List<Sample> generate(long seed, int count) {
    var samples = new Samples(seed);
    return IntStream.range(0, count)
        .mapToObj(i -> samples.next(TensorType.Value.values()[i % 4], i / 4 % 4, i / 16 % 4))
        .toList();
  }

  private Sample next(TensorType.Value wanted, int mappedCount, int indexedCount) {
    // Vespa has no scalar but a double.
    var cellType = mappedCount + indexedCount == 0 ? TensorType.Value.DOUBLE : wanted;
    List<String> names = new ArrayList<>(NAMES);
    Collections.shuffle(names, random);
    List<String> mapped = names.subList(0, mappedCount);
    List<String> indexed = names.subList(mappedCount, mappedCount + indexedCount);
    // From 128 on, a size or a count takes four bytes in the binary form.
    long[] sizes =
        IntStream.range(0, indexedCount)
            .mapToLong(
                axis ->
                    indexedCount == 1 && oneIn(10)
                        ? random.nextInt(126, 131)
                        : random.nextInt(1, 5))
            .toArray();
    int blocks = indexedCount == 0 && oneIn(10) ? random.nextInt(126, 131) : random.nextInt(5);
    Set<List<String>> addresses = addresses(mappedCount, mappedCount == 0 ? 1 : blocks);

    List<String> dimensions = new ArrayList<>();
    mapped.forEach(name -> dimensions.add(name + "{}"));
    long count = addresses.size();
    for (int axis = 0; axis < indexedCount; axis++) {
      dimensions.add(indexed.get(axis) + "[" + sizes[axis] + "]");
      count *= sizes[axis];
    }
    // Else nearly every large tensor would hold an infinity, and be excluded from some forms.
    boolean finite = !oneIn(4);
    double[] cells =
        Stream.generate(() -> cell(cellType))
            .mapToDouble(Double::doubleValue)
            .filter(value -> !finite || Double.isFinite(value))
            .limit(count)
            .toArray();
    String type = "tensor<" + cellType.id() + ">(" + String.join(",", dimensions) + ")";
    return new Sample(
        type, mapped, indexed, sizes, addresses.stream().flatMap(List::stream).toList(), cells);
  }

  private Set<List<String>> addresses(int labelsEach, int count) {
    boolean awkward = !oneIn(3);
    Set<List<String>> addresses = new LinkedHashSet<>();
    while (addresses.size() < count) {
      addresses.add(
          Stream.generate(() -> awkward ? awkwardLabel() : "w" + random.nextInt(2 * count))
              .limit(labelsEach)
              .toList());
    }
    return addresses;
  }

  private String awkwardLabel() {
    if (!oneIn(4)) {
      return LABELS.get(random.nextInt(LABELS.size()));
    }
    int[] alphabet = LABEL_CHARACTERS.codePoints().toArray();
    int[] points =
        random.ints(random.nextInt(1, 6), 0, alphabet.length).map(i -> alphabet[i]).toArray();
    return new String(points, 0, points.length);
  }

  private double cell(TensorType.Value cellType) {
    if (cellType == TensorType.Value.INT8) {
      return random.nextInt(-128, 128);
    }
    double value =
        switch (random.nextInt(4)) {
          case 0 -> EXTREMES[random.nextInt(EXTREMES.length)];
          case 1 -> random.nextGaussian();
          case 2 -> random.nextInt(-2000, 2000) / 8.0;
          default ->
              cellType == TensorType.Value.DOUBLE
                  ? Double.longBitsToDouble(random.nextLong())
                  : Float.intBitsToFloat(random.nextInt());
        };
    // Text has only one NaN.
    return Double.isNaN(value) ? Double.NaN : Content.stored(cellType, value);
  }

  private boolean oneIn(int n) {
    return random.nextInt(n) == 0;
  }
}
