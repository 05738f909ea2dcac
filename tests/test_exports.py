"""feed and inspect on corpora as other programs export them. tests/corpus runs this."""

import base64
import datetime
import decimal
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

BINARY = Path(os.environ["TENSORWIRE_BIN"]).resolve()
PAGE = Path(__file__).resolve().parents[1] / "docs/inputs.md"
DENSE = "tensor<float>(x[2])"
FIELDS = {"title": "string", "year": "int", "lang": "string", "v": DENSE}
ROWS: list[dict[str, Any]] = [
    {"id": "007", "title": "NA", "year": 2020, "lang": "de", "v": [0.5, -2.0]},
    {"id": "8", "title": 'a, "b"\\\n東京;\t', "year": None, "lang": "en", "v": [1.0, 0.25]},
    {"id": "9", "title": None, "year": -1, "lang": "en", "v": [3.0, 4.0]},
]
TEXT_ROWS = [row | {"v": json.dumps(row["v"])} for row in ROWS]
EXPECTED = {
    row["id"]: {name: row[name] for name in FIELDS if row[name] is not None} for row in ROWS
}


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[1]").config(map=dict(settings)).getOrCreate()
    yield session
    session.stop()


def run(*args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *args], capture_output=True, text=True, check=False, timeout=60)


def attempt(*args: str, **fields: str) -> subprocess.CompletedProcess[str]:
    lines = [f"field {name} type {type} {{}}\n" for name, type in (fields or FIELDS).items()]
    Path("doc.sd").write_text(f"schema doc {{ document doc {{\n{''.join(lines)}}} }}")
    return run("feed", "--schema=doc.sd", "--to=json", *args)


def documents(done: subprocess.CompletedProcess[str]) -> dict[str, Any]:
    """The fields by key, with each tensor as its cells."""
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr

    def plain(value: Any) -> Any:
        is_tensor = isinstance(value, dict) and value.pop("type", None)
        return value.popitem()[1] if is_tensor else value

    puts = [json.loads(line) for line in done.stdout.splitlines()]
    found = {
        put["put"].split("::")[1]: {name: plain(value) for name, value in put["fields"].items()}
        for put in puts
    }
    assert len(found) == len(puts)
    return found


def feed(*args: str, **fields: str) -> dict[str, Any]:
    return documents(attempt(*args, **fields))


def refusal(*args: str, **fields: str) -> str:
    done = attempt(*args, **fields)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def copy(rows: list[dict[str, Any]], target: str) -> None:
    with duckdb.connect() as database:
        database.register("corpus", pa.Table.from_pylist(rows))
        database.execute(f"COPY corpus TO {target}")


def hugging_face() -> None:
    """The layout of Dataset.save_to_disk, after a map."""
    Path("c").mkdir()
    table = pa.Table.from_pylist(ROWS)
    parts = {"data-00000-of-00002": table[:1], "data-00001-of-00002": table[1:], "cache-1f": table}
    for name, part in parts.items():
        with pa.ipc.new_stream(f"c/{name}.arrow", table.schema) as writer:
            writer.write_table(part)
    for name in "dataset_info.json", "state.json":
        Path("c", name).write_text("{}")


