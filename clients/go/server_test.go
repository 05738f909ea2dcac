package tensorwire_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tw "tensorwire"
)

// server is the real binary, on a free port.
type server struct {
	t       *testing.T
	address string
	flags   []string
	process *exec.Cmd
}

func serve(t *testing.T, flags ...string) *server {
	s := &server{t: t, address: "127.0.0.1:0", flags: flags}
	s.start()
	t.Cleanup(s.kill)
	return s
}

func binaryPath() string {
	return cmp.Or(os.Getenv("TENSORWIRE_BIN"), "../../target/release/tensorwire")
}

func (s *server) start() {
	s.process = exec.Command(binaryPath(), append([]string{"serve", "--listen", s.address, "--admin-listen=127.0.0.1:0", "--log-format=json"}, s.flags...)...)
	log := bufio.NewReader(must(s.process.StderrPipe())(s.t))
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	line := must(log.ReadBytes('\n'))(s.t)
	var listening struct{ GRPC string }
	if json.Unmarshal(line, &listening) != nil || listening.GRPC == "" {
		s.t.Fatalf("the server said: %s", line)
	}
	s.address = listening.GRPC
	go io.Copy(io.Discard, log)
}

func (s *server) kill() {
	s.process.Process.Kill()
	s.process.Wait()
}

func (s *server) restart() {
	s.kill()
	s.start()
}

// client records the calls that it makes.
type client struct {
	*tw.Client
	lock  sync.Mutex
	calls []string
	// beforeCall and afterReply get a count from 1, and run on the caller's goroutine.
	beforeCall, afterReply func(n int)
	// failAfterReply breaks a stream once, after that many replies.
	failAfterReply int
	replies        atomic.Int64
}

func (s *server) connect(options ...tw.Option) *client {
	c := &client{beforeCall: func(int) {}, afterReply: func(int) {}}
	record := tw.WithDialOptions(
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			c.record(method)
			return invoke(ctx, method, request, reply, conn, options...)
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			c.record(method)
			stream, err := open(ctx, desc, conn, method, options...)
			return watchedStream{stream, c}, err
		}))
	c.Client = must(tw.NewClient(s.address, append([]tw.Option{tw.WithPlaintext(), record}, options...)...))(s.t)
	s.t.Cleanup(func() { c.Close() })
	return c
}

func (c *client) record(method string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.calls = append(c.calls, path.Base(method))
	c.beforeCall(len(c.calls))
}

// wantCalls checks the calls since it was last called.
func (c *client) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(c.calls, want) {
		t.Fatalf("calls: got %v, want %v", c.calls, want)
	}
	c.calls = nil
}

type watchedStream struct {
	grpc.ClientStream
	client *client
}

func (s watchedStream) RecvMsg(message any) error {
	if s.client.failAfterReply > 0 && int(s.client.replies.Load()) == s.client.failAfterReply {
		s.client.failAfterReply = 0
		return status.Error(codes.Unavailable, "broken by the test")
	}
	err := s.ClientStream.RecvMsg(message)
	if err == nil {
		s.client.afterReply(int(s.client.replies.Add(1)))
	}
	return err
}

// bounded turns a hang into a failure.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantError(t *testing.T, err error, code codes.Code, reason string) {
	t.Helper()
	var e *tw.Error
	if !errors.As(err, &e) || e.Code != code || e.Reason != reason {
		t.Fatalf("got %#v, want %v with the reason %q", err, code, reason)
	}
}

func ramp(count int) []float32 {
	data := make([]float32, count)
	for i := range data {
		data[i] = float32(i%100_003) / 7
	}
	return data
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func zeros(size int64) io.Reader {
	return io.LimitReader(readerFunc(func(p []byte) (int, error) { clear(p); return len(p), nil }), size)
}

// at is an empty reader that does something when reading gets to it.
func at(action func()) io.Reader {
	return readerFunc(func([]byte) (int, error) { action(); return 0, io.EOF })
}

func floats(count int) tw.Layout {
	return tw.Layout{Element: tw.ElementFloat32, Shape: []int{count}}
}
