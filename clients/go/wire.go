package tensorwire

import (
	"bytes"
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"tensorwire/codecpb"
)

// documentsCodec sends the records and arrays from where they lie, and leaves the lines where they
// were received. A message is its fields in any order, so those can be taken apart from the rest.
type documentsCodec struct {
	// buffer, if set, is memory for the reply. By default it gets its own.
	buffer *[]byte
}

// call is the stub's method with fewer copies, which are most of a document's cost.
func (d documentsCodec) call(ctx context.Context, c *Client, request *codecpb.EncodeDocumentsRequest) (*codecpb.EncodeDocumentsResponse, error) {
	return unary(ctx, c, c.documents.EncodeDocuments, request, grpc.ForceCodecV2(d))
}

func (documentsCodec) Name() string { return "proto" }

func (documentsCodec) Marshal(v any) (mem.BufferSlice, error) {
	request := v.(*codecpb.EncodeDocumentsRequest)
	records, columns := request.Records, request.Columns
	request.Records, request.Columns = nil, nil
	head, err := proto.Marshal(request)
	request.Records, request.Columns = records, columns
	pieces := mem.BufferSlice{mem.SliceBuffer(appendStart(head, request, "records", len(records))), mem.SliceBuffer(records)}
	for n := 0; n < len(columns) && err == nil; n++ {
		column, data := columns[n], columns[n].Data
		column.Data = nil
		head, err = proto.Marshal(column)
		column.Data, head = data, appendStart(head, column, "data", len(data))
		head = append(appendStart(nil, request, "columns", len(head)+len(data)), head...)
		pieces = append(pieces, mem.SliceBuffer(head), mem.SliceBuffer(data))
	}
	return slices.DeleteFunc(pieces, func(piece mem.Buffer) bool { return piece.Len() == 0 }), err
}

func (d documentsCodec) Unmarshal(data mem.BufferSlice, v any) error {
	reply, rest := v.(*codecpb.EncodeDocumentsResponse), d.join(data)
	lines := numberOf(reply, "lines")
	var others, text []byte
	for len(rest) > 0 {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if field := cutOff(&rest, size); number == lines && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(field)
			text, _ = protowire.ConsumeBytes(field[tagSize:])
		} else {
			others = append(others, field...)
		}
	}
	err := proto.Unmarshal(others, reply)
	reply.Lines = text
	return err
}

func (d documentsCodec) join(data mem.BufferSlice) []byte {
	if d.buffer != nil {
		*d.buffer = slices.Grow((*d.buffer)[:0], data.Len())[:data.Len()]
		data.CopyTo(*d.buffer)
		return *d.buffer
	}
	frames := make([][]byte, len(data))
	for n, frame := range data {
		frames[n] = frame.ReadOnlyData()
	}
	// Unlike make, Join does not clear the memory first.
	return bytes.Join(frames, nil)
}

// appendStart appends what comes before the bytes of a field.
func appendStart(out []byte, m proto.Message, name protoreflect.Name, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, numberOf(m, name), protowire.BytesType), uint64(size))
}

func numberOf(m proto.Message, name protoreflect.Name) protowire.Number {
	return m.ProtoReflect().Descriptor().Fields().ByName(name).Number()
}
