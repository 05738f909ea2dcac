package tensorwire

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Label lists the keys that a map can have. An integer is written in decimal.
type Label interface {
	~string | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Vector returns data as a tensor with one axis.
func Vector[T Element](data []T) Tensor[T] {
	return Tensor[T]{Data: data, Shape: []int{len(data)}}
}

// FromBase64 returns a tensor with one axis from base64 of little-endian elements, as embedding
// APIs give it.
func FromBase64[T Element](text string) (Tensor[T], error) {
	encoding := base64.StdEncoding
	if !strings.Contains(text, "=") {
		encoding = base64.RawStdEncoding
	}
	data, err := encoding.DecodeString(text)
	if err != nil {
		return Tensor[T]{}, invalid("the text is not base64: %v", err)
	}
	if width := widthOf(elementTypeOf[T]()); len(data)%width != 0 {
		return Tensor[T]{}, invalid("the base64 holds %d bytes, which are not whole elements of %d", len(data), width)
	}
	return Vector(elementsOf[T](data)), nil
}

// Matrix copies vectors of one length into a tensor with two axes. With a type such as
// "tensor(token{},x[128])" each vector is a block, and there may be none.
func Matrix[T Element](vectors [][]T) (Tensor[T], error) {
	return stack(vectors, func(i int) string { return fmt.Sprint("vector ", i) })
}

// Sparse returns a tensor for a type such as "tensor(token{})", in the order of its keys.
func Sparse[K Label, T Element](cells map[K]T) Tensor[T] {
	labels, values := entries(cells)
	return Tensor[T]{Data: values, Shape: []int{len(values)}, Labels: labels}
}

// Mixed copies vectors of one length into a tensor for a type such as
// "tensor(token{},x[128])", in the order of their keys.
func Mixed[K Label, T Element](blocks map[K][]T) (Tensor[T], error) {
	labels, vectors := entries(blocks)
	tensor, err := stack(vectors, func(i int) string { return fmt.Sprintf("block %.64q", labels[i]) })
	if err == nil {
		tensor.Labels = labels
	}
	return tensor, err
}

// Vectors cuts Data along axis 0, into slices of the same memory. It panics if Data does not
// fill a Shape of one axis or more, which a decoded vector, matrix or stack of rows does.
func (t Tensor[T]) Vectors() [][]T {
	if len(t.Shape) == 0 || !t.fillsShape() {
		panic(fmt.Sprintf("tensorwire: %d elements of shape %v have no vectors", len(t.Data), t.Shape))
	}
	vectors := make([][]T, t.Shape[0])
	for i := range vectors {
		vectors[i] = share(t.Data, i, len(vectors))
	}
	return vectors
}

// share is part i of count equal parts.
func share[E any](all []E, i, count int) []E {
	size := len(all) / count
	return slices.Clip(all[i*size : (i+1)*size])
}

// entries is sorted, so that the same map always gives the same bytes.
func entries[K Label, V any](m map[K]V) (labels []string, values []V) {
	labels, values = make([]string, len(m)), make([]V, len(m))
	for i, key := range slices.Sorted(maps.Keys(m)) {
		labels[i], values[i] = labelOf(key), m[key]
	}
	return labels, values
}

// labelOf goes around fmt, which would call a key's String method.
func labelOf[K Label](key K) string {
	switch value := reflect.ValueOf(key); {
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10)
	case value.CanUint():
		return strconv.FormatUint(value.Uint(), 10)
	default:
		return value.String()
	}
}

func stack[T Element](vectors [][]T, name func(i int) string) (Tensor[T], error) {
	// With no vector to show the length, the shape is left to the type.
	if len(vectors) == 0 {
		return Tensor[T]{Data: []T{}}, nil
	}
	for i, vector := range vectors {
		if len(vector) != len(vectors[0]) {
			return Tensor[T]{}, invalid("%s has %d elements, but %s has %d", name(i), len(vector), name(0), len(vectors[0]))
		}
	}
	return Tensor[T]{Data: slices.Concat(vectors...), Shape: []int{len(vectors), len(vectors[0])}}, nil
}
