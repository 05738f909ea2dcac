package tensorwire

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"

	"tensorwire/codecpb"
)

// Result is the outcome of one item of a batch. Value is set only if Err is nil.
type Result[T any] struct {
	Value T
	Err   error
}

// EncodeBatch encodes any number of tensors, of any size, in few calls. Results come
// in order, and a bad tensor fails alone. The error is for a failure that is no item's
// fault, such as the deadline; there are then no results.
func EncodeBatch[T Element](ctx context.Context, c *Client, tensors []Tensor[T], options EncodeOptions) ([]Result[Encoded], error) {
	return batch[Tensor[T], *codecpb.EncodeRequest, Encoded]{
		cost: func(t Tensor[T]) cost { return encodeCost(t.layout(), bytesOf(t.Data), options.Format) },
		request: func(t Tensor[T]) (*codecpb.EncodeRequest, error) {
			return options.request(t.layout(), bytesOf(t.Data))
		},
		alone: func(t Tensor[T]) (Encoded, error) { return Encode(ctx, c, t, options) },
		together: func(requests []*codecpb.EncodeRequest) (results []Result[Encoded], err error) {
			response, err := unary(ctx, c, c.stub.EncodeBatch, &codecpb.EncodeBatchRequest{Requests: requests})
			for _, item := range response.GetResults() {
				result := Result[Encoded]{Err: itemError(item.GetError())}
				if result.Err == nil {
					result.Value = options.result(item.GetResponse())
				}
				results = append(results, result)
			}
			return results, err
		},
	}.run(tensors)
}

// DecodeBatch is to [Decode] what [EncodeBatch] is to [Encode].
func DecodeBatch[T Element](ctx context.Context, c *Client, tensors []Encoded, options DecodeOptions) ([]Result[Decoded[T]], error) {
	element := elementTypeOf[T]()
	return batch[Encoded, *codecpb.DecodeRequest, Decoded[T]]{
		cost:    func(e Encoded) cost { return options.cost(e, element) },
		request: func(e Encoded) (*codecpb.DecodeRequest, error) { return options.request(e, element) },
		alone:   func(e Encoded) (Decoded[T], error) { return Decode[T](ctx, c, e, options) },
		together: func(requests []*codecpb.DecodeRequest) (results []Result[Decoded[T]], err error) {
			response, err := unary(ctx, c, c.stub.DecodeBatch, &codecpb.DecodeBatchRequest{Requests: requests})
			for _, item := range response.GetResults() {
				result := Result[Decoded[T]]{Err: itemError(item.GetError())}
				if result.Err == nil {
					result.Value, result.Err = decodedOf[T](item.GetResponse())
				}
				results = append(results, result)
			}
			return results, err
		},
	}.run(tensors)
}

// batch spreads items over calls that keep within the message limits.
type batch[Item, Request, Value any] struct {
	cost     func(Item) cost
	request  func(Item) (Request, error)
	alone    func(Item) (Value, error)
	together func([]Request) ([]Result[Value], error)
}

func (b batch[Item, Request, Value]) run(items []Item) ([]Result[Value], error) {
	results := make([]Result[Value], len(items))
	for start := 0; start < len(items); {
		end, total := start+1, b.cost(items[start])
		for ; end < len(items); end++ {
			if total = total.plus(b.cost(items[end])); !total.fits() {
				break
			}
		}
		if err := b.runGroup(items[start:end], results[start:end]); err != nil {
			return nil, err
		}
		start = end
	}
	return results, nil
}

func (b batch[Item, Request, Value]) runGroup(items []Item, results []Result[Value]) error {
	if len(items) == 1 {
		return b.runAlone(items[0], &results[0])
	}
	var requests []Request
	var places []int
	for i, item := range items {
		request, err := b.request(item)
		if results[i].Err = err; err == nil {
			requests, places = append(requests, request), append(places, i)
		}
	}
	replies, err := b.together(requests)
	if tooLarge(err) {
		half := len(items) / 2
		if err := b.runGroup(items[:half], results[:half]); err != nil {
			return err
		}
		return b.runGroup(items[half:], results[half:])
	} else if err != nil {
		return err
	} else if len(replies) != len(requests) {
		return &Error{Code: codes.Internal, Message: fmt.Sprintf("%d results came for %d requests", len(replies), len(requests))}
	}
	for n, i := range places {
		results[i] = replies[n]
		// On its own an item can be streamed and retried.
		if tooLarge(results[i].Err) || transient(results[i].Err) {
			if err := b.runAlone(items[i], &results[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// runAlone returns only the errors that are not the item's fault.
func (b batch[Item, Request, Value]) runAlone(item Item, result *Result[Value]) error {
	result.Value, result.Err = b.alone(item)
	if e := ownError(result.Err); e != nil && (e.Code == codes.InvalidArgument || tooLarge(e)) {
		return nil
	}
	return result.Err
}
