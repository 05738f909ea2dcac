package tensorwire_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tw "tensorwire"
)

var formats = []tw.Format{tw.FormatBinary, tw.FormatHex, tw.FormatJSON, tw.FormatJSONHex, tw.FormatLiteral}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.300s, want %.300s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func roundTrip[T tw.Element](t *testing.T, c *client, data []T, literal string) {
	t.Helper()
	encoded := must(tw.Encode(bounded(t), c.Client, tw.Vector(data), tw.EncodeOptions{Format: tw.FormatLiteral}))(t)
	equal(t, strings.NewReplacer(" ", "", ".0", "").Replace(encoded.Text()), literal)
	equal(t, must(tw.Decode[T](bounded(t), c.Client, encoded, tw.DecodeOptions{}))(t).Data, data)
}

func TestEveryElementType(t *testing.T) {
	c := serve(t).connect()
	roundTrip(t, c, []float64{0.1, -2}, "tensor(d0[2]):[0.1,-2]")
	roundTrip(t, c, []float32{1.5, -2}, "tensor<float>(d0[2]):[1.5,-2]")
	roundTrip(t, c, []tw.Float16{0x3E00, 0xC000}, "tensor<float>(d0[2]):[1.5,-2]")
	roundTrip(t, c, []tw.BFloat16{0x3FC0, 0xC000}, "tensor<bfloat16>(d0[2]):[1.5,-2]")
	roundTrip(t, c, []int8{1, -2}, "tensor<int8>(d0[2]):[1,-2]")
	roundTrip(t, c, []int16{300, -2}, "tensor<float>(d0[2]):[300,-2]")
	roundTrip(t, c, []int32{70000, -2}, "tensor(d0[2]):[70000,-2]")
	roundTrip(t, c, []int64{70000, -2}, "tensor(d0[2]):[70000,-2]")
	roundTrip(t, c, []uint8{200, 2}, "tensor<float>(d0[2]):[200,2]")
	roundTrip(t, c, []uint16{40000, 2}, "tensor<float>(d0[2]):[40000,2]")
	roundTrip(t, c, []bool{true, false}, "tensor<int8>(d0[2]):[1,0]")

	// Values with the top bit set, which a signed type would make negative.
	wide := must(tw.Encode(bounded(t), c.Client, tw.Vector([]uint32{1 << 31}), tw.EncodeOptions{Format: tw.FormatHex}))(t)
	equal(t, wide.Text(), "41E0000000000000")
	wide = must(tw.Encode(bounded(t), c.Client, tw.Vector([]uint64{1 << 63}), tw.EncodeOptions{Format: tw.FormatHex}))(t)
	equal(t, wide.Text(), "43E0000000000000")
}

func TestEveryFormatSmallAndLarge(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for _, format := range formats {
		for suffix, count := range map[string]int{"": 100, "Stream": 700_001} {
			data := ramp(count)
			encoded := must(tw.Encode(ctx, c.Client, tw.Vector(data), tw.EncodeOptions{Format: format}))(t)
			decoded := must(tw.Decode[float32](ctx, c.Client, encoded, tw.DecodeOptions{}))(t)
			equal(t, decoded.Data, data)
			equal(t, []any{decoded.Shape, decoded.Type, decoded.CellType}, []any{[]int{count}, fmt.Sprintf("tensor<float>(d0[%d])", count), tw.CellFloat})
			c.wantCalls(t, "Encode"+suffix, "Decode"+suffix)
		}
	}
}

