package tensorwire_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	tw "tensorwire"
)

var (
	one     = tw.Vector([]float32{1})
	patient = tw.WithRetry(tw.RetryPolicy{MaxAttempts: 1000, InitialBackoff: 5 * time.Millisecond, MaxBackoff: 50 * time.Millisecond})
)

func TestACallOutlivesARestart(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	c := s.connect()
	c.beforeCall = func(n int) {
		switch n {
		case 2:
			s.kill()
		case 3:
			s.start()
		}
	}
	for range 2 {
		equal(t, must(tw.Encode(ctx, c.Client, one, tw.EncodeOptions{Format: tw.FormatHex}))(t).Text(), "3F800000")
	}
}

func TestRetriesAreBoundedAndOnlyForTransientErrors(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	c := s.connect(tw.WithRetry(tw.RetryPolicy{MaxAttempts: 3, InitialBackoff: time.Millisecond}))
	_, err := tw.Encode(ctx, c.Client, one, tw.EncodeOptions{Type: "tensor(x[2])"})
	wantError(t, err, codes.InvalidArgument, "TYPE_MISMATCH")
	c.wantCalls(t, "Encode")

	s.kill()
	results, err := tw.EncodeBatch(ctx, c.Client, []tw.Tensor[float32]{one, one}, tw.EncodeOptions{})
	wantError(t, err, codes.Unavailable, "")
	equal(t, results == nil, true)
	c.wantCalls(t, "EncodeRows", "EncodeRows", "EncodeRows")
}

func TestCancellingEndsAPause(t *testing.T) {
	s := serve(t)
	s.kill()
	c := s.connect(tw.WithRetry(tw.RetryPolicy{MaxAttempts: 2, InitialBackoff: time.Hour, MaxBackoff: time.Hour}))
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(200*time.Millisecond, cancel).Stop()
	_, err := tw.Encode(ctx, c.Client, one, tw.EncodeOptions{})
	wantError(t, err, codes.Canceled, "")
	equal(t, errors.Is(err, context.Canceled), true)
}

func TestTheContextEndsAStream(t *testing.T) {
	c := serve(t).connect()
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := c.EncodeStream(ctx, io.Discard, r, floats(3), tw.EncodeOptions{})
	equal(t, errors.Is(err, context.DeadlineExceeded), true)

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	_, err = c.EncodeStream(ctx, io.Discard, io.MultiReader(zeros(1<<20), at(cancel), zeros(math.MaxInt64)), floats(math.MaxInt32), tw.EncodeOptions{})
	equal(t, errors.Is(err, context.Canceled), true)
}

func TestAStreamInMemoryStartsAfreshAfterARestart(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	tensor := tw.Tensor[float32]{Data: ramp(16_000_000), Shape: []int{4000, 4000}, Indexed: []string{"x"}, Mapped: []string{"k"}}
	for i := range 4000 {
		tensor.Labels = append(tensor.Labels, "k"+strconv.Itoa(i))
	}
	interrupted := func() *client {
		c := s.connect(patient)
		c.afterReply = func(n int) {
			if n == 3 {
				s.restart()
			}
		}
		return c
	}
	encoder, decoder := interrupted(), interrupted()
	encoded := must(tw.Encode(ctx, encoder.Client, tensor, tw.EncodeOptions{}))(t)
	decoded := must(tw.Decode[float32](ctx, decoder.Client, encoded, tw.DecodeOptions{}))(t)
	equal(t, slices.Equal(decoded.Data, tensor.Data), true)
	equal(t, decoded.Labels, tensor.Labels)
	equal(t, len(encoder.calls) > 1 && len(decoder.calls) > 1, true)
}

// restarting restarts the server at its first read.
type restarting struct {
	io.ReadSeeker
	restart func()
}

func (r restarting) Read(p []byte) (int, error) {
	r.restart()
	return r.ReadSeeker.Read(p)
}

func TestAReaderThatCanSeekIsReplayedFromWhereItStood(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	c := s.connect(patient)
	text := strings.NewReader("skipped tensor(x[2]):[1,2]")
	must(text.Seek(8, io.SeekStart))(t)
	summary := must(c.Inspect(ctx, tw.Source{Reader: restarting{text, sync.OnceFunc(s.restart)}, Format: tw.FormatLiteral}))(t)
	equal(t, *summary.Sum, 3.0)
	equal(t, len(c.calls) > 1, true)
}

func TestARetryTakesOverAReadThatIsUnderWay(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	c := s.connect(patient)
	blocked, retried := make(chan struct{}), make(chan struct{})
	c.beforeCall = func(n int) {
		if n == 2 {
			<-blocked
			s.start()
			close(retried)
		}
	}
	wait := at(func() {
		s.kill()
		close(blocked)
		select {
		case <-retried:
		case <-ctx.Done():
		}
	})
	r := io.MultiReader(strings.NewReader("tensor(x[2]):[1,"+strings.Repeat(" ", 300_000)), wait, strings.NewReader("2]"))
	equal(t, *must(c.Inspect(ctx, tw.Source{Reader: r, Format: tw.FormatLiteral}))(t).Sum, 3.0)
}

