package tensorwire;

/** A {@link Decoded} whose elements went to a stream. */
public record Description(Layout layout, String type, CellType cellType) {}
