import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Random records for the mapping "passages". */
final class Corpus {
  record Passage(String id, String title, String text, int year, float[] vector) {}

  record Tokens(String id, float[][] token_vectors) {}

  record Terms(String id, Map<String, Float> terms) {}

  private final Random random = new Random(1);

  List<Passage> passages(int count) {
    return many(
        count,
        id -> new Passage(id, words(40), words(500), random.nextInt(1990, 2030), floats(768)));
  }

  List<Tokens> tokens(int count) {
    return many(
        count,
        id ->
            new Tokens(
                id,
                IntStream.range(0, random.nextInt(32, 129))
                    .mapToObj(n -> floats(128))
                    .toArray(float[][]::new)));
  }

  List<Terms> terms(int count) {
    return many(
        count,
        id -> {
          Map<String, Float> terms = new LinkedHashMap<>();
          while (terms.size() < 120) {
            terms.put(word(), random.nextFloat(0.01f, 3));
          }
          return new Terms(id, terms);
        });
  }

  private static <T> List<T> many(int count, Function<String, T> make) {
    return IntStream.range(0, count).mapToObj(n -> make.apply("passage-" + n)).toList();
  }

  float[] floats(int count) {
    float[] vector = new float[count];
    for (int i = 0; i < count; i++) {
      vector[i] = (float) random.nextGaussian(0, 0.04);
    }
    return vector;
  }

  private String word() {
    int[] letters = random.ints(random.nextInt(3, 10), 'a', 'z' + 1).toArray();
    return new String(letters, 0, letters.length);
  }

  private String words(int length) {
    var text = new StringBuilder();
    while (text.length() < length) {
      text.append(word()).append(' ');
    }
    return text.substring(0, length);
  }
}
