package tensorwire

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"google.golang.org/grpc/codes"

	"tensorwire/codecpb"
)

// TensorField is a tensor field or a feature of all documents. [RowsOf] gives its elements.
type TensorField struct {
	// Type is the type of each row.
	Type string
	// Element is ElementFloat64 for double cells, ElementFloat32 for float and bfloat16, or ElementInt8.
	Element ElementType
	// Missing tells for each document whether it lacks the field. Its row then has no blocks, or
	// else NaN, or 0 for int8.
	Missing []bool

	description Description
	rows        *codecpb.DecodeRowsResponse
}

func newTensorField(message *codecpb.TensorField) (*TensorField, error) {
	header := message.GetRows().GetHeader()
	description, err := describe(header)
	return &TensorField{description.Type, description.Element, nil, description, &codecpb.DecodeRowsResponse{Header: header}}, err
}

// add appends the rows of count documents.
func (f *TensorField) add(message *codecpb.TensorField, count int) error {
	rows, before := message.GetRows(), len(f.Missing)
	if found := rows.GetHeader().GetType(); found != f.Type {
		return &Error{
			Code: codes.InvalidArgument, Reason: "TYPE_MISMATCH",
			Message: fmt.Sprintf("%q is %s in the documents before row %d, and %s after that", message.Name, f.Type, before, found),
		}
	}
	f.Missing = append(f.Missing, make([]bool, count)...)
	for _, row := range message.Missing {
		if int64(row) >= int64(count) {
			return badReply("document %d lacks a field, of %d", row, count)
		}
		f.Missing[before+int(row)] = true
	}
	if before == 0 && rows != nil {
		f.rows = rows
		return nil
	}
	f.rows.Data, f.rows.BlockCounts = append(f.rows.Data, rows.GetData()...), append(f.rows.BlockCounts, rows.GetBlockCounts()...)
	f.rows.LabelText, f.rows.LabelLengths = append(f.rows.LabelText, rows.GetLabelText()...), append(f.rows.LabelLengths, rows.GetLabelLengths()...)
	return nil
}

// lackUpTo appends rows for documents that lack the field, until there are count.
func (f *TensorField) lackUpTo(count int) {
	lacking := count - len(f.Missing)
	f.Missing = append(f.Missing, slices.Repeat([]bool{true}, lacking)...)
	if len(f.description.Mapped) > 0 {
		f.rows.BlockCounts = append(f.rows.BlockCounts, make([]uint32, lacking)...)
		return
	}
	blank := []byte{0}
	switch f.Element {
	case ElementFloat64:
		blank = bytesOf([]float64{math.NaN()})
	case ElementFloat32:
		blank = bytesOf([]float32{float32(math.NaN())})
	}
	f.rows.Data = append(f.rows.Data, bytes.Repeat(blank, lacking*int(product(f.description.Shape, math.MaxInt32)))...)
}

// RowsOf returns a row for each document, with the axes and labels in the order of the schema. T
// must be the field's Element. The rows share the field's memory.
func RowsOf[T float64 | float32 | int8](field *TensorField) (DecodedRows[T], error) {
	if field == nil {
		return DecodedRows[T]{}, invalid("the documents have no such tensor field or feature")
	}
	if elementTypeOf[T]() != field.Element {
		return DecodedRows[T]{}, invalid("%s comes as %v, not as %T", field.Type, field.Element, *new(T))
	}
	all := rowsLike(withData[T](field.description, nil), len(field.Missing))
	if len(field.description.Mapped) == 0 {
		if all.Stacked.Data = elementsOf[T](field.rows.Data); !all.Stacked.fillsShape() {
			return DecodedRows[T]{}, badReply("%d elements came for the shape %v", len(all.Stacked.Data), all.Stacked.Shape)
		}
		return all, nil
	}
	rows := make([]Result[Decoded[T]], len(field.Missing))
	if err := splitRows(field.rows, rows); err != nil {
		return DecodedRows[T]{}, err
	}
	for i, row := range rows {
		all.Tensors[i] = row.Value.detached()
	}
	return all, nil
}
