package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Results, pages and visits, in one part and in several. */
class HitsTest extends WithMappings {
  /** With this text, each line is a part of its own, and four are a long body. */
  private static final String LONG = "'text':'" + "t".repeat(1 << 20) + "'";

  private static Hits decode(String... lines) {
    return client.decodeDocuments(
        String.join("\r\n", lines).replace('\'', '"').getBytes(UTF_8), ITEMS);
  }

  private static String result(String fields) {
    return "{'root':{'children':[{'id':'id:n:doc::1','relevance':0.5,'fields':{" + fields + "}}]}}";
  }

  private static String page(String fields, String more) {
    return "{'documents':[{'id':'id:n:doc::1','fields':{" + fields + "}}]" + more + "}";
  }

  @Test
  void whatIsDecodedCanBeFedAgain() {
    var record =
        Map.of(
            "sku",
            "a",
            "part",
            0,
            "name",
            "東",
            "created_at",
            Long.MAX_VALUE,
            "vector",
            VECTOR,
            "terms",
            Map.of("fox", 0.1f));
    Documents fed = client.encodeDocuments(List.of(record, items(2, 1).get(1)), ITEMS);
    Hits hits = client.decodeDocuments(fed.lines(), ITEMS);
    assertEquals(ids(2), hits.ids());
    assertArrayEquals(new double[] {Double.NaN, Double.NaN}, hits.relevance());
    assertEquals(Map.of("title", "東", "created", Long.MAX_VALUE), hits.fields(0));
    assertArrayEquals(
        new byte[] {-45, -45}, hits.tensors().get("bits").rows().stacked().toByteArray());
    TensorField terms = hits.tensors().get("terms");
    assertEquals(Set.of(1), terms.missing());
    assertEquals(Optional.empty(), terms.get(1));
    var values =
        Map.of(
            "vector", hits.tensors().get("embedding").get(0).get(), "q_terms", terms.get(0).get());
    assertEquals(
        client.encodeQuery(Map.of("vector", VECTOR, "q_terms", Map.of("fox", 0.1f)), ITEMS),
        client.encodeQuery(values, ITEMS));
  }

  @Test
  void aFeatureOfOnlySomePartsIsMissingInTheOthers() {
    String features =
        ",'matchfeatures':{'f':2,'m':{'type':'tensor<int8>(k{},x[1])','blocks':{'a':[3]}}}";
    Hits hits =
        decode(
            result(LONG), result(LONG + features), result(LONG + ",'short':[1,2]"), result(LONG));
    TensorField scalar = hits.tensors().get("matchfeatures.f");
    assertEquals(Set.of(0, 2, 3), scalar.missing());
    double none = Double.NaN;
    assertArrayEquals(new double[] {none, 2, none, none}, scalar.rows().stacked().toDoubleArray());
    TensorField mixed = hits.tensors().get("matchfeatures.m");
    assertEquals(List.of("a"), mixed.get(1).get().labels());
    assertArrayEquals(new long[] {0, 1}, mixed.rows().get(3).tensor().shape());
    assertEquals(Set.of(0, 1, 3), hits.tensors().get("short").missing());

    String other = ",'matchfeatures':{'f':{'type':'tensor(x[1])','values':[1]}}";
    var error =
        assertThrows(
            TensorwireException.class,
            () ->
                decode(result(LONG + features), result(LONG), result(LONG), result(LONG + other)));
    assertEquals("TYPE_MISMATCH", error.reason());
  }

  @Test
  void onlyTheLastPageTellsWhetherMoreFollow() {
    String more = page(LONG, ",'continuation':'abc'");
    Hits cut = decode(more, more, more, more);
    assertTrue(cut.incomplete());
    assertEquals(1, cut.warnings().size());
    Hits whole = decode(more, more, more, page(LONG, ""));
    assertFalse(whole.incomplete());
    assertEquals(List.of(), whole.warnings());
    assertTrue(
        decode("{'root':{'coverage':{'coverage':50,'full':false,'degraded':{'timeout':true}}}}")
            .incomplete());
  }

  @Test
  void aResultWithNoHitsStillHasTheSchemasFields() {
    Hits none = decode("{'root':{'id':'toplevel','relevance':1,'fields':{'totalCount':0}}}");
    assertEquals(0, none.size());
    assertFalse(none.incomplete());
    assertArrayEquals(
        new float[0], none.tensors().get("embedding").rows().stacked().toFloatArray());
  }

  @Test
  void anErrorNamesItsRowInTheWholeBody() {
    String line = "{'id':'id:n:doc::1','fields':{" + LONG + "}}";
    String bad = "{'id':'id:n:doc::2','fields':{'short':[1]}}";
    var error = assertThrows(TensorwireException.class, () -> decode(line, line, line, line, bad));
    assertEquals(
        "4 id:n:doc::2 short",
        error.row().getAsInt() + " " + error.id().get() + " " + error.field().get());
  }
}
