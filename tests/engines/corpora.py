"""The mappings, and the corpora that the engines and the command both read."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FIELDS = {
    "title": "string",
    "lang": "string",
    "year": "int",
    "created": "long",
    "seen": "string",
    "local": "string",
    "day": "string",
    "price": "double",
    "code": "string",
    "stock": "map<string,int>",
    "place": "position",
    "visits": "array<visit>",
    "thumbnail": "raw",
    "embedding": "tensor<bfloat16>(x[8])",
    "bits": "tensor<int8>(x[1])",
    "dense": "tensor<float>(x[2])",
    "terms": "tensor<float>(term{})",
    "tokens": "tensor<float>(token{},x[2])",
    "grid": "tensor<float>(y[2],x[3])",
}
ITEMS = """schema = "doc.sd"
namespace = "shop"
optional = ["created.at"]
fields.created = { from = "created.at", epoch = "s" }
fields.embedding = "vector"
fields.bits = { from = "vector", pack-bits = true }
"""
LARGE_ROWS, LARGE_CELLS, WIDE_CELLS = 100_000, 768, 16_384
# Each cell of theirs takes 16 digits, and Spark's batches have 10,000 rows.
WIDE_ROWS = 9_000


def schema(name: str, fields: dict[str, str]) -> str:
    visit = "struct visit { field n type int {} field at type string {} }"
    lines = "".join(f"field {name} type {type} {{}}\n" for name, type in fields.items())
    return f"schema {name} {{ document {name} {{\n{visit}\n{lines}}} }}"


def write_app(folder: Path) -> None:
    folder.mkdir()
    (folder / "doc.sd").write_text(schema("doc", FIELDS))
    (folder / "items.toml").write_text(ITEMS)
    (folder / "all.toml").write_text('schema = "doc.sd"')
    for name, type in ("large", f"<bfloat16>(x[{LARGE_CELLS}])"), ("wide", f"(x[{WIDE_CELLS}])"):
        (folder / f"{name}.sd").write_text(schema(name, {"vector": f"tensor{type}"}))
        (folder / f"{name}.toml").write_text("")


def rows(numbers: range) -> pa.Table:
    vectors = np.random.default_rng(numbers.start).standard_normal((len(numbers), 8), np.float32)
    columns = {
        "id": [f"doc/{n} é" for n in numbers],
        "title": [None if n % 5 == 1 else f'{n} "東京"\\\n' for n in numbers],
        "vector": pa.array(
            [None if n % 7 == 2 else row for n, row in zip(numbers, vectors, strict=True)],
            pa.list_(pa.float32()),
        ),
        "tokens": [[[n, 0.5]] * (n % 3) for n in numbers],
    }
    return pa.table(columns)


def write_corpus(folder: Path) -> str:
    """300 rows, in files of several row groups, with what a job leaves beside them."""
    for at, part in enumerate(["en/year=2020/2", "en/year=2020/10", "a%2Fb/year=-1/0"]):
        path = folder / f"lang={part}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows(range(100 * at, 100 * at + 100)), path, row_group_size=30)
    (folder / "_SUCCESS").touch()
    return str(folder)


def write_large(folder: Path) -> None:
    """`1` is a corpus of 300 MB, and `10` has each of its files ten times."""
    for name in "1", "10":
        (folder / name).mkdir()
    for start in range(0, LARGE_ROWS, LARGE_ROWS // 2):
        ids = np.arange(start, start + LARGE_ROWS // 2)
        cells = np.random.default_rng(start).standard_normal(len(ids) * LARGE_CELLS, np.float32)
        vectors = pa.FixedSizeListArray.from_arrays(cells, LARGE_CELLS)
        path = folder / f"1/{start}.parquet"
        pq.write_table(pa.table({"id": ids, "vector": vectors}), path, row_group_size=10_000)
        for copy in range(10):
            os.link(path, folder / f"10/{copy}-{start}.parquet")
