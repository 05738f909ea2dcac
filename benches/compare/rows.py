"""Rows through the server, from Python."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from compare.peers import Array
from compare.programs import Programs, medians, serving, tensorwire
from compare.report import Row, faster
from tensorwire import Client

ROWS = 20_000
WIDTHS = 384, 768
LOOP = "a numpy loop"


def embeddings(cells: int) -> Array:
    return np.random.default_rng(1).standard_normal((ROWS, cells), np.float32)


def equal(first: Any, other: Any) -> bool:
    """Vespa takes hex in either case."""
    if isinstance(first, np.ndarray):
        return np.array_equal(first, other)
    return repr(first).lower() == repr(other).lower()


def seconds_each(
    count: int, *works: Callable[[], Any], same: Callable[[Any, Any], bool] = equal
) -> list[float]:
    """For each of `count` rows. All works must give the same, which is freed off the clock."""

    def measure(work: Callable[[], Any]) -> float:
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        del result
        return seconds / count

    first, *others = (work() for work in works)
    assert all(same(first, other) for other in others)
    del first, others
    return medians(*(partial(measure, work) for work in works), count=31)


def to_hex(cells: Array, dtype: str) -> list[str]:
    return [row.astype(dtype).tobytes().hex() for row in cells]


def from_hex(texts: list[str], cells: int) -> Array:
    matrix = np.empty((len(texts), cells), np.float32)
    for row, text in enumerate(texts):
        matrix[row] = np.frombuffer(bytes.fromhex(text), ">f4")
    return matrix


def through_server(programs: Programs) -> Iterator[Row]:
    with serving(tensorwire(programs)) as server, Client(server.address) as client:
        for cells in WIDTHS:
            matrix = embeddings(cells)
            kinds = (
                ("bfloat16", matrix.view("<u2")[:, 1::2], ">u2", 1.2),
                ("float", matrix, ">f4", 0.7),
            )
            for cell_type, bits, dtype, target in kinds:
                type = f"tensor<{cell_type}>(x[{cells}])"
                *own, theirs = seconds_each(
                    ROWS,
                    partial(client.encode_rows, matrix, type, format="hex"),
                    partial(client.encode_batch, matrix, type, format="hex"),
                    partial(to_hex, bits, dtype),
                )
                for call, ours in zip(("encode_rows", "encode_batch"), own, strict=True):
                    work = f"Python {call}, {cells} floats to {cell_type} hex: a row"
                    yield faster(work, ours, LOOP, theirs, target)

            texts = to_hex(matrix, ">f4")
            ours, theirs = seconds_each(
                ROWS,
                partial(client.decode_rows, texts, f"tensor<float>(x[{cells}])", format="hex"),
                partial(from_hex, texts, cells),
            )
            work = f"Python decode_rows, {cells} floats from hex: a row"
            yield faster(work, ours, LOOP, theirs, 0.7)
