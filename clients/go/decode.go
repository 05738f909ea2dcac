package tensorwire

import (
	"cmp"
	"context"
	"io"
	"math"

	"tensorwire/codecpb"
)

// DecodeOptions say how cells become elements.
type DecodeOptions struct {
	// Type, if set, takes the place of the input's [Encoded.Type] or [Source.Type].
	Type       string
	Conversion Conversion
	// UnpackBits gives eight elements of 0 or 1 for each int8 cell.
	UnpackBits bool
}

// Decoded is an array, with the type of the tensor that it came from.
type Decoded[T Element] struct {
	Tensor[T]
	Type     string
	CellType CellType
}

// Description is a [Decoded] whose data went to a writer.
type Description struct {
	Layout
	Type     string
	CellType CellType
}

// header is a request without the encoded tensor.
func (o DecodeOptions) header(format Format, tensorType string, element ElementType) (*codecpb.DecodeRequest, error) {
	tensorType = cmp.Or(o.Type, tensorType)
	return &codecpb.DecodeRequest{
		Format: format, Type: tensorType, ElementType: element,
		Conversion: o.Conversion.message(), UnpackBits: o.UnpackBits,
	}, checkType(tensorType)
}

func (o DecodeOptions) request(encoded Encoded, element ElementType) (*codecpb.DecodeRequest, error) {
	request, err := o.header(encoded.Format, encoded.Type, element)
	request.Encoded, request.Text = encoded.fields()
	return request, err
}

func (o DecodeOptions) elementsPerCell() int64 {
	if o.UnpackBits {
		return 8
	}
	return 1
}

func describe(response *codecpb.DecodeResponse) (Description, error) {
	layout, err := layoutOf(response.GetTensor())
	return Description{layout, response.GetType(), response.GetCellType()}, err
}

func withData[T Element](d Description, data []T) Decoded[T] {
	return Decoded[T]{Tensor[T]{data, d.Shape, d.Indexed, d.Mapped, d.Labels}, d.Type, d.CellType}
}

func decodedOf[T Element](response *codecpb.DecodeResponse) (Decoded[T], error) {
	description, err := describe(response)
	if err != nil {
		return Decoded[T]{}, err
	}
	return withData(description, elementsOf[T](response.GetTensor().GetData())), nil
}

// Decode turns a Vespa tensor of any size into an array of T.
func Decode[T Element](ctx context.Context, c *Client, encoded Encoded, options DecodeOptions) (Decoded[T], error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return Decoded[T]{}, err
	}
	defer c.conn.release()
	if encoded, err = encoded.readable(options.Type); err != nil {
		return Decoded[T]{}, err
	}
	element := elementTypeOf[T]()
	if encoded.fitsUnary() {
		request, err := options.request(encoded, element)
		if err != nil {
			return Decoded[T]{}, err
		}
		response, err := unary(ctx, c, c.stub.Decode, request)
		if err == nil {
			return decodedOf[T](response)
		} else if !tooLarge(err) {
			return Decoded[T]{}, err
		}
	}
	out := &sliceOutput[T]{trusted: int64(len(encoded.Data)) * options.elementsPerCell()}
	description, err := c.decodeStream(ctx, out, &sliceInput{data: encoded.Data}, encoded.Format, encoded.Type, element, options)
	if err != nil {
		return Decoded[T]{}, err
	}
	return withData(description, out.data), nil
}

// DecodeStream reads an encoded tensor from source to its end, and writes little-endian
// elements to w. It holds a few chunks at a time, and the labels, which it returns.
// Errors and retries are as in [Client.EncodeStream].
func (c *Client) DecodeStream(ctx context.Context, w io.Writer, source Source, element ElementType, options DecodeOptions) (Description, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return Description{}, err
	}
	defer c.conn.release()
	return c.decodeStream(ctx, &writerOutput{w: w}, readerInput(source.Reader), source.Format, source.Type, element, options)
}

func (c *Client) decodeStream(ctx context.Context, out output, in input, format Format, tensorType string, element ElementType, options DecodeOptions) (Description, error) {
	header, err := options.header(format, tensorType, element)
	if err != nil {
		return Description{}, err
	}
	produce := headerAndChunks(&codecpb.DecodeStreamRequest{Header: header}, in, func(chunk []byte) *codecpb.DecodeStreamRequest {
		return &codecpb.DecodeStreamRequest{Chunk: chunk}
	})
	var description Description
	consume := func(response *codecpb.DecodeStreamResponse) (err error) {
		// A retry's header also drops the labels of the attempt before it.
		if response.GetHeader() != nil {
			if description, err = describe(response.GetHeader()); err != nil {
				return err
			}
			out.expect(product(description.Shape, math.MaxInt64/8) * int64(widthOf(description.Element)))
		}
		description.Labels = append(description.Labels, response.GetLabels()...)
		return out.write(response.GetChunk())
	}
	if err := transfer(ctx, c, opener(c.stub.DecodeStream), in, out, produce, consume); err != nil {
		return Description{}, err
	}
	return description, nil
}
