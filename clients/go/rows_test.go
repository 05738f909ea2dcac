package tensorwire_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tw "tensorwire"
	"tensorwire/codecpb"
)

func texts(encoded []tw.Encoded) (all []string) {
	for _, e := range encoded {
		all = append(all, e.Text())
	}
	return all
}

func inFormat(format tw.Format, texts ...string) (all []tw.Encoded) {
	for _, text := range texts {
		all = append(all, tw.Encoded{Data: []byte(text), Format: format})
	}
	return all
}

func wantRowError(t *testing.T, err error, row int, reason string) {
	t.Helper()
	var e *tw.RowError
	if !errors.As(err, &e) || e.Row != row {
		t.Fatalf("got %v, want an error in row %d", err, row)
	}
	wantError(t, err, codes.InvalidArgument, reason)
	equal(t, status.Code(err), codes.InvalidArgument)
}

func TestDenseRowsGoBothWays(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	matrix := tw.Tensor[float32]{Data: ramp(3000 * 384), Shape: []int{3000, 24, 16}, Indexed: []string{"y", "x"}}
	for _, format := range formats {
		options := tw.EncodeOptions{Type: "tensor<float>(y[24],x[16])", Format: format}
		rows := must(tw.EncodeRows(ctx, c.Client, tw.Unstack(matrix), options))(t)
		c.wantCalls(t, slices.Repeat([]string{"EncodeRows"}, 5)...)
		for _, i := range []int{0, 341, 2999} {
			equal(t, rows[i], must(tw.Encode(ctx, c.Client, tw.Tensor[float32]{Data: matrix.Vectors()[i]}, options))(t))
		}
		decoded := must(tw.DecodeRows[float32](ctx, c.Client, rows, tw.DecodeOptions{Type: options.Type}))(t)
		equal(t, decoded, tw.DecodedRows[float32]{Stacked: matrix, Type: "tensor<float>(x[16],y[24])", CellType: tw.CellFloat})
		c.calls = nil
	}
}

func TestSlicesAreRows(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	vectors := [][]int8{{1, 2}, {-3, 4}, {5, 6}}
	rows := must(tw.EncodeRows(ctx, c.Client, tw.Vectors(vectors), tw.EncodeOptions{Format: tw.FormatHex}))(t)
	_ = append(rows[0].Data, "the next row must not change"[:4]...)
	equal(t, texts(rows), []string{"0102", "FD04", "0506"})
	equal(t, must(tw.DecodeRows[int8](ctx, c.Client, rows, tw.DecodeOptions{}))(t).Stacked.Vectors(), vectors)
}

func TestMappedRowsMayBeRaggedOrEmpty(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	var tensors []tw.Tensor[float32]
	for i, blocks := range []int{0, 2, 0, 0, 1, 3, 0} {
		tensor := tw.Tensor[float32]{Shape: []int{blocks, 2}, Indexed: []string{"x"}, Mapped: []string{"q", "p"}}
		for block := range blocks {
			tensor.Data = append(tensor.Data, float32(i), float32(block))
			tensor.Labels = append(tensor.Labels, "東京"+strconv.Itoa(block), strconv.Itoa(i))
		}
		tensors = append(tensors, tensor)
	}
	for _, format := range []tw.Format{tw.FormatBinary, tw.FormatJSON, tw.FormatJSONHex, tw.FormatLiteral} {
		rows := must(tw.EncodeRows(ctx, c.Client, tw.Tensors(tensors), tw.EncodeOptions{Format: format}))(t)
		decoded := must(tw.DecodeRows[float32](ctx, c.Client, rows, tw.DecodeOptions{Type: "tensor<float>(q{},p{},x[2])"}))(t)
		equal(t, decoded.Tensors, tensors)
		c.wantCalls(t, "EncodeRows", "DecodeRows")
	}

	stacked := tw.Tensor[int8]{Data: []int8{1, 2, 3, 4}, Shape: []int{2, 2}, Labels: []string{"a", "b", "c", "d"}}
	rows := must(tw.EncodeRows(ctx, c.Client, tw.Unstack(stacked), tw.EncodeOptions{Type: "tensor<int8>(k{})", Format: tw.FormatJSON}))(t)
	equal(t, rows[1].Text(), `{"type":"tensor<int8>(k{})","cells":{"c":3,"d":4}}`)
}

func TestNoRows(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for _, rows := range []tw.Rows[float32]{{}, tw.Vectors[float32](nil), tw.Unstack(tw.Tensor[float32]{Shape: []int{0, 4}})} {
		equal(t, must(tw.EncodeRows(ctx, c.Client, rows, tw.EncodeOptions{}))(t), []tw.Encoded{})
	}
	for tensorType, shape := range map[string][]int{"": {0}, "tensor(x[])": {0}, "tensor(y[3],x[2])": {0, 3, 2}, "tensor(k{})": nil} {
		rows := must(tw.DecodeRows[float32](ctx, c.Client, nil, tw.DecodeOptions{Type: tensorType}))(t)
		equal(t, []any{rows.Stacked.Shape, len(rows.Stacked.Data), len(rows.Tensors)}, []any{shape, 0, 0})
	}
}

