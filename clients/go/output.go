package tensorwire

import (
	"fmt"
	"io"
)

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

// encodedOutput gathers an encoded tensor. A float32 is at most four times as long in hex.
func encodedOutput(inputSize int) *sliceOutput[byte] {
	return &sliceOutput[byte]{trusted: 4*int64(inputSize) + chunkSize}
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
	if !o.written && len(o.held)+len(chunk) <= heldOutput {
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
