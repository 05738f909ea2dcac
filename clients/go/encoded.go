package tensorwire

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"unicode/utf8"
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
}

// Text returns Data as a string.
func (e Encoded) Text() string {
	return string(e.Data)
}

// Source returns a [Source] that reads Data.
func (e Encoded) Source() Source {
	return Source{Reader: bytes.NewReader(e.Data), Format: e.Format, Type: e.Type}
}

// MarshalJSON makes e a value in a feed or in a query's body: the JSON formats as they
// are, and hex or a literal as a string. The binary form is an error, as Vespa takes it in neither.
func (e Encoded) MarshalJSON() ([]byte, error) {
	switch {
	case !isText(e.Format):
		return nil, invalid("JSON cannot hold the binary form; set Format to FormatJSONHex")
	case !utf8.Valid(e.Data):
		return nil, invalid("the text is not valid UTF-8")
	case e.Format == FormatJSON || e.Format == FormatJSONHex:
		return e.Data, nil
	default:
		return json.Marshal(e.Text())
	}
}

// UnmarshalJSON takes a tensor as a hit or a feed has it, and leaves Type as it is. A string is hex
// or a literal. null is a field that is not set, so it leaves no Data and cannot be decoded.
func (e *Encoded) UnmarshalJSON(value []byte) error {
	switch {
	case string(value) == "null":
		e.Data, e.Format = nil, FormatJSON
	case !utf8.Valid(value):
		return invalid("the text is not valid UTF-8")
	case bytes.HasPrefix(value, []byte(`"`)):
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
