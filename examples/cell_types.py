"""Prints what each cell type costs in bytes and in recall at 10, on a sample of your own vectors.

Recall is the share of the exact ten nearest by cosine that a search of the stored vectors finds:
among its first ten, and among its first hundred, which is what a second phase could rank.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import NDArray

import tensorwire

K, WIDER = 10, 100
Vectors = NDArray[np.float32]
CELL_BYTES = {"float": 4, "bfloat16": 2, "int8": 1}


@dataclass(frozen=True)
class Choice:
    name: str
    cells: str
    size: int
    options: dict[str, Any]

    @property
    def type(self) -> str:
        return f"tensor<{self.cells}>(x[{self.size}])"

    @property
    def bytes(self) -> int:
        return self.size * CELL_BYTES[self.cells]

    def stored(self, codec: Any, vectors: Vectors) -> Vectors:
        """The cells that Vespa would hold. Bits are -1 and 1, which rank as Hamming distance does."""
        packs = self.options.get("pack_bits", False)
        rows = codec.encode_rows(vectors, self.type, **self.options)
        cells = np.asarray(codec.decode_rows(rows, self.type, unpack_bits=packs), np.float32)
        return 2 * cells - 1 if packs else cells

    def in_mapping(self) -> str:
        def value(given: Any) -> str:
            return f'"{given}"' if isinstance(given, str) else str(given).lower()

        return ", ".join(f"{key} = {value(own)}" for key, own in self.options.items()).replace(
            "_", "-"
        )


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def best_scale(vectors: Vectors) -> int:
    """The one that loses least: a higher scale rounds more finely, and clamps more cells."""
    cells = unit(vectors[:2000])
    scales = [
        int(127 / edge) for edge in np.quantile(abs(cells), [1, 0.99999, 0.9999, 0.999]) if edge
    ]

    def loss(scale: int) -> float:
        return float(np.square(np.clip(np.rint(cells * scale), -128, 127) / scale - cells).sum())

    return min(scales, key=loss)


def choices(vectors: Vectors) -> Iterator[Choice]:
    size, l2, scale = vectors.shape[1], {"normalize": "l2"}, best_scale(vectors)
    yield Choice("float", "float", size, l2)
    yield Choice("bfloat16", "bfloat16", size, l2)
    for times in scale, 127:
        options = l2 | {"scale": times, "rounding": "nearest_even", "saturate": True}
        yield Choice(f"int8 times {times}", "int8", size, options)
    for part, name in (2, "half"), (4, "quarter"):
        yield Choice(f"bfloat16, first {name}", "bfloat16", size // part, {"truncate": True} | l2)
    yield Choice("packed bits", "int8", math.ceil(size / 8), {"pack_bits": True})


def nearest(queries: Vectors, documents: Vectors, count: int) -> NDArray[np.intp]:
    return np.argsort(-queries @ documents.T, axis=1, kind="stable")[:, :count]


def recall(truth: NDArray[np.intp], found: NDArray[np.intp]) -> float:
    return float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())


def plot(points: list[tuple[Choice, float]], path: Path) -> None:
    figure = Figure(figsize=(6.5, 3.5), layout="constrained")
    axes = figure.subplots()
    for number, (choice, found) in enumerate(points):
        axes.plot(choice.bytes, found, "osD^v<P"[number], label=choice.name)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Bytes for a vector", ylabel="Recall at 10")
    axes.legend(loc="lower right", fontsize=8)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tensorwire"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, help="an .npy matrix of some thousands of documents")
    parser.add_argument(
        "--queries", type=Path, help="another of queries; default: 200 of those, held out"
    )
    parser.add_argument("--plot", type=Path, help="a .png or .svg file to draw in")
    parser.add_argument("--address", default="127.0.0.1:50051", help="the server's")
    args = parser.parse_args()

    documents = np.load(args.vectors).astype(np.float32)
    if documents.ndim != 2 or len(documents) < 5 * WIDER or documents.shape[1] < 8:
        parser.error(
            f"the sample has the shape {documents.shape}; give {5 * WIDER} vectors or more"
        )
    if args.queries:
        queries = np.load(args.queries).astype(np.float32)
    else:
        queries, documents = np.split(np.random.default_rng(0).permutation(documents), [200])
    truth, points = nearest(unit(queries), unit(documents), K), []
    print("| Cells | Bytes | Recall at 10 | Among the first 100 | In the mapping |")
    print("| --- | --- | --- | --- | --- |")
    with tensorwire.Client(args.address) as codec:
        for choice in choices(documents):
            found = nearest(choice.stored(codec, queries), choice.stored(codec, documents), WIDER)
            first, wider = recall(truth, found[:, :K]), recall(truth, found)
            print(
                f"| {choice.name} | {choice.bytes} | {first:.3f} | {wider:.3f} | `{choice.in_mapping()}` |"
            )
            points.append((choice, first))
    if args.plot:
        plot(points, args.plot)


if __name__ == "__main__":
    main()
