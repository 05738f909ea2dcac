package tensorwire

import (
	"context"
	"fmt"
	"io"

	"google.golang.org/grpc"
)

// input cuts a reader or a slice into chunks, and knows whether it can start again.
type input struct {
	// chunk returns no bytes at the end.
	chunk func() ([]byte, error)
	// restart is nil if what was read is gone.
	restart func() bool
	// opened is false until a call has begun, and so nothing has been read.
	opened bool
}

func sliceInput(data []byte) *input {
	rest := data
	return &input{
		chunk: func() ([]byte, error) {
			chunk := rest[:min(len(rest), chunkSize)]
			rest = rest[len(chunk):]
			return chunk, nil
		},
		restart: func() bool { rest = data; return true },
	}
}

func readerInput(r io.Reader) *input {
	ended := false
	in := &input{chunk: func() ([]byte, error) {
		if ended {
			return nil, nil
		}
		// gRPC may keep a message after sending it, so each has its own buffer.
		chunk, n := make([]byte, chunkSize), 0
		// Not io.ReadFull: it gives the same error for the end as a truncated gzip file does.
		for n < len(chunk) && !ended {
			read, err := r.Read(chunk[n:])
			n += read
			if ended = err == io.EOF; err != nil && !ended {
				return nil, fmt.Errorf("tensorwire: reading the input: %w", err)
			}
		}
		return chunk[:n], nil
	}}
	// An *os.File is a Seeker even when it is a pipe.
	if seeker, ok := r.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			in.restart = func() bool {
				ended = false
				_, err := seeker.Seek(start, io.SeekStart)
				return err == nil
			}
		}
	}
	return in
}

func (in *input) rewind() bool {
	return !in.opened || in.restart != nil && in.restart()
}

// each passes on all chunks, until the input ends or yield returns false.
func (in *input) each(yield func([]byte) bool) error {
	for {
		chunk, err := in.chunk()
		if len(chunk) == 0 || !yield(chunk) {
			return err
		}
	}
}

// output takes the chunks of a reply, and knows whether it can start again.
type output interface {
	// expect announces the size in bytes. It comes from the input's own claim, so it is a hint.
	expect(size int64)
	write(chunk []byte) error
	// flush follows the last chunk of a call that succeeded.
	flush() error
	rewind() bool
}

type sliceOutput[T Element] struct {
	data []T
	// trusted is the most elements to allocate before they have arrived.
	trusted int64
}

func (o *sliceOutput[T]) expect(size int64) {
	o.data = make([]T, 0, max(0, min(size/int64(widthOf(elementTypeOf[T]())), o.trusted)))
}

func (o *sliceOutput[T]) write(chunk []byte) error {
	o.data = appendBytes(o.data, chunk)
	return nil
}

func (o *sliceOutput[T]) flush() error { return nil }

func (o *sliceOutput[T]) rewind() bool {
	o.data = nil
	return true
}

// writerOutput holds back the start of the output: a busy server may refuse a stream
// after its first replies, and there is no retry once the writer has them.
type writerOutput struct {
	w       io.Writer
	held    []byte
	written bool
}

func (o *writerOutput) expect(int64) {}

func (o *writerOutput) write(chunk []byte) error {
	if !o.written && len(o.held)+len(chunk) <= heldBack {
		o.held = append(o.held, chunk...)
		return nil
	}
	if err := o.flush(); err != nil {
		return err
	}
	return o.pass(chunk)
}

func (o *writerOutput) flush() error {
	held := o.held
	o.held, o.written = nil, true
	return o.pass(held)
}

func (o *writerOutput) pass(chunk []byte) error {
	if len(chunk) == 0 {
		return nil
	}
	if _, err := o.w.Write(chunk); err != nil {
		return fmt.Errorf("tensorwire: writing the output: %w", err)
	}
	return nil
}

func (o *writerOutput) rewind() bool {
	o.held = nil
	return !o.written
}

// exchange makes one streaming call. It sends on a goroutine of its own while it
// receives, since the server stops reading when its replies are not taken. The
// function that produce gets returns false once the call is over.
func exchange[Request, Response any](
	ctx context.Context,
	open func(context.Context) (grpc.ClientStream, error),
	in *input,
	produce func(send func(*Request) bool) error,
	consume func(*Response) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx)
	if err != nil {
		return callError(err)
	}

	in.opened = true
	sent := make(chan error, 1)
	go func() {
		// A failed send ends the call, whose status then reaches the receiving side.
		err := produce(func(request *Request) bool { return stream.SendMsg(request) == nil })
		if err == nil {
			err = callError(stream.CloseSend())
		}
		sent <- err
		// Cancelled, not closed: half of an input must not pass for all of it.
		if err != nil {
			cancel()
		}
	}()

	err = receive(stream, consume)
	cancel()
	var sendErr error
	select {
	case sendErr = <-sent:
	default:
		// A pipe or a socket may block for ever, and is not read again anyway.
		if in.restart == nil {
			return err
		}
		sendErr = <-sent
	}
	if sendErr != nil {
		return sendErr
	}
	return err
}

func receive[Response any](stream grpc.ClientStream, consume func(*Response) error) error {
	for {
		response := new(Response)
		if err := stream.RecvMsg(response); err == io.EOF {
			return nil
		} else if err != nil {
			return callError(err)
		}
		if err := consume(response); err != nil {
			return err
		}
	}
}
