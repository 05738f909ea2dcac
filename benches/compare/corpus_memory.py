"""The peak memory of feed and extract, on inputs that are far larger in memory than they look."""

import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from compare.corpus import CORES
from compare.programs import Programs
from compare.report import Row, share

LIMIT, DOCUMENT, PAUSE = 512, 16 << 20, 3
# Each writes its input at a scale of 1 or 10, and gives the command's arguments.
Case = Callable[[Path, int], list[str]]


def repeated_text(path: Path, scale: int) -> list[str]:
    rows = f"SELECT range AS id, repeat('word ', 20000) AS text FROM range({10_000 * scale})"
    duckdb.sql(f"COPY ({rows}) TO '{path}' (FORMAT parquet)")
    return ["feed"]


def late_tensors(path: Path, scale: int) -> list[str]:
    rows, full, blocks, cells = 1_000_000, 1000, 1030, 128
    values = pa.FixedSizeListArray.from_arrays(np.ones(full * blocks * cells, np.float32), cells)
    offsets = np.append(np.zeros(rows - full), np.arange(full + 1) * blocks).astype(np.int32)
    table = pa.table({"id": np.arange(rows), "v": pa.ListArray.from_arrays(offsets, values)})
    with pq.ParquetWriter(path, table.schema) as writer:
        for _ in range(scale):
            writer.write_table(table)
    return ["feed", "--type=v=tensor<bfloat16>(p{},x[128])"]


def late_columns(path: Path, scale: int) -> list[str]:
    rows, full, cells = 300_000, 500, 6000
    offsets = np.append(np.zeros(rows - full), np.arange(full + 1) * cells).astype(np.int32)
    column = pa.ListArray.from_arrays(offsets, np.ones(full * cells, np.float32))
    names = [f"v{n}" for n in range(40)]
    table = pa.table({"id": np.arange(rows)} | dict.fromkeys(names, column))
    with pq.ParquetWriter(path, table.schema) as writer:
        for _ in range(scale):
            writer.write_table(table)
    return ["feed"]


def lists_of_words(path: Path, scale: int) -> list[str]:
    rows = 200_000 * scale
    words = pa.array(np.arange(rows).astype(str)).dictionary_encode()
    tags = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32), words)
    table = pa.table({"id": np.arange(rows), "tags": tags})
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)
    return ["feed"]


def visit(path: Path, count: int, value: object) -> None:
    fields = orjson.dumps({"v": value})
    with path.open("wb") as out:
        out.writelines(b'{"id":"id:n:doc::%d","fields":%b}\n' % (n, fields) for n in range(count))


def nested_keys(path: Path, scale: int) -> list[str]:
    keys = [f"k{n}" for n in range(32)]
    inner = {key: n if n % 2 else "a" for n, key in enumerate(keys)}
    visit(path, scale, dict.fromkeys(keys, dict.fromkeys(keys, inner)))
    return ["extract", "--to=parquet"]


def large_texts(verb: str) -> Case:
    def case(path: Path, scale: int) -> list[str]:
        visit(path, 12 * scale, np.random.default_rng(1).bytes(DOCUMENT // 2).hex())
        return [verb, *["--to=parquet"] * (verb == "extract")]

    return case


def large_tensors(verb: str) -> Case:
    def case(path: Path, scale: int) -> list[str]:
        visit(path, 6 * scale, {"blocks": {str(n): [1] * 128 for n in range(DOCUMENT // 266)}})
        flags = ["--type=v=tensor<float>(p{},x[128])"]
        return [verb, *flags, *["--to=parquet"] * (verb == "extract")]

    return case


def large_rows(path: Path, scale: int) -> list[str]:
    texts = [f"{n:16}" * (DOCUMENT // 16) for n in range(12)]
    table = pa.table({"id": range(12), "text": texts})
    with pq.ParquetWriter(path, table.schema, write_batch_size=1) as writer:
        for _ in range(scale):
            writer.write_table(table)
    return ["feed"]


CASES: dict[str, Case] = {
    "feed: 10,000 rows of one text of 100 KB, from DuckDB": repeated_text,
    "feed: a million rows, the last 1,000 with 1,030 x 128 cells": late_tensors,
    "feed: 40 columns, of which only the last rows have long lists": late_columns,
    "feed: one batch of 200,000 lists of a dictionary's words": lists_of_words,
    "feed: Parquet with texts of 16 MiB": large_rows,
    "feed: a visit with texts of 16 MiB": large_texts("feed"),
    "feed: a visit with tensors of 16 MiB": large_tensors("feed"),
    "extract: 32 x 32 x 32 nested keys": nested_keys,
    "extract: texts of 16 MiB": large_texts("extract"),
    "extract: tensors of 16 MiB": large_tensors("extract"),
}


def run(command: list[str], pause: float) -> tuple[float, float]:
    """Its seconds and its peak in MiB, with a reader that starts after a pause."""
    timed = ["taskset", "-c", CORES, "time", "-f", "%M", *command]
    start = time.perf_counter()
    with subprocess.Popen(timed, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr
        time.sleep(pause)
        subprocess.run(["cat"], stdin=process.stdout, stdout=subprocess.DEVNULL, check=True)
        said = process.stderr.read()
    assert process.returncode == 0, said
    return time.perf_counter() - start, int(said.split()[-1]) / 1024


def measure(programs: Programs) -> Iterator[Row]:
    for work, case in CASES.items():
        seconds: list[float] = []
        peaks: list[float] = []
        for scale in 1, 10:
            with TemporaryDirectory() as folder:
                path = Path(folder, "input")
                flags = [str(path), "--document-type=doc", "--output=-"]
                command = [programs.tensorwire, *case(path, scale), *flags]
                results = run(command, 0), run([*command, "--threads=16"], PAUSE)
            seconds.append(results[0][0])
            peaks.extend(peak for _, peak in results)
        peak = max(peaks)
        yield Row(work, f"{peak:.0f} MiB", "the limit", f"{LIMIT} MiB", peak / LIMIT, at_most=1)
        yield share("Ten times as much", seconds[1], "ten runs", 10 * seconds[0], 1.2)
