"""tensorwire.spark gives the command's documents."""

import json
import os
import shutil
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import support
import vespa_mock
from corpora import LARGE_ROWS, WIDE_CELLS, WIDE_ROWS, rows
from pyarrow.fs import S3FileSystem, copy_files
from pyspark.errors import PythonException
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType
from support import examples, feed, fingerprint_of_feed

from tensorwire import Client, TensorwireError
from tensorwire.spark import decode_documents, encode_documents

pytestmark = pytest.mark.usefixtures("spark")


def lines(operations: DataFrame) -> list[str]:
    found = operations.collect()
    for id, operation, error in found:
        assert error is None and id in json.loads(operation).values()
    return [row.operation for row in found]


def fingerprint(operations: DataFrame) -> tuple[int, int]:
    return tuple(operations.selectExpr("count(*)", "sum(crc32(operation))").first())


def test_the_manuals_examples(spark: SparkSession, corpus: str, tmp_path: Path) -> None:
    names: dict[str, Any] = {"spark": spark}
    of_frame, of_paths = examples("Spark") + examples("From paths")
    # The JVM has another working directory.
    support.run(
        of_frame.replace('"corpus"', repr(corpus)).replace('"feed"', f'"{tmp_path}/feed"'), names
    )
    assert support.written("feed") == sorted(feed(corpus))
    assert names["documents"].count() == 300
    support.run(of_paths, names)
    assert lines(names["operations"]) == feed(corpus)
    assert names["operations"].rdd.getNumPartitions() == 2

    with vespa_mock.serving() as vespa:
        recipe = support.sender(vespa.url) + examples("Sending to Vespa")[1]
        support.run(recipe, names)
        assert vespa.received == support.as_received(feed(corpus))
        vespa.refused.add("/document/v1/shop/doc/docid/doc/7 é")
        with pytest.raises(Exception, match=r"Vespa took \d+ of"):
            support.run(recipe, names)


@pytest.mark.parametrize("either", ["embedded", "client"], indirect=True)
def test_sparks_own_types(spark: SparkSession, either: Any, tmp_path: Path) -> None:
    schema = StructType.fromDDL("""id long, `created.at` timestamp, seen timestamp,
        local timestamp_ntz, day date, price decimal(10,2), code decimal(30,3),
        stock map<string,int>, place struct<lat:double,lng:double>,
        visits array<struct<n:int,at:timestamp>>, thumbnail binary, tokens map<string,array<float>>,
        title string""")
    for name in "vector", "terms":
        schema.add(name, VectorUDT())
    noon, last = datetime(2024, 2, 29, 12, 0, 0, 5, UTC), datetime(9999, 12, 30, tzinfo=UTC)
    times = noon, last, noon.replace(tzinfo=None), date(2024, 2, 29)
    numbers = Decimal("19.90"), Decimal("123456789012345678901234567.125")
    nested = {"a": 1}, (63.4, 10.4), [(1, noon)], b"\xff", {"a": [1.0, 2.0]}
    dense, sparse = Vectors.dense(range(8)), Vectors.sparse(8, {1: 3.0, 6: -0.5})
    given = [
        (1, *times, *numbers, *nested, "a", dense, sparse),
        (2, *[None] * 11, "b", sparse, dense),
        (3, *[None] * 11, "c", None, None),
    ]
    frame = spark.createDataFrame(given, schema).coalesce(1)
    frame.write.parquet(f"{tmp_path}/own")
    expected = feed("own")
    assert lines(encode_documents(frame, either, "items")) == expected
    assert lines(encode_documents("own", either, "items")) == expected
    first = json.loads(expected[0])["fields"]
    assert {name: first[name] for name in ("created", "seen", "local", "visits", "code")} == {
        "created": 1709208000,
        "seen": "9999-12-30T00:00:00Z",
        "local": "2024-02-29T12:00:00.000005",
        "visits": [{"n": 1, "at": "2024-02-29T12:00:00.000005Z"}],
        "code": "123456789012345678901234567.125",
    }


