package tensorwire;

/** How Vespa stores a cell. */
public enum CellType {
  DOUBLE(tensorwire.v1.CellType.CELL_TYPE_DOUBLE),
  FLOAT(tensorwire.v1.CellType.CELL_TYPE_FLOAT),
  BFLOAT16(tensorwire.v1.CellType.CELL_TYPE_BFLOAT16),
  INT8(tensorwire.v1.CellType.CELL_TYPE_INT8);

  final tensorwire.v1.CellType wire;

  CellType(tensorwire.v1.CellType wire) {
    this.wire = wire;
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
