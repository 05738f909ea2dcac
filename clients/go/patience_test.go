package tensorwire

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
)

func TestHowLongAFailingServerIsRetried(t *testing.T) {
	overloaded := &Error{Code: codes.ResourceExhausted, Reason: "OVERLOADED", retryAfter: 100 * time.Millisecond}
	// The last pause, which is not taken, is at most 3 s.
	for name, test := range map[string]struct {
		failure               *Error
		attempts              int
		deadline, least, most time.Duration
	}{
		"overload with no deadline":    {overloaded, 0, 0, 297 * time.Second, 300 * time.Second},
		"overload with a late one":     {overloaded, 0, time.Hour, time.Hour - 3*time.Second, time.Hour},
		"overload with an early one":   {overloaded, 0, time.Minute, 57 * time.Second, time.Minute},
		"a limit replaces the minutes": {overloaded, 506, 0, 1003 * time.Second, 1505 * time.Second},
		"an absent server":             {&Error{Code: codes.Unavailable}, 0, time.Hour, 5 * time.Second, 8 * time.Second},
	} {
		// The clock in here is a fake one.
		synctest.Test(t, func(t *testing.T) {
			ctx, start := t.Context(), time.Now()
			if test.deadline > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, test.deadline)
				defer cancel()
			}
			policy, _ := RetryPolicy{MaxAttempts: test.attempts}.withDefaults()
			err := policy.run(ctx, always, func() error { return test.failure })
			if took := time.Since(start); err != test.failure || took < test.least || took > test.most {
				t.Errorf("%s: gave up after %v with %v", name, took, err)
			}
		})
	}
}
