"""Compares the clients' scenario output with numpy's, and byte for byte with each other's.

Usage: compare.py FOLDER...
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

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
    }


def main(folders: list[Path]) -> int:
    # JSON can be spelt in many ways: its meaning is checked once, and its bytes against the rest.
    mixed = (folders[0] / "mixed.json").read_bytes()
    if json.loads(mixed) != MIXED:
        sys.exit(f"{folders[0]}/mixed.json holds {mixed.decode()}, and should mean {MIXED}")
    expected = expected_files() | {"mixed.json": mixed}
    passed = failed = 0
    for folder in folders:
        found = {file.name: file.read_bytes() for file in folder.iterdir()}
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
