"""Runs the chosen groups, and prints their rows as they come."""

import argparse
import os
from pathlib import Path

from compare import (
    backends,
    clients,
    codec,
    convert,
    corpus,
    corpus_memory,
    documents,
    embedded,
    engines,
    exports,
    page,
    report,
    rows,
    service,
    transposes,
)
from compare.programs import CLIENT_CORE, Programs

GROUPS = {
    "rows": rows.through_server,
    "embedded": embedded.in_process,
    "documents": documents.in_process,
    "backends": backends.measure,
    "clients": clients.measure,
    "corpus": corpus.beside_scripts,
    "engines": engines.measure,
    "exports": exports.beside_databases,
    "convert": convert.beside_numpy,
    "corpus-scaling": corpus.scaling,
    "corpus-memory": corpus_memory.measure,
    "kernels": codec.beside_memcpy,
    "pairs": codec.pairs,
    "codec": codec.beside_peers,
    "scaling": codec.scaling,
    "streams": service.streams,
    "calls": service.calls,
    "transposes": transposes.measure,
    "latency": service.latency,
}

parser = argparse.ArgumentParser(prog="benches/run")
parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
parser.add_argument("--write", action="store_true", help="renew docs/performance.md and its chart")
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
args = parser.parse_args()
if unknown := set(args.groups) - set(GROUPS):
    parser.error(f"no such group: {', '.join(unknown)}")

os.sched_setaffinity(0, {CLIENT_CORE})
programs = Programs.find(args.peers)
print(report.HEADING)
for group in args.groups or GROUPS:
    table = []
    for row in GROUPS[group](programs):
        print(row.markdown(), flush=True)
        table.append(row)
    if args.write:
        page.write(group, table)
