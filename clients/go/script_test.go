package tensorwire_test

import (
	"cmp"
	"io"
	"net"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	tw "tensorwire"
)

// scripted fails one call for each entry of its script, and passes the rest on to a real server.
// It reads every message as an Empty, which keeps all fields as unknown ones.
type scripted struct {
	// An entry that is nil lets its call pass.
	script []error
	// changed, if set, has other mappings, and gets the calls that follow the script.
	changed *server
	// refuseAfter is how many bytes it takes of a call before it fails it.
	refuseAfter int
	// forge, if set, answers in place of the real server.
	forge proto.Message
	// onCall, if set, runs when a call arrives.
	onCall func()

	backend, later *grpc.ClientConn
	lock           sync.Mutex
	calls          []string
}

func (s *scripted) connect(t *testing.T, backend *server, policy tw.RetryPolicy) *tw.Client {
	dial := func(to *server) *grpc.ClientConn {
		return must(grpc.NewClient(to.address, grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
	}
	s.backend, s.later = dial(backend), dial(cmp.Or(s.changed, backend))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	// A fixed window bounds how far a client can be ahead of a refusal.
	front := grpc.NewServer(grpc.UnknownServiceHandler(s.handle), grpc.StaticStreamWindowSize(256<<10))
	go front.Serve(listener)
	policy.InitialBackoff, policy.MaxBackoff = time.Millisecond, time.Millisecond
	c := must(tw.NewClient(listener.Addr().String(), tw.WithPlaintext(), tw.WithRetry(policy)))(t)
	t.Cleanup(func() { c.Close(); front.Stop(); s.backend.Close(); s.later.Close() })
	return c
}

func (s *scripted) seen() []string {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Clone(s.calls)
}

func (s *scripted) handle(_ any, front grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(front)
	s.lock.Lock()
	n := len(s.calls)
	s.calls = append(s.calls, path.Base(method))
	s.lock.Unlock()
	if s.onCall != nil {
		s.onCall()
	}
	if n < len(s.script) && s.script[n] != nil {
		for taken, message := 0, new(emptypb.Empty); taken < s.refuseAfter; taken += proto.Size(message) {
			if err := front.RecvMsg(message); err != nil {
				return status.Errorf(codes.Internal, "the call ended after %d bytes: %v", taken, err)
			}
		}
		return s.script[n]
	}
	if s.forge != nil {
		return front.SendMsg(s.forge)
	}
	backend := s.later
	if n < len(s.script) {
		backend = s.backend
	}
	back, err := backend.NewStream(front.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}
	go func() {
		if pump(back, front) == nil {
			back.CloseSend()
		}
	}()
	return pump(front, back)
}

func pump(to interface{ SendMsg(any) error }, from interface{ RecvMsg(any) error }) error {
	for {
		message := new(emptypb.Empty)
		if err := from.RecvMsg(message); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if err := to.SendMsg(message); err != nil {
			return err
		}
	}
}

// refusal is an entry of a script in cases.json as a status.
func refusal(t *testing.T, entry string, retryDelay time.Duration) error {
	if entry == "OK" {
		return nil
	}
	code, known := map[string]codes.Code{
		"UNAVAILABLE": codes.Unavailable, "STALLED": codes.DeadlineExceeded, "VALUE_INEXACT": codes.InvalidArgument,
		"CHANNEL_LIMIT": codes.ResourceExhausted, "OVERLOADED": codes.ResourceExhausted,
		"REQUEST_TOO_LARGE": codes.ResourceExhausted, "REPLY_TOO_LARGE": codes.ResourceExhausted,
		"MEMORY_LIMIT": codes.ResourceExhausted, "LIMIT_EXCEEDED": codes.ResourceExhausted,
	}[entry]
	if !known {
		t.Fatalf("no status is known for %s", entry)
	}
	s := status.New(code, "scripted")
	if entry != "UNAVAILABLE" && entry != "CHANNEL_LIMIT" {
		s = must(s.WithDetails(&errdetails.ErrorInfo{Reason: entry, Domain: "tensorwire"}))(t)
	}
	if entry == "OVERLOADED" {
		s = must(s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(cmp.Or(retryDelay, time.Millisecond))}))(t)
	}
	return s.Err()
}
