package tensorwire

import (
	"context"
	"io"

	"google.golang.org/grpc"
)

type openStream func(context.Context) (grpc.ClientStream, error)

func opener[Stream grpc.ClientStream](method func(context.Context, ...grpc.CallOption) (Stream, error)) openStream {
	return func(ctx context.Context) (grpc.ClientStream, error) { return method(ctx) }
}

// A producer sends the requests of one attempt. send returns false once the call is over.
type producer[Request any] = func(ctx context.Context, send func(*Request) bool) error

func headerAndChunks[Request any](header *Request, in input, wrap func(chunk []byte) *Request) producer[Request] {
	return func(ctx context.Context, send func(*Request) bool) error {
		if !send(header) {
			return nil
		}
		return eachChunk(ctx, in, func(chunk []byte) bool { return send(wrap(chunk)) })
	}
}

// encodedPart is what EncodeStream and ConvertStream answer.
type encodedPart[Response any] interface {
	*Response
	GetType() string
	GetTotalBytes() uint64
	GetChunk() []byte
}

// streamEncoded makes a call whose replies are an encoded tensor, and returns its type.
func streamEncoded[Response any, Part encodedPart[Response], Request any](ctx context.Context, c *Client, open openStream, in input, out output, produce producer[Request]) (string, error) {
	var tensorType string
	consume := func(response *Response) error {
		part := Part(response)
		if part.GetType() != "" {
			tensorType = part.GetType()
			out.expect(int64(part.GetTotalBytes()))
		}
		return out.write(part.GetChunk())
	}
	if err := transfer(ctx, c, open, in, out, produce, consume); err != nil {
		return "", err
	}
	return tensorType, nil
}

// transfer makes a streaming call from in to out, with retries.
func transfer[Request, Response any](ctx context.Context, c *Client, open openStream, in input, out output, produce producer[Request], consume func(*Response) error) error {
	rewind := func() bool { return out.rewind() && in.rewind() }
	if err := c.retry.run(ctx, rewind, func() error { return exchange(ctx, c.conn, open, produce, consume) }); err != nil {
		return err
	}
	return out.flush()
}

// exchange makes one streaming call. It sends on a goroutine of its own while it
// receives, since the server stops reading when its replies are not taken.
func exchange[Request, Response any](ctx context.Context, conn *connection, open openStream, produce producer[Request], consume func(*Response) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx)
	if err != nil {
		return conn.failure(err)
	}

	sent := make(chan error, 1)
	go func() {
		// A failed send ends the call, whose status then reaches the receiving side.
		err := produce(ctx, func(request *Request) bool { return stream.SendMsg(request) == nil })
		if err == nil {
			err = conn.failure(stream.CloseSend())
		}
		sent <- err
		// Cancelled, not closed: half of an input must not pass for all of it.
		if err != nil {
			cancel()
		}
	}()

	err = receive(conn, stream, consume)
	cancel()
	if sendErr := <-sent; sendErr != nil && sendErr != errCallOver {
		return sendErr
	}
	return err
}

func receive[Response any](conn *connection, stream grpc.ClientStream, consume func(*Response) error) error {
	for {
		response := new(Response)
		if err := stream.RecvMsg(response); err == io.EOF {
			return nil
		} else if err != nil {
			return conn.failure(err)
		}
		if err := consume(response); err != nil {
			return err
		}
	}
}
