"""The server, with default settings, beside raw TCP, Arrow Flight, bare tonic and grpcio."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory

from compare.programs import CLIENT_CORE, Programs, Server, medians, running, serving, tensorwire
from compare.report import Row, faster, share

RPCS = "EncodeStream", "DecodeStream"


def load(programs: Programs, job: str, server: Server, *sizes: int) -> float:
    """Runs the Rust client, and returns the figure that it prints, if any."""
    command = [programs.worker, job, server.address, *map(str, sizes)]
    return float(subprocess.check_output(command) or 0)


def streams(programs: Programs) -> Iterator[Row]:
    """All with a Rust client, a core for each end, and Reno."""
    with ExitStack() as stack:
        file = f"unix:{stack.enter_context(TemporaryDirectory())}/grpc.sock"
        echoes = [programs.worker, "tcp-echo", "127.0.0.1"], [programs.flight]
        commands = tensorwire(programs), tensorwire(programs, file), *echoes
        ours, unix, tcp, arrow = (stack.enter_context(serving(command)) for command in commands)
        *own, on_file, theirs, one, two, four = medians(
            *(partial(load, programs, rpc, ours, 1024) for rpc in RPCS),
            partial(load, programs, RPCS[0], unix, 1024),
            lambda: float(subprocess.check_output([programs.flight, arrow.address, "1024"])),
            *(partial(load, programs, "tcp", tcp, 1024, ahead) for ahead in (1, 2, 4)),
        )
        for rpc, seconds in zip(RPCS, own, strict=True):
            yield faster(f"1 GiB {rpc}", seconds, "an arrow-flight echo", theirs, 1.3)
            yield faster(f"1 GiB {rpc}", seconds, "a raw TCP echo", min(one, two, four), None)
        yield faster(f"1 GiB {RPCS[0]} on a socket file", on_file, "our own TCP", own[0], 1.25)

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
        grpcio = [sys.executable, "-m", "compare.peers"]
        commands = tensorwire(programs), [programs.worker, "tonic-echo"], grpcio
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
    yield share("Batch of 1,000 x 384 floats: CPU per tensor", item, "our unary", alone, None)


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
    yield share(
        "Small calls beside 64 MiB transposes: p99", transpose, "an idle server", idle, None
    )
