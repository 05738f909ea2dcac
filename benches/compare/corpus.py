"""feed and extract as whole commands on all cores, beside scripts that give the same result."""

import fileinput
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from compare.corpus_scripts import CELLS, TOKEN_CELLS, TYPES
from compare.programs import Programs
from compare.report import Row, faster, share

# Read before the benchmark pins itself to one.
CORES = ",".join(map(str, os.sched_getaffinity(0)))
SCRIPT = "a script in two processes"
ROWS = {"dense": 800_000, "text": 600_000, "packed": 800_000, "colbert": 20_000, "sparse": 200_000}
VISIT_ROWS, SLOW_ROWS, GROUP_ROWS, ROUNDS = 100_000, 50_000, 10_000, 3
FLOATS = f"tensor<float>(x[{CELLS}])"

Command = Sequence[str | Path]


def column(kind: str, rows: int) -> Any:
    random = np.random.default_rng(1)
    if kind in ("dense", "text", "packed"):
        return pa.FixedSizeListArray.from_arrays(
            random.standard_normal(rows * CELLS, np.float32), CELLS
        )
    counts = random.integers(16, 112, rows) if kind == "colbert" else random.integers(60, 180, rows)
    offsets = np.append(0, counts.cumsum()).astype(np.int32)
    if kind == "colbert":
        cells = random.standard_normal(offsets[-1] * TOKEN_CELLS, np.float32)
        blocks = pa.FixedSizeListArray.from_arrays(cells, TOKEN_CELLS)
        return pa.ListArray.from_arrays(offsets, blocks)
    places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
    tokens = (places * 160 + random.integers(0, 160, offsets[-1])).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, tokens, random.random(offsets[-1], np.float32))


def write_table(path: Path, kind: str, rows: int) -> None:
    """With pyarrow's defaults, in groups of 10,000 rows, or 1,000 for ColBERT."""
    group = GROUP_ROWS // 10 if kind == "colbert" else GROUP_ROWS
    columns = {"v": column(kind, group)}
    if kind == "text":
        words = np.random.default_rng(1).zipf(1.3, (group, 100)) % 30_000
        texts = [" ".join(f"w{word}" for word in row)[:500] for row in words.tolist()]
        years = [2000 + row % 25 for row in range(group)]
        columns |= {"title": [text[:40] for text in texts], "text": texts, "year": years}
    rest = pa.table(columns)
    with pq.ParquetWriter(path, rest.schema.insert(0, pa.field("id", pa.string()))) as writer:
        for start in range(0, rows, group):
            ids = [f"doc-{row}" for row in range(start, start + group)]
            writer.write_table(rest.add_column(0, "id", [ids]))


def measure(command: Command) -> tuple[float, float]:
    """Its seconds, and its peak memory in MiB. What it prints is thrown away."""
    # A child's peak starts at its parent's, so a small program stands between.
    timed = ["taskset", "-c", CORES, "time", "-f", "%M", *command]
    start = time.perf_counter()
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def seconds(ours: Command, theirs: Command, rows: int, outputs: Sequence[Path]) -> list[float]:
    """For a row. Each command ends with its output, and both must write the same."""
    rounds = []
    for _ in range(ROUNDS):
        for file in (part for output in outputs for part in parts(output)):
            file.unlink()
        rounds.append([measure([*c, o])[0] for c, o in zip((ours, theirs), outputs, strict=True)])
    mine, other = (partial(content, output, rows) for output in outputs)
    assert mine() == other(), f"{ours} and {theirs} differ"
    return [median(times) / rows for times in zip(*rounds, strict=True)]


def parts(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"{path.name}*"))


def content(path: Path, rows: int) -> list[Any]:
    """Every hundredth row, with what differs only in notation made alike."""
    if path.suffix == ".parquet":
        return list(
            pa.concat_tables(map(pq.read_table, parts(path)))
            .take(np.arange(0, rows, 100))
            .to_pylist()
        )

    def alike(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: alike(inner) for key, inner in value.items() if key != "type"}
        return value.lower() if isinstance(value, str) else np.float32(value)

    with fileinput.input(parts(path), mode="rb") as lines:
        return [alike(orjson.loads(line)) for row, line in enumerate(lines) if row % 100 == 0]


