package tensorwire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Encoded is a tensor in one of Vespa's forms.
type Encoded struct {
	// Data holds the binary form, or a text form as UTF-8.
	Data   []byte
	Format Format
	// Type is, in a result, the type as Vespa prints it. In an input it is the expected
	// type, and required where Data has none, as in hex. Decoded axes and labels come in
	// the order in which it names the dimensions; without it, in sorted order.
	Type string

	// null is set if it was read from JSON's null.
	null bool
}

// Text returns Data as a string.
func (e Encoded) Text() string {
	return string(e.Data)
}

// Source returns a [Source] that reads Data.
func (e Encoded) Source() Source {
	ready, err := e.readable("")
	if err != nil {
		return Source{Reader: failingReader{err}, Format: e.Format, Type: e.Type}
	}
	return Source{Reader: bytes.NewReader(ready.Data), Format: e.Format, Type: e.Type}
}

// MarshalJSON makes e a value in a feed or in a query's body: the JSON formats as they
// are, and hex or a literal as a string. The binary form is an error, as Vespa takes it in neither.
func (e Encoded) MarshalJSON() ([]byte, error) {
	switch {
	case e.isNull():
		return []byte("null"), nil
	case !isText(e.Format):
		return nil, invalid("JSON cannot hold the binary form; set Format to FormatJSONHex")
	case !utf8.Valid(e.Data):
		return nil, invalid("the text is not valid UTF-8")
	case e.Format == FormatJSON || e.Format == FormatJSONHex:
		return e.Data, nil
	default:
		return appendString(make([]byte, 0, len(e.Data)+2), unsafe.String(unsafe.SliceData(e.Data), len(e.Data)))
	}
}

// UnmarshalJSON takes a field or a feature as a hit or a feed has it, and leaves Type as it is. A
// string is hex, a literal or a number that is not finite. null leaves no Data. It is decoded as
// NaN, as Vespa writes a feature so, unless the type has dimensions: then the tensor is missing.
func (e *Encoded) UnmarshalJSON(value []byte) error {
	switch e.null = string(value) == "null"; {
	case e.null:
		e.Data, e.Format = nil, FormatJSON
	case !utf8.Valid(value):
		return invalid("the text is not valid UTF-8")
	case bytes.HasPrefix(value, []byte(`"`)) && !isNonFinite(value):
		var text string
		if err := json.Unmarshal(value, &text); err != nil {
			return err
		}
		e.Data, e.Format = []byte(text), FormatHex
		if strings.ContainsAny(text, ":[{") {
			e.Format = FormatLiteral
		}
	default:
		e.Data, e.Format = bytes.Clone(value), FormatJSON
	}
	return nil
}

func (e Encoded) isNull() bool { return e.null && e.Data == nil }

func isNonFinite(value []byte) bool {
	return string(value) == `"NaN"` || string(value) == `"Infinity"` || string(value) == `"-Infinity"`
}

var scalarType = regexp.MustCompile(`^[^(]*(\(\s*\)\s*)?$`)

// readable is e as the server reads it. tensorType, if set, takes the place of its own.
func (e Encoded) readable(tensorType string) (Encoded, error) {
	switch {
	case e.isNull() && scalarType.MatchString(cmp.Or(tensorType, e.Type)):
		e.Data = []byte(`{"type":"tensor()","values":[null]}`)
	case e.Data == nil:
		return e, invalid("the tensor is missing: its field is null or not set")
	case e.Format == FormatJSON && isNonFinite(e.Data):
		e.Data = fmt.Appendf(nil, `{"type":"tensor()","values":[%s]}`, e.Data)
	}
	return e, nil
}

// isReadable tells whether [Encoded.readable] would leave it as it is.
func (e Encoded) isReadable() bool {
	return e.Data != nil && !isNonFinite(e.Data)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// fitsUnary is also false for text that a string field cannot carry. A stream can, and
// the server then tells the place.
func (e Encoded) fitsUnary() bool {
	return len(e.Data) <= maxUnaryInput && (!isText(e.Format) || utf8.Valid(e.Data))
}

// fields puts Data into the one of a unary request's two fields that suits its format.
func (e Encoded) fields() (binary []byte, text string) {
	if isText(e.Format) {
		return nil, string(e.Data)
	}
	return e.Data, ""
}

func encodedOf(format Format, data []byte, tensorType string) Encoded {
	if !isText(format) {
		format = FormatBinary
	}
	return Encoded{Data: data, Format: format, Type: tensorType}
}

// encodedReply is what Encode and Convert answer.
type encodedReply interface {
	GetEncoded() []byte
	GetText() string
	GetType() string
}

// encodedIn is the reverse of [Encoded.fields].
func encodedIn(reply encodedReply, format Format) Encoded {
	if isText(format) {
		return encodedOf(format, []byte(reply.GetText()), reply.GetType())
	}
	return encodedOf(format, reply.GetEncoded(), reply.GetType())
}

// Source is an [Encoded] whose data comes from a reader.
type Source struct {
	Reader io.Reader
	Format Format
	Type   string
}
