"""feed on exported text, beside the better of DuckDB and polars on the same cores.

Each writes the same documents to a file. Neither peer can print a float's bits, so both write
numbers where we write hex, and Vespa reads the same tensor from either. Their imports are not timed.
"""

import base64
import csv
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson

from compare.corpus import CORES, Command
from compare.export_peers import CELLS, PEERS
from compare.programs import Programs
from compare.report import Row, faster

SIZES, ROUNDS, BLOCK = (10_000, 40_000), 3, 1000
NAMES = {"csv": "CSV", "nested": "Nested JSON", "base64": "Base64 in JSON"}
PATH = "--field=v=response.body.data.0.embedding"
FLAGS = {
    "csv": ("--type=year=int", "--skip=id"),
    "nested": ("--id=custom_id", "--skip=custom_id", "--skip=response", PATH),
    "base64": ("--id=custom_id", "--skip=custom_id", "--skip=response", f"{PATH},bytes=float32"),
}


def write_input(path: Path, kind: str, rows: int) -> None:
    """A table with text, or the batch output of an embedding API."""
    vectors = np.random.default_rng(1).standard_normal((BLOCK, CELLS), np.float32) / 20
    texts = [orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode() for vector in vectors]
    if kind == "base64":
        texts = [f'"{base64.b64encode(vector.tobytes()).decode()}"' for vector in vectors]
    with path.open("w", newline="") as out:
        if kind == "csv":
            prose = 'Some words, a "quote" and more. ' * 16
            table = csv.writer(out, lineterminator="\n")
            table.writerow(["id", "text", "year", "v"])
            table.writerows(
                [f"doc-{n}", prose, 2000 + n % 25, texts[n % BLOCK]] for n in range(rows)
            )
            return
        for n in range(rows):
            body = f'{{"model":"m","data":[{{"index":0,"embedding":{texts[n % BLOCK]}}}]}}'
            out.write(f'{{"custom_id":"doc-{n}","response":{{"status_code":200,"body":{body}}}}}\n')


def measure(command: Command, output: Path) -> tuple[float, float]:
    """Its seconds, which a peer prints itself, and its peak memory in MiB."""
    output.unlink(missing_ok=True)
    timed = ["taskset", "-c", CORES, "time", "-f", "%M", *command, output]
    start = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, check=True)
    seconds = float(done.stdout or time.perf_counter() - start)
    return seconds, int(done.stderr.split()[-1]) / 1024


def content(path: Path) -> tuple[int, dict[str, Any]]:
    """The count of documents, and every hundredth, with its vector's bits."""
    count, found = 0, {}
    with path.open("rb") as lines:
        for line in lines:
            count += 1
            if b'00","fields"' in line[:64]:
                put = orjson.loads(line)
                cells = put["fields"]["v"]["values"]
                is_hex = isinstance(cells, str)
                bits = bytes.fromhex(cells) if is_hex else np.array(cells, ">f4").tobytes()
                found[put["put"]] = put["fields"] | {"v": bits}
    assert found
    return count, found


def beside_databases(programs: Programs) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        output = Path(folder, "feed.jsonl")
        for kind, name in NAMES.items():
            source, peaks = Path(folder, "in.csv" if kind == "csv" else "in.jsonl"), []
            types = "--document-type=doc", f"--type=v=tensor<float>(x[{CELLS}])"
            ours: Command = (programs.tensorwire, "feed", source, *types, *FLAGS[kind], "-o")
            peers: dict[str, Command] = {
                peer: (sys.executable, "-m", "compare.export_peers", peer, kind, source)
                for peer in PEERS
            }
            for rows in SIZES:
                write_input(source, kind, rows)
                measure(ours, output)
                expected, trials = content(output), {}
                for peer, command in peers.items():
                    trials[peer] = measure(command, output)
                    assert content(output) == expected, f"{peer} differs for {name}"
                best = min(trials, key=trials.__getitem__)
                rounds = [
                    (*measure(ours, output), *measure(peers[best], output)) for _ in range(ROUNDS)
                ]
                mine, peak, theirs, their_peak = map(median, zip(*rounds, strict=True))
                yield faster(f"{name} to a feed, {rows:,} rows", mine, best, theirs, 2)
                peaks.append(peak)
            work, last = f"{name}, {rows:,} rows: peak memory", f"{peak:.0f} MiB"
            yield Row(work, last, best, f"{their_peak:.0f} MiB", peak / their_peak)
            smaller = f"that for {SIZES[0]:,}"
            yield Row(work, last, smaller, f"{peaks[0]:.0f} MiB", peak / peaks[0], at_most=1.2)
