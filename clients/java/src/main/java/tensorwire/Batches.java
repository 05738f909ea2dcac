package tensorwire;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import tensorwire.RecordWriter.Written;

/**
 * Cuts records into messages, and copies each before it asks for the next. Even no records are a
 * message, so that the mapping's name is checked.
 */
final class Batches implements Iterator<Batch> {
  private final Iterator<?> records;
  private final RecordWriter writer = new RecordWriter();

  /** The one that is being filled, or null after the last. */
  private Batch open = new Batch(0);

  Batches(Iterator<?> records) {
    this.records = Objects.requireNonNull(records);
  }

  /** All at once, to be sent any number of times. */
  static List<Batch> kept(List<?> records) {
    List<Batch> all = new ArrayList<>();
    new Batches(records.iterator()).forEachRemaining(batch -> all.add(batch.keep()));
    return all;
  }

  static Batch of(Object record) {
    var batch = new Batch(0);
    batch.add(new RecordWriter().write(record));
    return batch;
  }

  @Override
  public boolean hasNext() {
    return open != null;
  }

  @Override
  public Batch next() {
    Batch batch = open;
    while (records.hasNext()) {
      Written record = writer.write(records.next());
      if (!batch.hasRoomFor(record)) {
        open = new Batch(batch.firstRow + batch.rows());
        open.add(record);
        return batch;
      }
      batch.add(record);
    }
    open = null;
    return batch;
  }
}