def command(programs: Programs, verb: str, source: Path, type: str, *flags: str) -> list[Any]:
    return [programs.tensorwire, verb, source, "--document-type=doc", f"--type=v={type}", *flags]


def script(kind: str, source: Path) -> Command:
    return [sys.executable, "-m", "compare.corpus_scripts", kind, source]


def beside_hf2vespa(programs: Programs, folder: Path, feeds: Sequence[Path]) -> Row:
    table, config = folder / "dataset/train.parquet", folder / "config.yaml"
    table.parent.mkdir()
    write_table(table, "dense", SLOW_ROWS)
    mapping = {"source": "v", "target": "v", "type": "tensor_bfloat16_hex"}
    config.write_bytes(
        orjson.dumps(
            {"namespace": "doc", "doctype": "doc", "id_column": "id", "mappings": [mapping]}
        )
    )
    peer: Command = (
        *("env", "HF_HUB_OFFLINE=1", f"HF_HOME={folder}", "sh", "-c"),
        '"$0" feed "$1" --config-file "$2" --include id --include v >"$3"',
        *(Path(sys.executable).with_name("hf2vespa"), table.parent, config),
    )
    ours = command(programs, "feed", table, TYPES["dense"], "--skip=id", "-o")
    mine, theirs = seconds(ours, peer, SLOW_ROWS, feeds)
    return faster("Parquet to a feed, dense: a row", mine, "hf2vespa", theirs, 30)


def beside_scripts(programs: Programs) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        table, visit = Path(name, "table.parquet"), Path(name, "visit.jsonl")
        feeds = Path(name, "ours.jsonl"), Path(name, "theirs.jsonl")
        for kind, rows in ROWS.items():
            write_table(table, kind, rows)
            flags = "--skip=id", "--field=v,pack-bits" if kind == "packed" else "--field=v", "-o"
            ours = command(programs, "feed", table, TYPES[kind], *flags)
            mine, theirs = seconds(ours, script(kind, table), rows, feeds)
            yield faster(f"Parquet to a feed, {kind}: a row", mine, SCRIPT, theirs, 3)

        yield beside_hf2vespa(programs, Path(name), feeds)

        # Vespa writes a float as the digits of its double.
        with visit.open("wb") as out:
            matrix = column("dense", GROUP_ROWS).to_pylist()
            for row in range(VISIT_ROWS):
                fields = {"v": {"type": FLOATS, "values": matrix[row % GROUP_ROWS]}}
                out.write(orjson.dumps({"id": f"id:doc:doc::{row}", "fields": fields}) + b"\n")
        ours = command(programs, "feed", visit, TYPES["dense"], "-o")
        mine, theirs = seconds(ours, script("retype", visit), VISIT_ROWS, feeds)
        yield faster("A visit of floats to bfloat16: a row", mine, SCRIPT, theirs, 3)
        ours, tables = (
            command(programs, "extract", visit, FLOATS, "-o"),
            (table, Path(name, "b.parquet")),
        )
        mine, theirs = seconds(ours, script("extract", visit), VISIT_ROWS, tables)
        yield faster("A visit of floats to Parquet: a row", mine, SCRIPT, theirs, 3)


def scaling(programs: Programs) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        table, results = Path(name, "table.parquet"), []
        for gigabytes in 1, 10:
            write_table(table, "dense", gigabytes * 650_000)
            ours = command(programs, "feed", table, TYPES["dense"], "--skip=id")
            rounds = [measure(ours) for _ in range(ROUNDS)]
            results.append([median(values) for values in zip(*rounds, strict=True)])
    (short, low), (long, high) = results
    yield share("A corpus of 10 GB to a feed", long, "ten of 1 GB", 10 * short, 1.2)
    work, peak = "Its peak memory", f"{high:.0f} MiB"
    yield Row(work, peak, "that for 1 GB", f"{low:.0f} MiB", high / low, at_most=1.2)
    yield Row(work, peak, "the limit", "512 MiB", high / 512, at_most=1)