func TestOptionsReachTheServer(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	hex := func(data []float32, options tw.EncodeOptions) (tw.Encoded, error) {
		options.Format = tw.FormatHex
		return tw.Encode(ctx, c.Client, tw.Vector(data), options)
	}
	quantize := tw.Conversion{Scale: 127, Rounding: tw.RoundNearestEven, Saturate: true}
	equal(t, must(hex([]float32{0.7, -2}, tw.EncodeOptions{CellType: tw.CellInt8, Conversion: quantize}))(t).Text(), "5980")
	_, err := hex([]float32{float32(math.NaN())}, tw.EncodeOptions{Conversion: tw.Conversion{RejectNonFinite: true}})
	wantError(t, err, codes.InvalidArgument, "VALUE_NOT_FINITE")
	equal(t, status.Code(err), codes.InvalidArgument)

	packed := must(hex([]float32{1, -1, 1, 0, 0, 0, 0, 3}, tw.EncodeOptions{PackBits: true}))(t)
	equal(t, packed.Text(), "A1")
	equal(t, must(tw.Decode[uint8](ctx, c.Client, packed, tw.DecodeOptions{UnpackBits: true}))(t).Data, []uint8{1, 0, 1, 0, 0, 0, 0, 1})
	equal(t, must(tw.Decode[float32](ctx, c.Client, packed, tw.DecodeOptions{Conversion: tw.Conversion{Scale: 0.5}}))(t).Data, []float32{-47.5})
}

func TestShapesAndNames(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for tensorType, tensor := range map[string]tw.Tensor[float64]{
		"tensor()":          {Data: []float64{7}, Shape: []int{}},
		"tensor(y[2],x[3])": {Data: []float64{1, 2, 3, 4, 5, 6}, Shape: []int{2, 3}, Indexed: []string{"y", "x"}},
		"tensor(k{},x[3])":  {Shape: []int{0, 3}, Indexed: []string{"x"}, Mapped: []string{"k"}},
		"tensor(q{},p{})":   {Data: []float64{1, 2}, Shape: []int{2}, Mapped: []string{"q", "p"}, Labels: []string{"a", "é", "😀", " "}},
	} {
		encoded := must(tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{}))(t)
		encoded.Type = tensorType
		equal(t, must(tw.Decode[float64](ctx, c.Client, encoded, tw.DecodeOptions{}))(t).Tensor, tensor)
	}
}

func TestASmallRequestWithALargeReplyIsStreamed(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	must(tw.Encode(ctx, c.Client, tw.Vector(make([]int8, 500_000)), tw.EncodeOptions{CellType: tw.CellDouble, Format: tw.FormatHex}))(t)
	c.wantCalls(t, "Encode", "EncodeStream")

	// The first passes only gRPC's limit in the client, the second the server's too.
	for _, count := range []int{2_000_000, 5_000_000} {
		sparse := tw.Encoded{Data: []byte(`{"cells":[{"address":{"x":"5"},"value":1}]}`), Format: tw.FormatJSON, Type: fmt.Sprintf("tensor<float>(x[%d])", count)}
		want := make([]float32, count)
		want[5] = 1
		equal(t, slices.Equal(must(tw.Decode[float32](ctx, c.Client, sparse, tw.DecodeOptions{}))(t).Data, want), true)
		c.wantCalls(t, "Decode", "DecodeStream")
	}
}

func TestAMillionLabels(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	tensor := tw.Tensor[float32]{Data: ramp(1_000_000), Shape: []int{1_000_000}, Mapped: []string{"k"}}
	for i := range 1_000_000 {
		tensor.Labels = append(tensor.Labels, "東京 number "+strconv.Itoa(i))
	}
	encoded := must(tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{}))(t)
	equal(t, must(tw.Decode[float32](ctx, c.Client, encoded, tw.DecodeOptions{}))(t).Tensor, tensor)
}

func TestLabelsPrecedeBlocksThatStraddleChunks(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for _, size := range []int{3, 65_535, 65_536, 65_537, 200_000} {
		blocks := 600_000 / size
		tensor := tw.Tensor[float32]{Data: ramp(blocks * size), Shape: []int{blocks, size}, Indexed: []string{"x"}, Mapped: []string{"a", "b"}}
		for i := range 2 * blocks {
			tensor.Labels = append(tensor.Labels, strconv.Itoa(i))
		}
		encoded := must(tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{}))(t)
		equal(t, must(tw.Decode[float32](ctx, c.Client, encoded, tw.DecodeOptions{}))(t).Tensor, tensor)

		for _, labels := range [][]string{tensor.Labels[2:], append(slices.Clone(tensor.Labels), "one", "more")} {
			tensor.Labels = labels
			_, err := tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{})
			equal(t, status.Code(err), codes.InvalidArgument)
		}
	}
}

