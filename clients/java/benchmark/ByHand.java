import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/**
 * What a careful backend writes for itself: Jackson's streaming writer with its fast numbers, hex
 * into one buffer, and hits bound to records.
 */
final class ByHand {
  record Result(Root root) {}

  record Root(List<Hit> children) {}

  record Hit(String id, double relevance, Fields fields) {}

  record Fields(String title, String text, int year, Dense embedding) {}

  record Dense(String type, float[] values) {}

  static final ObjectMapper JACKSON =
      new ObjectMapper(
              new JsonFactoryBuilder()
                  .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
                  .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
                  .rootValueSeparator("\n")
                  .build())
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  private static final byte[] DIGITS = "0123456789ABCDEF".getBytes(US_ASCII);

  private final byte[] hex = new byte[768 * 4];

  void hex(List<Corpus.Passage> passages, OutputStream out) throws IOException {
    try (JsonGenerator json = JACKSON.createGenerator(out)) {
      for (var passage : passages) {
        begin(json, passage);
        json.writeFieldName("embedding");
        json.writeRawUTF8String(hex, 0, bfloat16(passage.vector()));
        json.writeFieldName("bits");
        json.writeRawUTF8String(hex, 0, bits(passage.vector()));
        end(json);
      }
    }
  }

  void numbers(List<Corpus.Passage> passages, OutputStream out) throws IOException {
    try (JsonGenerator json = JACKSON.createGenerator(out)) {
      for (var passage : passages) {
        begin(json, passage);
        json.writeArrayFieldStart("embedding");
        for (float cell : passage.vector()) {
          json.writeNumber(cell);
        }
        json.writeEndArray();
        json.writeArrayFieldStart("bits");
        for (int at = 0; at < passage.vector().length; at += 8) {
          json.writeNumber((byte) packed(passage.vector(), at));
        }
        json.writeEndArray();
        end(json);
      }
    }
  }

  void tokens(List<Corpus.Tokens> records, OutputStream out) throws IOException {
    try (JsonGenerator json = JACKSON.createGenerator(out)) {
      for (var record : records) {
        begin(json, record.id());
        json.writeObjectFieldStart("tokens");
        json.writeObjectFieldStart("blocks");
        int label = 0;
        for (float[] token : record.token_vectors()) {
          json.writeFieldId(label++);
          json.writeRawUTF8String(hex, 0, bits(token));
        }
        json.writeEndObject();
        json.writeEndObject();
        end(json);
      }
    }
  }

  void terms(List<Corpus.Terms> records, OutputStream out) throws IOException {
    try (JsonGenerator json = JACKSON.createGenerator(out)) {
      for (var record : records) {
        begin(json, record.id());
        json.writeObjectFieldStart("terms");
        json.writeObjectFieldStart("cells");
        for (var term : record.terms().entrySet()) {
          json.writeNumberField(term.getKey(), term.getValue());
        }
        json.writeEndObject();
        json.writeEndObject();
        end(json);
      }
    }
  }

  private static void begin(JsonGenerator json, Corpus.Passage passage) throws IOException {
    begin(json, passage.id());
    json.writeStringField("title", passage.title());
    json.writeStringField("text", passage.text());
    json.writeNumberField("year", passage.year());
  }

  private static void begin(JsonGenerator json, String id) throws IOException {
    json.writeStartObject();
    json.writeStringField("put", "id:docs:passage::" + id);
    json.writeObjectFieldStart("fields");
  }

  private static void end(JsonGenerator json) throws IOException {
    json.writeEndObject();
    json.writeEndObject();
  }

  /** Returns the number of digits. */
  private int bfloat16(float[] vector) {
    for (int i = 0; i < vector.length; i++) {
      int bits = Float.floatToRawIntBits(vector[i]);
      putByte(4 * i, bits >> 24);
      putByte(4 * i + 2, bits >> 16);
    }
    return 4 * vector.length;
  }

  private int bits(float[] vector) {
    for (int at = 0; at < vector.length; at += 8) {
      putByte(at / 4, packed(vector, at));
    }
    return vector.length / 4;
  }

  private static int packed(float[] vector, int at) {
    int bits = 0;
    for (int i = 0; i < 8; i++) {
      bits = bits << 1 | (vector[at + i] > 0 ? 1 : 0);
    }
    return bits;
  }

  private void putByte(int at, int value) {
    hex[at] = DIGITS[value >> 4 & 15];
    hex[at + 1] = DIGITS[value & 15];
  }
}
