package tensorwire

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// An array is a member of a record that travels as bytes, so that no number need be printed.
type array struct {
	name    string
	isTaken bool
	// Binary data has no element.
	element ElementType
	shape   []int
	// pieces are the elements in row-major order.
	pieces [][]byte
	// The items of axis 0 have labels, or indices, or neither.
	labels  []string
	indices []uint32

	// These serve one value after the other.
	members []member
	keys    []string
	weights []float32
	places  []uint64
}

func (a *array) reset(name string) {
	a.name, a.isTaken, a.element = name, false, noElement
	a.shape, a.pieces, a.labels, a.indices, a.members = a.shape[:0], a.pieces[:0], a.labels[:0], a.indices[:0], a.members[:0]
}

func (a *array) size() int {
	// A label's length takes a byte or more.
	size := 4*len(a.indices) + len(a.labels)
	for _, piece := range a.pieces {
		size += len(piece)
	}
	for _, label := range a.labels {
		size += len(label)
	}
	return size
}

// take makes v the array if it can be one, and returns what is left for the JSON to say.
func (a *array) take(v reflect.Value) (rest reflect.Value, err error) {
	switch t, kind := traitsOf(v.Type()), v.Kind(); {
	case t.writesJSON || t.writesText || (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
	case t.isTensor:
		return a.takeTensor(pointerTo(v).(anyTensor).untyped())
	case t.element != noElement:
		a.element = t.element
		a.isTaken = a.gather(v, 0, t.axes)
	case isBinary(v.Type()):
		a.shape, a.pieces, a.isTaken = append(a.shape, v.Len()), append(a.pieces, v.Bytes()), true
	case v.Type() == reflect.TypeFor[[]any]():
		a.isTaken = a.takeFloats(v.Interface().([]any))
	case v.Type() == reflect.TypeFor[map[string]float32]():
		a.isTaken = a.takeWeights(v.Interface().(map[string]float32))
	case kind == reflect.Map || kind == reflect.Struct:
		if a.members, err = appendMembers(a.members, v, t); err != nil {
			return v, err
		}
		a.isTaken = a.takeSparse() || kind == reflect.Map && a.takeMap(traitsOf(v.Type().Elem()))
	}
	if a.isTaken {
		return reflect.Value{}, nil
	}
	return v, nil
}

// gather adds a number, or lists of numbers from the given axis on. Lists that are ragged or empty
// stay in the JSON, where the field's type decides what they mean.
func (a *array) gather(v reflect.Value, axis, axes int) bool {
	if axis < axes {
		if axis == len(a.shape) {
			a.shape = append(a.shape, v.Len())
		}
		if v.Len() == 0 || v.Len() != a.shape[axis] || badSize(v.Len()) {
			return false
		}
	}
	switch {
	case axis < axes-1:
		for i := range v.Len() {
			if !a.gather(v.Index(i), axis+1, axes) {
				return false
			}
		}
	case v.Kind() == reflect.Slice:
		a.pieces = append(a.pieces, unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*widthOf(a.element)))
	default:
		a.pieces = append(a.pieces, unsafe.Slice((*byte)(unsafe.Pointer(addressable(v).UnsafeAddr())), v.Type().Size()))
	}
	return true
}

// takeFloats is for a list of numbers as encoding/json reads it.
func (a *array) takeFloats(items []any) bool {
	var floats []float64
	for _, item := range items {
		number, ok := item.(float64)
		if !ok {
			return false
		}
		floats = append(slices.Grow(floats, len(items)-len(floats)), number)
	}
	a.element = ElementFloat64
	return a.gather(reflect.ValueOf(floats), 0, 1)
}

