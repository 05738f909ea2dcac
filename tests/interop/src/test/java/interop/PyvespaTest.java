package interop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.yahoo.tensor.Tensor;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** pyvespa sends our Python client's values to a mock, and Vespa's readers read the bodies. */
class PyvespaTest extends WithServer {
  /** What the fields of feed_and_query.py should come to. */
  private static final Map<String, Tensor> FIELDS =
      Map.of(
          "dense", Tensor.from("tensor<bfloat16>(x[4]):[0.5, -0.25, 3, 1]"),
          "matrix", Tensor.from("tensor<float>(hidden[2],vocab[3]):[[1, 3, 5], [2, 4, 6]]"),
          "packed", Tensor.from("tensor<int8>(x[2]):[-109, 1]"),
          "colbert", Tensor.from("tensor<int8>(token{},x[1]):{0:[-109], 2:[1]}"),
          "sparse", Tensor.from("tensor<float>(token{}):{cells:1.5, '東京':0.25, 2054:-2}"),
          "splade", Tensor.from("tensor<float>(token{}):{1:0.5, 4:2}"));

  @Test
  void vespaFindsTheTensorsInAFeedAndAQuery(@TempDir Path folder) throws Exception {
    Map<String, String> bodies =
        Mock.receive(url -> Programs.script(folder, "feed_and_query.py", address, url));

    Map<?, ?> parameters = Vespa.parameters(bodies.get("POST /search/"));
    FIELDS.forEach(
        (name, want) -> {
          String put = bodies.get("POST /document/v1/test/doc/docid/" + name);
          assertEquals(Content.of(want), Content.of(Vespa.fed(name, want.type(), put)), put);
          String input = (String) parameters.get("input.query(" + name + ")");
          assertEquals(Content.of(want), Content.of(Vespa.input(want.type(), input)), input);
        });
  }
}
