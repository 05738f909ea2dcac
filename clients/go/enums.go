package tensorwire

import "tensorwire/codecpb"

// Format is an encoded form of a tensor. The zero value means binary.
type Format = codecpb.Format

// The encoded forms.
const (
	FormatBinary  = codecpb.Format_FORMAT_BINARY   // The content of a .tbf file.
	FormatHex     = codecpb.Format_FORMAT_HEX      // The cells of a dense tensor, without the type.
	FormatJSON    = codecpb.Format_FORMAT_JSON     // Vespa's tensor JSON.
	FormatJSONHex = codecpb.Format_FORMAT_JSON_HEX // JSON with hex for the dense parts.
	FormatLiteral = codecpb.Format_FORMAT_LITERAL  // A literal, as a query takes it.
)

func isText(format Format) bool {
	return format != codecpb.Format_FORMAT_UNSPECIFIED && format != FormatBinary
}

// CellType is how Vespa stores a cell. The zero value leaves the choice to the server.
type CellType = codecpb.CellType

// The cell types.
const (
	CellDouble   = codecpb.CellType_CELL_TYPE_DOUBLE
	CellFloat    = codecpb.CellType_CELL_TYPE_FLOAT
	CellBFloat16 = codecpb.CellType_CELL_TYPE_BFLOAT16
	CellInt8     = codecpb.CellType_CELL_TYPE_INT8
)

// ElementType is how a stream of bytes stores an element, always little-endian.
type ElementType = codecpb.ElementType

// The element types.
const (
	// ElementAsStored asks [Client.DecodeStream] for the cells' own type.
	ElementAsStored = codecpb.ElementType_ELEMENT_TYPE_UNSPECIFIED
	ElementFloat64  = codecpb.ElementType_ELEMENT_TYPE_FLOAT64
	ElementFloat32  = codecpb.ElementType_ELEMENT_TYPE_FLOAT32
	ElementFloat16  = codecpb.ElementType_ELEMENT_TYPE_FLOAT16
	ElementBFloat16 = codecpb.ElementType_ELEMENT_TYPE_BFLOAT16
	ElementInt8     = codecpb.ElementType_ELEMENT_TYPE_INT8
	ElementInt16    = codecpb.ElementType_ELEMENT_TYPE_INT16
	ElementInt32    = codecpb.ElementType_ELEMENT_TYPE_INT32
	ElementInt64    = codecpb.ElementType_ELEMENT_TYPE_INT64
	ElementUint8    = codecpb.ElementType_ELEMENT_TYPE_UINT8
	ElementUint16   = codecpb.ElementType_ELEMENT_TYPE_UINT16
	ElementUint32   = codecpb.ElementType_ELEMENT_TYPE_UINT32
	ElementUint64   = codecpb.ElementType_ELEMENT_TYPE_UINT64
	ElementBool     = codecpb.ElementType_ELEMENT_TYPE_BOOL
)

// Rounding says what becomes of a value that the target type cannot hold exactly. The
// zero value is Vespa's way between floating types, and RoundExact for integers.
type Rounding = codecpb.Rounding

// The ways to round.
const (
	RoundNearestEven = codecpb.Rounding_ROUNDING_NEAREST_EVEN
	RoundTowardZero  = codecpb.Rounding_ROUNDING_TOWARD_ZERO
	RoundExact       = codecpb.Rounding_ROUNDING_EXACT // Such a value is an error.
)

// Normalize says what each vector along the last axis is divided by. A vector of zeros stays zero.
type Normalize = codecpb.Normalize

// The ways to normalize.
const (
	NormalizeL2  = codecpb.Normalize_NORMALIZE_L2  // Its Euclidean length.
	NormalizeMax = codecpb.Normalize_NORMALIZE_MAX // Its greatest magnitude, so that a Scale of 127 uses all of int8.
)
