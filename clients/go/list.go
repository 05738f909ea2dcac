package tensorwire

import (
	"context"
	"errors"
	"sync"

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
	// Nothing may read the caller's slices after this returns.
	var senders sync.WaitGroup
	defer senders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var flights []*flight[Request, Value]
	landFirst := func() error {
		f := flights[0]
		flights = flights[1:]
		err := <-f.done
		for n := 0; err == nil && n < len(f.results); n++ {
			err = take(f.start+n, f.results[n])
		}
		return err
	}
	for p := range parts(items) {
		if len(flights) == messagesInFlight {
			if err := landFirst(); err != nil {
				return err
			}
		}
		f := &flight[Request, Value]{items, p, make([]Result[Value], p.end-p.start), make(chan error, 1)}
		flights = append(flights, f)
		senders.Go(func() { f.done <- f.send(ctx) })
	}
	for len(flights) > 0 {
		if err := landFirst(); err != nil {
			return err
		}
	}
	return nil
}

// A flight is a part on its way. Its methods return only errors that are no item's fault.
type flight[Request, Value any] struct {
	items list[Request, Value]
	part
	results []Result[Value]
	done    chan error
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
	results := f.results[start-f.start : end-f.start]
	switch err := f.items.rows(ctx, start, results); {
	case tooLarge(err) && len(results) == 1:
		return f.sendAlone(ctx, start)
	case tooLarge(err):
		half := start + len(results)/2
		if err := f.sendRows(ctx, start, half); err != nil {
			return err
		}
		return f.sendRows(ctx, half, end)
	case aboutInput(err):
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
	results, err := f.items.batch(ctx, requests)
	switch {
	case tooLarge(err) && len(sent) == 1:
		return f.sendAlone(ctx, sent[0])
	case tooLarge(err):
		if err := f.sendBatch(ctx, sent[:len(sent)/2]); err != nil {
			return err
		}
		return f.sendBatch(ctx, sent[len(sent)/2:])
	case err != nil:
		return err
	case len(results) != len(sent):
		return badReply("%d results came for %d requests", len(results), len(sent))
	}
	for n, i := range sent {
		if err := f.settle(ctx, i, results[n]); err != nil {
			return err
		}
	}
	return nil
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
