"""4 GiB through a temporary file, beside the same with no transpose. Needs 12 GiB in TMPDIR."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from compare.programs import (
    SERVER_CORE,
    Programs,
    read_line,
    running,
    serving,
    tensorwire,
    warm_memory,
)
from compare.report import Row, share

ROWS, COLUMNS = 1 << 20, 1024
MEBIBYTES = ROWS * COLUMNS * 4 >> 20
ROUNDS = 9


def rows(who: str, run: Callable[[bool], float], peak: Callable[[], float], most: int) -> list[Row]:
    def warmed(transposes: bool) -> float:
        warm_memory(10 << 30)
        return run(transposes)

    rounds = [(warmed(True), warmed(False)) for _ in range(ROUNDS)]
    turned, straight = map(statistics.median, zip(*rounds, strict=True))
    work, used = f"A 4 GiB transpose, {who}", peak()
    return [
        share(work, turned, "no transpose", straight, 3),
        Row(f"{work}: memory", f"{used:.0f} MiB", "the bound", f"{most} MiB", used / most, None, 1),
    ]


def through_server(programs: Programs) -> list[Row]:
    with serving(tensorwire(programs)) as server:

        def run(transposes: bool) -> float:
            job = "transposed-table" if transposes else "table"
            command = [programs.worker, job, server.address, str(MEBIBYTES)]
            return float(subprocess.check_output(command))

        return rows("server", run, server.peak_mebibytes, 384)


def through_command(programs: Programs, folder: Path) -> list[Row]:
    source, target, peaks = folder / "table.npy", folder / "table.tbf", []
    with source.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (ROWS, COLUMNS)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, ROWS, 4096):
            # Small enough for a float to hold exactly.
            cells = np.arange(start, start + 4096)[:, None] * 7 + np.arange(COLUMNS)
            file.write(cells.astype("<f4").tobytes())

    def run(transposes: bool) -> float:
        ty = f"tensor<float>({'vocab' if transposes else 'doc'}[],hidden[])"
        command = [programs.tensorwire, "convert", str(source), str(target), "--type", ty]
        start = time.perf_counter()
        # A child's peak would otherwise start from this process's own.
        with running(
            ["time", "-f", "%M %x", "-o", "/dev/stdout", *command], SERVER_CORE
        ) as process:
            kibibytes, code = read_line(process).split()
        seconds = time.perf_counter() - start
        peaks.append(int(kibibytes) / 1024)
        shape = (COLUMNS, ROWS) if transposes else (ROWS, COLUMNS)
        offset = target.stat().st_size - (MEBIBYTES << 20)
        found = np.memmap(target, ">f4", "r", offset, shape)
        row, column = np.random.default_rng(14).integers((ROWS, COLUMNS), size=(1000, 2)).T
        sample = found[column, row] if transposes else found[row, column]
        assert code == "0" and (sample == row * 7 + column).all()
        target.unlink()
        return seconds

    return rows("command", run, lambda: max(peaks), 128)


def measure(programs: Programs) -> Iterator[Row]:
    yield from through_server(programs)
    with tempfile.TemporaryDirectory() as folder:
        yield from through_command(programs, Path(folder))
