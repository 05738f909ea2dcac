package tensorwire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"google.golang.org/grpc/codes"

	tw "tensorwire"
)

func TestReaderToWriterAndBack(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	raw := must(binary.Append(nil, binary.LittleEndian, ramp(300_000)))(t)
	layout := tw.Layout{Element: tw.ElementFloat32, Shape: []int{2, 150_000}, Indexed: []string{"x"}, Mapped: []string{"k"}, Labels: []string{"東京", "b"}}
	var json, back bytes.Buffer
	awkward := iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(raw)))
	tensorType := must(c.EncodeStream(ctx, &json, awkward, layout, tw.EncodeOptions{Format: tw.FormatJSON}))(t)
	equal(t, tensorType, "tensor<float>(k{},x[150000])")

	description := must(c.DecodeStream(ctx, &back, tw.Source{Reader: &json, Format: tw.FormatJSON}, tw.ElementAsStored, tw.DecodeOptions{}))(t)
	equal(t, description, tw.Description{Layout: layout, Type: tensorType, CellType: tw.CellFloat})
	equal(t, back.Bytes(), raw)
}

func TestAStreamHoldsLittleOfItsTensor(t *testing.T) {
	const size, allowed = 512 << 20, 96 << 20
	ctx, c := bounded(t), serve(t).connect()
	var read, written atomic.Int64
	source := zeros(size)
	r := readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		read.Add(int64(n))
		return n, err
	})
	var ahead int64
	w := writerFunc(func(p []byte) (int, error) {
		ahead = max(ahead, read.Load()-written.Add(int64(len(p))))
		return len(p), nil
	})
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	atEnd := at(func() { runtime.GC(); runtime.ReadMemStats(&after) })
	must(c.EncodeStream(ctx, w, io.MultiReader(r, atEnd), floats(size/4), tw.EncodeOptions{}))(t)
	equal(t, written.Load(), int64(size+10))
	if grown := int64(after.HeapAlloc) - int64(before.HeapAlloc); ahead > allowed || grown > allowed {
		t.Fatalf("reading was %d bytes ahead of writing, and the heap grew by %d", ahead, grown)
	}
}

func TestAFailingReaderIsNeverTakenForTheEnd(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	// The last is what a reader fed by another call would give.
	for _, failure := range []error{io.ErrUnexpectedEOF, errors.New("disk"), &tw.Error{Code: codes.Unavailable}} {
		for _, size := range []int64{0, 1 << 20, 4 << 20} {
			_, err := c.EncodeStream(ctx, io.Discard, io.MultiReader(zeros(size), iotest.ErrReader(failure)), floats(1<<20), tw.EncodeOptions{})
			equal(t, errors.Is(err, failure), true)
			c.wantCalls(t, "EncodeStream")
		}
	}
}

func TestAFailingWriterEndsTheCall(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	full := errors.New("disk full")
	w := writerFunc(func([]byte) (int, error) { return 0, full })
	_, err := c.EncodeStream(ctx, w, zeros(math.MaxInt64), floats(math.MaxInt32), tw.EncodeOptions{})
	equal(t, errors.Is(err, full), true)
	_, err = c.EncodeStream(ctx, w, zeros(4), floats(1), tw.EncodeOptions{})
	equal(t, errors.Is(err, full), true)
}

func TestARefusalDoesNotWaitForABlockedReader(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	r, w := io.Pipe()
	defer w.Close()
	_, err := c.EncodeStream(ctx, io.Discard, r, floats(3), tw.EncodeOptions{Type: "tensor(x[4])"})
	wantError(t, err, codes.InvalidArgument, "TYPE_MISMATCH")
}

func TestALateRefusalGivesNoPartOfTheResult(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	data := make([]float32, 5_000_000)
	data[len(data)-1] = 300
	encoded, err := tw.Encode(ctx, c.Client, tw.Vector(data), tw.EncodeOptions{CellType: tw.CellInt8})
	wantError(t, err, codes.InvalidArgument, "VALUE_OUT_OF_RANGE")
	equal(t, encoded, tw.Encoded{})

	encoded = must(tw.Encode(ctx, c.Client, tw.Vector(data), tw.EncodeOptions{}))(t)
	decoded, err := tw.Decode[int8](ctx, c.Client, encoded, tw.DecodeOptions{})
	wantError(t, err, codes.InvalidArgument, "VALUE_OUT_OF_RANGE")
	equal(t, decoded, tw.Decoded[int8]{})
}

func TestAClaimedSizeIsNotAllocated(t *testing.T) {
	ctx, c := bounded(t), serve(t).connect()
	// Doubles, x[2^30] and y[2^20], cut short.
	blob := append([]byte("\x02\x02\x01x\xc0\x00\x00\x00\x01y\x80\x10\x00\x00"), make([]byte, 2<<20)...)
	_, err := tw.Decode[float64](ctx, c.Client, tw.Encoded{Data: blob}, tw.DecodeOptions{})
	equal(t, tw.ReasonOf(err) != "", true)
	_, err = tw.Encode(ctx, c.Client, tw.Tensor[float32]{Data: ramp(1 << 20), Shape: []int{1 << 30, 1 << 20}}, tw.EncodeOptions{})
	wantError(t, err, codes.InvalidArgument, "COUNT_MISMATCH")
}
