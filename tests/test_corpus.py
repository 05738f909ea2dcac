"""feed and extract with the programs that write and read their files. tests/corpus runs this."""

import datetime
import decimal
import json
import os
import subprocess
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vespa_mock

SCHEMA = """schema doc { document doc {
    struct point { field x type int {} field name type string {} }
    field title type string {}
    field count type long {}
    field tags type array<string> {}
    field place type point {}
    field dense type tensor<float>(x[4]) {}
    field colbert type tensor<bfloat16>(token{},x[2]) {}
    field sparse type tensor<float>(token{}) {}
} }"""
FEED = "feed", "--schema", "doc.sd", "--id", "url"

Record = dict[str, Any]


def records(count: int) -> list[Record]:
    """Cells are quarters, which every format holds exactly."""
    random = np.random.default_rng(1)

    def cells(*shape: int) -> Any:
        return (random.integers(-100, 100, shape) / 4).tolist()

    def record(n: int) -> Record:
        indices = random.choice(30_000, n % 4, replace=False).tolist()
        return {
            "url": f"https://a.example/{n}?q=é 東京",
            "title": None if n % 5 == 1 else f'00{n} "😀"\\\n',
            "count": 2**63 - 1 - n,
            "tags": ["a", ""][: n % 3],
            "place": {"x": n, "name": "b"},
            "dense": None if n % 7 == 2 else cells(4),
            "colbert": cells((n + 1) % 3, 2),
            "sparse": {"indices": indices, "values": cells(len(indices))},
        }

    return [record(n) for n in range(count)]


def put(record: Record) -> Record:
    def bfloat16(cells: list[float]) -> str:
        return (np.float32(cells).view(np.uint32) >> 16).astype(">u2").tobytes().hex().upper()

    sparse = zip(record["sparse"]["indices"], record["sparse"]["values"], strict=True)
    fields = {name: record[name] for name in ("title", "count", "tags", "place")}
    fields["dense"] = record["dense"] and {
        "type": "tensor<float>(x[4])",
        "values": np.array(record["dense"], ">f4").tobytes().hex().upper(),
    }
    fields["colbert"] = {
        "type": "tensor<bfloat16>(token{},x[2])",
        "blocks": {str(n): bfloat16(block) for n, block in enumerate(record["colbert"])},
    }
    fields["sparse"] = {"type": "tensor<float>(token{})", "cells": {str(k): v for k, v in sparse}}
    present = {name: value for name, value in fields.items() if value is not None}
    return {"put": f"id:doc:doc::{record['url']}", "fields": present}


RECORDS = records(60)
PUTS = [put(record) for record in RECORDS]


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("doc.sd").write_text(SCHEMA)


def run(*arguments: str, code: int = 0) -> "subprocess.CompletedProcess[bytes]":
    done = subprocess.run(
        [os.environ["TENSORWIRE_BIN"], *arguments], capture_output=True, check=False
    )
    assert done.returncode == code, done.stderr.decode()
    return done


def fed(*arguments: str) -> list[Record]:
    return [json.loads(line) for line in run(*arguments).stdout.splitlines()]


def arrow(open_file: Callable[..., Any], compression: str | None) -> None:
    table, options = pa.Table.from_pylist(RECORDS), pa.ipc.IpcWriteOptions(compression=compression)
    with open_file("in", table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=7)


def parquet(**options: Any) -> Callable[[], object]:
    return lambda: pq.write_table(pa.Table.from_pylist(RECORDS), "in", **options)


def of_arrays() -> pd.DataFrame:
    frame = pd.DataFrame(RECORDS, index=range(500, 380, -2))
    frame["dense"] = [row and np.float16(row) for row in frame["dense"]]
    return frame.astype({"title": "category"})


