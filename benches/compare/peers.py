"""What a team would write in Python. Run as a program, it serves and prints its address."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CELL_TYPES = {"double": ">f8", "float": ">f4", "bfloat16": ">u2", "int8": "i1"}


def binary_int(value: int) -> bytes:
    return bytes([value]) if value < 128 else (value | 1 << 31).to_bytes(4, "big")


def dense_header(cell_type: str, shape: tuple[int, ...]) -> bytes:
    tag = [2] if cell_type == "double" else [6, list(CELL_TYPES).index(cell_type)]
    sizes = (bytes([1, name]) + binary_int(size) for name, size in zip(b"xy", shape, strict=False))
    return bytes([*tag, len(shape)]) + b"".join(sizes)


def encode(header: bytes, cell_type: str, array: Array) -> bytes | bytearray | Array:
    """A small array is fastest with few calls, and a large one with a single pass."""
    if cell_type == "bfloat16":
        array = array.view("<u2")[..., 1::2]
    dtype = np.dtype(CELL_TYPES[cell_type])
    if array.size < 1 << 16:
        return header + array.astype(dtype, copy=False).tobytes()
    out = np.empty(len(header) + array.size * dtype.itemsize, np.uint8)
    out[: len(header)] = np.frombuffer(header, np.uint8)
    out[len(header) :].view(dtype).reshape(array.shape)[...] = array
    return out


def decode(header_len: int, cell_type: str, blob: bytes) -> Array:
    """It is told where the cells start, and checks nothing."""
    cells = np.frombuffer(blob, CELL_TYPES[cell_type], -1, header_len)
    if cell_type == "bfloat16":
        wide = cells.astype(np.uint32)
        wide <<= 16
        return wide.view(np.float32)
    return cells.astype(cells.dtype.newbyteorder("="))


def serve_grpcio() -> None:
    from tensorwire.v1 import codec_pb2 as pb

    def answer(request: pb.EncodeRequest, _: object) -> pb.EncodeResponse:
        array = np.frombuffer(request.tensor.data, "<f4")
        encoded = bytes(encode(dense_header("float", array.shape), "float", array))
        return pb.EncodeResponse(encoded=encoded, type=request.type)

    method = grpc.unary_unary_rpc_method_handler(
        answer, pb.EncodeRequest.FromString, pb.EncodeResponse.SerializeToString
    )
    service = grpc.method_handlers_generic_handler("tensorwire.v1.CodecService", {"Encode": method})
    # One thread, since more only fight over the interpreter on one core.
    server = grpc.server(ThreadPoolExecutor(1), [service])
    print(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}", flush=True)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    serve_grpcio()
