package tensorwire

import "unsafe"

// Float16 holds the bits of an IEEE half-precision number.
type Float16 uint16

// BFloat16 holds the bits of a bfloat16 number: the upper half of a float32.
type BFloat16 uint16

// Element lists the types that a [Tensor] can hold.
type Element interface {
	float64 | float32 | Float16 | BFloat16 |
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | bool
}

func elementTypeOf[T Element]() ElementType {
	switch any(*new(T)).(type) {
	case float64:
		return ElementFloat64
	case float32:
		return ElementFloat32
	case Float16:
		return ElementFloat16
	case BFloat16:
		return ElementBFloat16
	case int8:
		return ElementInt8
	case int16:
		return ElementInt16
	case int32:
		return ElementInt32
	case int64:
		return ElementInt64
	case uint8:
		return ElementUint8
	case uint16:
		return ElementUint16
	case uint32:
		return ElementUint32
	case uint64:
		return ElementUint64
	default:
		return ElementBool
	}
}

// widthOf is the size of an element in bytes, or the greatest size if its type is not known.
func widthOf(element ElementType) int {
	switch element {
	case ElementInt8, ElementUint8, ElementBool:
		return 1
	case ElementFloat16, ElementBFloat16, ElementInt16, ElementUint16:
		return 2
	case ElementFloat32, ElementInt32, ElementUint32:
		return 4
	default:
		return 8
	}
}

// bytesOf is the memory of elements, not a copy. No Element has pointers or padding.
func bytesOf[T Element](elements []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(*new(T))))
}

// appendBytes appends the whole elements in chunk, which need not be aligned.
func appendBytes[T Element](elements []T, chunk []byte) []T {
	start := len(elements)
	elements = append(elements, make([]T, len(chunk)/int(unsafe.Sizeof(*new(T))))...)
	copy(bytesOf(elements[start:]), chunk)
	return elements
}

// elementsOf is the whole elements in data, in the same memory if that is aligned.
func elementsOf[T Element](data []byte) []T {
	start, width := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Sizeof(*new(T))
	if len(data) < int(width) || uintptr(start)%width != 0 {
		return appendBytes[T](nil, data)
	}
	return unsafe.Slice((*T)(start), len(data)/int(width))
}
