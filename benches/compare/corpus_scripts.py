"""What people write in place of feed and extract: pyarrow, numpy and orjson, a batch at a time.

Two processes each do half, and write OUTPUT and OUTPUT.1.
Usage: python -m compare.corpus_scripts KIND INPUT OUTPUT
"""

import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

CELLS, TOKEN_CELLS = 384, 128
TYPES = {
    "dense": f"tensor<bfloat16>(x[{CELLS}])",
    "text": f"tensor<bfloat16>(x[{CELLS}])",
    "packed": f"tensor<int8>(x[{CELLS // 8}])",
    "colbert": f"tensor<bfloat16>(token{{}},x[{TOKEN_CELLS}])",
    "sparse": "tensor<float>(token{})",
}
BATCH, PARTS = 1024, 2


def bfloat16(cells: Any) -> Any:
    return cells.view("<u2")[1::2].astype(">u2")


def hex_rows(cells: Any, count: int) -> list[str]:
    """One call for the whole batch, with a separator after each row."""
    return str(cells.tobytes().hex(" ", cells.nbytes // count)).split(" ")


def tensors(kind: str, column: Any) -> Iterator[dict[str, Any]]:
    if kind in ("dense", "text"):
        rows = hex_rows(bfloat16(column.flatten().to_numpy()), len(column))
        return ({"values": row} for row in rows)
    if kind == "packed":
        rows = hex_rows(np.packbits(column.flatten().to_numpy() > 0), len(column))
        return ({"values": row} for row in rows)
    spans = pairwise(column.offsets.to_numpy().tolist())
    if kind == "colbert":
        rows = hex_rows(bfloat16(column.values.flatten().to_numpy()), len(column.values))
        return ({"blocks": dict(enumerate(rows[start:end]))} for start, end in spans)
    keys, items = column.keys.to_numpy().tolist(), column.items.to_numpy().tolist()
    return ({"cells": dict(zip(keys[a:b], items[a:b], strict=True))} for a, b in spans)


def feed(kind: str, source: str, target: str, part: int) -> None:
    options, file = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS, pq.ParquetFile(source)
    groups = np.array_split(range(file.num_row_groups), PARTS)[part].tolist()
    with open(target, "wb", 1 << 20) as out:
        for batch in file.iter_batches(
            64 if kind == "colbert" else BATCH, groups, use_threads=False
        ):
            keys, values = batch["id"].to_pylist(), tensors(kind, batch["v"])
            if kind == "text":
                columns = (batch[name].to_pylist() for name in ("title", "text", "year"))
                rows: Iterator[dict[str, Any]] = (
                    {"v": tensor, "title": title, "text": text, "year": year}
                    for tensor, title, text, year in zip(values, *columns, strict=True)
                )
            else:
                rows = ({"v": tensor} for tensor in values)
            for key, fields in zip(keys, rows, strict=True):
                put = {"put": f"id:doc:doc::{key}", "fields": fields}
                out.write(orjson.dumps(put, option=options))


def documents(source: str, part: int) -> Iterator[Any]:
    """Those whose lines start in this part of the file."""
    start, end = (os.path.getsize(source) * edge // PARTS for edge in (part, part + 1))
    with open(source, "rb", 1 << 20) as lines:
        if start:
            start = lines.seek(start - 1) + len(lines.readline())
        while start < end:
            start += len(line := lines.readline())
            yield orjson.loads(line)


def retype(source: str, target: str, part: int) -> None:
    with open(target, "wb", 1 << 20) as out:
        for document in documents(source, part):
            cells = np.fromiter(document["fields"]["v"]["values"], np.float32, CELLS)
            document["fields"]["v"] = {"values": bfloat16(cells).tobytes().hex()}
            out.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))


def extract(source: str, target: str, part: int) -> None:
    schema = pa.schema({"documentid": pa.string(), "v": pa.list_(pa.float32(), CELLS)})
    plain = {"use_dictionary": False, "write_statistics": False, "compression": "none"}
    rest, cells = documents(source, part), np.empty((BATCH, CELLS), np.float32)
    with pq.ParquetWriter(target, schema, **plain) as out:
        while True:
            ids = []
            for row, document in enumerate(islice(rest, BATCH)):
                ids.append(document["id"])
                cells[row] = np.fromiter(document["fields"]["v"]["values"], np.float32, CELLS)
            if not ids:
                return
            column = pa.FixedSizeListArray.from_arrays(cells[: len(ids)].ravel(), CELLS)
            out.write_batch(pa.record_batch([ids, column], schema))


class NoPandas:
    """pyarrow would spend time on importing pandas, which no script uses."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


if __name__ == "__main__":
    sys.meta_path.insert(0, NoPandas())
    kind, source, target = sys.argv[1:]
    work = partial(feed, kind) if kind in TYPES else {"retype": retype, "extract": extract}[kind]
    child = os.fork()
    work(source, target if child else f"{target}.1", 0 if child else 1)
    if child:
        sys.exit(os.waitpid(child, 0)[1] != 0)