COMPRESSIONS = "none", "snappy", "gzip", "brotli", "lz4", "zstd"
WRITERS: dict[str, Callable[[], object]] = {
    **{f"pyarrow {name}": parquet(compression=name, row_group_size=25) for name in COMPRESSIONS},
    "pyarrow version 2": parquet(
        data_page_version="2.0", use_dictionary=False, write_page_checksum=True
    ),
    "pyarrow old lists": parquet(use_compliant_nested_type=False, store_schema=False),
    "pyarrow file": lambda: arrow(pa.ipc.new_file, "lz4"),
    "pyarrow stream": lambda: arrow(pa.ipc.new_stream, "zstd"),
    "pandas parquet": lambda: of_arrays().to_parquet("in", index=True),
    "pandas feather": lambda: of_arrays().to_feather("in"),
    "pandas lines": lambda: pd.DataFrame(RECORDS).to_json("in", orient="records", lines=True),
    "pandas list": lambda: pd.DataFrame(RECORDS).to_json(
        "in", orient="records", indent=2, compression="gzip"
    ),
    "polars parquet": lambda: pl.DataFrame(RECORDS).write_parquet("in"),
    "polars file": lambda: (
        pl.DataFrame(RECORDS)
        .cast({"dense": pl.Array(pl.Float32, 4), "title": pl.Categorical})
        .write_ipc("in")
    ),
    "polars stream": lambda: pl.DataFrame(RECORDS).write_ipc_stream("in", compression="lz4"),
    "polars lines": lambda: pl.DataFrame(RECORDS).write_ndjson("in"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_gives_the_same_feed(writer: str) -> None:
    WRITERS[writer]()
    assert fed(*FEED, "in") == PUTS


def tensors(shape: list[int], permutation: list[int] | None = None) -> pa.Array:
    kind = pa.fixed_shape_tensor(pa.int8(), shape, permutation=permutation)
    return pa.ExtensionArray.from_storage(kind, pa.array([range(6)] * 2, pa.list_(pa.int8(), 6)))


LISTS = [[9, 9], [1, 2]]
MAPS = [[("z", 9)], [("a", 1), ("b", 2)]]
PAIR, LABELLED = {"values": [1, 2]}, {"cells": {"a": 1, "b": 2}}
NUMBERS = "int8", "uint16", "int32", "uint64", "float16", "float32", "float64"


@pytest.mark.parametrize(
    ("column", "field", "expected"),
    [
        *((pa.array(list(np.array(LISTS, name))), "tensor<int8>(x[2])", PAIR) for name in NUMBERS),
        *(
            (pa.array(LISTS, kind(pa.int8())), "tensor<int8>(x[2])", PAIR)
            for kind in (pa.large_list, pa.list_view, pa.large_list_view)
        ),
        (pa.array([[True, True], [False, True]]), "tensor<int8>(x[2])", {"values": [0, 1]}),
        (pa.array([b"ab", b"\1\2"], pa.binary(2)), "tensor<int8>(x[2])", PAIR),
        (tensors([2, 3]), "tensor<int8>(y[2],x[3])", {"values": [[0, 3], [1, 4], [2, 5]]}),
        (tensors([2, 3]), "tensor<int8>(k{},x[3])", {"blocks": {"0": [0, 1, 2], "1": [3, 4, 5]}}),
        (pa.array(MAPS, pa.map_(pa.string(), pa.int8())), "tensor<int8>(k{})", LABELLED),
        (pa.array([{"z": 9}, {"a": 1, "b": 2.0}]), "tensor<int8>(k{})", LABELLED),
        (
            pa.array([[{"key": k, "value": v} for k, v in row] for row in MAPS]),
            "tensor<int8>(k{})",
            LABELLED,
        ),
        (pa.array(MAPS, pa.map_(pa.string(), pa.int8())), "weightedset<string>", {"a": 1, "b": 2}),
        (pa.array([None, 3.0]), "int", 3),
        (pa.array([None, decimal.Decimal("-12.50")]), "double", -12.5),
        (pa.array([None, 2**64 - 1], pa.uint64()), "string", str(2**64 - 1)),
        (pa.array(["a", "é" * 20], pa.string_view()), "string", "é" * 20),
        (pa.array([b"", b"\0\xff"], pa.binary_view()), "raw", "AP8="),
    ],
    ids=lambda value: str(value.type) if isinstance(value, pa.Array) else "",
)
def test_every_kind_of_column(column: pa.Array, field: str, expected: Any) -> None:
    table = pa.table({"id": [0, 1], "v": column})
    with pa.ipc.new_file("in", table.schema) as writer:
        writer.write_table(table)
    fields = fed("feed", "in", "--document-type=d", f"--type=v={field}", "--to=json")[1]["fields"]
    if field.startswith("tensor"):
        del fields["v"]["type"]
    assert fields["v"] == expected


@pytest.mark.parametrize(
    ("column", "field", "cause"),
    [
        (tensors([3, 2]), "tensor<int8>(x[2],y[3])", "found 3 x 2 values"),
        (tensors([2, 3], [1, 0]), "tensor<int8>(x[2],y[3])", "found 3 x 2 values"),
        (pa.array([datetime.datetime(2024, 1, 1)] * 2), "long", "no type for times"),
        (pa.array([None, 2.0**60]), "long", "too large to be sure"),
        (pa.array([[], [("a", None)]], pa.map_(pa.string(), pa.int8())), "tensor(k{})", "null"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_that_does_not_fit(column: pa.Array, field: str, cause: str) -> None:
    pq.write_table(pa.table({"id": [0, 1], "v": column}), "in")
    assert (
        cause in run("feed", "in", "--document-type=d", f"--type=v={field}", code=1).stderr.decode()
    )


def test_a_page_with_a_wrong_checksum_is_refused() -> None:
    table = pa.table({"id": [0], "title": ["unharmed"]})
    pq.write_table(table, "in", compression="none", write_page_checksum=True)
    Path("in").write_bytes(Path("in").read_bytes().replace(b"unharmed", b"injured!", 1))
    assert b"damaged" in run("feed", "in", "--schema=doc.sd", code=1).stderr


def test_a_large_row_group_keeps_its_order() -> None:
    cells = np.random.default_rng(1).integers(-128, 128, (30_000, 512), np.int8)
    column = pa.FixedSizeListArray.from_arrays(cells.ravel(), 512)
    pq.write_table(pa.table({"id": np.arange(len(cells)), "v": column}), "in")
    run("feed", "in", "--document-type=d", "--type=v=tensor<int8>(x[512])", "--output=feed.jsonl")
    run("extract", "feed.jsonl", "--field=v", "--output=v.npy")
    assert np.array_equal(np.load("v.npy"), cells)
    assert Path("v.ids.txt").read_text().split() == [f"id:d:d::{n}" for n in range(len(cells))]


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_matrix_in_pandas_order(save: Callable[..., None]) -> None:
    cells = np.asfortranarray(np.random.default_rng(1).standard_normal((3000, 400), np.float32))
    with open("in", "wb") as file:
        save(file, cells)
    run("feed", "in", "--document-type=d", "--type=v=tensor<float>(x[400])", "--output=feed.jsonl")
    run("extract", "feed.jsonl", "--field=v", "--output=v.npy")
    assert np.array_equal(np.load("v.npy"), cells)


def test_extract_gives_the_table_back() -> None:
    parquet()()
    run(*FEED, "in", "--output=feed.jsonl.zst")
    run("extract", "feed.jsonl.zst", "--schema=doc.sd", "--output=out.parquet")
    expected = [
        {"documentid": document["put"]}
        | {name: value for name, value in record.items() if name != "url"}
        | {"sparse": document["fields"]["sparse"]["cells"]}
        for record, document in zip(RECORDS, PUTS, strict=True)
    ]
    table = pq.read_table("out.parquet")
    assert table.to_pylist(maps_as_pydicts="strict") == expected
    assert table.schema.field("dense").type == pa.list_(pa.float32(), 4)
    assert table.schema.field("dense").metadata == {b"vespa.type": b"tensor<float>(x[4])"}
    for name in "documentid", "count", "dense", "colbert":
        assert pl.read_parquet("out.parquet")[name].to_list() == [row[name] for row in expected]
    assert pd.read_parquet("out.parquet")["dense"][0].tolist() == RECORDS[0]["dense"]
    assert fed("feed", "out.parquet", "--schema=doc.sd") == PUTS


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_vespas_command_delivers_the_feed(method: str, tmp_path: Path) -> None:
    parquet()()
    feed = run(*FEED, "in", *["--update"] * (method == "PUT")).stdout
    with vespa_mock.serving() as vespa:
        command = ["vespa", "feed", "--target", vespa.url, "--connections", "1", "-"]
        home = {"VESPA_CLI_HOME": str(tmp_path), "VESPA_CLI_CACHE_DIR": str(tmp_path)}
        subprocess.run(command, input=feed, env=os.environ | home, check=True, timeout=60)
    assert vespa.received == {
        (method, f"/document/v1/doc/doc/docid/{record['url']}"): {
            name: {"assign": value} if method == "PUT" else value
            for name, value in document["fields"].items()
        }
        for record, document in zip(RECORDS, PUTS, strict=True)
    }


def written(name: str = "in", **columns: Any) -> str:
    pq.write_table(pa.table(columns), name)
    return name


def from_duckdb(query: str) -> str:
    duckdb.sql(f"COPY ({query}) TO 'in' (FORMAT parquet)")
    return "in"


def from_pandas(frame: pd.DataFrame) -> str:
    frame.to_parquet("in")
    return "in"


def extension(name: str, metadata: str, column: pa.Array) -> str:
    keys = {"ARROW:extension:name": name, "ARROW:extension:metadata": metadata}
    schema = pa.schema([("id", pa.int8()), pa.field("v", column.type, metadata=keys)])
    pq.write_table(pa.table([[1], column], schema=schema), "in")
    return "in"


def shaped(**axes: Any) -> str:
    kind = pa.fixed_shape_tensor(pa.int8(), [2, 3], **axes)
    return written(id=[1], v=pa.ExtensionArray.from_storage(kind, SIX.cast(kind.storage_type)))


KEY = uuid.UUID("0123abcd-0000-4000-8000-00000000cafe")
SIX = pa.array([range(6)], pa.large_list(pa.int8()))
TURNED = {"type": "tensor<int8>(x[3],y[2])", "values": [[0, 3], [1, 4], [2, 5]]}
LOGICAL: dict[str, tuple[Callable[[], str], str, Any]] = {
    "pyarrow UUID": (
        lambda: written(id=[1], v=pa.array([KEY.bytes], pa.uuid())),
        "string",
        str(KEY),
    ),
    "DuckDB UUIDs": (
        lambda: from_duckdb(f"SELECT 1 id, ['{KEY}'::UUID] v"),
        "array<string>",
        [str(KEY)],
    ),
    "DuckDB JSON": (
        lambda: from_duckdb("""SELECT 1 id, '{"a": 1}'::JSON v"""),
        "map<string,int>",
        {"a": 1},
    ),
    "DuckDB enum": (lambda: from_duckdb("SELECT 1 id, 'b'::ENUM('a', 'b') v"), "string", "b"),
    "DuckDB position": (
        lambda: from_duckdb("SELECT 1 id, {'lat': 59.9, 'lon': 10.7} v"),
        "position",
        {"lat": 59.9, "lng": 10.7},
    ),
    "bool8": (lambda: written(id=[1], v=pa.array([2], pa.int8()).cast(pa.bool8())), "bool", True),
    "named axes": (lambda: shaped(dim_names=["y", "x"]), "tensor<int8>(x[3],y[2])", TURNED),
    "permuted axes": (lambda: shaped(permutation=[1, 0]), "tensor<int8>(x[3],y[2])", TURNED),
    "Ray": (
        lambda: extension("ray.data.arrow_tensor_v2", "[2, 3]", SIX),
        "tensor<int8>(y[2],x[3])",
        TURNED,
    ),
}


@pytest.mark.parametrize("case", LOGICAL)
def test_a_logical_type_is_read_by_its_meaning(case: str) -> None:
    write, field, expected = LOGICAL[case]
    (document,) = fed("feed", write(), "--document-type=d", f"--type=v={field}", "--to=json")
    assert document["fields"]["v"] == expected


PERIODS = pd.DataFrame({"id": [1], "v": pd.period_range("2024-01", periods=1, freq="M")})


@pytest.mark.parametrize(
    ("write", "field", "cause"),
    [
        (lambda: from_pandas(PERIODS), "long", "pandas.period"),
        (lambda: from_pandas(PERIODS.assign(v=pd.interval_range(0, 1))), "", "pandas.interval"),
        (lambda: from_duckdb("SELECT 1 id, 7::VARIANT v"), "", "VARIANT"),
        (lambda: from_duckdb("SELECT 1 id, INTERVAL 1 DAY v"), "", "Interval"),
        (lambda: from_duckdb("SELECT 1 id, TIME '10:00' v"), "long", "Time64"),
        (lambda: extension("ray.data.arrow_tensor", "[2, 3]", SIX), "tensor(x[3],y[2])", "2 x 3"),
        (lambda: shaped(dim_names=["y", "x"]), "tensor(x[2],y[3])", "3 x 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_logical_type_is_refused_by_name(
    write: Callable[[], str], field: str, cause: str
) -> None:
    done = run("feed", write(), "--document-type=d", *[f"--type=v={field}"] * bool(field), code=1)
    assert (done.stdout, cause in done.stderr.decode()) == (b"", True), done.stderr


def test_a_uuid_is_an_id_and_pandas_index_is_no_field() -> None:
    name = from_duckdb(f"SELECT '{KEY}'::UUID id, 't' title")
    assert fed("feed", name, "--schema=doc.sd")[0]["put"] == f"id:doc:doc::{KEY}"
    name = from_pandas(pd.DataFrame({"id": [1, 2, 3]}, index=[7, 3, 4]))
    assert fed("feed", name, "--document-type=d")[0]["fields"] == {"id": 1}


@pytest.mark.parametrize(
    ("columns", "flags", "advice"),
    [
        ({"_source": [{"title": "t"}]}, [], "--root _source"),
        ({"Title": ["t"], "count": [1]}, [], "--field title=Title"),
        ({"vec": [[0.5] * 4], "count": [1]}, [], "--field dense=vec"),
        ({"vec": [[0.5] * 4], "count": [1]}, ["--field=dense=vce"], 'did you mean "vec"'),
        ({"title": ["t"], "count": [1]}, ["--skip=titel"], 'did you mean "title"'),
        ({"title": [None]}, [], "--allow-empty"),
        ({"id": [1, 1], "title": ["a", "b"]}, [], "--allow-repeats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_blanks_no_document(columns: Record, flags: list[str], advice: str) -> None:
    done = run("feed", written("in", **{"id": [1]} | columns), "--schema=doc.sd", *flags, code=1)
    assert (done.stdout, advice in done.stderr.decode()) == (b"", True), done.stderr


PARTITIONED = pa.table(
    {"id": [0, 1, 2, 3], "title": ["a/b=é %", "007", "7", None], "count": [7] * 4}
)
PARTS = ["title", "count"]


@pytest.mark.parametrize(
    "write",
    [
        lambda: pq.write_to_dataset(PARTITIONED, "in", PARTS),
        lambda: pl.DataFrame(PARTITIONED).write_parquet("in", partition_by=PARTS),
        lambda: duckdb.from_arrow(PARTITIONED).write_parquet("in", partition_by=PARTS),
    ],
    ids=["pyarrow", "polars", "DuckDB"],
)
def test_folders_are_columns(write: Callable[[], object]) -> None:
    write()
    documents = fed("feed", *map(str, Path("in").rglob("*.parquet")), "--schema=doc.sd")
    assert {document["put"]: document["fields"] for document in documents} == {
        f"id:doc:doc::{row.pop('id')}": {name: value for name, value in row.items() if value}
        for row in PARTITIONED.to_pylist()
    }


def test_a_list_of_fixed_length_is_padded() -> None:
    name = written(id=[1], v=pa.array([[1.0] * 12], pa.list_(pa.float32(), 12)))
    flags = "--document-type=d", "--type=v=tensor<int8>(x[2])", "--field=v,pack-bits"
    assert fed("feed", name, *flags)[0]["fields"]["v"]["values"] == "FFF0"


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_large_rows_among_small_ones_keep_their_places(version: str) -> None:
    """The reader starts again with smaller batches where it meets them."""
    lengths = np.zeros(30_000, np.int32)
    lengths[[9_000, 9_001, 20_000, 29_999]] = 5_000, 1, 400_000, 70_000
    cells = np.repeat(np.arange(len(lengths)), lengths)
    column = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()).astype(np.int32), cells)
    table = pa.table({"id": np.arange(len(lengths)), "v": column})
    pq.write_table(table, "in", data_page_version=version, data_page_size=256)
    documents = fed("feed", "in", "--document-type=d")
    assert [document["fields"] for document in documents] == table.to_pylist()


def test_a_position_comes_back_as_a_struct() -> None:
    place = {"lat": 59.9, "lng": 10.7}
    Path("in").write_text(json.dumps({"id": "id:n:d::1", "fields": {"v": {"a": [place]}}}))
    run("extract", "in", "--type=v=map<string,array<position>>", "--output=out.parquet")
    assert pq.read_table("out.parquet")["v"].to_pylist() == [[("a", [place])]]
