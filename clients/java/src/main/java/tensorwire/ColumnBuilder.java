package tensorwire;

import java.util.ArrayList;
import java.util.List;
import tensorwire.v1.Column;

/** Copies the arrays of one kind that the records of a message have. */
final class ColumnBuilder {
  /** An array, and where its bytes end. */
  private record Mark(int row, int length, int[] labels, int dataEnd, int textEnd) {}

  private static final Mark START = new Mark(-1, 0, null, 0, 0);

  private final Beside.Kind kind;
  private final List<Mark> marks = new ArrayList<>();
  private final Buffer data = new Buffer();
  private final Buffer labelText = new Buffer();

  ColumnBuilder(Beside.Kind kind) {
    this.kind = kind;
  }

  void add(int row, Beside array) {
    int size = (int) array.elements().size();
    array.elements().put(0, size, data.room(size));
    labelText.room(array.labelText().length).put(array.labelText());
    marks.add(new Mark(row, array.length(), array.labels(), data.size(), labelText.size()));
  }

  /** The column for the rows from start up to end. */
  Column.Builder build(int start, int end) {
    var column = Column.newBuilder().setName(kind.name()).addAllShape(kind.shape());
    if (kind.type() != null) {
      column.setElementType(kind.type().wire);
    }
    Mark before = START;
    Mark last = START;
    for (Mark mark : marks) {
      if (mark.row >= end) {
        break;
      } else if (mark.row < start) {
        before = mark;
      } else {
        describe(mark, column.addRows(mark.row - start));
      }
      last = mark;
    }
    return column
        .setData(data.slice(before.dataEnd, last.dataEnd))
        .setLabelText(labelText.slice(before.textEnd, last.textEnd));
  }

  private void describe(Mark mark, Column.Builder column) {
    column.addLengths(mark.length);
    for (int label : mark.labels) {
      if (kind.numbered()) {
        column.addLabelNumbers(label);
      } else {
        column.addLabelLengths(label);
      }
    }
  }

  void release() {
    data.release();
    labelText.release();
  }
}
