package tensorwire

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// A connection stays open for the calls that were made before it was closed.
type connection struct {
	channel *grpc.ClientConn
	address string

	lock   sync.Mutex
	calls  int
	closed bool
}

// hold begins a call, which release must end. The context it returns marks the steps of that
// call, which are let in even when the connection has been closed since.
func (c *connection) hold(ctx context.Context) (context.Context, error) {
	isStep := ctx.Value(c) != nil
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.closed && (!isStep || c.calls == 0) {
		return nil, &Error{Code: codes.Canceled, Message: "the client is closed"}
	}
	if c.calls++; isStep {
		return ctx, nil
	}
	return context.WithValue(ctx, c, true), nil
}

func (c *connection) release() {
	c.lock.Lock()
	c.calls--
	isLast := c.closed && c.calls == 0
	c.lock.Unlock()
	if isLast {
		// It fails only for a channel that is closed already.
		_ = c.channel.Close()
	}
}

func (c *connection) close() error {
	c.lock.Lock()
	isLast := !c.closed && c.calls == 0
	c.closed = true
	c.lock.Unlock()
	if isLast {
		return c.channel.Close()
	}
	return nil
}

// failure is the [Error] for a failed RPC, and nil for none.
func (c *connection) failure(err error) error {
	if err == nil {
		return nil
	}
	e := callError(err)
	if e.Reason == "" && (e.Code == codes.Unavailable || e.Code == codes.DeadlineExceeded) {
		e.Message = fmt.Sprintf("no answer from %s: %s", c.address, e.Message)
	}
	return e
}
