"""Documents, queries and hits through the server, beside what a backend would write by hand.

Each client's `bench-documents ADDRESS PID` prints lines of KIND SECONDS THEIR_SECONDS, for one
document, result or query. The server has that process id, and the mappings of examples/app.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from compare.programs import Programs, serving, tensorwire
from compare.report import Row, share

ROOT = Path(__file__).parents[2]
HEX = "hex by hand"
KINDS = {
    "caller": ("a document with text and 768 floats: CPU", HEX, 0.5),
    "both": ("the same, with the server's CPU", HEX, 1),
    "numbers": ("the same: CPU", "numbers through the JSON library", 0.125),
    "colbert": ("a ColBERT document: CPU", HEX, 0.7),
    "sparse": ("a sparse document: CPU", "by hand", 0.7),
    "hits": ("100 hits with tensors as numbers", "the JSON library", 0.5),
    "query": ("a query with two inputs: median", "one bare Encode call", 1.15),
}


def measure(programs: Programs) -> Iterator[Row]:
    with serving([*tensorwire(programs), "--mappings", str(ROOT / "examples/app")]) as server:
        for language in "Python", "Go", "Java", "Node":
            script = ROOT / "clients" / language.lower() / "bench-documents"
            command = [str(script), server.address, str(server.pid)]
            for line in subprocess.check_output(command, text=True).splitlines():
                kind, ours, theirs = line.split()
                work, beside, target = KINDS[kind]
                target = 0.7 if (language, kind) == ("Node", "caller") else target
                yield share(f"{language}, {work}", float(ours), beside, float(theirs), target)