WRITERS: dict[str, tuple[str, Callable[[], object]]] = {
    "pandas csv": ("c.csv", lambda: pd.DataFrame(ROWS).to_csv("c.csv")),
    "pandas tsv": ("c.tsv.gz", lambda: pd.DataFrame(ROWS).to_csv("c.tsv.gz", sep="\t")),
    "pandas for Excel": (
        "c.csv",
        lambda: pd.DataFrame(ROWS).to_csv(
            "c.csv", sep=";", encoding="utf-8-sig", lineterminator="\r\n", quoting=1, index=False
        ),
    ),
    "polars csv": ("c.csv", lambda: pl.DataFrame(TEXT_ROWS).write_csv("c.csv")),
    "pyarrow csv": ("c.csv", lambda: pa.csv.write_csv(pa.Table.from_pylist(TEXT_ROWS), "c.csv")),
    "DuckDB csv": ("c.csv", lambda: copy(ROWS, "'c.csv'")),
    "pandas folder": ("c", lambda: pd.DataFrame(ROWS).to_parquet("c", partition_cols=["lang"])),
    "polars folder": ("c", lambda: pl.DataFrame(ROWS).write_parquet("c", partition_by="lang")),
    "DuckDB folder": ("c", lambda: copy(ROWS, "'c' (FORMAT parquet, PARTITION_BY lang)")),
    "DuckDB csv folder": ("c", lambda: copy(ROWS, "'c' (FORMAT csv, PARTITION_BY lang)")),
    "Hugging Face folder": ("c", hugging_face),
    "pandas index": ("c", lambda: pd.DataFrame(ROWS).set_index("id").to_parquet("c")),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_export_gives_the_same_documents(writer: str) -> None:
    path, write = WRITERS[writer]
    write()
    assert feed(path) == EXPECTED

    sketch = json.loads(run("inspect", path, "--json").stdout)
    assert {"name": "v", "shape": "float[2]"}.items() <= next(
        column for column in sketch["columns"] if column["name"] == "v"
    ).items()
    Path("doc.sd").write_text(sketch["schema"])
    Path("doc.toml").write_text(sketch["mapping"])
    found = documents(run("feed", path, "--mapping=doc.toml", "--to=json"))
    assert [fields["v"] for fields in found.values()] == [row["v"] for row in ROWS]


def test_sparks_folders(spark: SparkSession, tmp_path: Path) -> None:
    frame = spark.createDataFrame(pa.Table.from_pylist(TEXT_ROWS))
    frame.write.partitionBy("lang").parquet(f"{tmp_path}/parquet")
    frame.write.partitionBy("lang").json(f"{tmp_path}/json", compression="gzip")
    frame.write.partitionBy("lang").csv(
        f"{tmp_path}/csv", header=True, ignoreTrailingWhiteSpace=False
    )
    assert feed("parquet") == feed("json") == feed("csv", "--quotes=backslash") == EXPECTED
    assert "--quotes backslash" in attempt("csv").stderr


def test_sparks_vectors(spark: SparkSession, tmp_path: Path) -> None:
    rows = [(1, Vectors.dense([0.5, 2])), (2, Vectors.sparse(2, {1: 3.0}))]
    frame = spark.createDataFrame(rows, ["id", "v"])
    frame.write.parquet(f"{tmp_path}/parquet")
    frame.write.json(f"{tmp_path}/json")
    for path in "parquet", "json":
        assert feed(path) == {"1": {"v": [0.5, 2]}, "2": {"v": [0, 3]}}
        sparse = feed(path, v="tensor<float>(k{})")
        assert sparse == {"1": {"v": {"0": 0.5, "1": 2}}, "2": {"v": {"1": 3}}}


def save(values: Any, **more: Any) -> str:
    pq.write_table(pa.table({"id": range(len(values)), "v": values, **more}), "c.parquet")
    return "c.parquet"


def save_arrow(table: Any) -> str:
    with pa.ipc.new_file("c.arrow", table.schema) as writer:
        writer.write_table(table)
    return "c.arrow"


def test_a_root_and_a_path_in_structs() -> None:
    copy([{"id": row["id"], "payload": row} for row in ROWS], "'c.parquet'")
    assert feed("c.parquet", "--root=payload") == EXPECTED
    path = save([{"body": {"data": [{"embedding": [0.5, 2]}]}}])
    assert feed(path, "--field=e=v.body.data.0.embedding", e=DENSE) == {"0": {"e": [0.5, 2]}}


@pytest.mark.parametrize("element", ["float64", "float32", "float16", "int16", "uint8"])
def test_binary_vectors(element: str) -> None:
    data = np.array([1, 2], element).tobytes()
    for value in data, base64.b64encode(data).decode():
        assert feed(save([value]), f"--field=v,bytes={element}") == {"0": {"v": [1, 2]}}
        assert "bytes=float32" in refusal(save([value]))


def test_arrows_layouts() -> None:
    expected = {"0": {"v": [0.5, 2]}}
    cells = [decimal.Decimal("0.50"), decimal.Decimal("2.00")]
    assert feed(save([cells])) == expected
    assert feed(save([[[0.5, 2]]])) == expected
    assert (
        feed(save(pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[[0.5, 2]]])))) == expected
    )
    runs = pa.RunEndEncodedArray.from_arrays([2, 3], ["a", "b"])
    found = feed(save_arrow(pa.table({"id": range(3), "title": runs})))
    assert [fields["title"] for fields in found.values()] == ["a", "a", "b"]