func TestTheFirstBadRowIsNamed(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	options := tw.EncodeOptions{Type: "tensor<int8>(x[64])", Format: tw.FormatHex}
	good := slices.Repeat([][]float32{make([]float32, 64)}, 12_000)
	hex := must(tw.EncodeRows(ctx, c.Client, tw.Vectors(good), options))(t)
	for _, row := range []int{0, 2047, 2048, 9000} {
		for reason, bad := range map[string][]float32{
			"VALUE_OUT_OF_RANGE": append(make([]float32, 63), 300),
			"TYPE_MISMATCH":      make([]float32, 63),
		} {
			vectors := slices.Clone(good)
			vectors[row], vectors[row+1], vectors[row+2500] = bad, nil, append(make([]float32, 63), 0.5)
			encoded, err := tw.EncodeRows(ctx, c.Client, tw.Vectors(vectors), options)
			wantRowError(t, err, row, reason)
			equal(t, encoded == nil, true)
		}
		rows := slices.Clone(hex)
		rows[row].Data, rows[row+2500].Data = []byte("00"), []byte("no")
		_, err := tw.DecodeRows[int8](ctx, c.Client, rows, tw.DecodeOptions{})
		wantRowError(t, err, row, "COUNT_MISMATCH")
	}
	_, err := tw.EncodeRows(ctx, c.Client, tw.Vectors(good), tw.EncodeOptions{Type: "tensor(x[64"})
	wantRowError(t, err, 0, "INVALID_TYPE")
}

func TestRowsMustHaveOneType(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	// A message takes 8,192 rows, so the type changes inside one, and between two.
	for _, change := range []int{1, 8191, 8192, 8193} {
		rows := slices.Repeat(inFormat(tw.FormatLiteral, "tensor(x[1]):[1]"), change)
		rows = append(rows, slices.Repeat(inFormat(tw.FormatLiteral, "tensor(y[1]):[1]"), 3)...)
		_, err := tw.DecodeRows[float32](ctx, c.Client, rows, tw.DecodeOptions{})
		wantRowError(t, err, change, "TYPE_MISMATCH")
	}
	square := tw.Encoded{Data: []byte("01020304"), Format: tw.FormatHex, Type: "tensor<int8>(x[2],y[2])"}
	turned := square
	turned.Type = "tensor<int8>(y[2],x[2])"
	_, err := tw.DecodeRows[int8](ctx, c.Client, []tw.Encoded{square, square, turned}, tw.DecodeOptions{})
	wantRowError(t, err, 2, "TYPE_MISMATCH")
	_, err = tw.EncodeRows(ctx, c.Client, tw.Vectors([][]int8{{1}, {2}, {3, 4}}), tw.EncodeOptions{})
	wantRowError(t, err, 2, "TYPE_MISMATCH")
}

func TestAStackThatCannotBeCutIsRefused(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for _, stacked := range []tw.Tensor[int8]{
		{Data: []int8{1}},
		{Data: []int8{1, 2, 3, 4, 5}, Shape: []int{2, 2}},
		{Data: []int8{1, 2}, Shape: []int{-1, -2}},
		{Data: []int8{1, 2}, Shape: []int{2, 1}, Labels: []string{"a", "b", "c"}},
		{Shape: []int{0, 1}, Labels: []string{"a"}},
	} {
		_, err := tw.EncodeRows(ctx, c.Client, tw.Unstack(stacked), tw.EncodeOptions{Type: "tensor<int8>(k{})"})
		wantError(t, err, codes.InvalidArgument, "")
	}
	c.wantCalls(t)
}

// awkward has tensors that are right for some types and wrong for others, in ways that a
// neighbour's surplus or lack could hide.
var awkward = []tw.Tensor[float32]{
	{Data: []float32{1, 2}, Shape: []int{2}},
	{Data: []float32{300, 0.5}, Shape: []int{2}},
	{Data: []float32{1}, Shape: []int{2}},
	{Data: []float32{1, 2, 3}, Shape: []int{2}},
	{Data: []float32{1}},
	{Data: []float32{1, 2}},
	{Data: []float32{1, 2, 3}},
	{},
	{Shape: []int{0}},
	{Shape: []int{0, 2}},
	{Data: []float32{1, 2}, Shape: []int{1, 2}},
	{Data: []float32{1, 2}, Shape: []int{1, 2}, Labels: []string{"a"}},
	{Data: []float32{1, 2, 3, 4}, Shape: []int{2, 2}},
	{Data: []float32{1, 2, 3, 4}, Shape: []int{1, 2, 2}},
	{Data: []float32{1, 2, 3, 4}, Shape: []int{2, 1, 2}},
	{Data: []float32{1, 2, 3, 4}, Shape: []int{2, 2}, Labels: []string{"a", "b"}},
	{Data: []float32{1, 2, 3, 4}, Shape: []int{2, 2}, Labels: []string{"a", "b", "c", "d"}},
	{Data: []float32{1, 2, 3, 4}, Shape: []int{2, 2}, Indexed: []string{"y", "x"}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"a", "b"}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"a", "b"}, Mapped: []string{"k"}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"a"}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"a", "b", "c"}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"a", "a"}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"a", ""}},
	{Data: []float32{1, 2}, Shape: []int{2}, Labels: []string{"\xc3", "\xa9"}},
}

