"""The programs under test, each pinned to a core, and the rounds that time them."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
ROUNDS = 9


@dataclass(frozen=True)
class Programs:
    tensorwire: str
    kernels: str
    worker: str
    flight: str
    classpath: str

    @staticmethod
    def find(peers: Path) -> "Programs":
        messages = map(json.loads, (peers / "built.json").read_text().splitlines())
        built = {m["target"]["name"]: m["executable"] for m in messages if m.get("executable")}
        classpath = (peers / "classpath").read_text().strip()
        return Programs(
            built["tensorwire"], built["kernels"], built["worker"], built["flight"], classpath
        )


@contextmanager
def running(command: Sequence[str], core: int) -> Iterator["subprocess.Popen[str]"]:
    pinned = ["taskset", "-c", str(core), *command]
    pipe = subprocess.PIPE
    with subprocess.Popen(pinned, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    if line := process.stdout.readline():
        return line
    raise RuntimeError(f"{process.args!r} has ended")


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    def cpu_for(self, load: Callable[[], object]) -> float:
        """Seconds of the server's CPU, in all its threads, that `load` takes."""
        clock = (~self.pid << 3) | 2  # what clock_getcpuclockid gives on Linux
        before = time.clock_gettime(clock)
        load()
        return time.clock_gettime(clock) - before

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def serving(command: Sequence[str]) -> Iterator[Server]:
    """A server whose first line is its address, or tensorwire's log line that has it."""
    with running(command, SERVER_CORE) as process:
        line = read_line(process)
        yield Server(json.loads(line)["grpc"] if line[0] == "{" else line.strip(), process.pid)


def tensorwire(programs: Programs, address: str = "127.0.0.1:0") -> list[str]:
    flags = f"--listen {address} --admin-listen 127.0.0.1:0 --log-format json"
    return ["sh", "-c", f'exec "$0" serve {flags} "$@" 2>&1', programs.tensorwire]


def warm_memory(size: int) -> None:
    """A virtual machine may take seconds for each GiB that it has not touched lately. Files are
    written to such memory, and otherwise whoever ran first would pay for both."""
    np.ones(size, np.uint8)


def medians(*measures: Callable[[], float], count: int = ROUNDS) -> list[float]:
    """The median of each measure, over interleaved rounds after one to warm up."""
    rounds = [[measure() for measure in measures] for _ in range(1 + count)]
    results = []
    for values in zip(*rounds[1:], strict=True):
        low, median, high = statistics.quantiles(values)
        if high > 1.5 * low:
            print(f"Unstable, below: quartiles of {low:.3g} and {high:.3g}", file=sys.stderr)
        results.append(median)
    return results
