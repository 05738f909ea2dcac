package tensorwire

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	errTooDeep = fmt.Errorf("it has more than %d levels, or holds itself", maxDepth)
	errNotUTF8 = errors.New("its text is not valid UTF-8")
)

// appendJSON writes what encoding/json would, but fails where that changes a value: it mends text
// that is not UTF-8, pads large floats with zeros, and passes over the methods of a pointer.
func appendJSON(out []byte, v reflect.Value, depth int) ([]byte, error) {
	v, err := resolved(v)
	if err != nil || depth > maxDepth {
		return out, errTooDeep
	} else if !v.IsValid() {
		return append(out, "null"...), nil
	}
	switch t, kind := traitsOf(v.Type()), v.Kind(); {
	case t.writesJSON:
		// This also takes out line feeds, which would end the record.
		text, err := json.Marshal(pointerTo(v))
		if err == nil && !utf8.Valid(text) {
			err = errNotUTF8
		}
		return append(out, text...), err
	case t.writesText:
		text, err := pointerTo(v).(encoding.TextMarshaler).MarshalText()
		if err != nil {
			return out, err
		}
		return appendString(out, string(text))
	case t.isTensor:
		return out, errors.New("a Tensor must be a member of the record itself")
	case t.axes == 0 && (t.element == ElementFloat16 || t.element == ElementBFloat16):
		return out, errors.New("16-bit floats must be in an even array that is a member of the record itself")
	case kind == reflect.String:
		return appendString(out, v.String())
	case kind == reflect.Bool:
		return strconv.AppendBool(out, v.Bool()), nil
	case v.CanInt():
		return strconv.AppendInt(out, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(out, v.Uint(), 10), nil
	case v.CanFloat():
		return appendFloat(out, v.Float(), v.Type().Bits())
	case (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return append(out, "null"...), nil
	case isBinary(v.Type()):
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), v.Bytes()), '"'), nil
	case kind == reflect.Slice || kind == reflect.Array:
		out = append(out, '[')
		for i := 0; i < v.Len() && err == nil; i++ {
			out, err = appendJSON(separated(out), v.Index(i), depth+1)
		}
		return append(out, ']'), err
	case kind == reflect.Struct || kind == reflect.Map:
		members, err := appendMembers(nil, v, t)
		out = append(out, '{')
		for i := 0; i < len(members) && err == nil; i++ {
			if out, err = appendName(out, members[i].name); err == nil {
				out, err = appendValue(out, members[i], depth+1)
			}
		}
		return append(out, '}'), err
	}
	return out, fmt.Errorf("JSON cannot hold a %v", v.Type())
}

// separated is ready for the next item of the list or object that is open.
func separated(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

func appendName(out []byte, name string) ([]byte, error) {
	out, err := appendString(separated(out), name)
	return append(out, ':'), err
}

func appendValue(out []byte, m member, depth int) ([]byte, error) {
	start := len(out)
	out, err := appendJSON(out, m.value, depth)
	if err == nil && m.quoted && string(out[start:]) != "null" {
		return appendString(out[:start], string(out[start:]))
	}
	return out, err
}

func appendFloat(out []byte, number float64, bits int) ([]byte, error) {
	switch size := math.Abs(number); {
	case math.IsNaN(size) || math.IsInf(size, 0):
		return out, errors.New("JSON cannot hold NaN or infinity")
	// With no exponent, its rounded digits would pass for those of an exact integer.
	case size >= 1<<53:
		return strconv.AppendFloat(out, number, 'e', -1, 64), nil
	case size >= 1<<24:
		return strconv.AppendFloat(out, number, 'f', -1, 64), nil
	case size < 1e-6 && size != 0:
		// As other writers of JSON have it: 1e-7, and not 1e-07.
		return append(out, strings.Replace(strconv.FormatFloat(number, 'e', -1, bits), "e-0", "e-", 1)...), nil
	}
	return strconv.AppendFloat(out, number, 'f', -1, bits), nil
}

func appendString(out []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return out, errNotUTF8
	}
	out = append(out, '"')
	for {
		plain := plainPrefix(text)
		if out = append(out, text[:plain]...); plain == len(text) {
			return append(out, '"'), nil
		}
		const digits = "0123456789abcdef"
		if c := text[plain]; c < ' ' {
			out = append(out, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		} else {
			out = append(out, '\\', c)
		}
		text = text[plain+1:]
	}
}

// plainPrefix counts the first bytes that need no escape. It passes over eight at a time.
func plainPrefix(text string) (n int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		s := text[n : n+8]
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		// Each difference borrows at a byte that is below a space, a quote or a backslash.
		if ((word-' '*ones)|(word^'"'*ones-ones)|(word^'\\'*ones-ones))&^word&tops != 0 {
			break
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}