def test_folders_are_read_as_by_the_command(codec: Any, tmp_path: Path) -> None:
    folders = ["lang=007", "lang=7/year=1/year=2", "lang=__HIVE_DEFAULT_PARTITION__/title=no"]
    folders += ["l%61ng=a%3Db+c%25%zz %C3%A9", "lang=", "_x=1/=2/lang=-0", f"lang={2**63}"]
    files = [f"{folder}/part.parquet" for folder in folders] + [
        "p10.parquet",
        "p9.parquet",
        "000_0",
    ]
    hidden = [".p.parquet", "_p.parquet", "_old/p.parquet", ".git/p.parquet", "~$p.parquet"]
    root = tmp_path / "code=above/corpus"
    for at, name in enumerate(files + hidden):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows(range(3 * at, 3 * at + 3)), root / name, row_group_size=2)
    for name in "README.md", "LICENSE", "p.parquet.crc", "dataset_info.json":
        (root / name).write_text("about")
    pq.write_table(rows(range(3)).slice(0, 0), root / "none.parquet")
    indexed = rows(range(3)).drop_columns("id").to_pandas().set_axis(pd.RangeIndex(9, 0, -3))
    indexed.rename_axis("id").to_parquet(root / "pandas.parquet", row_group_size=2)
    keys = pa.array([uuid.UUID(int=n).bytes for n in range(3)], pa.uuid())
    pq.write_table(rows(range(3)).set_column(0, "id", keys), root / "uuids.parquet")

    assert len(feed(str(root))) == 3 * len(files) + 6
    assert lines(encode_documents(root, codec, "items")) == feed(str(root))
    several = ["code=above/../code=above/corpus/lang=7/", "code=above/corpus/_p.parquet"]
    assert lines(encode_documents(several, codec, "items")) == feed(*several)
    chosen = encode_documents(root.as_uri(), codec, "items", update=True, columns=["id", "vector"])
    assert lines(chosen) == feed(str(root), "--update", "--skip=title", "--skip=tokens")
    assert lines(encode_documents(root / "none.parquet", codec, "items")) == []


def test_the_driver_refuses_before_any_job(spark: SparkSession, either: Any, corpus: str) -> None:
    def refusal(source: Any, mapping: str = "items", **options: Any) -> str:
        with pytest.raises(TensorwireError) as caught:
            encode_documents(source, either, mapping, **options)
        return str(caught.value)

    spark.sparkContext.setJobGroup("refused", "")
    assert 'COLUMN_MISMATCH: the input has no column "vector"' in refusal(spark.range(3))
    assert 'field "year"' in refusal(spark.sql("select 1 id, array(1f) vector, array(1) year"))
    assert "UNKNOWN_MAPPING" in refusal(corpus, "item")
    assert "no file has: titel" in refusal(corpus, columns=["id", "vector", "lang", "titel"])
    assert "no such file" in refusal("absent")
    pq.write_table(rows(range(3)).drop_columns("id"), "corpus/last.parquet")
    assert 'corpus/last.parquet: the input has no column "id"' in refusal("corpus")
    Path("corpus/last.parquet").write_text("{}")
    assert "corpus/last.parquet: this cannot be read as Parquet" in refusal("corpus")
    for name, phrase in ("_temporary", "has not ended well"), ("_delta_log", "Delta table"):
        Path(corpus, name).mkdir()
        assert phrase in refusal(corpus)
        Path(corpus, name).rmdir()
    assert not spark.sparkContext.statusTracker().getJobIdsForGroup("refused")
    spark.sparkContext.setJobGroup("others", "")


def test_bad_rows(spark: SparkSession, either: Any, tmp_path: Path) -> None:
    table = rows(range(200)).to_pylist()
    table[177]["vector"], table[180]["id"] = [1.0], None
    path = f"{tmp_path}/bad.parquet"
    pq.write_table(pa.Table.from_pylist(table), path, row_group_size=60)
    good = feed(path, "--rejects=rejects.jsonl", code=1)
    cause = 'id "doc/177 é", field "embedding": found 1 value'
    for source, place in (path, f"{path}: row 177, "), (spark.read.parquet(path), ""):
        found = encode_documents(source, either, "items", rejects=True).collect()
        assert [row.operation for row in found if row.error is None] == good
        assert [(at, row.id) for at, row in enumerate(found) if row.operation is None] == [
            (177, "doc/177 é"),
            (180, None),
        ]
        assert found[177].error.startswith(place + cause)
        with pytest.raises(PythonException, match=f"[A-Z]: {place}{cause}"):
            encode_documents(source, either, "items").collect()


def test_a_file_that_changes_fails_the_job(codec: Any) -> None:
    pq.write_table(rows(range(3)), "a.parquet")
    operations = encode_documents("a.parquet", codec, "items")
    pq.write_table(rows(range(30)), "a.parquet", row_group_size=3)
    with pytest.raises(PythonException, match="a.parquet: the file has changed"):
        operations.collect()


def test_a_job_keeps_to_the_mapping_that_its_driver_saw(spark: SparkSession, corpus: str) -> None:
    with support.serving("app") as address, Client(address) as client:
        operations = encode_documents(corpus, client, "items")
        documents = decode_documents(spark.createDataFrame([feed(corpus)[:1]]), client, "items")
    Path("app/items.toml").write_text(Path("app/items.toml").read_text().replace("shop", "other"))
    with support.serving("app", address):
        for job in operations, documents:
            with pytest.raises(PythonException, match="MAPPING_CHANGED"):
                job.collect()


