"""Runs the ghz scenarios and prints a Markdown table. Needs Linux and ghz."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from scenarios import Scenario, scenarios

ROOT = Path(__file__).resolve().parents[2]
COLUMNS = ("Calls/s", "p50, ms", "p99, ms", "Server CPU per call, µs", "Server CPU", "ghz CPU")

Report = dict[str, Any]
# The time, and the CPU seconds used until then.
Samples = list[tuple[float, float]]


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Server:
    pid: int
    address: str
    admin: str

    def cells(self) -> int:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.admin}/metrics", timeout=10) as page:
            lines = [line for line in page if line.startswith(b"tensorwire_cells_total")]
        return sum(int(line.split()[-1]) for line in lines)


@contextmanager
def local_server(pin: list[str], folder: Path) -> Iterator[Server]:
    binary = os.environ.get("TENSORWIRE_BIN")
    if not binary:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
        binary = str(ROOT / "target/release/tensorwire")
    flags = ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--log-format", "json"]
    flags += ["--mappings", str(ROOT / "examples/app")]
    log = folder / "server.log"
    with log.open("w") as out, subprocess.Popen([*pin, binary, "serve", *flags], stderr=out) as run:
        try:
            deadline = time.monotonic() + 30
            while "\n" not in log.read_text() and time.monotonic() < deadline:
                time.sleep(0.05)
            if '"listening"' not in log.read_text():
                sys.exit(f"The server did not start: {log.read_text()}")
            listening = json.loads(log.read_text().splitlines()[0])
            yield Server(run.pid, listening["grpc"], listening["admin"])
        finally:
            run.terminate()


def run_ghz(command: list[str], output: Path) -> tuple[Report, Samples]:
    samples = [(time.time(), 0.0)]
    with subprocess.Popen([*command, "--format", "json", "--output", str(output)]) as ghz:
        while True:
            samples.append((time.time(), cpu_seconds(ghz.pid)))
            if ghz.poll() is not None:
                break
            time.sleep(0.05)
    if ghz.returncode:
        sys.exit(f"ghz ended with {ghz.returncode}: {shlex.join(command)}")
    return json.loads(output.read_text()), samples


def cores_under_load(report: Report, samples: Samples) -> float:
    """ghz's use of the CPU, without the seconds that it takes to load a scenario and to report."""
    first = report["details"][0]
    start = datetime.fromisoformat(first["timestamp"]).timestamp() - first["latency"] / 1e9
    began, before = max(sample for sample in samples if sample[0] <= start)
    end = min(start + report["total"] / 1e9, samples[-1][0])
    ended, after = min(sample for sample in samples if sample[0] >= end)
    return (after - before) / (ended - began)


def measure(scenario: Scenario, ghz: list[str], server: Server | None, folder: Path) -> list[str]:
    """One row of the table. Exits unless every call is OK."""
    cells, cpu = (server.cells(), cpu_seconds(server.pid)) if server else (0, 0.0)
    command = [*ghz, "--config", str(scenario.write(folder))]
    report, samples = run_ghz(command, folder / "report.json")
    calls, statuses = report["count"], report["statusCodeDistribution"]
    if statuses != {"OK": calls}:
        sys.exit(f"{scenario.name}: not every call is OK: {statuses} {report['errorDistribution']}")

    server_columns = ["", ""]
    if server:
        cpu, cells = cpu_seconds(server.pid) - cpu, server.cells() - cells
        # A call is OK even when its rows or items fail.
        if cells != calls * scenario.cells:
            sys.exit(f"{scenario.name}: {calls} calls of {scenario.cells} cells made {cells} cells")
        server_columns = [f"{cpu / calls * 1e6:,.1f}", f"{cpu / report['total'] * 1e9:.0%}"]
    latency = {step["percentage"]: step["latency"] for step in report["latencyDistribution"]}
    percentiles = [f"{latency[percent] / 1e6:,.2f}" for percent in (50, 99)]
    ghz_cores = cores_under_load(report, samples)
    return [f"{report['rps']:,.0f}", *percentiles, *server_columns, f"{ghz_cores:.0%}"]


def arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/ghz/run", description=__doc__)
    parser.add_argument(
        "target",
        nargs="?",
        metavar="HOST:PORT",
        help="default: a local server ($TENSORWIRE_BIN or a release build) on one core, and ghz "
        "on another",
    )
    parser.add_argument(
        "--only", action="append", choices=names, metavar="SCENARIO", help=", ".join(names)
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--duration", default="10s", help="of each scenario (default: 10s)")
    length.add_argument(
        "--check", action="store_true", help="only see, briefly, that every call is OK"
    )
    parser.add_argument("--tls", action="store_true", help="the target speaks TLS")
    parser.add_argument(
        "--ghz",
        type=shlex.split,
        default=[],
        metavar="FLAGS",
        help="more flags for ghz, as in --ghz='--connections 4 --cacert ca.pem'",
    )
    args = parser.parse_args()
    if args.tls and not args.target:
        parser.error("--tls needs a target")
    if not shutil.which("ghz"):
        parser.error("no ghz on PATH: go install github.com/bojand/ghz/cmd/ghz@v0.121.0")
    return args


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    known = list(scenarios())
    args = arguments([scenario.name for scenario in known])
    ghz = ["ghz", "--duration", "300ms" if args.check else args.duration, *args.ghz]
    ghz += [] if args.tls else ["--insecure"]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = None
        if not args.target:
            cores = sorted(os.sched_getaffinity(0))
            if len(cores) < 2 and not args.check:
                sys.exit("A local run needs a core for the server and another for ghz.")
            server = stack.enter_context(local_server(["taskset", "-c", str(cores[0])], folder))
            ghz = ["taskset", "-c", str(cores[-1]), *ghz, "--cpus", "1"]
        ghz.append(server.address if server else args.target)

        if not args.check:
            print_row("Scenario", *COLUMNS)
            print_row("---", *["---:"] * len(COLUMNS))
        for scenario in known:
            if args.only and scenario.name not in args.only:
                continue
            row = measure(scenario, ghz, server, folder)
            if args.check:
                print(f"ok: {scenario.name}", flush=True)
            else:
                print_row(scenario.name, *row)


if __name__ == "__main__":
    main()
