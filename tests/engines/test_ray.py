"""tensorwire.ray gives the command's documents."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import support
import vespa_mock
from corpora import LARGE_ROWS, WIDE_CELLS, WIDE_ROWS, rows
from pyarrow.fs import S3FileSystem, copy_files
from support import examples, feed, fingerprint_of_feed

from tensorwire import TensorwireError
from tensorwire.ray import FeedDatasink, decode_documents, encode_documents

pytestmark = pytest.mark.usefixtures("cluster")
either_source = pytest.mark.parametrize("read", [str, ray.data.read_parquet])


def lines(operations: ray.data.Dataset) -> list[str]:
    return sorted(row["operation"] for row in operations.take_all())


def fingerprint(operations: ray.data.Dataset) -> tuple[int, int]:
    batches = operations.iter_batches(batch_size=None, batch_format="pyarrow")
    columns = (batch["operation"].cast(pa.large_binary()) for batch in batches)
    return support.fingerprint(line.as_py() for column in columns for line in column)


def test_the_manuals_examples(corpus: str, tmp_path: Path) -> None:
    names: dict[str, Any] = {}
    # The workers have another working directory.
    example = examples("Ray")[0].replace('"corpus"', repr(corpus))
    support.run(example.replace('"feed"', f'"{tmp_path}/feed"'), names)
    assert support.written("feed") == sorted(feed(corpus))
    assert names["documents"].count() == 300
    with vespa_mock.serving() as vespa:
        support.run(support.sender(vespa.url) + examples("Sending to Vespa")[2], names)
    assert vespa.received == support.as_received(feed(corpus)) and names["sent"] == 300
    support.run(examples("From paths")[0], names)
    assert lines(names["operations"]) == sorted(feed(corpus))


def test_paths(either: Any, corpus: str) -> None:
    operations = encode_documents(Path(corpus), either, "items", num_cpus=0.5)
    assert operations.schema(fetch_if_missing=False).names == ["id", "operation", "error"]
    assert len(operations.take(7)) == 7
    assert operations.materialize().num_blocks() == 2
    chosen = encode_documents([corpus], either, "items", update=True, columns=["id", "vector"])
    assert lines(chosen) == sorted(feed(corpus, "--update", "--skip=title", "--skip=tokens"))
    pq.ParquetWriter("none.parquet", rows(range(3)).schema).close()
    assert lines(encode_documents("none.parquet", either, "items")) == []

    pq.write_table(rows(range(3)).drop_columns("id"), "corpus/last.parquet")
    with pytest.raises(TensorwireError, match='corpus/last.parquet: the input has no column "id"'):
        encode_documents("corpus", either, "items")
    with pytest.raises(TensorwireError, match="are for paths"):
        encode_documents(operations, either, "items", columns=["id"])


def test_tensor_columns_and_pandas_blocks(either: Any) -> None:
    random = np.random.default_rng(1)
    columns = {
        "id": np.arange(40),
        "vector": random.standard_normal((40, 8), np.float32),
        "grid": random.standard_normal((40, 2, 3), np.float32),
        "tokens": [random.standard_normal((1 + n % 3, 2), np.float32) for n in range(40)],
    }
    plain = {name: [value.tolist() for value in column] for name, column in columns.items()}
    pq.write_table(pa.table(plain), "plain.parquet")
    tensors = ray.data.range(1).map_batches(lambda _: columns).materialize()
    assert all(isinstance(kind, pa.BaseExtensionType) for kind in tensors.schema().types[1:])
    assert lines(encode_documents(tensors, either, "items")) == sorted(feed("plain.parquet"))
    frames = ray.data.from_pandas(pd.DataFrame({name: list(at) for name, at in columns.items()}))
    updates = encode_documents(frames, either, "items", update=True)
    assert lines(updates) == sorted(feed("plain.parquet", "--update"))


@either_source
def test_mismatches_and_bad_rows(codec: Any, tmp_path: Path, read: Any) -> None:
    with pytest.raises(TensorwireError, match='COLUMN_MISMATCH: the input has no column "vector"'):
        encode_documents(ray.data.range(3), codec, "items")
    table = rows(range(200)).to_pylist()
    table[177]["vector"] = [1.0]
    pq.write_table(pa.Table.from_pylist(table), "bad.parquet")
    source = read(f"{tmp_path}/bad.parquet")
    place = f"{source}: row 177, " if read is str else ""
    cause = f'{place}id "doc/177 é", field "embedding": found 1 value'
    with pytest.raises(Exception, match=f"[A-Z]: {cause}"):
        encode_documents(source, codec, "items").materialize()
    operations = encode_documents(source, codec, "items", rejects=True).materialize()
    (bad,) = (row for row in operations.take_all() if row["error"])
    assert (bad["id"], bad["operation"]) == ("doc/177 é", None) and bad["error"].startswith(cause)
    operations.write_datasink(FeedDatasink(f"{tmp_path}/feed"))
    assert support.written("feed") == sorted(feed("bad.parquet", "--rejects=bad.jsonl", code=1))


def test_all_blocks_decode_to_the_schemas_types(codec: Any, corpus: str) -> None:
    labelled = {"id": "id:shop:doc::more", "fields": {"tokens": {"blocks": {"red": [1, 2]}}}}
    Path("more.jsonl").write_text(json.dumps(labelled))
    parts = feed(corpus), feed("more.jsonl", mapping="all"), ["", None]
    visit = ray.data.from_arrow([pa.table({"text": part}) for part in parts])
    documents = decode_documents(visit, codec, "items").materialize()
    schemas = {block.schema for block in ray.get(documents.to_arrow_refs()) if len(block)}
    assert len(schemas) == 1
    again = [json.loads(line) for line in lines(encode_documents(documents, codec, "all"))]
    puts = map(json.loads, parts[0] + parts[1])
    by_id = {put.get("put") or put["id"]: put["fields"] for put in puts}
    assert len(again) == 301 and {put["put"]: put["fields"] for put in again} == by_id


@pytest.mark.full
def test_from_s3_and_to_it(codec: Any, corpus: str, s3: dict[str, Any]) -> None:
    filesystem = S3FileSystem(**s3)
    copy_files(corpus, "bucket/ray", destination_filesystem=filesystem)
    source = ray.data.read_parquet("s3://bucket/ray", filesystem=filesystem)
    sink = FeedDatasink("s3://bucket/ray-feed", filesystem=filesystem)
    encode_documents(source, codec, "items").write_datasink(sink)
    Path("feed").mkdir()
    copy_files("bucket/ray-feed", os.path.abspath("feed"), source_filesystem=filesystem)
    assert support.written("feed") == sorted(feed(corpus))
    of_paths = encode_documents("s3://bucket/ray", codec, "items", filesystem=filesystem)
    assert lines(of_paths) == sorted(feed(corpus))


@pytest.mark.full
def test_a_batch_that_gives_more_than_2_gib(codec: Any) -> None:
    cells = np.random.default_rng(1).integers(-100, 100, (WIDE_ROWS, WIDE_CELLS), np.int8)
    np.save("wide.npy", cells)
    vectors = pa.FixedShapeTensorArray.from_numpy_ndarray(cells)
    block = ray.data.from_arrow(pa.table({"id": range(WIDE_ROWS), "vector": vectors}))
    assert cells.size * 16 > 2**31 and block.num_blocks() == 1
    operations = encode_documents(block, codec, "wide")
    assert fingerprint(operations) == fingerprint_of_feed("wide.npy", "wide")


@pytest.mark.full
@either_source
def test_memory_is_flat(large: Path, tmp_path: Path, read: Any) -> None:
    """Ray gathers a task's output in a block. From paths, one copy is too little to fill the tasks."""
    count, hashes = fingerprint_of_feed(large / "1", "large")
    assert count == LARGE_ROWS
    copies = 3 if read is str else 1

    def peak(times: int) -> int:
        def job(codec: Any) -> None:
            paths = [f"{large}/{times}"] * copies
            operations = encode_documents(paths if read is str else read(paths), codec, "large")
            assert fingerprint(operations) == (copies * times * count, copies * times * hashes)

        return support.peak_memory(job, tmp_path / f"{times}.log")

    once, tenfold = peak(1), peak(10)
    print(f"A worker's peak: {once >> 10} MiB, and {tenfold >> 10} MiB at ten times the corpus")
    assert tenfold < 1.25 * once


@pytest.mark.full
@pytest.mark.parametrize(
    ("victim", "read"),
    [("worker", str), ("worker", ray.data.read_parquet), ("node", ray.data.read_parquet)],
)
def test_a_killed_worker_loses_and_doubles_nothing(
    cluster: Any, large: Path, tmp_path: Path, victim: str, read: Any
) -> None:
    """The node does not come back, so this is the last test."""
    (node,) = cluster.worker_nodes
    raylet = node.all_processes["raylet"][0].process
    pid = raylet.pid
    codec = support.killing(lambda: os.getpid() if victim == "worker" else pid, tmp_path / "killed")
    operations = encode_documents(read(f"{large}/10"), codec, "large")
    operations.write_datasink(FeedDatasink(f"{tmp_path}/feed"))
    assert Path("killed").exists() and (raylet.poll() is None) == (victim == "worker")
    count, hashes = fingerprint_of_feed(large / "1", "large")
    assert support.fingerprint(support.lines_in("feed")) == (10 * count, 10 * hashes)
    shutil.rmtree("feed")
