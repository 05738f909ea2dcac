# The stubs are committed, because `go build` runs no generator. Renew them with `go generate`.
version: v2
inputs:
  - directory: ../../proto
plugins:
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12]
    out: .
    opt:
      - module=tensorwire
      - Mtensorwire/v1/codec.proto=tensorwire/codecpb;codecpb
      - Mtensorwire/v1/documents.proto=tensorwire/codecpb;codecpb
  - local: [go, run, google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2]
    out: .
    opt:
      - module=tensorwire
      - Mtensorwire/v1/codec.proto=tensorwire/codecpb;codecpb
      - Mtensorwire/v1/documents.proto=tensorwire/codecpb;codecpb