// takeSparse is for members that are exactly indices and values.
func (a *array) takeSparse() bool {
	if len(a.members) != 2 {
		return false
	}
	var indices, values reflect.Value
	for _, m := range a.members {
		if v, _ := resolved(m.value); v.Kind() != reflect.Slice || traitsOf(v.Type()).element == noElement {
			return false
		} else if m.name == "indices" {
			indices = v
		} else if m.name == "values" {
			values = v
		}
	}
	if !indices.IsValid() || !values.IsValid() || indices.Len() != values.Len() || traitsOf(values.Type()).axes != 1 {
		return false
	}
	if element := traitsOf(indices.Type()).element; element == ElementFloat16 || element == ElementBFloat16 {
		return false
	}
	for i := range indices.Len() {
		switch index := indices.Index(i); {
		case index.CanInt() && uint64(index.Int()) <= math.MaxUint32:
			a.indices = append(a.indices, uint32(index.Int()))
		case index.CanUint() && index.Uint() <= math.MaxUint32:
			a.indices = append(a.indices, uint32(index.Uint()))
		default:
			return false
		}
	}
	a.element = traitsOf(values.Type()).element
	return a.gather(values, 0, 1)
}

// A map with only these keys may be one of Vespa's forms, or a sparse vector.
var keysOfForms = []string{"type", "values", "cells", "blocks", "indices", "size"}

func (a *array) labelsFit() bool {
	return slices.ContainsFunc(a.labels, func(label string) bool { return !slices.Contains(keysOfForms, label) }) && allValid(a.labels)
}

func allValid(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool { return !utf8.ValidString(label) })
}

// takeMap is for members that are all numbers, or all vectors.
func (a *array) takeMap(values *traits) bool {
	if values.element == noElement {
		return false
	}
	a.element, a.shape = values.element, append(a.shape, len(a.members))
	for _, m := range a.members {
		if a.labels = append(a.labels, m.name); !a.gather(m.value, 1, 1+values.axes) {
			return false
		}
	}
	return a.labelsFit()
}

// takeWeights is takeMap for the usual sparse vector, which it reads in half the time.
func (a *array) takeWeights(cells map[string]float32) bool {
	a.keys, a.weights = a.keys[:0], a.weights[:0]
	for key, weight := range cells {
		a.keys, a.weights = append(a.keys, key), append(a.weights, weight)
	}
	a.places = sortedPlaces(a.places, a.keys)
	for _, place := range a.places {
		a.labels, a.weights = append(a.labels, a.keys[place]), append(a.weights, a.weights[place])
	}
	a.element, a.shape, a.pieces = ElementFloat32, append(a.shape, len(cells)), append(a.pieces, bytesOf(a.weights[len(cells):]))
	return a.labelsFit()
}

type anyTensor interface {
	untyped() (Layout, []byte)
}

func (t Tensor[T]) untyped() (Layout, []byte) { return t.layout(), bytesOf(t.Data) }

func (a *array) takeTensor(l Layout, data []byte) (rest reflect.Value, err error) {
	count := len(data) / widthOf(l.Element)
	if len(l.Shape) == 0 {
		// The zero value is no tensor, as nil is no slice.
		if data == nil && len(l.Labels) == 0 {
			return rest, nil
		}
		l.Shape = []int{count}
	}
	switch {
	case slices.ContainsFunc(l.Shape, badSize) || product(l.Shape, math.MaxInt64) != int64(count):
		return rest, fmt.Errorf("%d elements do not fill the shape %v", count, l.Shape)
	case len(l.Labels) > 0 && (l.Shape[0] == 0 || len(l.Labels)%l.Shape[0] != 0):
		return rest, fmt.Errorf("%d labels cannot be shared equally among %d blocks", len(l.Labels), l.Shape[0])
	case !allValid(l.Labels):
		return rest, errNotUTF8
	// The names do not travel, so the server could not tell that their order is another.
	case len(l.Indexed) > 1 || len(l.Mapped) > 1:
		return rest, errors.New("its dimensions must come in the order of the field's type, with Indexed and Mapped left out")
	case l.Shape[0] == 0:
		return reflect.ValueOf([]int{}), nil
	}
	a.element, a.isTaken = l.Element, true
	a.shape, a.pieces, a.labels = append(a.shape, l.Shape...), append(a.pieces, data), append(a.labels, l.Labels...)
	return rest, nil
}
