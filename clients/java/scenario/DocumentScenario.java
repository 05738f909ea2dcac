import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.ToNumberPolicy;
import com.google.gson.reflect.TypeToken;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import tensorwire.Document;
import tensorwire.DocumentOptions;
import tensorwire.Documents;
import tensorwire.ElementType;
import tensorwire.Hits;
import tensorwire.Reject;
import tensorwire.Tensor;
import tensorwire.TensorwireClient;

/** The scenario's documents, query and hits. */
record DocumentScenario(TensorwireClient client, Path in, Path out) {
  private static final Gson GSON =
      new GsonBuilder()
          .serializeNulls()
          .setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE)
          .create();

  record Sparse(int[] indices, float[] values) {}

  void run() throws IOException {
    documents();
    write(
        "query.json",
        client.encodeQuery(held(Files.readString(in.resolve("query.json"))), "items"));
    hits();
  }

  private void documents() throws IOException {
    var rows =
        Files.readAllLines(in.resolve("rows.jsonl")).stream().map(DocumentScenario::held).toList();
    DocumentOptions options = DocumentOptions.defaults().withRejects(true);
    Documents puts = client.encodeDocuments(rows, "items", options);
    Files.write(out.resolve("documents.jsonl"), puts.lines());
    try (var file = Files.newOutputStream(out.resolve("updates.jsonl"))) {
      client.encodeDocuments(rows.iterator(), "items", options.withUpdate(true)).writeTo(file);
    }
    List<String> requests = new ArrayList<>();
    for (Document put : puts) {
      requests.add(
          GSON.toJson(
              Map.of(
                  "id", put.id(), "method", put.method(), "path", put.path(), "body", put.body())));
    }
    Files.write(out.resolve("requests.jsonl"), requests);
    List<List<Object>> rejects = new ArrayList<>();
    for (Reject bad : puts.rejects()) {
      rejects.add(
          List.of(bad.row(), bad.id().orElseThrow(), bad.field().orElseThrow(), bad.reason()));
    }
    write("rejects.json", rejects);
  }

  /** A line of JSON in the types that a Java program would hold. */
  private static Map<String, Object> held(String line) {
    Map<String, Object> row =
        GSON.fromJson(line, new TypeToken<LinkedHashMap<String, Object>>() {});
    row.replaceAll((name, value) -> value == null ? null : held(name, value));
    return row;
  }

  private static Object held(String name, Object value) {
    var json = GSON.toJsonTree(value);
    return switch (name) {
      case "vector" -> GSON.fromJson(json, float[].class);
      case "scores" -> GSON.fromJson(json, new TypeToken<List<Float>>() {});
      case "created_at" -> Instant.parse((String) value);
      case "thumbnail" -> Base64.getDecoder().decode((String) value);
      case "tokens", "q_tokens", "grid" ->
          json.isJsonArray()
              ? GSON.fromJson(json, float[][].class)
              : GSON.fromJson(json, new TypeToken<Map<String, float[]>>() {});
      case "terms", "q_terms" ->
          json.getAsJsonObject().has("indices")
              ? GSON.fromJson(json, Sparse.class)
              : GSON.fromJson(json, new TypeToken<Map<String, Float>>() {});
      default -> value;
    };
  }

  private void hits() throws IOException {
    Hits hits = client.decodeDocuments(Files.readAllBytes(in.resolve("result.json")), "items");
    List<Integer> all = IntStream.range(0, hits.size()).boxed().toList();
    Map<String, Object> tensors = new LinkedHashMap<>();
    hits.tensors()
        .forEach(
            (name, field) ->
                tensors.put(
                    name,
                    all.stream()
                        .map(i -> field.get(i).map(DocumentScenario::shown).orElse(null))
                        .toList()));
    var fields = all.stream().map(hits::fields).toList();
    write(
        "hits.json",
        Map.of(
            "ids",
            hits.ids(),
            "relevance",
            hits.relevance(),
            "fields",
            fields,
            "tensors",
            tensors));
  }

  private static Map<String, Object> shown(Tensor tensor) {
    ElementType type = tensor.elementType();
    Object cells =
        type == ElementType.INT8
            ? tensor.toByteArray()
            : type == ElementType.FLOAT32 ? tensor.toFloatArray() : tensor.toDoubleArray();
    return Map.of("shape", tensor.shape(), "labels", tensor.labels(), "cells", cells);
  }

  private void write(String file, Object value) throws IOException {
    Files.writeString(out.resolve(file), GSON.toJson(value));
  }
}
