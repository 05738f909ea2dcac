package interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.yahoo.document.Document;
import com.yahoo.document.DocumentOperation;
import com.yahoo.document.DocumentPut;
import com.yahoo.document.DocumentType;
import com.yahoo.document.DocumentTypeManager;
import com.yahoo.document.TensorDataType;
import com.yahoo.document.datatypes.TensorFieldValue;
import com.yahoo.document.json.DocumentOperationType;
import com.yahoo.document.json.JsonReader;
import com.yahoo.language.Language;
import com.yahoo.schema.RankProfile;
import com.yahoo.schema.parser.ParseException;
import com.yahoo.schema.parser.ParsedSchema;
import com.yahoo.schema.parser.SchemaParser;
import com.yahoo.schema.parser.SimpleCharStream;
import com.yahoo.search.schema.internal.TensorConverter;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import com.yahoo.vespa.model.application.validation.ConstantTensorJsonValidator;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.StringReader;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;

/** The classes with which Vespa reads feeds, queries, constants and schemas. */
final class Vespa {
  private static final JsonFactory JSON = new JsonFactory();

  private Vespa() {}

  /** Reads the body of a put, for a document with the one field. */
  static Tensor fed(String field, TensorType type, String body) {
    var document = new DocumentType("doc");
    document.addField(field, new TensorDataType(type));
    var put = (DocumentPut) operation(document, DocumentOperationType.PUT, body);
    return tensor(put.getDocument(), field);
  }

  /** Reads the body of a request to /document/v1. */
  static DocumentOperation operation(DocumentType type, DocumentOperationType kind, String body) {
    var types = new DocumentTypeManager();
    types.register(type);
    return new JsonReader(types, stream(body), JSON)
        .readSingleDocumentStreaming(kind, "id:test:" + type.getName() + "::1")
        .operation();
  }

  static Tensor tensor(Document document, String field) {
    return ((TensorFieldValue) document.getFieldValue(field)).getTensor().orElseThrow();
  }

  /** Reads the value of a query's parameter, for an input of the type. */
  static Tensor input(TensorType type, String value) {
    return new TensorConverter(Map.of())
        .convertTo(type, "query(q)", value, Language.UNKNOWN, Map.of(), null, null);
  }

  /** Makes parameters of a query's JSON body, as the search handler does. */
  static Map<?, ?> parameters(String body) {
    try {
      Class<?> flattener = Class.forName("com.yahoo.search.handler.Json2SingleLevelMap");
      Constructor<?> constructor = flattener.getDeclaredConstructor(InputStream.class);
      constructor.setAccessible(true);
      return (Map<?, ?>) call(flattener, "parse", constructor.newInstance(stream(body)));
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  /** Checks a .json constant, as a deployment does. */
  static void validateConstant(TensorType type, String json) {
    new ConstantTensorJsonValidator(type).validate("constant.json", new StringReader(json));
  }

  /** Returns what the grammar makes of a path after "file:". */
  static String constantPath(String path) throws ParseException {
    String schema =
        """
        schema s {
            document s {}
            constant c {
                file: %s
                type: tensor<float>(d0[1])
            }
        }
        """
            .formatted(path);
    ParsedSchema parsed =
        new SchemaParser(new SimpleCharStream(schema), (level, message) -> {}).schema();
    List<?> constants = (List<?>) call(ParsedSchema.class, "getConstants", parsed);
    return ((RankProfile.Constant) constants.get(0)).valuePath().orElseThrow();
  }

  /** Calls a method that Vespa keeps to its package. */
  private static Object call(Class<?> owner, String name, Object target) {
    try {
      Method method = owner.getDeclaredMethod(name);
      method.setAccessible(true);
      return method.invoke(target);
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  private static InputStream stream(String text) {
    return new ByteArrayInputStream(text.getBytes(UTF_8));
  }
}
