package tensorwire

import (
	"bytes"
	"io"
	"math"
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
	// Labels holds, block after block, one label per mapped dimension. With one mapped
	// dimension and no labels, the blocks are numbered from "0".
	Labels []string
}

// Vector returns data as a tensor with one axis.
func Vector[T Element](data []T) Tensor[T] {
	return Tensor[T]{Data: data, Shape: []int{len(data)}}
}

func (t Tensor[T]) layout() Layout {
	return Layout{elementTypeOf[T](), t.Shape, t.Indexed, t.Mapped, t.Labels}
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
		if size < 0 || int64(size) > math.MaxUint32 {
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

// Encoded is a tensor in one of Vespa's forms.
type Encoded struct {
	// Data holds the binary form, or a text form as UTF-8.
	Data   []byte
	Format Format
	// Type is, in a result, the type as Vespa prints it. In an input it is the expected
	// type, and required where Data has none, as in hex. Decoded axes and labels come in
	// the order in which it names the dimensions; without it, in sorted order.
	Type string
}

// Text returns Data as a string.
func (e Encoded) Text() string {
	return string(e.Data)
}

// Source returns a [Source] that reads Data.
func (e Encoded) Source() Source {
	return Source{Reader: bytes.NewReader(e.Data), Format: e.Format, Type: e.Type}
}

// fields puts Data into the one of a unary request's two fields that suits its format.
func (e Encoded) fields() (binary []byte, text string) {
	if isText(e.Format) {
		return nil, string(e.Data)
	}
	return e.Data, ""
}

func encodedOf(format Format, binary []byte, text, tensorType string) Encoded {
	if isText(format) {
		return Encoded{Data: []byte(text), Format: format, Type: tensorType}
	}
	return Encoded{Data: binary, Format: FormatBinary, Type: tensorType}
}

// Source is an [Encoded] whose data comes from a reader.
type Source struct {
	Reader io.Reader
	Format Format
	Type   string
}

// Conversion says what happens to a value on its way to another type. By default a
// value that would wrap, turn infinite or lose its fraction is an error.
type Conversion struct {
	Rounding Rounding
	// Saturate clamps values to the target's range.
	Saturate bool
	// Scale, unless zero, multiplies each value first: 127 quantizes unit vectors to int8.
	Scale float64
	// RejectNonFinite makes NaN and infinity errors.
	RejectNonFinite bool
}

func (c Conversion) message() *codecpb.Conversion {
	if c == (Conversion{}) {
		return nil
	}
	message := &codecpb.Conversion{Rounding: c.Rounding, Saturate: c.Saturate, RejectNonFinite: c.RejectNonFinite}
	if c.Scale != 0 {
		message.Scale = &c.Scale
	}
	return message
}
