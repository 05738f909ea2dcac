package tensorwire

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"tensorwire/codecpb"
)

// message is a pointer to a generated struct.
type message[M any] interface {
	*M
	proto.Message
}

// ofAnySize makes a unary call if its input fits, and else, or if that is refused, one in pieces.
func ofAnySize[Request, Response any, In message[Request], Out message[Response]](ctx context.Context, c *Client, method func(context.Context, *Request, ...grpc.CallOption) (*Response, error), call codecpb.CallInPiecesRequest_Call, request In, size int) (*Response, error) {
	if size <= maxWholeBody {
		if response, err := unary(ctx, c, method, request); !tooLarge(err) {
			return response, err
		}
	}
	response := new(Response)
	return response, c.inPieces(ctx, call, request, Out(response))
}

func (c *Client) inPieces(ctx context.Context, call codecpb.CallInPiecesRequest_Call, request, response proto.Message) error {
	data, err := proto.Marshal(request)
	if err != nil {
		return invalid("the request cannot be sent: %v", err)
	}
	in, out := &sliceInput{data: data}, new(sliceOutput[byte])
	header := &codecpb.CallInPiecesRequest{Call: call, TotalBytes: uint64(len(data))}
	produce := headerAndChunks(header, in, func(chunk []byte) *codecpb.CallInPiecesRequest {
		return &codecpb.CallInPiecesRequest{Chunk: chunk}
	})
	consume := func(piece *codecpb.CallInPiecesResponse) error { return out.write(piece.GetChunk()) }
	if err := transfer(ctx, c, opener(c.documents.CallInPieces), in, out, produce, consume); err != nil {
		return err
	}
	if err := proto.Unmarshal(out.data, response); err != nil {
		return badReply("the pieces are no reply: %v", err)
	}
	return nil
}
