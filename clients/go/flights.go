package tensorwire

import (
	"context"
	"iter"
	"sync"
)

// inOrder keeps a few messages in flight, and gives take what send made of each, in their order.
// It stops at the first error of either. Only send runs on other goroutines than the caller's.
func inOrder[Message, Reply any](ctx context.Context, messages iter.Seq[Message], send func(context.Context, Message) (Reply, error), take func(Reply) error) error {
	// Nothing may read the caller's slices after this returns.
	var senders sync.WaitGroup
	defer senders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var flights []chan Result[Reply]
	landFirst := func() error {
		result := <-flights[0]
		if flights = flights[1:]; result.Err != nil {
			return result.Err
		}
		return take(result.Value)
	}
	for message := range messages {
		if len(flights) == messagesInFlight {
			if err := landFirst(); err != nil {
				return err
			}
		}
		done := make(chan Result[Reply], 1)
		flights = append(flights, done)
		senders.Go(func() { done <- resultOf(send(ctx, message)) })
	}
	for len(flights) > 0 {
		if err := landFirst(); err != nil {
			return err
		}
	}
	return nil
}

// halving sends the items from start up to end together. What is refused as too large goes in
// two halves, and a single item then goes alone.
func halving(start, end int, alone func(i int) error, together func(start, end int) error) error {
	err := together(start, end)
	if !tooLarge(err) || start == end {
		return err
	}
	if end-start == 1 {
		return alone(start)
	}
	half := start + (end-start)/2
	if err := halving(start, half, alone, together); err != nil {
		return err
	}
	return halving(half, end, alone, together)
}
