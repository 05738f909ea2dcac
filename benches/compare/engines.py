"""Spark, Ray and shards as whole jobs on two cores, from Parquet to files of a feed."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

from compare.documents import MAPPING, SCHEMA, embedded, records, same_feed
from compare.engine_peers import by_hand, in_spark, no_work
from compare.programs import CLIENT_CORE, SERVER_CORE, Programs, medians, warm_memory
from compare.report import Row, faster

FILES, GROUPS, GROUP_ROWS, CELLS, ROUNDS = 4, 5, 10_000, 768, 5
DOCUMENTS = FILES * GROUPS * GROUP_ROWS

# Writes a feed to the folder that it is given.
Job = Callable[[str], object]


def write_corpus(folder: Path) -> str:
    """Gives the operation of one document."""
    table = pa.Table.from_pylist(records(GROUP_ROWS, CELLS))
    folder.mkdir()
    for file in range(FILES):
        with pq.ParquetWriter(folder / f"{file}.parquet", table.schema) as writer:
            for group in range(GROUPS):
                ids = [f"doc-{file}-{group}-{row}" for row in range(GROUP_ROWS)]
                writer.write_table(table.set_column(0, "id", [ids]))
    return embedded(CELLS).encode_documents(table[:1], "doc").lines.decode().rstrip()


def timed(job: Job, folder: Path) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    warm_memory(1 << 30)
    start = time.perf_counter()
    job(str(folder))
    return time.perf_counter() - start


def sample(folder: Path) -> bytes:
    """Every hundredth document, by its id."""
    count, kept = 0, []
    for path in folder.glob("[!._]*"):
        with path.open("rb") as lines:
            for line in lines:
                count += 1
                kept += [line] * (b'00","fields"' in line[:64])
    assert count == DOCUMENTS, f"{folder} has {count} documents"
    return b"".join(sorted(kept))


def seconds(folder: Path, count: int = ROUNDS, **jobs: Job) -> dict[str, float]:
    """Those whose names start with "ours" must give the documents of the job `peer`."""
    times = medians(
        *(partial(timed, job, folder / name) for name, job in jobs.items()), count=count
    )
    samples = {name: sample(folder / name) for name in jobs}
    for name in jobs:
        if name.startswith("ours"):
            assert samples[name] and same_feed(samples[name], samples["peer"]), name
        shutil.rmtree(folder / name)
    return dict(zip(jobs, times, strict=True))


@contextmanager
def on_this_machine(folder: Path) -> Iterator[None]:
    """The engines' processes get both cores, this Python, and no reason to use the network."""
    # Without this file Ray asks the clouds' metadata services, even with its statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "HOME": str(folder),
        "PYSPARK_PYTHON": sys.executable,
        # Ray reads this as it is imported, and then takes the loopback address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # A new worker takes seconds to import Ray.
        "RAY_kill_idle_workers_interval_ms": "0",
        "RAY_TMPDIR": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {SERVER_CORE, CLIENT_CORE})
    try:
        with patch.dict(os.environ, settings):
            yield
    finally:
        os.sched_setaffinity(0, before)


def on_spark(folder: Path, line: str) -> Iterator[Row]:
    from pyspark.sql import SparkSession

    from tensorwire.spark import encode_documents

    settings: dict[str, Any] = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
    }
    corpus, codec = str(folder / "corpus"), embedded(CELLS)
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:

        def ours(source: Callable[[], Any], path: str) -> None:
            encode_documents(source(), codec, "doc").select("operation").write.text(path)

        def mapped(work: Any, path: str) -> None:
            frame = spark.read.parquet(corpus)
            frame.mapInArrow(partial(in_spark, work), "operation string").write.text(path)

        def as_json(path: str) -> None:
            """With numbers for the bfloat16 field, and without the packed one."""
            fields = "struct(title, text, year, vector as embedding) as fields"
            frame = spark.read.parquet(corpus)
            frame.selectExpr("concat('id:doc:doc::', id) as put", fields).write.json(path)

        jobs: dict[str, Job] = {
            "ours_of_paths": partial(ours, lambda: corpus),
            "ours": partial(ours, lambda: spark.read.parquet(corpus)),
            "peer": partial(mapped, by_hand),
            "no_work": partial(mapped, partial(no_work, line)),
        }
        # After one round the JVM is still compiling.
        seconds(folder, 2, **jobs)
        took = seconds(folder, ROUNDS, **jobs) | seconds(folder, 2, json=as_json)
    peer, work = "mapInArrow with numpy and orjson", "Spark, from a DataFrame"
    yield faster("Spark, from paths", took["ours_of_paths"], peer, took["peer"], 2)
    yield faster(work, took["ours"], peer, took["peer"], None)
    yield faster(work, took["ours"], "Spark's own JSON writer", took["json"], 3.5)
    yield faster(work, took["ours"], "mapInArrow with no work in it", took["no_work"], 0.85)


def on_ray(folder: Path, line: str) -> Iterator[Row]:
    import ray

    from tensorwire.ray import FeedDatasink, encode_documents

    def job(convert: Callable[[Any], Any], path: str) -> None:
        convert(ray.data.read_parquet(str(folder / "corpus"))).write_datasink(FeedDatasink(path))

    def of_paths(path: str) -> None:
        encode_documents(folder / "corpus", codec, "doc").write_datasink(FeedDatasink(path))

    def mapped(work: Any, dataset: Any) -> Any:
        return dataset.map_batches(work, batch_format="pyarrow")

    codec = embedded(CELLS)
    with ray.init("local", num_cpus=2, include_dashboard=False, log_to_driver=False):
        ray.data.DataContext.get_current().enable_progress_bars = False
        took = seconds(
            folder,
            ours_of_paths=of_paths,
            ours=partial(job, lambda dataset: encode_documents(dataset, codec, "doc")),
            peer=partial(job, partial(mapped, by_hand)),
            no_work=partial(job, partial(mapped, partial(no_work, line))),
        )
    peer, work = "map_batches with numpy and orjson", "Ray, from a Dataset"
    yield faster("Ray, from paths", took["ours_of_paths"], peer, took["peer"], 1.5)
    yield faster(work, took["ours"], peer, took["peer"], 1.5)
    yield faster(work, took["ours"], "map_batches with no work in it", took["no_work"], 0.85)


def in_shards(programs: Programs, folder: Path) -> Row:
    (folder / "doc.sd").write_text(SCHEMA.format(cells=CELLS, bytes=CELLS // 8))
    (folder / "doc.toml").write_text(MAPPING)

    def job(count: int, path: str) -> None:
        os.mkdir(path)
        feed = [programs.tensorwire, "feed", f"{folder}/corpus", f"--mapping={folder}/doc.toml"]
        flags = ([f"--shard={at}/{count}", f"--output={path}/{at}"] for at in range(count))
        threads = f"--threads={2 // count}"
        runs = [
            subprocess.Popen([*feed, threads, *own], stderr=subprocess.DEVNULL) for own in flags
        ]
        assert [run.wait() for run in runs] == [0] * count

    took = seconds(folder, ours=partial(job, 2), peer=partial(job, 1))
    return faster("feed, as two shards", took["ours"], "one run on two threads", took["peer"], None)


def measure(programs: Programs) -> Iterator[Row]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as name, on_this_machine(Path(name)):
        line = write_corpus(Path(name, "corpus"))
        yield in_shards(programs, Path(name))
        yield from on_spark(Path(name), line)
        yield from on_ray(Path(name), line)
