"""Runs the chosen groups, and prints their rows as they come."""

import argparse
import os
from pathlib import Path

from compare import codec, report, service
from compare.programs import CLIENT_CORE, Programs

GROUPS = {
    "kernels": codec.kernels,
    "codec": codec.beside_peers,
    "scaling": codec.scaling,
    "streams": service.streams,
    "calls": service.calls,
    "latency": service.latency,
}

parser = argparse.ArgumentParser(prog="benches/run")
parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
parser.add_argument("--chart", type=Path, help="also draw the ratios, as SVG")
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
args = parser.parse_args()
if unknown := set(args.groups) - set(GROUPS):
    parser.error(f"no such group: {', '.join(unknown)}")

os.sched_setaffinity(0, {CLIENT_CORE})
programs = Programs.find(args.peers)
rows = []
print(report.HEADING)
for group in args.groups or GROUPS:
    for row in GROUPS[group](programs):
        print(row.markdown(), flush=True)
        rows.append(row)
if args.chart:
    report.draw(rows, args.chart)
