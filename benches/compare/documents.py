"""Embedded's documents, queries and hits, beside the best that numpy and orjson do for the same job."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from compare.engine_peers import puts
from compare.peers import Array
from compare.programs import Programs
from compare.report import Row, faster
from compare.rows import seconds_each
from tensorwire import Embedded

DOCUMENTS, QUERIES = 10_000, 2_000
PEER = "numpy on the whole batch, and orjson"
SCHEMA = """schema doc {{
    document doc {{
        field title type string {{}}
        field text type string {{}}
        field year type int {{}}
        field embedding type tensor<bfloat16>(x[{cells}]) {{}}
        field bits type tensor<int8>(x[{bytes}]) {{}}
    }}
    rank-profile near {{ inputs {{ query(q_short) tensor<float>(x[128]) }} }}
}}"""
MAPPING = """
fields.embedding = "vector"
fields.bits = { from = "vector", pack-bits = true }
inputs.q_short = { from = "vector", truncate = true, normalize = "l2" }
inputs.q_bits = { like = "bits" }
"""
WORDS = [
    "the",
    "quick",
    "brown",
    "fox",
    "jumps",
    "over",
    "a",
    "lazy",
    "dog,",
    "and",
    "então",
    "東京",
    "sleeps.",
]

Record = dict[str, Any]


def embedded(cells: int) -> Embedded:
    with TemporaryDirectory() as folder:
        Path(folder, "doc.sd").write_text(SCHEMA.format(cells=cells, bytes=cells // 8))
        Path(folder, "doc.toml").write_text(MAPPING)
        return Embedded(mappings=folder)


def records(count: int, cells: int) -> list[Record]:
    """With about 500 bytes of text, which has a line break and a quotation."""
    random = np.random.default_rng(1)

    def words(count: int) -> str:
        return " ".join(random.choice(WORDS, count))

    return [
        {
            "id": f"doc-{row}",
            "title": words(6),
            "text": f'{words(45)}\n"{words(5)}" {words(45)}',
            "year": 1990 + row % 30,
            "vector": random.standard_normal(cells, np.float32),
        }
        for row in range(count)
    ]


def lines(
    ids: list[str], titles: list[str], texts: list[str], years: list[int], matrix: Array
) -> bytes:
    return b"".join(puts((ids, titles, texts, years), matrix, orjson.OPT_APPEND_NEWLINE))


def of_table(table: Any) -> bytes:
    ids, titles, texts, years = (
        table[name].to_pylist() for name in ("id", "title", "text", "year")
    )
    matrix = table["vector"].chunk(0).values.to_numpy().reshape(len(table), -1)
    return lines(ids, titles, texts, years, matrix)


def of_records(rows: list[Record]) -> bytes:
    ids, titles, texts, years = (
        [row[name] for row in rows] for name in ("id", "title", "text", "year")
    )
    return lines(ids, titles, texts, years, np.array([row["vector"] for row in rows]))


def same_feed(ours: bytes, theirs: bytes) -> bool:
    def read(line: bytes) -> Any:
        put = orjson.loads(line)
        for name in "embedding", "bits":
            value = put["fields"][name]
            put["fields"][name] = (value["values"] if isinstance(value, dict) else value).lower()
        return put

    return list(map(read, ours.splitlines())) == list(map(read, theirs.splitlines()))


def documents(cells: int) -> Iterator[Row]:
    codec, rows = embedded(cells), records(DOCUMENTS, cells)
    table = pa.Table.from_pylist(rows)
    vectors = table["vector"].cast(pa.list_(pa.float32(), cells))
    table = table.set_column(4, "vector", vectors).combine_chunks()

    def ours(given: Any) -> bytes:
        return codec.encode_documents(given, "doc").lines

    cases: Any = ("an Arrow table", table, of_table, 4), ("a list of dicts", rows, of_records, 1.5)
    for kind, given, peer, target in cases:
        # The peer is at its best on batches that stay in the cache, so both get their better size.
        times = []
        for size in 250, DOCUMENTS:
            parts = [given[start : start + size] for start in range(0, DOCUMENTS, size)]
            if given is table:
                parts = [part.take(np.arange(len(part))) for part in parts]
            times.append(
                seconds_each(
                    DOCUMENTS,
                    partial(each, ours, parts),
                    partial(each, peer, parts),
                    same=lambda ours, theirs: same_feed(b"".join(ours), b"".join(theirs)),
                )
            )
        mine, theirs = map(min, zip(*times, strict=True))
        yield faster(
            f"Embedded, a document with {cells} floats from {kind}", mine, PEER, theirs, target
        )


def each(work: Any, items: list[Any]) -> list[Any]:
    return list(map(work, items))


def query(vector: Array) -> dict[str, str]:
    short = vector[:128]
    return {
        "input.query(q_short)": (short / np.sqrt(short.dot(short))).astype(">f4").data.hex(),
        "input.query(q_bits)": np.packbits(vector > 0).data.hex(),
    }


def same_queries(ours: list[dict[str, str]], theirs: list[dict[str, str]]) -> bool:
    """numpy normalizes in single precision."""

    def read(bodies: list[dict[str, str]], name: str, dtype: str) -> Array:
        return np.frombuffer(
            bytes.fromhex("".join(body[f"input.query({name})"] for body in bodies)), dtype
        )

    inputs = ("q_short", ">f4"), ("q_bits", "u1")
    return all(np.allclose(read(ours, *own), read(theirs, *own)) for own in inputs)


def result(count: int, is_hex: bool) -> bytes:
    """Vespa writes a cell as the digits of its double."""

    def hit(row: Record) -> Record:
        cells = (row["vector"].view("<u4") & 0xFFFF0000).view("<f4")
        values = (
            cells.view("<u2")[1::2].astype(">u2").data.hex().upper() if is_hex else cells.tolist()
        )
        id = f"id:doc:doc::{row['id']}"
        fields = {"sddocname": "doc", "documentid": id}
        fields |= {name: row[name] for name in ("title", "text", "year")}
        fields |= {"embedding": {"type": "tensor<bfloat16>(x[768])", "values": values}}  # type: ignore[dict-item]
        return {"id": id, "relevance": 1 / row["year"], "source": "content", "fields": fields}

    coverage = {"coverage": 100, "documents": 1000, "full": True, "nodes": 1}
    root = {
        "id": "toplevel",
        "relevance": 1.0,
        "fields": {"totalCount": count},
        "coverage": coverage,
    }
    return orjson.dumps({"root": root | {"children": list(map(hit, records(count, 768)))}})


def by_hand(body: bytes, is_hex: bool) -> tuple[Any, ...]:
    hits = orjson.loads(body)["root"]["children"]
    fields = [hit["fields"] for hit in hits]
    values = [each["embedding"]["values"] for each in fields]
    if is_hex:
        wide = np.frombuffer(bytes.fromhex("".join(values)), ">u2").astype(np.uint32)
        wide <<= 16
        matrix = wide.view(np.float32).reshape(len(hits), -1)
    else:
        matrix = np.array(values, np.float32)
    return [hit["id"] for hit in hits], [hit["relevance"] for hit in hits], fields, matrix


def decoded(codec: Embedded, body: bytes) -> tuple[Any, ...]:
    hits = codec.decode_documents(body, "doc")
    return hits.ids, hits.relevance, hits.fields, hits.tensors["embedding"]


def same_hits(ours: list[tuple[Any, ...]], theirs: list[tuple[Any, ...]]) -> bool:
    (ids, scores, fields, matrix), (their_ids, their_scores, rows, their_matrix) = (
        ours[0],
        theirs[0],
    )
    columns = all(fields[name] == [row[name] for row in rows] for name in ("title", "text", "year"))
    return (
        columns
        and (ids, list(scores)) == (their_ids, their_scores)
        and np.array_equal(matrix, their_matrix)
    )


def in_process(_: Programs) -> Iterator[Row]:
    for cells in 384, 768:
        yield from documents(cells)

    codec, vectors = embedded(768), [row["vector"] for row in records(100, 768)] * (QUERIES // 100)
    ours, best = seconds_each(
        QUERIES,
        lambda: [codec.encode_query({"vector": vector}, "doc") for vector in vectors],
        lambda: [query(vector) for vector in vectors],
        same=same_queries,
    )
    yield faster("Embedded, a query with two inputs from 768 floats", ours, "numpy", best, 1.5)

    for count in 10, 100:
        for is_hex in False, True:
            bodies = [result(count, is_hex)] * (200 // count)
            ours, best = seconds_each(
                len(bodies),
                partial(each, partial(decoded, codec), bodies),
                partial(each, partial(by_hand, is_hex=is_hex), bodies),
                same=same_hits,
            )
            work = f"Embedded, {count} hits with 768 cells as {'hex' if is_hex else 'numbers'}"
            yield faster(work, ours, "orjson and numpy", best, 2)
