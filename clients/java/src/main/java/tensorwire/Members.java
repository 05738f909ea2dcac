package tensorwire;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.Map;

/** The names and values of a Java record or a map, in its own order. */
record Members(String[] names, Object[] values) {
  static final Members NONE = new Members(new String[0], new Object[0]);

  private record Components(String[] names, Method[] accessors) {}

  private static final ClassValue<Components> COMPONENTS =
      new ClassValue<>() {
        @Override
        protected Components computeValue(Class<?> type) {
          RecordComponent[] all = type.getRecordComponents();
          var accessors =
              Arrays.stream(all).map(RecordComponent::getAccessor).toArray(Method[]::new);
          // Records are often private to the class that uses them.
          Method.setAccessible(accessors, true);
          return new Components(
              Arrays.stream(all).map(RecordComponent::getName).toArray(String[]::new), accessors);
        }
      };

  /** Returns null for a value that has no members. */
  static Members of(Object value) {
    if (value instanceof Record record) {
      return ofRecord(record);
    }
    return value instanceof Map<?, ?> map ? ofMap(map) : null;
  }

  private static Members ofRecord(Record record) {
    Components components = COMPONENTS.get(record.getClass());
    Object[] values = new Object[components.names.length];
    for (int i = 0; i < values.length; i++) {
      try {
        values[i] = components.accessors[i].invoke(record);
      } catch (IllegalAccessException | InvocationTargetException e) {
        throw new IllegalArgumentException(components.names[i] + "() threw " + e.getCause(), e);
      }
    }
    return new Members(components.names, values);
  }

  private static Members ofMap(Map<?, ?> map) {
    int size = map.size();
    var members = new Members(new String[size], new Object[size]);
    int count = 0;
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      members.names[count] = Scalars.key(entry.getKey());
      members.values[count++] = entry.getValue();
    }
    if (count != size) {
      throw new IllegalArgumentException("a map changed while it was read");
    }
    return members;
  }

  int size() {
    return names.length;
  }

  Members only(int index) {
    return new Members(new String[] {names[index]}, new Object[] {values[index]});
  }
}
