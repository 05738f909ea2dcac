package tensorwire

import "unicode/utf8"

const (
	// Above this a stream holds less of the server's memory than a unary call.
	maxUnaryRequest = 1 << 20
	// gRPC receives 4 MiB by default; the rest is room for a wrong estimate.
	maxUnaryReply = 3 << 20
	chunkSize     = 256 << 10
	// Output that a writer gets only when more follows or the call has succeeded.
	heldBack = 1 << 20
	// Room for a tensor's type and names, or for an error's message.
	itemOverhead = 256
	// A protobuf string's tag and length, or a label's quotes and commas.
	labelOverhead = 4
)

// cost estimates the messages of a unary call, in bytes. An estimate that is too
// low wastes one call: the work is then done again in a stream or in smaller batches.
type cost struct{ request, reply int64 }

func (c cost) plus(other cost) cost {
	return cost{c.request + other.request, c.reply + other.reply}
}

func (c cost) fits() bool {
	return c.request <= maxUnaryRequest && c.reply <= maxUnaryReply
}

// cellSize is the most bytes that a cell takes: a double, with its separator.
func cellSize(format Format) int64 {
	switch format {
	case FormatHex, FormatJSONHex:
		return 16
	case FormatJSON, FormatLiteral:
		return 26
	default:
		return 8
	}
}

func encodeCost(layout Layout, data []byte, format Format) cost {
	fixed := int64(itemOverhead)
	for _, label := range layout.Labels {
		fixed += int64(len(label) + labelOverhead)
	}
	cells := int64(len(data) / widthOf(layout.Element))
	return cost{fixed + int64(len(data)), fixed + cells*cellSize(format)}
}

// readCost supposes a cell in each byte, which gives replyPerCell bytes. Only JSON
// that leaves out its zeros holds more.
func readCost(encoded Encoded, replyPerCell int64) cost {
	size := int64(len(encoded.Data))
	c := cost{itemOverhead + size, itemOverhead + size*replyPerCell}
	// A string field cannot carry such text. A stream can, and the server then tells the place.
	if c.fits() && isText(encoded.Format) && !utf8.Valid(encoded.Data) {
		c.request += maxUnaryRequest
	}
	return c
}
