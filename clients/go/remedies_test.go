package tensorwire_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tw "tensorwire"
)

// wantAdvice checks that err has the remedy, and that its message names the options.
func wantAdvice(t *testing.T, err error, remedy string, options ...string) *tw.Error {
	t.Helper()
	var e *tw.Error
	if !errors.As(err, &e) || !slices.Contains(e.Remedies, remedy) {
		t.Fatalf("got %#v, want the remedy %s", err, remedy)
	}
	advice, found := strings.CutPrefix(e.Message, e.Problem+"; ")
	for _, option := range options {
		if !found || e.Problem == "" || !strings.Contains(advice, option) {
			t.Fatalf("%q does not add %s to %q", e.Message, option, e.Problem)
		}
	}
	return e
}

// follow encodes a tensor that is refused, alone and as rows, and again with the advice taken.
func follow[T tw.Element](t *testing.T, c *client, tensor tw.Tensor[T], options tw.EncodeOptions, remedy, words string, change func(*tw.EncodeOptions)) string {
	t.Helper()
	_, err := tw.Encode(bounded(t), c.Client, tensor, options)
	alone := wantAdvice(t, err, remedy, words)
	_, err = tw.EncodeRows(bounded(t), c.Client, tw.Tensors([]tw.Tensor[T]{tensor, tensor}), options)
	equal(t, wantAdvice(t, err, remedy), alone)
	change(&options)
	return must(tw.Encode(bounded(t), c.Client, tensor, options))(t).Text()
}

func TestEachRemedyGivesWhatWasMeant(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	type options = tw.EncodeOptions
	int8Hex, bfloat16Hex := options{CellType: tw.CellInt8, Format: tw.FormatHex}, options{CellType: tw.CellBFloat16, Format: tw.FormatHex}
	reinterpret := func(o *options) { o.Conversion.Reinterpret = true }
	equal(t, follow(t, c, tw.Vector([]uint8{0xB5, 1}), int8Hex, "REINTERPRET", "Conversion.Reinterpret", reinterpret), "B501")
	equal(t, follow(t, c, tw.Vector([]uint16{0x3DCD}), bfloat16Hex, "REINTERPRET", "Conversion.Reinterpret", reinterpret), "3DCD")
	equal(t, follow(t, c, tw.Vector([]float32{300, -300}), int8Hex, "SATURATE", "Conversion.Saturate",
		func(o *options) { o.Conversion.Saturate = true }), "7F80")
	equal(t, follow(t, c, tw.Vector([]float32{2.5, 3.7}), int8Hex, "ROUND", "Conversion.Rounding to RoundNearestEven",
		func(o *options) { o.Conversion.Rounding = tw.RoundNearestEven }), "0204")
	equal(t, follow(t, c, tw.Vector([]float32{0.6, -0.8}), int8Hex, "QUANTIZE", "Conversion.Scale (127",
		func(o *options) { o.Conversion = tw.Conversion{Scale: 127, Rounding: tw.RoundNearestEven} }), "4C9A")
	equal(t, follow(t, c, tw.Vector([]float32{300}), int8Hex, "WIDEN", "wider type",
		func(o *options) { o.CellType = tw.CellFloat }), "43960000")

	block := tw.Tensor[int8]{Data: []int8{7}, Shape: []int{1, 1}, Labels: []string{`'"`}}
	equal(t, follow(t, c, block, options{Type: "tensor<int8>(k{},x[1])", Format: tw.FormatHex}, "USE_JSON_HEX", "Format to FormatJSONHex",
		func(o *options) { o.Format = tw.FormatJSONHex }), `{"type":"tensor<int8>(k{},x[1])","blocks":{"'\"":"07"}}`)
	equal(t, follow(t, c, block, options{Type: "tensor<int8>(k{},x[1])", Format: tw.FormatLiteral}, "USE_JSON", "Format to FormatJSON",
		func(o *options) { o.Format = tw.FormatJSON }), `{"type":"tensor<int8>(k{},x[1])","blocks":{"'\"":[7]}}`)

	hex := tw.Encoded{Data: []byte("B501"), Format: tw.FormatHex}
	_, err := tw.Decode[int8](ctx, c.Client, hex, tw.DecodeOptions{})
	wantAdvice(t, err, "GIVE_TYPE", "set Type")
	hex.Type = "tensor<int8>(x[2])"
	equal(t, must(tw.Decode[int8](ctx, c.Client, hex, tw.DecodeOptions{}))(t).Data, []int8{-75, 1})

	_, err = tw.Decode[uint8](ctx, c.Client, hex, tw.DecodeOptions{})
	equal(t, wantAdvice(t, err, "REINTERPRET").Remedies[0], "REINTERPRET")
	bits := tw.Conversion{Reinterpret: true}
	equal(t, must(tw.Decode[uint8](ctx, c.Client, hex, tw.DecodeOptions{Conversion: bits}))(t).Data, []uint8{0xB5, 1})

	numbers := tw.Encoded{Data: []byte("[128,255,1]"), Format: tw.FormatJSON, Type: "tensor<int8>(x[3])"}
	_, err = c.Convert(ctx, numbers, tw.ConvertOptions{Format: tw.FormatHex})
	equal(t, wantAdvice(t, err, "REINTERPRET").Remedies[0], "REINTERPRET")
	equal(t, must(c.Convert(ctx, numbers, tw.ConvertOptions{Format: tw.FormatHex, Conversion: bits}))(t).Text(), "80FF01")
}

func TestAdviceIsWordedOnlyIfAllRemediesAreKnown(t *testing.T) {
	ctx, backend := bounded(t), serve(t)
	for remedies, want := range map[string]string{
		"SATURATE,WIDEN": "too big; to clamp, set Conversion.Saturate; or choose a wider type",
		"SATURATE,PRAY":  "the server's words",
	} {
		info := &errdetails.ErrorInfo{Reason: "VALUE_OUT_OF_RANGE", Metadata: map[string]string{"remedies": remedies, "problem": "too big"}}
		s := &scripted{script: []error{must(status.New(codes.InvalidArgument, "the server's words").WithDetails(info))(t).Err()}}
		_, err := tw.Encode(ctx, s.connect(t, backend, tw.RetryPolicy{}), one, tw.EncodeOptions{})
		e := wantAdvice(t, err, "SATURATE")
		equal(t, []any{e.Message, e.Problem, e.Remedies}, []any{want, "too big", strings.Split(remedies, ",")})
	}
}
