"""Streams a model's word embeddings to a bfloat16 .tbf file and back, with plain grpcio.

It uses only the generated stubs and default channel options, so it shows what a client in any
language does. The tensorwire package does the same in `encode_stream` and `decode_stream`.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

from tensorwire.v1 import codec_pb2 as pb
from tensorwire.v1.codec_pb2_grpc import CodecServiceStub

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WEIGHTS = "embeddings.word_embeddings.weight"
CHUNK_BYTES = 256 * 1024
TIMEOUT_SECONDS = 120


def save(stub: CodecServiceStub, weights: NDArray[np.float32], path: Path) -> None:
    def requests() -> Iterator[pb.EncodeStreamRequest]:
        tensor = pb.Tensor(shape=weights.shape, element_type=pb.ELEMENT_TYPE_FLOAT32)
        header = pb.EncodeRequest(tensor=tensor, cell_type=pb.CELL_TYPE_BFLOAT16)
        yield pb.EncodeStreamRequest(header=header)
        data = np.ascontiguousarray(weights, "<f4").data.cast("B")
        for start in range(0, len(data), CHUNK_BYTES):
            yield pb.EncodeStreamRequest(chunk=bytes(data[start : start + CHUNK_BYTES]))

    # A stream can fail after its first chunks, so the file gets its name only after an OK.
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            # grpcio sends from a thread of its own while this loop receives.
            for reply in stub.EncodeStream(requests(), timeout=TIMEOUT_SECONDS):
                file.write(reply.chunk)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(stub: CodecServiceStub, path: Path) -> tuple[str, NDArray[np.float32]]:
    def requests() -> Iterator[pb.DecodeStreamRequest]:
        yield pb.DecodeStreamRequest(header=pb.DecodeRequest(element_type=pb.ELEMENT_TYPE_FLOAT32))
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield pb.DecodeStreamRequest(chunk=chunk)

    replies = stub.DecodeStream(requests(), timeout=TIMEOUT_SECONDS)
    first = next(replies)
    data = bytearray(first.chunk)
    for reply in replies:
        data += reply.chunk
    return first.header.type, np.frombuffer(data, "<f4").reshape(first.header.tensor.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .tbf file to write")
    parser.add_argument("--address", default="127.0.0.1:50051", help="the tensorwire server")
    args = parser.parse_args()

    with safe_open(hf_hub_download(MODEL, "model.safetensors"), "numpy") as model:
        weights = model.get_tensor(WEIGHTS)

    with grpc.insecure_channel(args.address) as channel:
        stub = CodecServiceStub(channel)
        save(stub, weights, args.output)
        tensor_type, back = load(stub, args.output)
    print(f"{args.output}: {tensor_type}, {args.output.stat().st_size} bytes")

    # Vespa's bfloat16 is the float cut to its upper 16 bits.
    if not np.array_equal(back.view(np.uint32), weights.view(np.uint32) & 0xFFFF0000):
        sys.exit("The weights that came back differ from numpy's.")
    print(f"All {back.size} cells equal numpy's.")


if __name__ == "__main__":
    main()
