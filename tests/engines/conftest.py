"""The engines and the servers, all on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest
from corpora import write_app, write_corpus, write_large
from pyarrow.fs import S3FileSystem
from support import serving

import tensorwire


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--full", action="store_true", help="use clusters, and run the long tests")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.option.full:
        config.hook.pytest_deselected(items=[item for item in items if "full" in item.keywords])
        items[:] = [item for item in items if "full" not in item.keywords]


def pytest_configure(config: pytest.Config) -> None:
    """Keeps every library from looking for a cloud. Ray reads some of this as it is imported."""
    folder = TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    home = Path(folder.name)
    # Without this file Ray asks the clouds' metadata services, even with its statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        HOME=str(home),
        AWS_EC2_METADATA_DISABLED="true",
        RAY_USAGE_STATS_ENABLED="0",
        # A cluster would still report that they are off.
        RAY_USAGE_STATS_REPORT_URL="",
        # This makes Ray take the loopback address, on Linux too.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        # A new worker takes seconds to import Ray.
        RAY_kill_idle_workers_interval_ms="0",
        SPARK_LOCAL_IP="127.0.0.1",
    )


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    write_app(tmp_path / "app")


@pytest.fixture
def codec(folder: None) -> tensorwire.Embedded:
    return tensorwire.Embedded(mappings="app")


@pytest.fixture(params=["embedded", pytest.param("client", marks=pytest.mark.full)])
def either(request: pytest.FixtureRequest, codec: tensorwire.Embedded) -> Iterator[Any]:
    if request.param == "embedded":
        yield codec
    else:
        with serving("app") as address, tensorwire.Client(address) as client:
            yield client


@pytest.fixture
def corpus(tmp_path: Path) -> str:
    return write_corpus(tmp_path / "corpus")


@pytest.fixture(scope="session")
def large() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        write_large(Path(folder))
        yield Path(folder)


@pytest.fixture(scope="module")
def spark(request: pytest.FixtureRequest) -> Iterator[Any]:
    import pyspark

    os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_SCALA_VERSION="2.13")
    with TemporaryDirectory() as folder:
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.warehouse.dir": folder,
            "spark.sql.session.timeZone": "Asia/Kolkata",
            "spark.sql.shuffle.partitions": "2",
        }
        master = "local-cluster[2,1,1024]" if request.config.option.full else "local[2]"
        session = pyspark.sql.SparkSession.builder.master(master).config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def cluster(request: pytest.FixtureRequest) -> Iterator[Any]:
    import ray
    from ray.cluster_utils import Cluster

    nodes = 2 if request.config.option.full else 1
    # The paths of Ray's sockets must be short.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["RAY_TMPDIR"] = folder
        cluster = Cluster()
        node = {"num_cpus": 2 // nodes, "object_store_memory": 2 << 30}
        try:
            for _ in range(nodes):
                cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, **node)
            ray.init(cluster.address, log_to_driver=False)
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


@pytest.fixture(scope="session")
def s3() -> Iterator[dict[str, Any]]:
    """The arguments of an `S3FileSystem` that has the bucket `bucket`."""
    with ExitStack() as stack:
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = {name: own.getsockname()[1] for name, own in zip(names, listeners, strict=True)}
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "password"}
    settings = {
        "endpoint_override": f"127.0.0.1:{ports['s3.port']}",
        "scheme": "http",
        "region": "us-east-1",
        "access_key": keys["AWS_ACCESS_KEY_ID"],
        "secret_key": keys["AWS_SECRET_ACCESS_KEY"],
    }
    flags = "-s3 -ip=127.0.0.1 -s3.port.iceberg=0 -master.telemetry=false -volume.max=32"
    command = ["weed", "server", *flags.split(), *(f"-{name}={at}" for name, at in ports.items())]
    with TemporaryDirectory() as folder, open(f"{folder}/log", "wb") as log:
        command += [f"-dir={folder}", "-master.volumeSizeLimitMB=256"]
        server = subprocess.Popen(command, env=os.environ | keys, stdout=log, stderr=log)
        try:
            for attempts_left in reversed(range(60)):
                try:
                    S3FileSystem(allow_bucket_creation=True, **settings).create_dir("bucket")
                    break
                except OSError:
                    assert attempts_left and server.poll() is None, Path(log.name).read_text()
                    time.sleep(1)
            yield settings
        finally:
            server.kill()
            server.wait()
