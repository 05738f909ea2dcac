package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"unsafe"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"tensorwire"
	"tensorwire/codecpb"
)

const (
	chunkSize  = 256 << 10
	smallCalls = 1000
)

func besideStubs(ctx context.Context, client *tensorwire.Client, address string) {
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	stub := codecpb.NewCodecServiceClient(conn)
	header := func(data []float32) *codecpb.EncodeRequest {
		tensor := &codecpb.Tensor{ElementType: codecpb.ElementType_ELEMENT_TYPE_FLOAT32}
		return &codecpb.EncodeRequest{Type: fmt.Sprintf("tensor<float>(x[%d])", len(data)), Tensor: tensor}
	}

	data := floats(elements)
	options := tensorwire.EncodeOptions{Type: header(data).Type}
	var ours tensorwire.Encoded
	var theirs []byte
	compare("large encode", elements,
		func() { ours = must(tensorwire.Encode(ctx, client, tensorwire.Vector(data), options)) },
		func() {
			stream := must(stub.EncodeStream(ctx))
			check(stream.Send(&codecpb.EncodeStreamRequest{Header: header(data)}))
			theirs = exchange(stream, bytesOf(data), (*codecpb.EncodeStreamResponse).GetChunk,
				func(chunk []byte) *codecpb.EncodeStreamRequest { return &codecpb.EncodeStreamRequest{Chunk: chunk} })
		})
	same(ours.Data, theirs)

	var decoded []float32
	compare("large decode", elements,
		func() { decoded = must(tensorwire.Decode[float32](ctx, client, ours, tensorwire.DecodeOptions{})).Data },
		func() {
			theirs = exchange(must(stub.DecodeStream(ctx)), ours.Data, (*codecpb.DecodeStreamResponse).GetChunk,
				func(chunk []byte) *codecpb.DecodeStreamRequest { return &codecpb.DecodeStreamRequest{Chunk: chunk} })
		})
	same(bytesOf(decoded), theirs)

	data = data[:768]
	request := header(data)
	options.Type, request.Tensor.Data = request.Type, bytesOf(data)
	compare("small encode", len(data),
		func() {
			for range smallCalls {
				ours = must(tensorwire.Encode(ctx, client, tensorwire.Vector(data), options))
			}
		},
		func() {
			for range smallCalls {
				theirs = must(stub.Encode(ctx, request)).Encoded
			}
		})
	same(ours.Data, theirs)
}

// exchange sends input while it gathers a result of about that size.
func exchange[Request, Response any](stream grpc.BidiStreamingClient[Request, Response], input []byte, chunkOf func(*Response) []byte, wrap func([]byte) *Request) []byte {
	go func() {
		for chunk := range slices.Chunk(input, chunkSize) {
			check(stream.Send(wrap(chunk)))
		}
		check(stream.CloseSend())
	}()
	result := make([]byte, 0, len(input)+64)
	for {
		response, err := stream.Recv()
		if err == io.EOF {
			return result
		}
		result = append(result, chunkOf(must(response, err))...)
	}
}

func bytesOf(data []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 4*len(data))
}

func same(ours, theirs []byte) {
	if !bytes.Equal(ours, theirs) {
		log.Fatal("the client and the stub differ")
	}
}

func check(err error) { must(0, err) }
