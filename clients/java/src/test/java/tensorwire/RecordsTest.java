package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tensorwire.NestedTest.map;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Each value of a record arrives as it is, or is that row's error. */
class RecordsTest extends WithMappings {
  private enum Size {
    LARGE {
      @Override
      public String toString() {
        return "L";
      }
    }
  }

  private record Sparse(List<Long> indices, double[] values) {}

  private record Stock(int oslo, Optional<Integer> bergen) {}

  private record Broken(String sku) {
    @Override
    public String sku() {
      throw new IllegalStateException("broken");
    }
  }

  private static Map<Object, Object> row(String column, Object value) {
    return map("sku", "a", "part", 0, "name", "n", column, value);
  }

  /** The JSON has single quotes for double ones. */
  private static void assertGives(String json, String column, Object... values) {
    for (Object value : values) {
      String body = client.encodeDocuments(List.of(row(column, value)), ITEMS).get(0).body();
      String field = json == null ? "" : "," + json.replace('\'', '"');
      assertEquals("{\"fields\":{\"title\":\"n\"" + field + "}}", body);
    }
  }

  @Test
  void textsAndTimes() {
    String id = "0123abcd-0000-4000-8000-00000000cafe";
    assertGives("'text':'" + id + "'", "text", UUID.fromString(id), new StringBuilder(id));
    assertGives("'text':'LARGE'", "text", Size.LARGE, Optional.of(Size.LARGE));
    assertGives("'text':'é\u2028東🦊\\'\\\\\\n?'", "text", "é\u2028東🦊\"\\\n?");
    assertGives("'text':'2024-05-01T12:00:00'", "text", LocalDateTime.of(2024, 5, 1, 12, 0));
    Instant day = Instant.parse("2024-05-01T00:00:00Z");
    var oslo = day.atZone(ZoneId.of("Europe/Oslo"));
    assertGives(
        "'created':1714521600",
        "created_at",
        day,
        oslo,
        oslo.toOffsetDateTime(),
        LocalDate.of(2024, 5, 1));
    assertGives(
        "'tags':['a','b']",
        "tags",
        List.of('a', "b"),
        new String[] {"a", "b"},
        new TreeSet<>(Set.of("b", "a")));
    assertGives(null, "text", null, Optional.empty(), OptionalInt.empty());
  }

  @Test
  void numbersKeepTheirDigits() {
    assertGives(
        "'created':" + Long.MAX_VALUE,
        "created_at",
        Long.MAX_VALUE,
        BigInteger.valueOf(Long.MAX_VALUE));
    assertGives("'created':" + (1L << 40), "created_at", 0x1p40f, 0x1p40);
    assertGives("'year':7", "year", (byte) 7, 7f, OptionalInt.of(7));
    var price = new BigDecimal("0.10000000000000000001");
    assertGives("'text':'" + price + "'", "text", price);
    assertGives("'tags':['" + price + "','1']", "tags", List.of(price, 1));
    assertGives(
        "'tags':['9007199254740993']",
        "tags",
        List.of((1L << 53) + 1),
        new long[] {(1L << 53) + 1});
    assertGives(
        "'scores':[0.1,'NaN','-Infinity']",
        "scores",
        new float[] {0.1f, Float.NaN, Float.NEGATIVE_INFINITY},
        List.of(0.1f, Double.NaN, Float.NEGATIVE_INFINITY));
    assertGives("'stock':{'oslo':3}", "stock", Map.of("oslo", 3), new Stock(3, Optional.empty()));
    assertGives("'stock':{'LARGE':3,'5':4,'':5}", "stock", map(Size.LARGE, 3, 5, 4, "", 5));
    assertGives("'stock':{'size':3}", "stock", Map.of("size", 3));
  }

  @Test
  void vectorsInEveryShape() {
    assertGives(
        "'grid':{'type':'tensor<float>(x[3],y[2])','values':'3F800000408000004000000040A000004040000040C00000'}",
        "grid",
        new float[][] {{1, 2, 3}, {4, 5, 6}},
        new short[] {1, 2, 3, 4, 5, 6},
        List.of(new double[] {1, 2, 3}, new double[] {4, 5, 6}),
        List.of(List.of(1f, 2f, 3f), List.of(4f, 5f, 6f)),
        List.of(List.of(1, 2.0, 3L), new int[] {4, 5, 6}),
        Tensor.of(new long[] {1, 2, 3, 4, 5, 6}, 2, 3),
        Tensor.fromBase64("AQIDBAUG", ElementType.INT8));
    assertGives(
        "'terms':{'type':'tensor<float>(term{})','cells':{'3':0.5,'7':2.0}}",
        "terms",
        map("3", 0.5f, 7, 2f),
        map(3L, 0.5, "7", 2),
        Map.of("indices", new int[] {3, 7}, "values", List.of(0.5f, 2f)),
        Map.of("indices", List.of("3", "7"), "values", new float[] {0.5f, 2}),
        new Sparse(List.of(3L, 7L), new double[] {0.5, 2}),
        Tensor.of(map(3, 0.5, 7, 2)),
        Encoded.of("{\"cells\":{\"3\":0.5,\"7\":2}}", Format.JSON));
    assertGives(
        "'terms':{'type':'tensor<float>(term{})','cells':{'-1':1.0,'4294967297':2.0}}",
        "terms",
        new Sparse(List.of(-1L, (1L << 32) + 1), new double[] {1, 2}));
    assertGives(
        "'tokens':{'type':'tensor<int8>(token{},x[2])','blocks':{'東':'01FE','b':'0304'}}",
        "tokens",
        map("東", new int[] {1, -2}, "b", new int[] {3, 4}),
        Tensor.of(map("東", new byte[] {1, -2}, "b", new byte[] {3, 4})));
    assertGives(
        "'tokens':{'type':'tensor<int8>(token{},x[2])','blocks':{}}",
        "tokens",
        new float[0][],
        List.of(),
        Map.of(),
        Tensor.of(Map.of()));
    assertGives(
        "'thumbnail':'AAH/'",
        "thumbnail",
        new byte[] {0, 1, -1},
        "AAH/",
        ByteBuffer.wrap(new byte[] {9, 0, 1, -1}).position(1));
  }