func TestAReaderThatWasNotTouchedIsRetried(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	s.kill()
	c := s.connect(patient)
	c.beforeCall = func(n int) {
		if n == 2 {
			s.start()
		}
	}
	var hex strings.Builder
	must(c.EncodeStream(ctx, &hex, zeros(4), floats(1), tw.EncodeOptions{Format: tw.FormatHex}))(t)
	equal(t, hex.String(), "00000000")
}

func TestTheFirstRepliesDoNotPreventARetry(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	c := s.connect(patient)
	c.failAfterReply = 2
	var encoded bytes.Buffer
	must(c.EncodeStream(ctx, &encoded, bytes.NewReader(make([]byte, 4<<20)), floats(1<<20), tw.EncodeOptions{}))(t)
	c.wantCalls(t, "EncodeStream", "EncodeStream")
	equal(t, encoded.Bytes(), append([]byte("\x06\x01\x01\x02d0\x80\x10\x00\x00"), make([]byte, 4<<20)...))
}

func TestNoRetryAfterAWrite(t *testing.T) {
	ctx, s := bounded(t), serve(t)
	c := s.connect(patient)
	restart := sync.OnceFunc(s.restart)
	w := writerFunc(func(p []byte) (int, error) { restart(); return len(p), nil })
	_, err := c.EncodeStream(ctx, w, bytes.NewReader(make([]byte, 64<<20)), floats(16<<20), tw.EncodeOptions{})
	wantError(t, err, codes.Unavailable, "")
	c.wantCalls(t, "EncodeStream")
}

func TestAnOverloadedServerIsAskedAgain(t *testing.T) {
	ctx, s := bounded(t), serve(t, "--memory-budget=64MiB", "--max-message-size=2MiB", "--spill-budget=0")
	// A transpose holds its 40 MiB, so two do not fit.
	tensor := tw.Tensor[float32]{Data: make([]float32, 10<<20), Shape: []int{10 << 10, 1 << 10}, Indexed: []string{"y", "x"}}
	holder, holding, release, done := s.connect(), make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		r := io.MultiReader(zeros(39<<20), at(func() { close(holding); <-release }), zeros(1<<20))
		_, err := holder.EncodeStream(ctx, io.Discard, r, tw.Layout{Element: tw.ElementFloat32, Shape: tensor.Shape, Indexed: tensor.Indexed}, tw.EncodeOptions{})
		done <- err
	}()
	select {
	case <-holding:
	case err := <-done:
		t.Fatal(err)
	}

	_, err := tw.Encode(ctx, s.connect(tw.WithRetry(tw.RetryPolicy{MaxAttempts: 1})).Client, tensor, tw.EncodeOptions{})
	wantError(t, err, codes.ResourceExhausted, "OVERLOADED")

	c := s.connect(patient)
	c.beforeCall = func(n int) {
		if n == 2 {
			close(release)
			equal(t, <-done, nil)
		}
	}
	equal(t, must(tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{}))(t).Type, "tensor<float>(x[1024],y[10240])")

	c = s.connect(patient)
	tensor.Data, tensor.Shape = make([]float32, 20<<20), []int{20 << 10, 1 << 10}
	_, err = tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{})
	wantError(t, err, codes.ResourceExhausted, "MEMORY_LIMIT")
	c.wantCalls(t, "EncodeStream")
}

func TestABurstBeyondTheBudgetFinishes(t *testing.T) {
	const calls, cells = 24, 2 << 20
	ctx, c := bounded(t), serve(t, "--memory-budget=32MiB", "--max-message-size=2MiB", "--spill-budget=0").connect()
	// A transpose holds its 8 MiB, so only a few fit at once.
	tensor := tw.Tensor[float32]{Data: ramp(cells), Shape: []int{2, cells / 2}, Indexed: []string{"y", "x"}}
	var group sync.WaitGroup
	for range calls {
		group.Go(func() {
			if encoded, err := tw.Encode(ctx, c.Client, tensor, tw.EncodeOptions{}); len(encoded.Data) != 4*cells+12 {
				t.Errorf("from memory: %d bytes, and the error %v", len(encoded.Data), err)
			}
		})
		group.Go(func() {
			if _, err := c.EncodeStream(ctx, io.Discard, zeros(4*cells), floats(cells), tw.EncodeOptions{}); err != nil {
				t.Errorf("from a reader that cannot seek: %v", err)
			}
		})
	}
	group.Wait()
	if len(c.calls) == 2*calls {
		t.Fatal("no call was refused, so the budget is too large for this test")
	}
}
