"""What people write in place of feed and extract: pyarrow, numpy and orjson, a batch at a time.

Usage: python -m compare.corpus_scripts KIND INPUT OUTPUT
"""

import sys
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

CELLS, TOKEN_CELLS = 384, 128
TYPES = {
    "dense": f"tensor<bfloat16>(x[{CELLS}])",
    "packed": f"tensor<int8>(x[{CELLS // 8}])",
    "colbert": f"tensor<bfloat16>(token{{}},x[{TOKEN_CELLS}])",
    "sparse": "tensor<float>(token{})",
}
BATCH = 1024


def bfloat16(cells: Any) -> Any:
    return cells.view("<u2")[1::2].astype(">u2")


def hex_rows(cells: Any, count: int) -> list[str]:
    """One call for the whole batch, with a separator after each row."""
    return str(cells.tobytes().hex(" ", cells.nbytes // count)).split(" ")


def tensors(kind: str, column: Any) -> Iterator[dict[str, Any]]:
    if kind == "dense":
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


def feed(kind: str, source: str, target: str) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS
    rows = 64 if kind == "colbert" else BATCH
    with open(target, "wb", 1 << 20) as out:
        for batch in pq.ParquetFile(source).iter_batches(rows, use_threads=False):
            for key, tensor in zip(batch["id"].to_pylist(), tensors(kind, batch["v"]), strict=True):
                put = {"put": f"id:doc:doc::{key}", "fields": {"v": tensor}}
                out.write(orjson.dumps(put, option=options))


def retype(source: str, target: str) -> None:
    with open(source, "rb", 1 << 20) as lines, open(target, "wb", 1 << 20) as out:
        for document in map(orjson.loads, lines):
            cells = np.fromiter(document["fields"]["v"]["values"], np.float32, CELLS)
            document["fields"]["v"] = {"values": bfloat16(cells).tobytes().hex()}
            out.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))


def extract(source: str, target: str) -> None:
    schema = pa.schema({"documentid": pa.string(), "v": pa.list_(pa.float32(), CELLS)})
    plain = {"use_dictionary": False, "write_statistics": False, "compression": "none"}
    with open(source, "rb", 1 << 20) as lines, pq.ParquetWriter(target, schema, **plain) as out:
        while batch := list(islice(lines, BATCH)):
            ids, cells = [], np.empty((len(batch), CELLS), np.float32)
            for row, document in enumerate(map(orjson.loads, batch)):
                ids.append(document["id"])
                cells[row] = np.fromiter(document["fields"]["v"]["values"], np.float32, CELLS)
            column = pa.FixedSizeListArray.from_arrays(cells.ravel(), CELLS)
            out.write_batch(pa.record_batch([ids, column], schema))


class NoPandas:
    """pyarrow would spend time on importing pandas, which no script uses."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


if __name__ == "__main__":
    sys.meta_path.insert(0, NoPandas())
    kind, *paths = sys.argv[1:]
    if kind in TYPES:
        feed(kind, *paths)
    else:
        {"retype": retype, "extract": extract}[kind](*paths)
