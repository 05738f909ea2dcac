// Package tensorwire is a client for the tensorwire service, which turns arrays
// into Vespa tensors and records into Vespa documents, and back.
//
// [EncodeDocuments], [StreamDocuments], [WriteDocuments], [Client.EncodeQuery] and
// [Client.DecodeDocuments] apply one of the server's mappings.
//
// [Encode] and [Decode] work on one tensor in memory, [EncodeRows] and [DecodeRows] on
// many of one type, and [EncodeBatch] and [DecodeBatch] on many of any types. They are
// functions because a method cannot have a type parameter. They take any size, and
// choose between unary and streaming calls themselves. [Client.EncodeStream],
// [Client.DecodeStream] and [Client.ConvertStream] go from a reader to a writer without
// holding the cells.
//
// A context's deadline covers the whole operation, with all its retries.
package tensorwire

//go:generate buf generate

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"tensorwire/codecpb"
)

// Client is a connection to the service. It is safe for concurrent use, and meant to be shared.
type Client struct {
	conn      *connection
	stub      codecpb.CodecServiceClient
	documents codecpb.DocumentServiceClient
	retry     RetryPolicy
}

// An Option configures a [Client].
type Option func(*config)

type config struct {
	credentials credentials.TransportCredentials
	retry       RetryPolicy
	dial        []grpc.DialOption
}

// WithPlaintext turns TLS off.
func WithPlaintext() Option {
	return func(c *config) { c.credentials = insecure.NewCredentials() }
}

// WithTLS sets the roots to trust and, for mutual TLS, the client's certificate.
func WithTLS(settings *tls.Config) Option {
	return func(c *config) { c.credentials = credentials.NewTLS(settings) }
}

// WithRetry replaces the default [RetryPolicy].
func WithRetry(policy RetryPolicy) Option {
	return func(c *config) { c.retry = policy }
}

// WithDialOptions passes options to gRPC, such as interceptors or a balancing policy.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(c *config) { c.dial = append(c.dial, options...) }
}

// NewClient returns a client for a gRPC target such as "localhost:50051" or "unix:/path".
// It connects at the first call, by default over TLS with the system's roots.
func NewClient(target string, options ...Option) (*Client, error) {
	// Slices travel as the bytes that they are in memory.
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil, errors.New("tensorwire: big-endian machines are not supported")
	}
	c := config{credentials: credentials.NewTLS(nil)}
	for _, option := range options {
		option(&c)
	}
	retry, err := c.retry.withDefaults()
	if err != nil {
		return nil, err
	}
	// gRPC's own pauses of 1 to 120 s would outlast the retries when a server restarts.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = retry.InitialBackoff, retry.MaxBackoff
	conn, err := grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithTransportCredentials(c.credentials),
		// With gRPC's own 32 KiB, a message of rows takes thirty system calls.
		grpc.WithWriteBufferSize(chunkSize),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
	}, c.dial...)...)
	if err != nil {
		return nil, fmt.Errorf("tensorwire: %w", err)
	}
	return &Client{
		conn: &connection{channel: conn, address: target}, retry: retry,
		stub: codecpb.NewCodecServiceClient(conn), documents: codecpb.NewDocumentServiceClient(conn),
	}, nil
}

// Close refuses new calls, and ends the connection once those already made have ended. It does
// not wait for them. To cut them short, cancel their contexts.
func (c *Client) Close() error {
	return c.conn.close()
}
