package tensorwire;

/** An array, with the type of the tensor that it came from. */
public record Decoded(Tensor tensor, String type, CellType cellType) {}
