package tensorwire

import (
	"math"
	"slices"
	"unicode/utf8"

	"tensorwire/codecpb"
)

// Tensor is an array with its shape, names and labels.
type Tensor[T Element] struct {
	// Data holds the elements in row-major order.
	Data []T
	// Shape lists the axes, outermost first; with mapped dimensions, axis 0 counts the
	// blocks. It is empty for a scalar, and may be where the type gives all sizes.
	Shape []int
	// Indexed names the indexed axes. Default: the names in the type, else d0, d1, ...
	Indexed []string
	// Mapped names the mapped dimensions. Default: those in the type.
	Mapped []string
	// Labels holds, block after block, one label per mapped dimension. With no labels,
	// each mapped dimension takes a leading axis and is numbered from "0".
	Labels []string
}

func (t Tensor[T]) layout() Layout {
	return Layout{elementTypeOf[T](), t.Shape, t.Indexed, t.Mapped, t.Labels}
}

// inputSize counts the bytes of the elements and of the labels' text.
func (t Tensor[T]) inputSize() int {
	size := len(bytesOf(t.Data))
	for _, label := range t.Labels {
		size += len(label)
	}
	return size
}

// fillsShape tells whether there are as many elements as the shape takes.
func (t Tensor[T]) fillsShape() bool {
	return product(t.Shape, math.MaxInt64) == int64(len(t.Data)) && !slices.ContainsFunc(t.Shape, badSize)
}

// detached has its own shape and names, where the rows of a reply share theirs.
func (t Tensor[T]) detached() Tensor[T] {
	t.Shape, t.Indexed, t.Mapped = slices.Clone(t.Shape), slices.Clone(t.Indexed), slices.Clone(t.Mapped)
	return t
}

// Layout describes elements that travel through a reader or a writer. It is a
// [Tensor] without the data.
type Layout struct {
	Element ElementType
	Shape   []int
	Indexed []string
	Mapped  []string
	Labels  []string
}

// message holds all but the elements and labels, which a stream sends apart.
func (l Layout) message() (*codecpb.Tensor, error) {
	shape := make([]uint32, len(l.Shape))
	for axis, size := range l.Shape {
		if badSize(size) {
			return nil, invalid("axis %d has size %d, which is not from 0 to %d", axis, size, uint32(math.MaxUint32))
		}
		shape[axis] = uint32(size)
	}
	if err := checkUTF8("indexed dimension", l.Indexed); err != nil {
		return nil, err
	}
	if err := checkUTF8("mapped dimension", l.Mapped); err != nil {
		return nil, err
	}
	if err := checkUTF8("label", l.Labels); err != nil {
		return nil, err
	}
	return &codecpb.Tensor{ElementType: l.Element, Shape: shape, IndexedDimensions: l.Indexed, MappedDimensions: l.Mapped}, nil
}

func badSize(size int) bool {
	return size < 0 || int64(size) > math.MaxUint32
}

func layoutOf(message *codecpb.Tensor) (Layout, error) {
	shape := make([]int, len(message.GetShape()))
	for axis, size := range message.GetShape() {
		if int64(size) > math.MaxInt {
			return Layout{}, invalid("axis %d has size %d, which is too large for an int on this machine", axis, size)
		}
		shape[axis] = int(size)
	}
	return Layout{message.GetElementType(), shape, message.GetIndexedDimensions(), message.GetMappedDimensions(), message.GetLabels()}, nil
}

// product is the number of elements in shape, or limit if that is less.
func product(shape []int, limit int64) int64 {
	n := int64(1)
	for _, size := range shape {
		if size > 0 && n > limit/int64(size) {
			n = limit
		} else {
			n *= int64(size)
		}
	}
	return min(n, limit)
}

// checkUTF8 names the culprit, where protobuf would fail the whole call as Internal.
func checkUTF8(what string, texts []string) error {
	for i, text := range texts {
		if !utf8.ValidString(text) {
			return invalid("%s %d is not valid UTF-8: %.64q", what, i, text)
		}
	}
	return nil
}

func checkType(text string) error {
	if !utf8.ValidString(text) {
		return invalid("the type is not valid UTF-8: %.64q", text)
	}
	return nil
}
