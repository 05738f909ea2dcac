package tensorwire

import (
	"context"
	"errors"

	"tensorwire/codecpb"
)

// A list is many tensors to encode or to decode, with the three ways in which they can travel.
type list[Request, Value any] interface {
	sizer
	// rows fills results with those of as many items from start.
	rows(ctx context.Context, start int, results []Result[Value]) error
	request(i int) (Request, error)
	batch(ctx context.Context, requests []Request) ([]Result[Value], error)
	alone(ctx context.Context, i int) (Value, error)
}

// errNeedsStream is the result of making a request that only a stream can carry.
var errNeedsStream = errors.New("tensorwire: the item needs a stream")

// eachResult gives take, in order, what each item's own call would return. It keeps a few
// messages in flight, and stops at an error of take or at one that is no item's fault.
func eachResult[Request, Value any](ctx context.Context, c *Client, items list[Request, Value], take func(i int, result Result[Value]) error) error {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return err
	}
	defer c.conn.release()
	send := func(ctx context.Context, p part) (*flight[Request, Value], error) {
		f := &flight[Request, Value]{items, p, make([]Result[Value], p.end-p.start)}
		return f, f.send(ctx)
	}
	return inOrder(ctx, parts(items), send, func(f *flight[Request, Value]) (err error) {
		for n := 0; err == nil && n < len(f.results); n++ {
			err = take(f.start+n, f.results[n])
		}
		return err
	})
}

// A flight is a part on its way. Its methods return only errors that are no item's fault.
type flight[Request, Value any] struct {
	items list[Request, Value]
	part
	results []Result[Value]
}

func (f *flight[Request, Value]) send(ctx context.Context) error {
	switch f.way {
	case asRows:
		return f.sendRows(ctx, f.start, f.end)
	case inBatch:
		return f.sendBatch(ctx, span(f.start, f.end))
	default:
		return f.sendAlone(ctx, f.start)
	}
}

func (f *flight[Request, Value]) sendRows(ctx context.Context, start, end int) error {
	alone := func(i int) error { return f.sendAlone(ctx, i) }
	return halving(start, end, alone, func(start, end int) error { return f.tryRows(ctx, start, end) })
}

func (f *flight[Request, Value]) tryRows(ctx context.Context, start, end int) error {
	results := f.results[start-f.start : end-f.start]
	switch err := f.items.rows(ctx, start, results); {
	case aboutInput(err) && !tooLarge(err):
		// The header is at fault. In a batch each item learns what that means for it.
		return f.sendBatch(ctx, span(start, end))
	case err != nil:
		return err
	}
	var unlike []int
	for n, result := range results {
		// The row may only differ from its neighbours.
		if e := ownError(result.Err); e != nil && e.Reason == "TYPE_MISMATCH" {
			unlike = append(unlike, start+n)
		} else if err := f.settle(ctx, start+n, result); err != nil {
			return err
		}
	}
	return f.sendBatch(ctx, unlike)
}

func (f *flight[Request, Value]) sendBatch(ctx context.Context, places []int) error {
	var requests []Request
	var sent []int
	for _, i := range places {
		if request, err := f.items.request(i); err == nil {
			requests, sent = append(requests, request), append(sent, i)
		} else if err := f.settle(ctx, i, Result[Value]{Err: err}); err != nil {
			return err
		}
	}
	if len(sent) == 0 {
		return nil
	}
	alone := func(n int) error { return f.sendAlone(ctx, sent[n]) }
	return halving(0, len(sent), alone, func(start, end int) error {
		results, err := f.items.batch(ctx, requests[start:end])
		if err == nil && len(results) != end-start {
			return badReply("%d results came for %d requests", len(results), end-start)
		}
		for n := 0; err == nil && n < len(results); n++ {
			err = f.settle(ctx, sent[start+n], results[n])
		}
		return err
	})
}

// settle records a result, unless the item may do better on its own, streamed or retried.
func (f *flight[Request, Value]) settle(ctx context.Context, i int, result Result[Value]) error {
	if err := result.Err; err != nil && (err == errNeedsStream || tooLarge(err) || transient(err)) {
		return f.sendAlone(ctx, i)
	}
	f.results[i-f.start] = result
	return nil
}

func (f *flight[Request, Value]) sendAlone(ctx context.Context, i int) error {
	result := resultOf(f.items.alone(ctx, i))
	if f.results[i-f.start] = result; aboutInput(result.Err) {
		return nil
	}
	return result.Err
}

func span(start, end int) []int {
	places := make([]int, end-start)
	for n := range places {
		places[n] = start + n
	}
	return places
}

// markFailed puts the errors of a reply of rows into their places.
func markFailed[Value any](results []Result[Value], failures []*codecpb.RowError) error {
	for _, failure := range failures {
		if int64(failure.GetRow()) >= int64(len(results)) {
			return badReply("row %d failed, of %d", failure.GetRow(), len(results))
		}
		results[failure.GetRow()] = Result[Value]{Err: itemError(failure.GetError())}
	}
	return nil
}

func sum(lengths []uint32) (total int64) {
	for _, length := range lengths {
		total += int64(length)
	}
	return total
}

// cutOff removes the first count elements from rest. An append to them cannot reach the others.
func cutOff[E any](rest *[]E, count int) []E {
	if count == 0 {
		return nil
	}
	first := (*rest)[:count:count]
	*rest = (*rest)[count:]
	return first
}
