package tensorwire_test

import (
	"bytes"
	"io"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	tw "tensorwire"
	"tensorwire/codecpb"
)

func TestBurstsFinishWithDefaultSettings(t *testing.T) {
	c, large := serve(t).connect(), make([]byte, 12<<20)
	burst := func(calls, size int, open func() io.Reader) {
		ctx := bounded(t)
		var group sync.WaitGroup
		for range calls {
			group.Go(func() {
				if _, err := c.EncodeStream(ctx, io.Discard, open(), floats(size/4), tw.EncodeOptions{}); err != nil {
					t.Errorf("one of %d calls: %v", calls, err)
				}
			})
		}
		group.Wait()
	}
	burst(250, len(large), func() io.Reader { return bytes.NewReader(large) })
	burst(300, 8<<20, func() io.Reader { return zeros(8 << 20) })
}

// grpc-go reports a status that follows half a message as an internal error.
func TestUnreadStreamsOnOneConnectionEndAsStalled(t *testing.T) {
	ctx, s := bounded(t), serve(t, "--stall-timeout=1s")
	connection := must(grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
	defer connection.Close()
	tensor := &codecpb.Tensor{ElementType: codecpb.ElementType_ELEMENT_TYPE_FLOAT32, Shape: []uint32{1 << 30}}
	var group sync.WaitGroup
	for range 40 {
		stream := must(codecpb.NewCodecServiceClient(connection).EncodeStream(ctx))(t)
		group.Go(func() {
			err := stream.Send(&codecpb.EncodeStreamRequest{Header: &codecpb.EncodeRequest{Tensor: tensor}})
			for chunk := make([]byte, 256<<10); err == nil; {
				err = stream.Send(&codecpb.EncodeStreamRequest{Chunk: chunk})
			}
			for err = nil; err == nil; {
				_, err = stream.Recv()
			}
			// The client's own deadline has that code too, but no details.
			if ended := status.Convert(err); ended.Code() != codes.DeadlineExceeded || len(ended.Details()) == 0 {
				t.Errorf("a stream ended with %v", err)
			}
		})
	}
	group.Wait()
}
