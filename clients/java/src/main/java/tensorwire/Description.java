package tensorwire;

import java.util.List;
import tensorwire.v1.DecodeResponse;

/** A {@link Decoded} whose elements went to a stream. */
public record Description(Layout layout, String type, CellType cellType) {
  static Description of(DecodeResponse header, List<String> labels) {
    return new Description(
        Layout.of(header.getTensor(), labels), header.getType(), CellType.of(header.getCellType()));
  }

  Decoded with(Elements elements) {
    return new Decoded(new Tensor(layout, elements), type, cellType);
  }
}
