package tensorwire_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	tw "tensorwire"
)

func says(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func TestTheCasesForClosing(t *testing.T) {
	backend := serve(t)
	eachCase(t, "closing", func(t *testing.T, p policyCase) {
		ctx, made, late := bounded(t), make(chan *tw.Client, 1), make(chan error, 1)
		s := &scripted{onCall: func() {
			select {
			case c := <-made:
				c.Close()
				_, err := tw.Encode(ctx, c, one, tw.EncodeOptions{})
				late <- err
			default:
			}
		}}
		for _, entry := range p.Script {
			s.script = append(s.script, refusal(t, entry, 0))
		}
		c := s.connect(t, backend, tw.RetryPolicy{})
		made <- c
		equal(t, policyCase{Call: "encode", InputBytes: 16}.call(t, ctx, c), nil)
		wantError(t, <-late, codes.Canceled, "")
		equal(t, s.seen(), p.RPCs)
	})
}

func TestRowsGoOnAsStreamsAfterTheClientIsClosed(t *testing.T) {
	c := serve(t).connect()
	c.beforeCall = func(int) { c.Close() }
	equal(t, policyCase{Call: "encode_rows", InputBytes: 1 << 21, Rows: 5}.call(t, bounded(t), c.Client), nil)
}

func TestTheCasesForLengths(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	eachCase(t, "lengths", func(t *testing.T, p policyCase) {
		var rows []tw.Tensor[float32]
		for _, shape := range p.Shapes {
			data := []float32{1}
			for _, size := range shape {
				data = slices.Repeat(data, size)
			}
			rows = append(rows, tw.Tensor[float32]{Data: data, Shape: shape})
		}
		options := tw.EncodeOptions{Type: p.Type, PackBits: p.PackBits, Conversion: tw.Conversion{Truncate: p.Truncate}}
		encoded, err := tw.EncodeRows(ctx, c.Client, tw.Tensors(rows), options)
		if p.Outcome == "OK" {
			equal(t, len(must(encoded, err)(t)), len(rows))
			return
		}
		wantError(t, err, codes.InvalidArgument, p.Outcome)
		says(t, err, p.Says)
		var bad *tw.RowError
		equal(t, errors.As(err, &bad) && bad.Row == p.Row, true)
	})
}

func TestTheCasesForHits(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	eachCase(t, "hits", func(t *testing.T, p policyCase) {
		var hit struct{ Field tw.Encoded }
		equal(t, json.Unmarshal([]byte(`{"field": `+p.JSON+`}`), &hit), nil)
		options := tw.DecodeOptions{Type: p.Type}
		results := must(tw.DecodeBatch[float64](ctx, c.Client, []tw.Encoded{hit.Field, hit.Field}, options))(t)
		alone, err := tw.Decode[float64](ctx, c.Client, hit.Field, options)
		var want []float64
		for _, cell := range p.Cells {
			want = append(want, must(strconv.ParseFloat(cell, 64))(t))
		}
		for _, result := range append(results, tw.Result[tw.Decoded[float64]]{Value: alone, Err: err}) {
			if p.Outcome == "MISSING" {
				wantError(t, result.Err, codes.InvalidArgument, "")
				says(t, result.Err, "missing")
			} else {
				equal(t, fmt.Sprint(must(result.Value, result.Err)(t).Data), fmt.Sprint(want))
			}
		}
	})
}

func hexOfBase64[T tw.Element](ctx context.Context, c *tw.Client, text string) (string, error) {
	vector, err := tw.FromBase64[T](text)
	if err != nil {
		return "", err
	}
	encoded, err := tw.Encode(ctx, c, vector, tw.EncodeOptions{Format: tw.FormatHex})
	return encoded.Text(), err
}

func TestTheCasesForBase64(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	eachCase(t, "base64", func(t *testing.T, p policyCase) {
		encode := hexOfBase64[float32]
		if p.ElementType == "int8" {
			encode = hexOfBase64[int8]
		}
		if hex, err := encode(ctx, c.Client, p.Text); p.Outcome == "REFUSED" {
			wantError(t, err, codes.InvalidArgument, "")
		} else {
			equal(t, must(hex, err)(t), p.Hex)
		}
	})
}

func TestTheCasesForAnUnreachableServer(t *testing.T) {
	eachCase(t, "unreachable", func(t *testing.T, p policyCase) {
		port := must(net.Listen("tcp", "127.0.0.1:0"))(t)
		defer port.Close()
		address := fmt.Sprint("localhost:", port.Addr().(*net.TCPAddr).Port)
		if !p.Listens {
			port.Close()
		}
		c := must(tw.NewClient(address, tw.WithPlaintext(), tw.WithRetry(tw.RetryPolicy{MaxBackoff: time.Millisecond})))(t)
		defer c.Close()
		ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(time.Duration(p.TimeoutMS)*time.Millisecond, time.Minute))
		defer cancel()
		err := policyCase{Call: "encode", InputBytes: p.InputBytes}.call(t, ctx, c)
		var code codes.Code
		equal(t, code.UnmarshalJSON([]byte(strconv.Quote(p.Code))), nil)
		wantError(t, err, code, "")
		says(t, err, "no answer from "+address+": ")
	})
}