func TestWhatProtobufCannotCarryIsRefusedBeforeACall(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for culprit, tensor := range map[string]tw.Tensor[float32]{
		"label 1":             {Labels: []string{"a", "\xff"}},
		"indexed dimension 0": {Indexed: []string{"\xff"}},
		"mapped dimension 0":  {Mapped: []string{"\xff"}},
		"axis 0":              {Shape: []int{-1}},
		"axis 1":              {Shape: []int{1, 1<<32 + 1}},
	} {
		for _, count := range []int{1, 1_000_000} {
			tensor.Data = make([]float32, count)
			_, err := tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{})
			wantError(t, err, codes.InvalidArgument, "")
			equal(t, strings.Contains(err.Error(), culprit), true)
		}
	}
	_, err := tw.Decode[float32](ctx, c.Client, tw.Encoded{Type: "\xff"}, tw.DecodeOptions{})
	wantError(t, err, codes.InvalidArgument, "")
	c.wantCalls(t)

	_, err = tw.Decode[float32](ctx, c.Client, tw.Encoded{Data: []byte("{\"\xff\":1}"), Format: tw.FormatJSON, Type: "tensor(k{})"}, tw.DecodeOptions{})
	equal(t, status.Code(err), codes.InvalidArgument)
	c.wantCalls(t, "DecodeStream")
}

func TestBatchesOfAnySize(t *testing.T) {
	ctx := bounded(t)
	tensors := make([]tw.Tensor[float32], 6000)
	for i := range tensors {
		tensors[i] = tw.Vector(ramp(1000))
		tensors[i].Data[0] = float32(i)
	}
	tensors[10] = tw.Vector(ramp(5_000_000))
	bad := map[int]string{20: "COUNT_MISMATCH", 30: "", 40: "COUNT_MISMATCH"}
	tensors[20].Shape = []int{999}
	tensors[30].Labels = []string{"\xff"}
	tensors[40] = tw.Tensor[float32]{Data: ramp(1_000_000), Shape: []int{1_000_001}}

	// The second server's limit is lower than the client supposes.
	for _, limit := range []string{"16MiB", "600KiB"} {
		c := serve(t, "--max-message-size", limit).connect()
		results := must(tw.EncodeBatch(ctx, c.Client, tensors, tw.EncodeOptions{Format: tw.FormatHex}))(t)
		encoded := make([]tw.Encoded, len(results))
		for i, result := range results {
			if reason, isBad := bad[i]; isBad {
				wantError(t, result.Err, codes.InvalidArgument, reason)
			}
			encoded[i] = result.Value
		}
		decoded := must(tw.DecodeBatch[float32](ctx, c.Client, encoded, tw.DecodeOptions{}))(t)
		equal(t, len(decoded), len(tensors))
		for i, result := range decoded {
			if _, isBad := bad[i]; isBad != (result.Err != nil) || !isBad && !slices.Equal(result.Value.Data, tensors[i].Data) {
				t.Fatalf("item %d came back wrong, with the error %v", i, result.Err)
			}
		}
		if len(c.calls) > len(tensors)/10 {
			t.Fatalf("%d calls for %d items", len(c.calls), len(tensors))
		}
	}
}

func TestABatchWhoseReplyIsLargerThanItLooks(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	counts := []int{600_000, 600_000, 1, 5_000_000, 600_000}
	var tensors []tw.Encoded
	for _, count := range counts {
		tensors = append(tensors, tw.Encoded{Data: []byte(`{"cells":[]}`), Format: tw.FormatJSON, Type: fmt.Sprintf("tensor<float>(x[%d])", count)})
	}
	var got []int
	for _, result := range must(tw.DecodeBatch[float32](ctx, c.Client, tensors, tw.DecodeOptions{}))(t) {
		got = append(got, len(must(result.Value, result.Err)(t).Data))
	}
	equal(t, got, counts)
	equal(t, len(must(tw.DecodeBatch[float32](ctx, c.Client, nil, tw.DecodeOptions{}))(t)), 0)
}

