package tensorwire

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// Enough to outlast a restart, and few enough that an absent server fails within seconds.
	unavailableAttempts = 7
	// For a call with no deadline. An overloaded server is working, so its queue will move.
	overloadPatience = 5 * time.Minute
)

// RetryPolicy bounds the retries of a call that meets an unavailable or overloaded
// server. A field left at zero takes its default.
type RetryPolicy struct {
	// MaxAttempts counts the first attempt too, so 1 turns retries off. By default an
	// unavailable server gets seven attempts in a row, and an overloaded one is retried
	// until the deadline, or for five minutes if there is none.
	MaxAttempts int
	// InitialBackoff is the first pause; each later one is twice as long. Default: 100 ms.
	InitialBackoff time.Duration
	// MaxBackoff caps the doubling. A server may ask for a longer pause. Default: 2 s.
	MaxBackoff time.Duration
}

func (p RetryPolicy) withDefaults() (RetryPolicy, error) {
	if p.MaxAttempts < 0 || p.InitialBackoff < 0 || p.MaxBackoff < 0 {
		return p, fmt.Errorf("tensorwire: the retry policy %+v has a negative field", p)
	}
	p.MaxBackoff = cmp.Or(p.MaxBackoff, 2*time.Second)
	p.InitialBackoff = min(cmp.Or(p.InitialBackoff, 100*time.Millisecond), p.MaxBackoff)
	return p, nil
}

// run repeats attempt after a transient failure, if rewind can put its input and output back.
func (p RetryPolicy) run(ctx context.Context, rewind func() bool, attempt func() error) error {
	giveUp, _ := ctx.Deadline()
	backoff, unavailable := p.InitialBackoff, 0
	for n := 1; ; n++ {
		err := attempt()
		if !transient(err) || n == p.MaxAttempts {
			return err
		}
		failure := ownError(err)
		if p.MaxAttempts == 0 {
			if failure.Code != codes.Unavailable {
				unavailable = 0
			} else if unavailable++; unavailable == unavailableAttempts {
				return err
			}
			if giveUp.IsZero() {
				giveUp = time.Now().Add(overloadPatience)
			}
		}
		// The jitter keeps clients that were refused together from coming back together.
		pause := max(backoff, failure.retryAfter)
		pause += rand.N(pause/2 + 1)
		// The cause tells the caller more than a deadline error would after one last wait.
		if !giveUp.IsZero() && pause >= time.Until(giveUp) || !rewind() {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return &Error{
				Code:    status.FromContextError(ctx.Err()).Code(),
				Message: fmt.Sprintf("%v while waiting to retry after: %v", ctx.Err(), err),
			}
		}
		backoff = min(2*backoff, p.MaxBackoff)
	}
}

func always() bool { return true }

// unary makes a unary call with retries.
func unary[Request, Response any](ctx context.Context, c *Client, method func(context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request, options ...grpc.CallOption) (response *Response, err error) {
	err = c.retry.run(ctx, always, func() error {
		response, err = method(ctx, request, options...)
		return c.conn.failure(err)
	})
	return response, err
}
