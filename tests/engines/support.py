"""The command's answers, the manual's examples, and codecs that watch or kill their workers."""

import json
import os
import re
import signal
import subprocess
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorwire

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["TENSORWIRE_BIN"]


def feed(*arguments: str, mapping: str = "items", code: int = 0) -> list[str]:
    command = [BINARY, "feed", f"--mapping=app/{mapping}.toml", *arguments]
    done = subprocess.run(command, capture_output=True, check=False, timeout=60)
    assert done.returncode == code and done.stdout, done.stderr
    return done.stdout.decode().split("\n")[:-1]


def fingerprint(lines: Iterable[bytes]) -> tuple[int, int]:
    """The count and a sum of hashes, for lines in any order that are too many to hold."""
    hashes = [zlib.crc32(line.removesuffix(b"\n")) for line in lines]
    return len(hashes), sum(hashes)


def fingerprint_of_feed(path: str | Path, mapping: str) -> tuple[int, int]:
    command = [BINARY, "feed", f"--mapping=app/{mapping}.toml", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        found = fingerprint(process.stdout)
    assert process.returncode == 0
    return found


def lines_in(folder: str | Path) -> Iterator[bytes]:
    for path in Path(folder).glob("[!._]*"):
        with path.open("rb") as file:
            yield from file


def written(folder: str) -> list[str]:
    return sorted(line.decode().removesuffix("\n") for line in lines_in(folder))


def as_received(lines: list[str]) -> dict[tuple[str, str], Any]:
    puts = map(json.loads, lines)
    path = "/document/v1/shop/doc/docid/"
    return {("POST", path + put["put"].split("::")[1]): put["fields"] for put in puts}


def examples(section: str) -> list[str]:
    page = (ROOT / "docs/clusters.md").read_text()
    text = page.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def run(example: str, names: dict[str, Any]) -> None:
    exec(example, names)  # noqa: S102


def sender(url: str) -> str:
    """The manual's function `send`, for the Vespa at `url`."""
    before, after = examples("Sending to Vespa")[0].split("http://localhost:8080")
    return before + url + after


@contextmanager
def serving(mappings: str, address: str = "127.0.0.1:0") -> Iterator[str]:
    flags = f"--listen {address} --admin-listen 127.0.0.1:0 --log-format json --mappings {mappings}"
    with subprocess.Popen([BINARY, "serve", *flags.split()], stderr=subprocess.PIPE) as server:
        try:
            yield next(said["grpc"] for said in map(json.loads, server.stderr) if "grpc" in said)
        finally:
            server.kill()


def watched(after: Callable[[int], None]) -> tensorwire.Embedded:
    """A codec that tells `after` how many rows its task has done. All of it is pickled by value."""

    class Watched(tensorwire.Embedded):
        rows = 0

        def encode_documents(self, rows: Any, *arguments: Any, **options: Any) -> Any:
            documents = super().encode_documents(rows, *arguments, **options)
            self.rows += len(rows)
            if len(rows):
                after(self.rows)
            return documents

    return Watched(mappings="app")


def killing(victim: Callable[[], int], mark: Path) -> tensorwire.Embedded:
    """The first task to pass 20,000 rows leaves `mark`, and kills the process that `victim` names."""

    def after(rows: int) -> None:
        if rows > 20_000:
            try:
                mark.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(victim(), signal.SIGKILL)

    return watched(after)


def peak_memory(job: Callable[[tensorwire.Embedded], None], log: Path) -> int:
    """The most KiB that any worker had of its own after a step. Ray's store is shared, and fixed."""

    def after(_: int) -> None:
        status = Path("/proc/self/status").read_text()
        with log.open("a") as file:
            print(status.split("RssAnon:")[1].split()[0], file=file)

    job(watched(after))
    return max(map(int, log.read_text().split()))
