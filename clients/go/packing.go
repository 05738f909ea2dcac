package tensorwire

import (
	"slices"
	"sync"
)

// packs holds the buffers of answered messages, so that each need not take fresh memory.
var packs = sync.Pool{New: func() any { return new([]byte) }}

// packed calls send with count pieces in one buffer, which is used again after a reply.
func packed[Response any](count int, piece func(n int) []byte, send func(data []byte) (*Response, error)) (*Response, error) {
	size := 0
	for n := range count {
		size += len(piece(n))
	}
	buffer := packs.Get().(*[]byte)
	*buffer = slices.Grow((*buffer)[:0], size)
	for n := range count {
		*buffer = append(*buffer, piece(n)...)
	}
	response, err := send(*buffer)
	if err == nil {
		packs.Put(buffer)
	}
	return response, err
}