func TestConvertIsTheSameAtAnySize(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	for _, source := range []tw.Encoded{
		{Data: []byte(`tensor():{0.15}`), Format: tw.FormatLiteral},
		{Data: []byte(`tensor<float>(k{}):{}`), Format: tw.FormatLiteral},
		{Data: []byte(`[[0.1,2,3],[4,5,6.7]]`), Format: tw.FormatJSON, Type: "tensor<float>(y[3],x[2])"},
		{Data: []byte(`tensor<bfloat16>(k{},x[2]):{b:[0.1,2],a:[3,4]}`), Format: tw.FormatLiteral},
		{Data: []byte(`tensor<int8>(q{},p{}):{{q:b,p:a}:1,{q:a,p:c}:-2}`), Format: tw.FormatLiteral, Type: "tensor<int8>(q{},p{})"},
	} {
		padded := source
		padded.Data = append(bytes.Repeat([]byte(" "), 2<<20), source.Data...)
		for _, to := range []tw.ConvertOptions{
			{},
			{Conversion: tw.Conversion{Rounding: tw.RoundNearestEven}},
			{CellType: tw.CellBFloat16, Conversion: tw.Conversion{Scale: 3, Rounding: tw.RoundNearestEven}},
			{Format: tw.FormatJSON, CellType: tw.CellDouble},
			{Format: tw.FormatJSONHex, CellType: tw.CellInt8, Conversion: tw.Conversion{Scale: 10, Rounding: tw.RoundTowardZero}},
		} {
			small, large := must(c.Convert(ctx, source, to))(t), must(c.Convert(ctx, padded, to))(t)
			equal(t, []string{large.Type, large.Text()}, []string{small.Type, small.Text()})
			var streamed strings.Builder
			equal(t, []string{must(c.ConvertStream(ctx, &streamed, source.Source(), to))(t), streamed.String()}, []string{small.Type, small.Text()})
			c.wantCalls(t, "Convert", "ConvertStream", "ConvertStream")
		}
	}
	hex := tw.Encoded{Data: []byte("3F9E0610"), Format: tw.FormatHex, Type: "tensor<float>(x[1])"}
	equal(t, fmt.Sprintf("%X", must(c.Convert(ctx, hex, tw.ConvertOptions{CellType: tw.CellBFloat16}))(t).Data), "0602010178013F9E")
}

func TestInspect(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	matrix := tw.Encoded{Data: []byte(`[1,"NaN","NaN",0,2,0,0,"Infinity",-4]`), Format: tw.FormatJSON, Type: "tensor(x[3],y[3])"}
	equal(t, must(c.Inspect(ctx, matrix.Source()))(t), tw.Summary{
		Type: matrix.Type, Cells: 9, Blocks: 1, NaNs: 2, Infinites: 1, Zeros: 3, Min: new(-4.0), Max: new(2.0), Sum: new(-1.0), Trace: new(-1.0),
	})
	empty := tw.Encoded{Data: []byte("tensor(k{}):{}"), Format: tw.FormatLiteral}
	equal(t, must(c.Inspect(ctx, empty.Source()))(t), tw.Summary{Type: "tensor(k{})"})

	large := must(tw.Encode(ctx, c.Client, tw.Vector(ramp(5_000_000)), tw.EncodeOptions{}))(t)
	equal(t, must(c.Inspect(ctx, large.Source()))(t).Cells, uint64(5_000_000))
	large.Data = large.Data[:len(large.Data)-1]
	_, err := c.Inspect(ctx, large.Source())
	equal(t, status.Code(err), codes.InvalidArgument)
}

func TestOneClientServesManyGoroutines(t *testing.T) {
	ctx, c := bounded(t), must(tw.NewClient(serve(t).address, tw.WithPlaintext()))(t)
	defer c.Close()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			data := ramp(1 + i*100_000)
			encoded, _ := tw.Encode(ctx, c, tw.Vector(data), tw.EncodeOptions{})
			if decoded, err := tw.Decode[float32](ctx, c, encoded, tw.DecodeOptions{}); !slices.Equal(decoded.Data, data) {
				t.Errorf("%d elements came back wrong, with the error %v", len(data), err)
			}
		})
	}
	group.Wait()
}
