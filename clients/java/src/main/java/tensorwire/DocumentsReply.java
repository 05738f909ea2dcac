package tensorwire;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import tensorwire.RecordWriter.Fault;
import tensorwire.v1.BadRow;
import tensorwire.v1.EncodeDocumentsResponse;

/** Cuts a reply into its documents, which share its buffer. Every byte must belong to one. */
final class DocumentsReply {
  private final EncodeDocumentsResponse reply;
  private final Batch batch;
  private final Cutter lines;
  private final Cutter ids;
  private int linesTaken;
  private int errorsTaken;

  DocumentsReply(EncodeDocumentsResponse reply, Batch batch) {
    this.reply = reply;
    this.batch = batch;
    lines = new Cutter(reply.getLines());
    ids = new Cutter(reply.getIdText());
  }

  /**
   * Reads the reply to the batch's rows from start up to end. With no rejects, a bad one ends it.
   */
  Documents read(int start, int end, boolean listRejects) {
    int count = reply.getLineLengthsCount();
    RowsReply.check(count + reply.getErrorsCount() == end - start, "lines");
    RowsReply.check(
        reply.getIdLengthsCount() == count && reply.getBodyStartsCount() == count, "ids");
    List<Document> documents = new ArrayList<>(count);
    List<Reject> rejects = new ArrayList<>();
    for (int index = start; index < end; index++) {
      long row = batch.firstRow + index;
      BadRow bad = errorOf(row);
      Document document = bad == null ? nextDocument(row) : null;
      Fault fault = batch.faults.get(index);
      if (fault != null) {
        // The server had only a part of the record, so its line must go nowhere.
        String key = document != null ? document.key() : bad.hasId() ? bad.getId() : null;
        bad = fault.asBadRow(row, key);
      }
      if (bad == null) {
        documents.add(document);
      } else if (listRejects) {
        rejects.add(Reject.of(bad));
      } else {
        return result(documents, rejects, TensorwireException.of(bad));
      }
    }
    lines.finish();
    ids.finish();
    return result(documents, rejects, null);
  }

  private BadRow errorOf(long row) {
    boolean has =
        errorsTaken < reply.getErrorsCount() && reply.getErrors(errorsTaken).getRow() == row;
    return has ? reply.getErrors(errorsTaken++) : null;
  }

  private Document nextDocument(long row) {
    RowsReply.check(linesTaken < reply.getLineLengthsCount(), "errors");
    int index = linesTaken++;
    ByteString line = lines.take(reply.getLineLengths(index));
    int bodyStart = reply.getBodyStarts(index);
    RowsReply.check(bodyStart > "{\"".length() && bodyStart < line.size(), "bodies");
    return new Document(row, ids.take(reply.getIdLengths(index)), line, bodyStart);
  }

  private Documents result(List<Document> kept, List<Reject> rejects, TensorwireException failure) {
    List<ByteString> text =
        kept.size() == reply.getLineLengthsCount()
            ? List.of(reply.getLines())
            : List.of(ByteString.copyFrom(kept.stream().map(Document::line).toList()));
    return new Documents(kept, text, rejects, reply.getWarningsList(), reply.getDigest(), failure);
  }
}
