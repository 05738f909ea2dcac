package tensorwire

import (
	"context"
	"io"
	"math"

	"tensorwire/codecpb"
)

// EncodeOptions say what to make of an array. The zero value gives the binary form,
// with the cell type that suits the elements.
type EncodeOptions struct {
	// Type is the field's type as a schema has it: "tensor<bfloat16>(token{},x[128])".
	Type       string
	CellType   CellType
	Format     Format
	Conversion Conversion
	// PackBits stores one bit per element along the last axis, 1 if it is above zero.
	// Type then gives the packed size.
	PackBits bool
}

// header is a request without the elements and labels.
func (o EncodeOptions) header(layout Layout) (*codecpb.EncodeRequest, error) {
	if err := checkType(o.Type); err != nil {
		return nil, err
	}
	tensor, err := layout.message()
	if err != nil {
		return nil, err
	}
	return &codecpb.EncodeRequest{
		Tensor: tensor, Type: o.Type, CellType: o.CellType, Format: o.Format,
		Conversion: o.Conversion.message(), PackBits: o.PackBits,
	}, nil
}

func (o EncodeOptions) request(layout Layout, data []byte) (*codecpb.EncodeRequest, error) {
	request, err := o.header(layout)
	if err == nil {
		request.Tensor.Data, request.Tensor.Labels = data, layout.Labels
	}
	return request, err
}

// Encode turns an array of any size into a Vespa tensor.
func Encode[T Element](ctx context.Context, c *Client, tensor Tensor[T], options EncodeOptions) (Encoded, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return Encoded{}, err
	}
	defer c.conn.release()
	size := tensor.inputSize()
	if size <= maxUnaryInput {
		request, err := options.request(tensor.layout(), bytesOf(tensor.Data))
		if err != nil {
			return Encoded{}, err
		}
		response, err := unary(ctx, c, c.stub.Encode, request)
		if err == nil {
			return encodedIn(response, options.Format), nil
		} else if !tooLarge(err) {
			return Encoded{}, err
		}
	}
	out := encodedOutput(size)
	tensorType, err := c.encodeStream(ctx, out, &sliceInput{data: bytesOf(tensor.Data)}, tensor.layout(), options)
	if err != nil {
		return Encoded{}, err
	}
	return encodedOf(options.Format, out.data, tensorType), nil
}

// EncodeStream reads little-endian elements from r to its end, writes the encoded
// tensor to w, and returns the tensor's type. It holds a few chunks at a time.
//
// After an error, what w received is not a tensor and must be discarded. A call is
// retried only while w has received nothing, and r can seek or has given at most 4 MiB.
// A failed call does not wait for a reader that cannot seek, so reading may go on for one chunk.
func (c *Client) EncodeStream(ctx context.Context, w io.Writer, r io.Reader, layout Layout, options EncodeOptions) (string, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return "", err
	}
	defer c.conn.release()
	return c.encodeStream(ctx, &writerOutput{w: w}, readerInput(r), layout, options)
}

func (c *Client) encodeStream(ctx context.Context, out output, in input, layout Layout, options EncodeOptions) (string, error) {
	header, err := options.header(layout)
	if err != nil {
		return "", err
	}
	produce := func(ctx context.Context, send func(*codecpb.EncodeStreamRequest) bool) error {
		if !send(&codecpb.EncodeStreamRequest{Header: header}) {
			return nil
		}
		labels, offset := labelSender{labels: layout.Labels, send: send}, int64(0)
		err := eachChunk(ctx, in, func(chunk []byte) bool {
			offset += int64(len(chunk))
			return labels.sendUpTo(layout.labelsDue(offset)) && send(&codecpb.EncodeStreamRequest{Chunk: chunk})
		})
		if err == nil {
			// Surplus labels go too, for the server to refuse.
			labels.sendUpTo(len(layout.Labels))
		}
		return err
	}
	return streamEncoded[codecpb.EncodeStreamResponse](ctx, c, opener(c.stub.EncodeStream), in, out, produce)
}

// labelsDue counts the labels of the blocks that begin in the first size bytes. Sending
// no more than those spares the server from holding them all until their cells come.
func (l Layout) labelsDue(size int64) int {
	if len(l.Shape) == 0 || l.Shape[0] == 0 || len(l.Labels)%l.Shape[0] != 0 {
		return len(l.Labels)
	}
	blockSize := max(1, product(l.Shape[1:], math.MaxInt64/8)*int64(widthOf(l.Element)))
	blocks := min((size-1)/blockSize+1, int64(l.Shape[0]))
	return int(blocks) * (len(l.Labels) / l.Shape[0])
}

// A protobuf string's tag and length.
const labelOverhead = 4

// labelSender sends labels in messages of about a chunk's size.
type labelSender struct {
	labels []string
	send   func(*codecpb.EncodeStreamRequest) bool
	next   int
}

func (s *labelSender) sendUpTo(end int) bool {
	for s.next < end {
		start := s.next
		for size := 0; s.next < end && size < chunkSize; s.next++ {
			size += len(s.labels[s.next]) + labelOverhead
		}
		if !s.send(&codecpb.EncodeStreamRequest{Labels: s.labels[start:s.next]}) {
			return false
		}
	}
	return true
}
