"""The server, with default settings, beside raw TCP, Arrow Flight, bare tonic and grpcio."""

import itertools
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import grpc
import numpy as np
import pyarrow as pa
from pyarrow import flight

from compare import peers
from compare.programs import (
    CLIENT_CORE,
    Programs,
    Server,
    medians,
    python_peer,
    running,
    serving,
    tensorwire,
)
from compare.report import Row, faster, share
from tensorwire.v1 import codec_pb2 as pb
from tensorwire.v1.codec_pb2_grpc import CodecServiceStub

CHUNK = np.arange(1 << 16, dtype=np.float32)
CHUNKS_PER_GIB = (1 << 30) // CHUNK.nbytes
RPCS = "EncodeStream", "DecodeStream"


def load(programs: Programs, job: str, server: Server, *sizes: int) -> float:
    """Runs the Rust client, and returns the figure that it prints, if any."""
    command = [programs.worker, job, server.address, *map(str, sizes)]
    return float(subprocess.check_output(command) or 0)


def flight_echo(server: Server) -> float:
    """Seconds to echo 1 GiB."""
    batch = pa.record_batch([pa.array(CHUNK)], ["cells"])
    with flight.connect(f"grpc://{server.address}") as client, ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        writer, reader = client.do_exchange(flight.FlightDescriptor.for_command(b""))

        def send() -> None:
            writer.begin(batch.schema)
            for _ in range(CHUNKS_PER_GIB):
                writer.write_batch(batch)
            writer.done_writing()

        sending = pool.submit(send)
        assert sum(chunk.data.num_rows for chunk in reader) == CHUNKS_PER_GIB * CHUNK.size
        sending.result()
        writer.close()
        return time.perf_counter() - start


def python_stream(server: Server, rpc: str) -> None:
    """1 GiB from grpcio with default channel options."""
    header = peers.dense_header("float", (CHUNKS_PER_GIB, CHUNK.size))
    request: Callable[..., object] = getattr(pb, f"{rpc}Request")
    if rpc == "EncodeStream":
        shape = [CHUNKS_PER_GIB, CHUNK.size]
        tensor = pb.Tensor(shape=shape, element_type=pb.ELEMENT_TYPE_FLOAT32)
        first = request(header=pb.EncodeRequest(tensor=tensor))
    else:
        first = request(chunk=header)
    rest = itertools.repeat(request(chunk=CHUNK.tobytes()), CHUNKS_PER_GIB)
    with grpc.insecure_channel(server.address) as channel:
        replies = getattr(CodecServiceStub(channel), rpc)(itertools.chain([first], rest))
        assert 0 <= sum(len(reply.chunk) for reply in replies) - (1 << 30) < 32


def streams(programs: Programs) -> Iterator[Row]:
    with ExitStack() as stack:
        echo = [programs.worker, "tcp-echo", "127.0.0.1"]
        commands = tensorwire(programs), echo, python_peer("flight")
        ours, tcp, arrow = (stack.enter_context(serving(command)) for command in commands)
        encoding, decoding, theirs, *echoes = medians(
            *(partial(load, programs, rpc, ours, 1024) for rpc in RPCS),
            partial(flight_echo, arrow),
            *(partial(load, programs, "tcp", tcp, 1024, ahead) for ahead in (1, 2, 4, 8)),
        )
        own, raw = [encoding, decoding], min(echoes)
        for rpc, seconds in zip(RPCS, own, strict=True):
            yield faster(f"1 GiB {rpc}, Rust client", seconds, "raw TCP echo", raw, 0.85)
            yield faster(f"1 GiB {rpc}, Rust client", seconds, "Arrow Flight echo", theirs, 3)
        *own, theirs = medians(
            *(partial(ours.cpu_for, partial(python_stream, ours, rpc)) for rpc in RPCS),
            partial(arrow.cpu_for, partial(flight_echo, arrow)),
        )
        for rpc, seconds in zip(RPCS, own, strict=True):
            work = f"1 GiB {rpc}, Python client: server CPU"
            yield share(work, seconds, "Arrow Flight echo", theirs, 0.4)

    with ExitStack() as stack:
        sizes = {"100 MiB": 100, "1 GiB": 1024, "10 GiB": 10240}
        servers = {name: stack.enter_context(serving(tensorwire(programs))) for name in sizes}
        jobs = (partial(load, programs, RPCS[0], servers[name], sizes[name]) for name in sizes)
        per_gib = {n: s * 1024 / sizes[n] for n, s in zip(sizes, medians(*jobs), strict=True)}
        for name in "100 MiB", "10 GiB":
            work = f"{name} stream: time per GiB"
            yield share(work, per_gib[name], "1 GiB stream", per_gib["1 GiB"], 1.15)
        small, large = (servers[name].peak_mebibytes() for name in ("100 MiB", "10 GiB"))
        cells = f"{large:.0f} MiB", "100 MiB stream", f"{small:.0f} MiB"
        yield Row("10 GiB stream: peak memory", *cells, large / small)


def calls(programs: Programs) -> Iterator[Row]:
    def cpu_per(count: int, job: str, server: Server, *sizes: int) -> Callable[[], float]:
        return lambda: server.cpu_for(partial(load, programs, job, server, *sizes)) / count

    with ExitStack() as stack:
        commands = tensorwire(programs), [programs.worker, "tonic-echo"], python_peer("grpcio")
        ours, echo, python = (stack.enter_context(serving(command)) for command in commands)
        own, bare, theirs, item, alone = medians(
            cpu_per(20000, "unary", ours, 768, 20000),
            cpu_per(20000, "unary", echo, 768, 20000),
            cpu_per(4000, "unary", python, 768, 4000),
            cpu_per(100 * 1000, "batch", ours, 100),
            cpu_per(20000, "unary", ours, 384, 20000),
        )
    work = "Unary, 768 floats, 50 at once: server CPU"
    yield share(work, own, "bare tonic echo", bare, 1.2)
    yield share(work, own, "grpcio and numpy", theirs, 1 / 7)
    yield share("Batch of 1,000 x 384 floats: CPU per tensor", item, "our unary", alone, 1 / 8)


def latency(programs: Programs) -> Iterator[Row]:
    def p99_beside(job: str, size: int) -> float:
        # At low priority, so that the small calls do not wait in the client's own core.
        command = ["nice", "-n", "19", programs.worker, job, ours.address, str(size)]
        with running(command, CLIENT_CORE) as background:
            p99 = load(programs, "p99", ours)
            assert background.poll() is None, "the large work must outlast the small calls"
            return p99

    with serving(tensorwire(programs)) as ours:
        idle, stream, transpose = medians(
            partial(load, programs, "p99", ours),
            partial(p99_beside, "EncodeStream", 100 << 10),
            partial(p99_beside, "transposes", 1000),
        )
    yield share("Small calls beside a large stream: p99", stream, "an idle server", idle, None)
    yield share("Small calls beside 64 MiB transposes: p99", transpose, "an idle server", idle, 3)
