package tensorwire_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tw "tensorwire"
)

// policyCase is an entry of the table that all clients run.
type policyCase struct {
	Name, Call, Outcome string
	Script, RPCs        []string
	Rows, Attempts      int
	InputBytes          int `json:"input_bytes"`
	MaxAttempts         int `json:"max_attempts"`
	TimeoutMS           int `json:"timeout_ms"`
	RetryDelayMS        int `json:"retry_delay_ms"`
	ReaderBytes         int `json:"reader_bytes"`
	RefuseAfterBytes    int `json:"refuse_after_bytes"`

	Type, Says, JSON, Text, Hex, Code string
	Shapes                            [][]int
	Cells                             []string
	Row                               int
	Truncate, Listens, Once           bool
	PackBits                          bool   `json:"pack_bits"`
	ElementType                       string `json:"element_type"`
}

// eachCase runs check on the cases of one kind.
func eachCase(t *testing.T, kind string, check func(*testing.T, policyCase)) {
	var table map[string]json.RawMessage
	equal(t, json.Unmarshal(must(os.ReadFile("../cases.json"))(t), &table), nil)
	var cases []policyCase
	decoder := json.NewDecoder(bytes.NewReader(table[kind]))
	decoder.DisallowUnknownFields()
	equal(t, decoder.Decode(&cases), nil)
	equal(t, len(cases) > 0, true)
	for _, p := range cases {
		t.Run(p.Name, func(t *testing.T) { check(t, p) })
	}
}

// play runs work against the case's script, checks the outcome and returns the calls seen.
func (p policyCase) play(t *testing.T, backend *server, work func(context.Context, *tw.Client) error) []string {
	s := &scripted{refuseAfter: p.RefuseAfterBytes}
	for _, entry := range p.Script {
		if entry == "CHANGED" {
			s.changed = serve(t, "--mappings", changedApp(t))
			break
		}
		s.script = append(s.script, refusal(t, entry, time.Duration(p.RetryDelayMS)*time.Millisecond))
	}
	ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(time.Duration(p.TimeoutMS)*time.Millisecond, time.Minute))
	defer cancel()
	err := work(ctx, s.connect(t, backend, tw.RetryPolicy{MaxAttempts: p.MaxAttempts}))
	outcome := cmp.Or(tw.ReasonOf(err), map[codes.Code]string{codes.OK: "OK", codes.Unavailable: "UNAVAILABLE"}[status.Code(err)])
	if outcome != p.Outcome {
		t.Fatalf("got %v, want %s", err, p.Outcome)
	}
	return s.seen()
}

// call makes the case's call on tensors whose cells are all 1, and checks a result that comes.
func (p policyCase) call(t *testing.T, ctx context.Context, c *tw.Client) error {
	floats, cells := p.InputBytes/4, p.InputBytes/2
	array, toHex := tw.Vector(slices.Repeat([]float32{1}, floats)), tw.EncodeOptions{Format: tw.FormatHex}
	hex := tw.Encoded{Data: bytes.Repeat([]byte("01"), cells), Format: tw.FormatHex, Type: fmt.Sprintf("tensor<int8>(x[%d])", cells)}
	arrays, hexes := slices.Repeat([]tw.Tensor[float32]{array}, p.Rows), slices.Repeat([]tw.Encoded{hex}, p.Rows)
	var encoded []tw.Encoded
	var decoded []uint8
	var err error
	want := bytes.Repeat([]byte("3F800000"), floats)
	switch p.Call {
	case "encode":
		encoded = make([]tw.Encoded, 1)
		encoded[0], err = tw.Encode(ctx, c, array, toHex)
	case "convert":
		encoded, want = make([]tw.Encoded, 1), hex.Data
		encoded[0], err = c.Convert(ctx, hex, tw.ConvertOptions{Format: tw.FormatHex})
	case "encode_rows":
		encoded, err = tw.EncodeRows(ctx, c, tw.Tensors(arrays), toHex)
	case "encode_batch":
		for _, result := range must(tw.EncodeBatch(ctx, c, arrays, toHex))(t) {
			encoded = append(encoded, result.Value)
		}
	case "decode":
		var tensor tw.Decoded[uint8]
		tensor, err = tw.Decode[uint8](ctx, c, hex, tw.DecodeOptions{})
		decoded = tensor.Data
	case "decode_rows":
		var rows tw.DecodedRows[uint8]
		rows, err = tw.DecodeRows[uint8](ctx, c, hexes, tw.DecodeOptions{})
		decoded = rows.Stacked.Data
	case "decode_batch":
		for _, result := range must(tw.DecodeBatch[uint8](ctx, c, hexes, tw.DecodeOptions{}))(t) {
			decoded = append(decoded, result.Value.Data...)
		}
	default:
		t.Fatalf("there is no call %q", p.Call)
	}
	if err != nil {
		return err
	}
	if count := max(p.Rows, 1); decoded != nil {
		equal(t, decoded, bytes.Repeat([]byte{1}, cells*count))
	} else {
		equal(t, len(encoded), count)
	}
	for _, e := range encoded {
		equal(t, e.Data, want)
	}
	return nil
}

func TestTheCasesForChoosingACall(t *testing.T) {
	backend := serve(t)
	eachCase(t, "calls", func(t *testing.T, p policyCase) {
		equal(t, p.play(t, backend, func(ctx context.Context, c *tw.Client) error { return p.call(t, ctx, c) }), p.RPCs)
	})
}

func TestTheCasesForRetries(t *testing.T) {
	backend := serve(t)
	eachCase(t, "retries", func(t *testing.T, p policyCase) {
		seen := p.play(t, backend, func(ctx context.Context, c *tw.Client) error {
			if p.ReaderBytes == 0 {
				return policyCase{Call: "encode", InputBytes: 16}.call(t, ctx, c)
			}
			data := ramp(p.ReaderBytes / 4)
			// A Buffer cannot seek.
			r := bytes.NewBuffer(must(binary.Append(nil, binary.LittleEndian, data))(t))
			var encoded bytes.Buffer
			_, err := c.EncodeStream(ctx, &encoded, r, floats(len(data)), tw.EncodeOptions{})
			if err == nil {
				equal(t, encoded.Bytes()[10:], must(binary.Append(nil, binary.BigEndian, data))(t))
			}
			return err
		})
		equal(t, len(seen), p.Attempts)
	})
}
