package tensorwire

import "context"

// Result is the outcome of one item of a batch. Value is set only if Err is nil.
type Result[T any] struct {
	Value T
	Err   error
}

func resultOf[T any](value T, err error) Result[T] {
	return Result[T]{value, err}
}

// EncodeBatch encodes any number of tensors, of any size, in few calls. Results come
// in order, and a bad tensor fails alone. The error is for a failure that is no item's
// fault, such as the deadline; there are then no results.
func EncodeBatch[T Element](ctx context.Context, c *Client, tensors []Tensor[T], options EncodeOptions) ([]Result[Encoded], error) {
	return allResults(ctx, c, &encodeList[T]{c, Tensors(tensors), options})
}

// DecodeBatch is to [Decode] what [EncodeBatch] is to [Encode].
func DecodeBatch[T Element](ctx context.Context, c *Client, tensors []Encoded, options DecodeOptions) ([]Result[Decoded[T]], error) {
	results, err := allResults(ctx, c, &decodeList[T]{c, tensors, options})
	for i := range results {
		results[i].Value.Tensor = results[i].Value.detached()
	}
	return results, err
}

func allResults[Request, Value any](ctx context.Context, c *Client, items list[Request, Value]) ([]Result[Value], error) {
	results := make([]Result[Value], items.count())
	err := eachResult(ctx, c, items, func(i int, result Result[Value]) error {
		results[i] = result
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}
