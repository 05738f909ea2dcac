package tensorwire;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import tensorwire.RecordWriter.Fault;
import tensorwire.RecordWriter.Written;
import tensorwire.v1.Column;

/** A copy of the records of one message. Any run of them can be sent. */
final class Batch {
  final long firstRow;

  /** By the row's number in this batch. */
  final Map<Integer, Fault> faults = new HashMap<>();

  private final Buffer records = new Buffer();
  private final List<Integer> ends = new ArrayList<>();
  private final Map<Beside.Kind, ColumnBuilder> columns = new LinkedHashMap<>();
  private long size;
  private boolean kept;

  Batch(long firstRow) {
    this.firstRow = firstRow;
  }

  int rows() {
    return ends.size();
  }

  long size() {
    return size;
  }

  boolean hasRoomFor(Written record) {
    return rows() == 0
        || rows() < Sizes.MESSAGE_ITEMS && size + record.size() <= Sizes.MESSAGE_INPUT;
  }

  void add(Written record) {
    if (record.fault() != null) {
      faults.put(rows(), record.fault());
    }
    for (Beside array : record.arrays()) {
      columns.computeIfAbsent(array.kind(), ColumnBuilder::new).add(rows(), array);
    }
    records.room(record.json().remaining()).put(record.json());
    ends.add(records.size());
    size += record.size();
  }

  ByteString records(int start, int end) {
    return records.slice(startOf(start), startOf(end));
  }

  private int startOf(int row) {
    return row == 0 ? 0 : ends.get(row - 1);
  }

  List<Column> columns(int start, int end) {
    List<Column> built = new ArrayList<>();
    for (ColumnBuilder builder : columns.values()) {
      Column column = builder.build(start, end).build();
      if (column.getRowsCount() > 0) {
        built.add(column);
      }
    }
    return built;
  }

  /** Keeps it whole when it has been answered, for a call that may have to start again. */
  Batch keep() {
    kept = true;
    return this;
  }

  void answered() {
    if (!kept) {
      records.release();
      columns.values().forEach(ColumnBuilder::release);
    }
  }
}
