package tensorwire_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tw "tensorwire"
)

// content encodes a tensor as JSON, and returns what follows the type.
func content[T tw.Element](t *testing.T, c *client, tensor tw.Tensor[T], options tw.EncodeOptions) string {
	t.Helper()
	options.Format = tw.FormatJSON
	text := must(tw.Encode(bounded(t), c.Client, tensor, options))(t).Text()
	_, rest, _ := strings.Cut(text, `)",`)
	return strings.TrimSuffix(rest, "}")
}

func TestKeysAreLabels(t *testing.T) {
	c := serve(t).connect()
	sparse, mixed := tw.EncodeOptions{Type: "tensor<float>(t{})"}, tw.EncodeOptions{Type: "tensor<int8>(t{},x[2])"}
	equal(t, content(t, c, tw.Sparse(map[string]float32{"red": 1.5, "fox": 0.2}), sparse), `"cells":{"fox":0.2,"red":1.5}`)
	equal(t, content(t, c, tw.Sparse(map[uint64]float32{1<<64 - 1: 1, 9: 2}), sparse), `"cells":{"9":2.0,"18446744073709551615":1.0}`)
	equal(t, content(t, c, tw.Sparse(map[time.Month]int8{time.March: 1, -1: 2}), sparse), `"cells":{"-1":2.0,"3":1.0}`)
	equal(t, content(t, c, tw.Sparse(map[string]float32(nil)), sparse), `"cells":{}`)
	equal(t, content(t, c, must(tw.Mixed(map[string][]int8{"b": {1, 2}, "a": {3, 4}}))(t), mixed), `"blocks":{"a":[3,4],"b":[1,2]}`)
	equal(t, content(t, c, must(tw.Matrix([][]int8{{1, 2}, {3, 4}}))(t), mixed), `"blocks":{"0":[1,2],"1":[3,4]}`)
	equal(t, content(t, c, must(tw.Mixed(map[int][]int8{}))(t), mixed), `"blocks":{}`)
	equal(t, content(t, c, must(tw.Matrix[int8](nil))(t), mixed), `"blocks":{}`)
}

func TestNoLabelOrElementIsDropped(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	_, err := tw.Mixed(map[string][]int8{"a": {1, 2}, "b": {3}, "c": {4, 5, 6}})
	equal(t, err.Error(), `tensorwire: InvalidArgument: block "b" has 1 elements, but block "a" has 2`)
	_, err = tw.Matrix([][]int8{{1}, nil, {2, 3}})
	equal(t, err.Error(), `tensorwire: InvalidArgument: vector 1 has 0 elements, but vector 0 has 1`)

	labelled := tw.Sparse(map[string]float32{"a": 1, "b": 2})
	for _, tensorType := range []string{"", "tensor(x[2])", "tensor(p{},q{})"} {
		_, err = tw.Encode(ctx, c.Client, labelled, tw.EncodeOptions{Type: tensorType})
		equal(t, status.Code(err), codes.InvalidArgument)
		_, err = tw.EncodeRows(ctx, c.Client, tw.Tensors([]tw.Tensor[float32]{labelled, labelled}), tw.EncodeOptions{Type: tensorType})
		equal(t, status.Code(err), codes.InvalidArgument)
	}
	_, err = tw.Encode(ctx, c.Client, tw.Sparse(map[string]float32{"": 1}), tw.EncodeOptions{Type: "tensor(k{})"})
	equal(t, status.Code(err), codes.InvalidArgument)
}

func TestAResultIsAValueInJSON(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	const tensorType = "tensor<int8>(x[2])"
	for format, want := range map[tw.Format]string{
		tw.FormatHex:     `"01FE"`,
		tw.FormatJSON:    `{"type":"tensor<int8>(x[2])","values":[1,-2]}`,
		tw.FormatJSONHex: `{"type":"tensor<int8>(x[2])","values":"01FE"}`,
		tw.FormatLiteral: `"tensor<int8>(x[2]):[1, -2]"`,
	} {
		encoded := must(tw.Encode(ctx, c.Client, tw.Vector([]int8{1, -2}), tw.EncodeOptions{Type: tensorType, Format: format}))(t)
		body := must(json.Marshal(map[string]any{"embedding": encoded}))(t)
		equal(t, strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(body)), `{"embedding":`+want+`}`)

		var fields struct{ Embedding tw.Encoded }
		equal(t, json.Unmarshal(body, &fields), nil)
		equal(t, must(tw.Decode[int8](ctx, c.Client, fields.Embedding, tw.DecodeOptions{Type: tensorType}))(t).Data, []int8{1, -2})
	}
	_, err := json.Marshal(must(tw.Encode(ctx, c.Client, one, tw.EncodeOptions{}))(t))
	wantError(t, err, codes.InvalidArgument, "")

	var hits []struct{ Feature tw.Encoded }
	const features = `[{"Feature":0.25},{"Feature":null},{"Feature":"Infinity"}]`
	equal(t, json.Unmarshal([]byte(features), &hits), nil)
	equal(t, string(must(json.Marshal(hits))(t)), features)
	equal(t, hits[1].Feature.Data == nil, true)
	equal(t, must(c.Inspect(ctx, hits[1].Feature.Source()))(t).NaNs, uint64(1))
	equal(t, must(c.Convert(ctx, hits[2].Feature, tw.ConvertOptions{Format: tw.FormatHex}))(t).Text(), "7FF0000000000000")

	// A field that a hit lacks is no feature.
	_, err = tw.Decode[float64](ctx, c.Client, tw.Encoded{Format: tw.FormatJSON}, tw.DecodeOptions{})
	wantError(t, err, codes.InvalidArgument, "")
	_, err = c.Inspect(ctx, tw.Encoded{}.Source())
	wantError(t, err, codes.InvalidArgument, "")
}

func TestFromAModelsOutputToAField(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	output := tw.Tensor[float32]{Data: []float32{3, -4, 12}, Shape: []int{1, 3}}
	unit := tw.Conversion{Truncate: true, Normalize: tw.NormalizeL2}
	equal(t, content(t, c, output, tw.EncodeOptions{Type: "tensor<float>(x[2])", Conversion: unit}), `"values":[0.6,-0.8]`)
	full := tw.Conversion{Truncate: true, Normalize: tw.NormalizeMax, Scale: 127, Rounding: tw.RoundNearestEven}
	equal(t, content(t, c, output, tw.EncodeOptions{Type: "tensor<int8>(x[2])", Conversion: full}), `"values":[95,-127]`)

	splade := tw.EncodeOptions{Type: "tensor<int8>(t{})", Format: tw.FormatJSON, Conversion: tw.Conversion{DropZeros: true}}
	equal(t, texts(must(tw.EncodeRows(ctx, c.Client, tw.Vectors([][]float32{{0, 2, 0}, {0, 0, 0}}), splade))(t)),
		[]string{`{"type":"tensor<int8>(t{})","cells":{"1":2}}`, `{"type":"tensor<int8>(t{})","cells":{}}`})

	for _, repeats := range []int{1, 100_000} {
		floats := must(tw.Encode(ctx, c.Client, tw.Vector(slices.Repeat([]float32{1, -1, 1, 0, 0, 0, 0, 3}, repeats)), tw.EncodeOptions{}))(t)
		equal(t, must(c.Convert(ctx, floats, tw.ConvertOptions{Format: tw.FormatHex, PackBits: true}))(t).Text(), strings.Repeat("A1", repeats))
	}
}