  @Test
  void aNullAndAnAbsentMemberStayApart() {
    var written =
        new RecordWriter().write(map("a", null, "b", Optional.empty(), "c", map("d", null)));
    assertEquals(
        "{\"a\":null,\"b\":null,\"c\":{\"d\":null}}\n", UTF_8.decode(written.json()).toString());
  }

  @Test
  void vectorsTravelAsBytes() {
    var written =
        new RecordWriter()
            .write(
                map(
                    "a",
                    VECTOR,
                    "b",
                    List.of(1.0),
                    "c",
                    new int[1][1],
                    "d",
                    Map.of("k", 1f),
                    "e",
                    Map.of("k", VECTOR),
                    "f",
                    new Sparse(List.of(1L), new double[1]),
                    "g",
                    new byte[1]));
    assertEquals(7, written.arrays().size());
  }

  private static void assertRejected(String field, String column, Object... values) {
    for (Object value : values) {
      List<?> records = List.of(items(1, 1).get(0), row(column, value), items(2, 1).get(1));
      Documents documents = client.encodeDocuments(records, ITEMS, REJECTS);
      assertEquals(
          new String(client.encodeDocuments(items(2, 1), ITEMS).lines(), UTF_8),
          new String(documents.lines(), UTF_8));
      assertEquals(List.of(0L, 2L), documents.stream().map(Document::row).toList());
      Reject reject = documents.rejects().get(0);
      assertEquals(
          "1 a#0 " + field,
          reject.row() + " " + reject.id().orElse("") + " " + reject.field().orElse(""),
          reject.message());
      var error =
          assertThrows(TensorwireException.class, () -> client.encodeDocuments(records, ITEMS));
      assertEquals(reject.reason() + ": " + reject.message(), error.getMessage());
      assertEquals(
          List.of(OptionalInt.of(1), reject.id(), reject.field()),
          List.of(error.row(), error.id(), error.field()));
    }
  }

  @Test
  void whatCannotArriveAsItIsFailsAlone() {
    List<Object> endless = new ArrayList<>();
    endless.add(endless);
    assertRejected(
        "text", "text", "a\uD800", "\uDC00b", '\uD800', new Object(), new Date(), new char[1]);
    assertRejected(
        "tags",
        "tags",
        List.of("\uD83E", "\uDD8A"),
        endless,
        List.of(Tensor.of(VECTOR)),
        Arrays.asList("a", null));
    assertRejected("year", "year", Double.NaN, Float.POSITIVE_INFINITY, 0.5);
    assertRejected(
        "terms",
        "terms",
        map("\uD83E", 1f, "\uDD8A", 2f),
        map("a\uD83E", 1f),
        map(1, 1f, "1", 2f),
        map(null, 1f),
        map(List.of("a"), 1f),
        new Sparse(List.of(1L, 2L), new double[1]),
        Tensor.of(new float[2]).withLabels(List.of("a", "b", "c")));
    assertRejected(
        "grid",
        "grid",
        new float[][] {{1, 2}, {3, 4, 5, 6}},
        new float[][] {{1, 2, 3}, null},
        List.of(List.of(1f, 2f, 3f, 4f), List.of(5f, 6f)),
        Arrays.asList(1f, 2f, 3f, 4f, 5f, null),
        Tensor.of(new float[7], 2, 3),
        Tensor.of(new float[6], 2, 3).withIndexedDimensions("x", "y"));
  }

  @Test
  void whatIsNoRecordFailsAlone() {
    List<?> records =
        Arrays.asList(null, "text", new Broken("a"), map(null, 1), items(1, 1).get(0));
    Documents documents = client.encodeDocuments(records, ITEMS, REJECTS);
    assertEquals(ids(1), ids(documents));
    List<String> words =
        List.of("found null", "found a java.lang.String", "sku() threw", "a key is null");
    for (int row = 0; row < words.size(); row++) {
      String message = documents.rejects().get(row).message();
      assertTrue(message.startsWith("row " + row + ": " + words.get(row)), message);
    }
  }
}