@pytest.mark.parametrize(
    "name, metadata, shape",
    [
        ("arrow.variable_shape_tensor", "{}", pa.list_(pa.int32(), 2)),
        ("ray.data.arrow_variable_shaped_tensor", '["float", 2]', pa.list_(pa.int64())),
    ],
)
def test_tensors_of_variable_shape(name: str, metadata: str, shape: Any) -> None:
    storage = pa.struct({"data": pa.list_(pa.float32()), "shape": shape})
    extension = {"ARROW:extension:name": name, "ARROW:extension:metadata": metadata}
    schema = pa.schema([("id", pa.int64()), pa.field("v", storage, metadata=extension)])
    values = [{"data": [1, 2], "shape": [1, 2]}, {"data": [3, 4, 5, 6], "shape": [2, 2]}]
    path = save_arrow(pa.table({"id": [0, 1], "v": values}, schema))
    found = feed(path, v="tensor<float>(k{},x[2])")
    assert found == {"0": {"v": {"0": [1, 2]}}, "1": {"v": {"0": [3, 4], "1": [5, 6]}}}


def test_times() -> None:
    at = datetime.datetime(2020, 1, 1, 0, 0, 1, tzinfo=datetime.UTC)
    frame = pd.DataFrame({"id": [1], "at": [at], "day": [at.date()]})
    frame.to_parquet("c.parquet")
    frame.to_csv("c.csv")
    for path in "c.parquet", "c.csv":
        assert "epoch=s" in refusal(path, at="long", day="long")
        found = feed(path, "--field=at,epoch=ms", "--field=day,epoch=s", at="long", day="long")
        assert found == {"1": {"at": 1577836801000, "day": 1577836800}}
    found = feed("c.parquet", at="string", day="string")
    assert found == {"1": {"at": "2020-01-01T00:00:01Z", "day": "2020-01-01"}}


def test_a_matrix_beside_a_table() -> None:
    rows = 30_000
    matrix = np.arange(2 * rows, dtype=np.float32).reshape(rows, 2)
    table = pa.table({"year": range(rows)})
    pq.write_table(table, "meta.parquet", row_group_size=7000)
    expected = {str(row): {"year": row, "v": matrix[row].tolist()} for row in range(rows)}
    for path, order in ("meta.parquet", "C"), (save_arrow(table), "F"):
        np.save("e.npy", np.asarray(matrix, order=order))  # type: ignore[call-overload]
        assert feed(path, "--column=v=e.npy", "--number-rows") == expected
        np.save("e.npy", matrix[1:])
        assert "has 29999 rows" in refusal(path, "--column=v=e.npy", "--number-rows")


def test_keys_that_pandas_changed() -> None:
    frame = pd.DataFrame({"title": ["a", "b", "c"]}, pd.RangeIndex(20, 5, -5, name="id"))
    expected = {"20": {"title": "a"}, "15": {"title": "b"}, "10": {"title": "c"}}
    frame.to_parquet("range.parquet", row_group_size=2)
    assert pq.read_schema("range.parquet").names == ["title"]
    pa.feather.write_feather(frame, "range.feather")
    frame.reset_index().astype({"id": float}).to_parquet("float.parquet")
    assert feed("range.parquet") == feed("range.feather") == feed("float.parquet") == expected

    # The metadata still has the whole range.
    pq.write_table(pq.read_table("range.parquet")[1:], "cut.parquet")
    assert 'no column "id"' in refusal("cut.parquet")


def test_padded_dicts_and_a_column_that_cannot_be_read() -> None:
    spans = pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval())
    path = save_arrow(pa.table({"id": [0, 1], "v": [{"a": 0.5}, {"b": 2.0}], "span": spans}))
    found = feed(path, "--skip=span", v="tensor<float>(k{})", span="long")
    assert found == {"0": {"v": {"a": 0.5}}, "1": {"v": {"b": 2}}}
    assert 'column "span"' in refusal(path, v="tensor<float>(k{})", span="long")


def test_the_recipe_for_duckdb() -> None:
    pd.DataFrame(
        {"id": ["007", "8", "9"], "title": ["a", "b", "c"], "year": [2020, 2021, 1999]}
    ).to_csv("articles.csv", index=False)
    chunks = {"article": ["007", "8", "007", "9"], "part": [1, 0, 0, 0]}
    pl.DataFrame(
        chunks | {"embedding": [[1.0, 2], [3, 4], [5, 6], [7, 8]]}, strict=False
    ).write_parquet("chunks.parquet")
    [query] = re.findall(r"```sql\n(.*?)```", PAGE.read_text(), re.DOTALL)
    with duckdb.connect() as database:
        database.execute(query)
    found = feed("corpus.parquet", title="string", chunks="tensor<float>(part{},x[2])")
    assert found == {
        "007": {"title": "a", "chunks": {"0": [5, 6], "1": [1, 2]}},
        "8": {"title": "b", "chunks": {"0": [3, 4]}},
    }
