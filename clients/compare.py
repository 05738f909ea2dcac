"""Compares the clients' scenario output with numpy's, the command's and each other's.

Usage: compare.py FOLDER..., with the command in TENSORWIRE_BIN.

Each folder has these files, with no line end added:

embedding.hex    float32 (i - 192) / 256 as tensor<bfloat16>(x[384]), in hex
mixed.json       float32 i * 0.5 - 2 with the labels of MIXED, in JSON; it is also decoded back
large.sha256     of 4096 x 4096 float32 i % 65521 - 32760 in binary, with default channel limits;
                 it is also decoded back
batch.txt        [1,2], [300,0] and [-3,4] as tensor<int8>(x[2]): a line of hex or the reason each
refused.txt      the reason why 0.7 is refused as int8
documents.jsonl  the puts for scenario/rows.jsonl by the mapping items of app, with the vectors as
                 float32 in the client's own types; one row is bad
updates.jsonl    the same as updates
requests.jsonl   {"id", "method", "path", "body"} for each put, with the body as text
rejects.json     [row, id, field, reason] for each bad row
query.json       the inputs for scenario/query.json
hits.json        scenario/result.json as {"ids", "relevance", "fields", "tensors"}, with an object
                 of fields for each hit, and null or {"shape", "labels", "cells"} for each tensor
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

HERE = Path(__file__).parent
MIXED = {
    "type": "tensor<float>(token{},x[4])",
    "blocks": dict(
        zip(
            ["a", "two words", "東京"],
            (np.arange(12).reshape(3, 4) * 0.5 - 2).tolist(),
            strict=True,
        )
    ),
}


def tensor(shape: list[int], cells: list[float], *labels: str) -> dict[str, Any]:
    return {"shape": shape, "labels": list(labels), "cells": cells}


QUERY = {
    "input.query(q_short)": "3F19999A3F4CCCCD",
    "input.query(q_bits)": "D3",
    "input.query(q_terms)": {"type": "tensor<float>(term{})", "cells": {"fox": 0.5, "red": 1.25}},
    "input.query(q_tokens)": {
        "type": "tensor<float>(qt{},x[2])",
        "blocks": {"0": "3F80000040000000", "1": "4040000040800000"},
    },
    "input.query(alpha)": 0.25,
}
HITS = {
    "ids": ["id:shop:doc::a-1#0", "index:shop/0/c4ca42388ce70a10b392b401"],
    "relevance": [0.75, 0.5],
    "fields": [
        {"title": "Red fox", "year": 2024, "tags": ["x", "y"], "sddocname": "doc"},
        {"title": "東京", "sddocname": "doc"},
    ],
    "tensors": {
        "embedding": [tensor([8], [3, 4, -1, 0.5, 0, -0.25, 2, 1]), None],
        "short": [None, None],
        "bits": [tensor([1], [-45]), None],
        "tokens": [tensor([2, 2], [1, 2, 3, -4], "0", "1"), None],
        "terms": [None, tensor([2], [0.5, 1.25], "fox", "red")],
        "grid": [None, tensor([2, 3], [1, 2, 3, 4, 5, 6])],
        "matchfeatures.bm25(title)": [tensor([], [1.5]), tensor([], [0.25])],
        "matchfeatures.closest(tokens)": [tensor([1], [1], "2"), tensor([0], [])],
    },
}


def fed(*flags: str) -> bytes:
    command = [os.environ["TENSORWIRE_BIN"], "feed", str(HERE / "scenario/rows.jsonl"), *flags]
    command += ["--mapping", str(HERE / "app/items.toml"), "--rejects", os.devnull]
    return subprocess.run(command, capture_output=True, check=False).stdout


def expected_meanings() -> dict[str, Any]:
    requests = []
    for line in fed().splitlines():
        id = json.loads(line)["put"]
        path = ["", "document", "v1", "shop", "doc", "docid", id.split("::")[1]]
        body = "{" + line[line.index(b'"fields"') :].decode()
        requests.append({"id": id, "method": "POST", "path": path, "body": body})
    return {
        "requests.jsonl": requests,
        "rejects.json": [[2, "short#2", "embedding", "COUNT_MISMATCH"]],
        "query.json": QUERY,
        "hits.json": HITS,
    }


def meaning(file: Path) -> Any:
    """Of a file whose JSON each language spells in its own way."""
    if file.suffix == ".json":
        return json.loads(file.read_bytes())
    requests = list(map(json.loads, file.read_bytes().splitlines()))
    for request in requests:
        # Vespa reads a bare + as a space.
        request["path"] = [unquote(part.replace("+", " ")) for part in request["path"].split("/")]
    return requests


def expected_files() -> dict[str, bytes]:
    embedding = (np.arange(384, dtype=np.float32) - 192) / 256
    bfloat16 = (embedding.view(np.uint32) >> 16).astype(">u2")
    # Dense with a cell type, float, two dimensions: d0[4096] and d1[4096].
    header = bytes.fromhex("06 01 02  02 6430 80001000  02 6431 80001000")
    large = (np.arange(4096 * 4096) % 65521 - 32760).astype(">f4")
    return {
        "embedding.hex": bfloat16.tobytes().hex().upper().encode(),
        "large.sha256": hashlib.sha256(header + large.tobytes()).hexdigest().encode(),
        "batch.txt": b"0102\nVALUE_OUT_OF_RANGE\nFD04\n",
        "refused.txt": b"VALUE_INEXACT",
        "documents.jsonl": fed(),
        "updates.jsonl": fed("--update"),
    }


def main(folders: list[Path]) -> int:
    # JSON can be spelt in many ways: its meaning is checked once, and its bytes against the rest.
    mixed = (folders[0] / "mixed.json").read_bytes()
    if json.loads(mixed) != MIXED:
        sys.exit(f"{folders[0]}/mixed.json holds {mixed.decode()}, and should mean {MIXED}")
    meanings = expected_meanings()
    expected = expected_files() | meanings | {"mixed.json": mixed}
    passed = failed = 0
    for folder in folders:
        found = {
            file.name: meaning(file) if file.name in meanings else file.read_bytes()
            for file in folder.iterdir()
        }
        for name in sorted(expected.keys() | found.keys()):
            if found.get(name) == expected.get(name):
                passed += 1
            else:
                failed += 1
                print(f"{folder / name} holds {found.get(name)!r}, not {expected.get(name)!r}")
    print(f"scenario: {passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
