"""The generated messages and stub, for callers who want the bare gRPC API."""