def test_all_partitions_decode_to_the_schemas_types(
    spark: SparkSession, either: Any, corpus: str
) -> None:
    fields = {"terms": {"cells": {"a": 0.5}}, "tokens": {"blocks": {"red": [1, 2]}}}
    fields |= {"grid": [[1, 2], [3, 4], [5, 6]], "stock": {"a": 1}, "thumbnail": "/w=="}
    fields |= {"place": {"lat": 1.5, "lng": 2.5}, "visits": [{"n": 1, "at": "noon"}]}
    Path("more.jsonl").write_text(json.dumps({"id": "id:shop:doc::more", "fields": fields}))
    visit = feed(corpus) + feed("more.jsonl", mapping="all")
    texts = [(0, line) for line in [*visit, "", None, '{"remove":"id:shop:doc::gone"}']]
    frame = spark.createDataFrame(texts, "n int, `the.line` string").repartition(3)
    documents = decode_documents(frame, either, "items", column="the.line").cache()
    types = dict(documents.dtypes)
    assert [types[name] for name in ("year", "bits", "grid", "tokens")] == [
        "int",
        "array<tinyint>",
        "array<array<float>>",
        "map<string,array<float>>",
    ]
    again = [json.loads(line) for line in lines(encode_documents(documents, either, "all"))]
    by_id = {put.get("put") or put["id"]: put["fields"] for put in map(json.loads, visit)}
    assert len(again) == 301 and {put["put"]: put["fields"] for put in again} == by_id

    with pytest.raises(TensorwireError, match="column="):
        decode_documents(frame, either, "items")
    bad = spark.createDataFrame([['{"id":"id:shop:doc::a","fields":{"year":"x"}}']])
    with pytest.raises(PythonException, match=': id "id:shop:doc::a", field "year"'):
        decode_documents(bad, either, "items").collect()


@pytest.mark.full
@pytest.mark.parametrize("victim", ["worker", "executor"])
@pytest.mark.parametrize("of_paths", [True, False])
def test_a_killed_worker_loses_and_doubles_nothing(
    spark: SparkSession, large: Path, tmp_path: Path, victim: str, of_paths: bool
) -> None:
    def pid() -> int:
        """The executor starts a daemon, which forks the workers."""
        daemon = Path(f"/proc/{os.getppid()}/status").read_text()
        return os.getpid() if victim == "worker" else int(daemon.split("PPid:")[1].split()[0])

    source = large / "1" if of_paths else spark.read.parquet(f"{large}/1")
    operations = encode_documents(source, support.killing(pid, tmp_path / "killed"), "large")
    operations.select("operation").write.text(f"{tmp_path}/feed")
    assert Path("killed").exists()
    assert support.fingerprint(support.lines_in("feed")) == fingerprint_of_feed(
        large / "1", "large"
    )
    shutil.rmtree("feed")


@pytest.mark.full
def test_from_s3(codec: Any, corpus: str, large: Path, s3: dict[str, Any]) -> None:
    filesystem = S3FileSystem(**s3)
    copy_files(corpus, "bucket/spark", destination_filesystem=filesystem)
    copy_files(f"{large}/1", "bucket/spark-large", destination_filesystem=filesystem)
    query = urlencode({name: s3[name] for name in ("endpoint_override", "scheme", "region")})
    uri = f"s3a://{s3['access_key']}:{s3['secret_key']}@bucket/spark?{query}"
    assert lines(encode_documents(uri, codec, "items")) == feed(corpus)
    operations = encode_documents("s3://bucket/spark-large/", codec, "large", filesystem=filesystem)
    assert fingerprint(operations) == fingerprint_of_feed(large / "1", "large")


@pytest.mark.full
def test_a_batch_that_gives_more_than_2_gib(
    spark: SparkSession, codec: Any, tmp_path: Path
) -> None:
    given = [(n, Vectors.sparse(WIDE_CELLS, {n: 1.5})) for n in range(WIDE_ROWS)]
    frame = spark.createDataFrame(given, ["id", "vector"]).coalesce(1)
    frame.write.parquet(f"{tmp_path}/wide")
    assert WIDE_ROWS * WIDE_CELLS * 16 > 2**31
    assert fingerprint(encode_documents(frame, codec, "wide")) == fingerprint_of_feed(
        "wide", "wide"
    )


@pytest.mark.full
@pytest.mark.parametrize("of_paths", [True, False])
def test_memory_is_flat(spark: SparkSession, large: Path, tmp_path: Path, of_paths: bool) -> None:
    count, hashes = fingerprint_of_feed(large / "1", "large")
    assert count == LARGE_ROWS

    def peak(times: int) -> int:
        def job(codec: Any) -> None:
            source = f"{large}/{times}" if of_paths else spark.read.parquet(f"{large}/{times}")
            operations = encode_documents(source, codec, "large")
            assert fingerprint(operations) == (times * count, times * hashes)

        return support.peak_memory(job, tmp_path / f"{times}.log")

    once, tenfold = peak(1), peak(10)
    print(f"A worker's peak: {once >> 10} MiB, and {tenfold >> 10} MiB at ten times the corpus")
    assert tenfold < 1.25 * once
