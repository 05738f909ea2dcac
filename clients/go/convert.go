package tensorwire

import (
	"context"
	"io"

	"tensorwire/codecpb"
)

// ConvertOptions say what to make of an encoded tensor.
type ConvertOptions struct {
	Format Format
	// CellType is unchanged by default.
	CellType   CellType
	Conversion Conversion
	// PackBits stores one bit per cell, 1 if it is above zero, along the last indexed
	// dimension that the input's Type names, or else the last in sorted order.
	PackBits bool
}

// header is a request without the encoded tensor.
func (o ConvertOptions) header(format Format, tensorType string) (*codecpb.ConvertRequest, error) {
	return &codecpb.ConvertRequest{
		Format: format, Type: tensorType,
		ToFormat: o.Format, ToCellType: o.CellType, Conversion: o.Conversion.message(), PackBits: o.PackBits,
	}, checkType(tensorType)
}

// Convert changes the format or the cell type of a tensor of any size.
func (c *Client) Convert(ctx context.Context, encoded Encoded, to ConvertOptions) (Encoded, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return Encoded{}, err
	}
	defer c.conn.release()
	if encoded, err = encoded.readable(""); err != nil {
		return Encoded{}, err
	}
	if encoded.fitsUnary() {
		request, err := to.header(encoded.Format, encoded.Type)
		if err != nil {
			return Encoded{}, err
		}
		request.Encoded, request.Text = encoded.fields()
		response, err := unary(ctx, c, c.stub.Convert, request)
		if err == nil {
			return encodedIn(response, to.Format), nil
		} else if !tooLarge(err) {
			return Encoded{}, err
		}
	}
	out := encodedOutput(len(encoded.Data))
	tensorType, err := c.convertStream(ctx, out, &sliceInput{data: encoded.Data}, encoded.Format, encoded.Type, to)
	if err != nil {
		return Encoded{}, err
	}
	return encodedOf(to.Format, out.data, tensorType), nil
}

// ConvertStream reads an encoded tensor from source to its end, writes the converted tensor
// to w, and returns its type. Errors and retries are as in [Client.EncodeStream].
func (c *Client) ConvertStream(ctx context.Context, w io.Writer, source Source, to ConvertOptions) (string, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return "", err
	}
	defer c.conn.release()
	return c.convertStream(ctx, &writerOutput{w: w}, readerInput(source.Reader), source.Format, source.Type, to)
}

func (c *Client) convertStream(ctx context.Context, out output, in input, format Format, tensorType string, to ConvertOptions) (string, error) {
	header, err := to.header(format, tensorType)
	if err != nil {
		return "", err
	}
	produce := headerAndChunks(&codecpb.ConvertStreamRequest{Header: header}, in, func(chunk []byte) *codecpb.ConvertStreamRequest {
		return &codecpb.ConvertStreamRequest{Chunk: chunk}
	})
	return streamEncoded[codecpb.ConvertStreamResponse](ctx, c, opener(c.stub.ConvertStream), in, out, produce)
}
