"""Each client beside bare stubs in its language, and its rows beside one large array."""

import io
import itertools
import subprocess
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import numpy as np

from compare.programs import Programs, serving, tensorwire
from compare.report import Row, faster
from compare.rows import seconds_each
from tensorwire import Client
from tensorwire.v1 import codec_pb2 as pb
from tensorwire.v1.codec_pb2_grpc import CodecServiceStub

CLIENTS = Path(__file__).parents[2] / "clients"
LARGE, CHUNK, SMALL_CALLS = 16 << 20, 256 << 10, 1000


def row(language: str, kind: str, direction: str, cells: int, ours: float, theirs: float) -> Row:
    if kind == "rows":
        work = f"{language}, {direction} 64 MiB as rows of {cells} floats"
        return faster(work, ours, "its one array of them", theirs, 0.7)
    if kind == "large":
        return faster(f"{language}, {direction} 64 MiB", ours, "bare stubs", theirs, None)
    work = f"{language}, {direction} {cells} floats"
    return faster(work, ours / SMALL_CALLS, "bare stubs", theirs / SMALL_CALLS, None)


def header(cells: int, data: bytes = b"") -> pb.EncodeRequest:
    tensor = pb.Tensor(element_type=pb.ELEMENT_TYPE_FLOAT32, data=data)
    return pb.EncodeRequest(type=f"tensor<float>(x[{cells}])", tensor=tensor)


def exchange(rpc: Any, first: Any, data: memoryview) -> Iterable[bytes]:
    starts = range(0, len(data), CHUNK)
    rest = (type(first)(chunk=bytes(data[start : start + CHUNK])) for start in starts)
    return (reply.chunk for reply in rpc(itertools.chain([first], rest)))


def python(address: str) -> Iterator[Row]:
    array = np.random.default_rng(1).standard_normal(LARGE, np.float32)
    with Client(address) as client, grpc.insecure_channel(address) as channel:
        stub, first = CodecServiceStub(channel), pb.EncodeStreamRequest(header=header(LARGE))
        replies = partial(exchange, stub.EncodeStream, first, array.data.cast("B"))

        def gathered() -> bytes:
            buffer = io.BytesIO()
            buffer.writelines(replies())
            return buffer.getvalue()

        # Which way is faster depends on the state of the allocator.
        ours, *theirs = seconds_each(
            1,
            lambda: client.encode(array, first.header.type),
            lambda: b"".join(replies()),
            gathered,
        )
        yield row("Python", "large", "encode", LARGE, ours, min(theirs))

        def bare_decode() -> Any:
            elements, end = np.empty(LARGE, np.float32), 0
            view = elements.data.cast("B")
            for chunk in exchange(stub.DecodeStream, pb.DecodeStreamRequest(), memoryview(blob)):
                view[end : (end := end + len(chunk))] = chunk
            return elements

        blob = client.encode(array)
        seconds = seconds_each(1, lambda: client.decode(blob).array, bare_decode)
        yield row("Python", "large", "decode", LARGE, *seconds)

        vectors = array[: SMALL_CALLS * 768].reshape(-1, 768)
        seconds = seconds_each(
            1,
            lambda: [client.encode(vector, "tensor<float>(x[768])") for vector in vectors],
            lambda: [stub.Encode(header(768, v.tobytes()), timeout=300).encoded for v in vectors],
        )
        yield row("Python", "small", "encode", 768, *seconds)


def measure(programs: Programs) -> Iterator[Row]:
    with serving(tensorwire(programs)) as server:
        yield from python(server.address)
        for language in "Go", "Java", "Node":
            command = [str(CLIENTS / language.lower() / "bench"), server.address]
            for line in subprocess.check_output(command, text=True).splitlines():
                kind, direction, cells, ours, theirs = line.split()
                yield row(language, kind, direction, int(cells), float(ours), float(theirs))
