package tensorwire

import (
	"encoding"
	"encoding/json"
	"reflect"
	"sync"
)

// The most levels of lists, maps and structs that the server takes. It also ends a cycle.
const maxDepth = 64

// traits is what a type means in a record. It takes longer to find out than to write a value.
type traits struct {
	// A pointer to the type has MarshalJSON, or else MarshalText.
	writesJSON, writesText bool
	isTensor               bool
	// element is that of a number, or of the numbers in lists of any depth, which axes counts.
	element ElementType
	axes    int
	// A struct has fields, or else a fault.
	fields []structField
	fault  error
}

var knownTraits sync.Map

func traitsOf(t reflect.Type) *traits {
	if known, ok := knownTraits.Load(t); ok {
		return known.(*traits)
	}
	found := &traits{
		writesJSON: has[json.Marshaler](t) || t == reflect.TypeFor[json.Number](),
		writesText: has[encoding.TextMarshaler](t),
		isTensor:   has[anyTensor](t),
	}
	found.element, found.axes = elementIn(t)
	if t.Kind() == reflect.Struct {
		found.fields, found.fault = structFields(t)
	}
	knownTraits.Store(t, found)
	return found
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func writesItself(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[encoding.TextMarshaler](t)
}

// isBinary tells whether encoding/json writes the type as base64.
func isBinary(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !writesItself(t.Elem())
}

const noElement = ElementAsStored

var elementsOfKinds = map[reflect.Kind]ElementType{
	reflect.Float64: ElementFloat64, reflect.Float32: ElementFloat32, reflect.Bool: ElementBool,
	reflect.Int8: ElementInt8, reflect.Int16: ElementInt16, reflect.Int32: ElementInt32, reflect.Int64: ElementInt64,
	reflect.Uint8: ElementUint8, reflect.Uint16: ElementUint16, reflect.Uint32: ElementUint32, reflect.Uint64: ElementUint64,
}

func elementIn(t reflect.Type) (element ElementType, axes int) {
	for ; axes < maxDepth && !writesItself(t) && !isBinary(t); axes++ {
		switch kind := t.Kind(); {
		case kind == reflect.Slice || kind == reflect.Array:
			t = t.Elem()
		case t == reflect.TypeFor[Float16]():
			return ElementFloat16, axes
		case t == reflect.TypeFor[BFloat16]():
			return ElementBFloat16, axes
		case kind == reflect.Int:
			return map[int]ElementType{32: ElementInt32, 64: ElementInt64}[t.Bits()], axes
		case kind == reflect.Uint:
			return map[int]ElementType{32: ElementUint32, 64: ElementUint64}[t.Bits()], axes
		default:
			return elementsOfKinds[kind], axes
		}
	}
	return noElement, 0
}

// resolved is what pointers and interfaces lead to. For any nil it is not valid.
func resolved(v reflect.Value) (reflect.Value, error) {
	for range maxDepth {
		if kind := v.Kind(); kind != reflect.Pointer && kind != reflect.Interface {
			return v, nil
		}
		v = v.Elem()
	}
	return v, errTooDeep
}

// addressable is v, or else a copy that has an address, and with it the methods of a pointer.
func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func pointerTo(v reflect.Value) any { return addressable(v).Addr().Interface() }
