"""`convert` between each pair of formats, beside a script with numpy and orjson."""

import filecmp
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from compare import convert_script as script
from compare.programs import Programs, warm_memory
from compare.report import Row, faster

COLUMNS = 384
# About, for a float.
BYTES = {"npy": 4, "safetensors": 4, "tbf": 4, "hex": 8, "json": 12, "csv": 12}
ARRAYS = {"npy", "safetensors", "csv"}
SIZES = {"1 MiB": 1 << 20, "1 GiB": 1 << 30}
ROUNDS = 3
# A script that takes longer than this gets one round.
SLOW_SECONDS = 2


def seconds(command: list[str], source: Path, target: Path) -> float:
    target.unlink(missing_ok=True)
    warm_memory(min(3 * source.stat().st_size, 2 << 30))
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def pair(
    programs: Programs, source: Path, rows: int, to: str, is_small: bool
) -> tuple[float, float]:
    ours, theirs = source.with_name(f"ours.{to}"), source.with_name(f"theirs.{to}")
    command = [programs.tensorwire, "convert", str(source), str(ours)]
    if {source.suffix[1:], to} <= ARRAYS:
        command += ["--element-type", "float32", "--rounding", "nearest-even"]
    else:
        command += ["--type", f"tensor<float>(x[{rows}],y[{COLUMNS}])"]
    peer = [sys.executable, "-P", script.__file__, str(source), str(theirs), str(COLUMNS)]
    times: list[tuple[float, float]] = []
    while len(times) < ROUNDS and not (times and times[0][1] > SLOW_SECONDS):
        times.append((seconds(command, source, ours), seconds(peer, source, theirs)))
    if is_small:
        assert np.array_equal(script.read(ours, COLUMNS), script.read(theirs, COLUMNS)), command
    elif to == "tbf":
        assert filecmp.cmp(ours, theirs, shallow=False), command
    ours.unlink()
    theirs.unlink()
    own, best = np.median(times, axis=0)
    return own, best


def beside_numpy(programs: Programs) -> Iterator[Row]:
    """The size is that of the larger file. Each format gets the row of its worst target."""
    part = np.random.default_rng(1).standard_normal((10_000, COLUMNS), np.float32) / 20
    for name, size in SIZES.items():
        for format, width in BYTES.items():
            with tempfile.TemporaryDirectory() as folder:
                times = {}
                for to in BYTES.keys() - {format}:
                    rows = size // max(width, BYTES[to]) // COLUMNS
                    source = Path(folder, f"{rows}.{format}")
                    if not source.exists():
                        script.write(np.resize(part, (rows, COLUMNS)), source)
                    times[to] = pair(programs, source, rows, to, size == min(SIZES.values()))
            _, to = min((theirs / ours, to) for to, (ours, theirs) in times.items())
            ours, theirs = times[to]
            yield faster(f"{name} of .{format}, at worst: to .{to}", ours, "a script", theirs, 1)