// shuffled has each item twice in a row, and then beside many others.
func shuffled[E any](items []E) (all []E) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, item := range items {
		all = append(all, item, item)
	}
	for range 20 * len(items) {
		all = append(all, items[random.IntN(len(items))])
	}
	return all
}

func TestABatchItemEndsAsItsOwnCallWould(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for _, tensorType := range []string{
		"", "tensor(", "tensor<int8>(x[2])", "tensor(x[])", "tensor(k{})", "tensor(k{},x[1])", "tensor(k{},x[2])", "tensor(k{},x[])", "tensor(a{},b{},x[2])",
	} {
		options := tw.EncodeOptions{Type: tensorType, Format: tw.FormatJSON}
		var alone []tw.Result[tw.Encoded]
		for _, tensor := range awkward {
			encoded, err := tw.Encode(ctx, c.Client, tensor, options)
			alone = append(alone, tw.Result[tw.Encoded]{Value: encoded, Err: err})
		}
		tensors, want := shuffled(awkward), shuffled(alone)
		for i, got := range must(tw.EncodeBatch(ctx, c.Client, tensors, options))(t) {
			if got.Value.Text() != want[i].Value.Text() || got.Value.Type != want[i].Value.Type || fmt.Sprint(got.Err) != fmt.Sprint(want[i].Err) {
				t.Errorf("%q of %+v: got %s, %v; want %s, %v", tensorType, tensors[i], got.Value.Data, got.Err, want[i].Value.Data, want[i].Err)
				break
			}
		}
	}

	literals := inFormat(tw.FormatLiteral, "tensor(x[1]):[1]", "tensor(x[2]):[1,2]", "tensor<float>(x[2]):[3,4]", "tensor(k{}):{a:1}", "tensor(k{}):{}", "[1,2]", "tensor(x[2]):[1", "", "\xff")
	for _, tensorType := range []string{"", "tensor(", "tensor(x[])", "tensor(x[2])", "tensor(k{})"} {
		options := tw.DecodeOptions{Type: tensorType}
		var alone []tw.Result[tw.Decoded[float32]]
		for _, literal := range literals {
			decoded, err := tw.Decode[float32](ctx, c.Client, literal, options)
			alone = append(alone, tw.Result[tw.Decoded[float32]]{Value: decoded, Err: err})
		}
		want := shuffled(alone)
		for i, got := range must(tw.DecodeBatch[float32](ctx, c.Client, shuffled(literals), options))(t) {
			equal(t, got, want[i])
		}
	}
}

func TestOnlyRunsOfLikeItemsTravelAsRows(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	two := tw.Vector([]float32{1, 2})
	must(tw.EncodeBatch(ctx, c.Client, []tw.Tensor[float32]{one, two, one, two, two, two, one}, tw.EncodeOptions{}))(t)
	slices.Sort(c.calls)
	c.wantCalls(t, "EncodeBatch", "EncodeBatch", "EncodeRows")

	results := must(tw.DecodeBatch[int8](ctx, c.Client, inFormat(tw.FormatLiteral, "tensor(x[1]):[1]", "tensor(x[1]):[2]", "tensor(y[1]):[3]", "tensor(z[1]):[4]"), tw.DecodeOptions{}))(t)
	c.wantCalls(t, "DecodeRows", "DecodeBatch")
	results[0].Value.Shape[0], results[0].Value.Indexed[0] = 7, "changed"
	equal(t, results[1].Value.Tensor, tw.Tensor[int8]{Data: []int8{2}, Shape: []int{1}, Indexed: []string{"x"}})
}

func TestAReplyThatContradictsItselfIsAnError(t *testing.T) {
	ctx, backend := bounded(t), serve(t)
	for _, reply := range []*codecpb.EncodeRowsResponse{
		{Data: []byte("ab"), Lengths: []uint32{2}},
		{Data: []byte("ab"), Lengths: []uint32{1, 2}},
		{Data: []byte("ab"), Lengths: []uint32{1, 1}, Errors: []*codecpb.RowError{{Row: 2}}},
	} {
		c := (&scripted{forge: reply}).connect(t, backend, tw.RetryPolicy{})
		_, err := tw.EncodeRows(ctx, c, tw.Vectors([][]int8{{1}, {2}}), tw.EncodeOptions{})
		wantError(t, err, codes.Internal, "")
	}
	header := &codecpb.DecodeResponse{Tensor: &codecpb.Tensor{Shape: []uint32{1}}}
	for _, data := range []string{"a", "abc"} {
		c := (&scripted{forge: &codecpb.DecodeRowsResponse{Header: header, Data: []byte(data)}}).connect(t, backend, tw.RetryPolicy{})
		_, err := tw.DecodeRows[int8](ctx, c, inFormat(tw.FormatHex, "01", "02"), tw.DecodeOptions{})
		wantError(t, err, codes.Internal, "")
	}
}
