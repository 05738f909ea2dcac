package tensorwire;

/** How Vespa stores a cell. */
public enum CellType {
  DOUBLE(tensorwire.v1.CellType.CELL_TYPE_DOUBLE, ElementType.FLOAT64),
  FLOAT(tensorwire.v1.CellType.CELL_TYPE_FLOAT, ElementType.FLOAT32),
  BFLOAT16(tensorwire.v1.CellType.CELL_TYPE_BFLOAT16, ElementType.BFLOAT16),
  INT8(tensorwire.v1.CellType.CELL_TYPE_INT8, ElementType.INT8);

  final tensorwire.v1.CellType wire;
  final ElementType element;

  CellType(tensorwire.v1.CellType wire, ElementType element) {
    this.wire = wire;
    this.element = element;
  }

  static CellType of(tensorwire.v1.CellType wire) {
    for (CellType type : values()) {
      if (type.wire == wire) {
        return type;
      }
    }
    throw TensorwireException.unexpected("the cell type " + wire);
  }
}
