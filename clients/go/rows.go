package tensorwire

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
)

// Rows is the input of [EncodeRows]: a view, made by [Vectors], [Tensors] or [Unstack], of
// arrays that all become tensors of one type. The zero value has no rows.
type Rows[T Element] struct {
	count int
	at    func(i int) Tensor[T]
	err   error
}

// Vectors makes a row of each slice.
func Vectors[T Element](vectors [][]T) Rows[T] {
	lengths := make([]int, len(vectors))
	for i, vector := range vectors {
		lengths[i] = len(vector)
	}
	return Rows[T]{count: len(vectors), at: func(i int) Tensor[T] {
		return Tensor[T]{Data: vectors[i], Shape: lengths[i : i+1]}
	}}
}

// Tensors makes a row of each tensor. With a mapped type they may differ in their number of blocks.
func Tensors[T Element](tensors []Tensor[T]) Rows[T] {
	return Rows[T]{count: len(tensors), at: func(i int) Tensor[T] { return tensors[i] }}
}

// Unstack makes a row of each step along axis 0. The names are those of one row, and
// Labels holds those of all rows, one row after the other.
func Unstack[T Element](stacked Tensor[T]) Rows[T] {
	if len(stacked.Shape) == 0 || !stacked.fillsShape() {
		return Rows[T]{err: invalid("%d elements do not fill the shape %v, whose axis 0 must count the rows", len(stacked.Data), stacked.Shape)}
	}
	count := stacked.Shape[0]
	if labels := len(stacked.Labels); labels > 0 && (count == 0 || labels%count != 0) {
		return Rows[T]{err: invalid("%d labels cannot be shared equally among %d rows", labels, count)}
	}
	return Rows[T]{count: count, at: func(i int) Tensor[T] {
		return Tensor[T]{share(stacked.Data, i, count), stacked.Shape[1:], stacked.Indexed, stacked.Mapped, share(stacked.Labels, i, count)}
	}}
}

// EncodeRows encodes any number of rows as tensors of one type, and is the fast way through a
// corpus. The first bad row ends it with a [RowError], as does one whose type or length is another.
func EncodeRows[T Element](ctx context.Context, c *Client, rows Rows[T], options EncodeOptions) ([]Encoded, error) {
	if rows.err != nil {
		return nil, rows.err
	}
	encoded := make([]Encoded, rows.count)
	list, first := &encodeList[T]{c, rows, options}, noLength
	err := eachRow(ctx, c, list, func(i int, row Encoded) error {
		if encoded[i] = row; row.Type != encoded[0].Type {
			return unlikeFirstRow(row.Type, encoded[0].Type)
		}
		// PackBits pads and Truncate cuts, so the server may take rows of several lengths.
		if length := list.length(i); first == noLength {
			first = length
		} else if length != first && length != noLength {
			return unlikeRow("its length is %d, but the rows before it have %d", length, first)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return encoded, nil
}

// DecodedRows is the result of [DecodeRows].
type DecodedRows[T Element] struct {
	// Stacked holds the rows of a dense type. Its axis 0 counts them, and has no name.
	Stacked Tensor[T]
	// Tensors holds the rows of a mapped type.
	Tensors []Tensor[T]
	// Type is the type of each row.
	Type     string
	CellType CellType
}

// DecodeRows decodes any number of tensors of one type. Errors are as in [EncodeRows].
// With no rows, only [DecodeOptions.Type] can give the other axes.
func DecodeRows[T Element](ctx context.Context, c *Client, rows []Encoded, options DecodeOptions) (DecodedRows[T], error) {
	if len(rows) == 0 {
		return decodeNoRows[T](ctx, c, options)
	}
	var first Decoded[T]
	var all DecodedRows[T]
	err := eachRow(ctx, c, &decodeList[T]{c, rows, options}, func(i int, row Decoded[T]) error {
		if i == 0 {
			first, all = row, rowsLike(row, len(rows))
			all.reserve(rows, len(row.Data), options)
		}
		if row.Type != first.Type {
			return unlikeFirstRow(row.Type, first.Type)
		}
		if !slices.Equal(row.Indexed, first.Indexed) || !slices.Equal(row.Mapped, first.Mapped) {
			return unlikeFirstRow(row.order(), first.order())
		}
		if len(row.Mapped) > 0 {
			all.Tensors[i] = row.detached()
		} else {
			all.Stacked.Data = append(all.Stacked.Data, row.Data...)
		}
		return nil
	})
	if err != nil {
		return DecodedRows[T]{}, err
	}
	return all, nil
}

// decodeNoRows learns the axes from a tensor with no cells listed, so that only the server reads types.
func decodeNoRows[T Element](ctx context.Context, c *Client, options DecodeOptions) (DecodedRows[T], error) {
	if options.Type == "" || strings.Contains(options.Type, "[]") {
		return rowsLike(Decoded[T]{}, 0), nil
	}
	blank, err := Decode[T](ctx, c, Encoded{Data: []byte(`{"cells":[]}`), Format: FormatJSON}, options)
	if err != nil {
		return DecodedRows[T]{}, err
	}
	return rowsLike(blank, 0), nil
}

// rowsLike describes count rows like the given one, and has none of their elements yet.
func rowsLike[T Element](row Decoded[T], count int) DecodedRows[T] {
	rows := DecodedRows[T]{Type: row.Type, CellType: row.CellType}
	if len(row.Mapped) > 0 {
		rows.Tensors = make([]Tensor[T], count)
	} else {
		rows.Stacked = Tensor[T]{Shape: append([]int{count}, row.Shape...), Indexed: row.Indexed}
	}
	return rows
}

// reserve makes room for the stacked elements, but only as far as the input can back the
// claim that all rows are as long as the first.
func (r *DecodedRows[T]) reserve(rows []Encoded, rowLength int, options DecodeOptions) {
	if r.Tensors != nil {
		return
	}
	var trusted int64
	for _, row := range rows {
		trusted += int64(len(row.Data)) * options.elementsPerCell()
	}
	r.Stacked.Data = make([]T, 0, product([]int{len(rows), rowLength}, trusted))
}

func (d Decoded[T]) order() string {
	return fmt.Sprint("in the order ", slices.Concat(d.Mapped, d.Indexed))
}

// eachRow stops at the first row that fails, or that take refuses.
func eachRow[Request, Value any](ctx context.Context, c *Client, rows list[Request, Value], take func(i int, row Value) error) error {
	return eachResult(ctx, c, rows, func(i int, result Result[Value]) error {
		err := result.Err
		if err == nil {
			err = take(i, result.Value)
		}
		if err != nil {
			return &RowError{Row: i, Err: err}
		}
		return nil
	})
}

func unlikeFirstRow(found, first string) error {
	return unlikeRow("the row is %s, but row 0 is %s", found, first)
}

func unlikeRow(format string, args ...any) error {
	return &Error{
		Code: codes.InvalidArgument, Reason: "TYPE_MISMATCH",
		Message: fmt.Sprintf(format, args...) + "; tensors that differ go in a batch",
	}
}
