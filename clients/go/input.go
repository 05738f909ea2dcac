package tensorwire

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// input gives the chunks of a request, and knows whether it can start again.
type input interface {
	// chunk returns no bytes at the end.
	chunk(ctx context.Context) ([]byte, error)
	rewind() bool
}

// errCallOver ends a wait for input that nobody needs any longer.
var errCallOver = errors.New("tensorwire: the call is over")

// eachChunk passes on all chunks, until the input ends or yield returns false.
func eachChunk(ctx context.Context, in input, yield func([]byte) bool) error {
	for {
		chunk, err := in.chunk(ctx)
		if len(chunk) == 0 || !yield(chunk) {
			return err
		}
	}
}

type sliceInput struct {
	data []byte
	sent int
}

func (in *sliceInput) chunk(context.Context) ([]byte, error) {
	start := in.sent
	in.sent += min(len(in.data)-start, chunkSize)
	return in.data[start:in.sent], nil
}

func (in *sliceInput) rewind() bool {
	in.sent = 0
	return true
}

func readerInput(r io.Reader) input {
	// An *os.File is a Seeker even when it is a pipe.
	if seeker, ok := r.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			return &seekingInput{chunker{r: r}, seeker, start}
		}
	}
	return &keepingInput{chunker: chunker{r: r}}
}

// chunker cuts a reader into chunks.
type chunker struct {
	r     io.Reader
	ended bool
}

func (c *chunker) read() ([]byte, error) {
	if c.ended {
		return nil, nil
	}
	// gRPC may keep a message after sending it, so each has its own buffer.
	chunk, n := make([]byte, chunkSize), 0
	// Not io.ReadFull: it gives the same error for the end as a truncated gzip file does.
	for n < len(chunk) && !c.ended {
		read, err := c.r.Read(chunk[n:])
		n += read
		if c.ended = err == io.EOF; err != nil && !c.ended {
			return nil, fmt.Errorf("tensorwire: reading the input: %w", err)
		}
	}
	return chunk[:n], nil
}

type seekingInput struct {
	chunker
	seeker io.Seeker
	start  int64
}

func (in *seekingInput) chunk(context.Context) ([]byte, error) { return in.read() }

func (in *seekingInput) rewind() bool {
	in.ended = false
	_, err := in.seeker.Seek(in.start, io.SeekStart)
	return err == nil
}

// keepingInput keeps the start of a reader that cannot seek. Such a reader may block for ever,
// so it is read on a goroutine that a call need not wait for.
type keepingInput struct {
	chunker
	// reading has the result of a read under way, which a retry takes over.
	reading chan Result[[]byte]
	// size counts the bytes read. All are in kept, until they are too many.
	size int64
	kept [][]byte
	// next is the place in kept that this attempt has reached.
	next int
}

func (in *keepingInput) chunk(ctx context.Context) ([]byte, error) {
	if in.next < len(in.kept) {
		in.next++
		return in.kept[in.next-1], nil
	}
	if in.reading == nil {
		reading := make(chan Result[[]byte], 1)
		in.reading = reading
		go func() { reading <- resultOf(in.read()) }()
	}
	select {
	case <-ctx.Done():
		return nil, errCallOver
	case read := <-in.reading:
		in.reading = nil
		if in.size += int64(len(read.Value)); in.size > keptInput {
			in.kept = nil
		} else {
			in.kept = append(in.kept, read.Value)
		}
		in.next = len(in.kept)
		return read.Value, read.Err
	}
}

func (in *keepingInput) rewind() bool {
	in.next = 0
	return in.size <= keptInput
}
