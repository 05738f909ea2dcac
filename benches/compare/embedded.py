"""Python's Embedded, beside the best that numpy and orjson do for the same job."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import orjson

from compare.peers import Array
from compare.programs import Programs
from compare.report import Row, faster
from compare.rows import ROWS, WIDTHS, embeddings, seconds_each
from tensorwire import Embedded

PAGE = "tensor<int8>(patch{},v[16])"
SPLADE = "tensor<float>(token{})"
VOCABULARY, TERMS = 30_522, 150


def bfloat16_bits(array: Array) -> Array:
    return array.view("<u2")[..., 1::2].astype(">u2")


def hex_by_row(matrix: Array) -> list[str]:
    return [row.tobytes().hex() for row in bfloat16_bits(matrix)]


def hex_at_once(matrix: Array) -> list[str]:
    text, width = bfloat16_bits(matrix).tobytes().hex(), 4 * matrix.shape[1]
    return [text[start : start + width] for start in range(0, len(text), width)]


def from_hex(texts: list[str]) -> Array:
    wide = np.frombuffer(bytes.fromhex("".join(texts)), ">u2").astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32).reshape(len(texts), -1)


def packed_pages(pages: Array) -> list[bytes]:
    labels = [str(patch) for patch in range(pages.shape[1])]

    def one(page: Array) -> bytes:
        blocks = np.packbits(page > 0, axis=1).tobytes().hex(" ", 16).split()
        return orjson.dumps({"type": PAGE, "blocks": dict(zip(labels, blocks, strict=True))})

    return list(map(one, pages))


def sparse_rows(matrix: Array) -> list[bytes]:
    def one(row: Array) -> bytes:
        # numpy finds what is set much sooner among booleans than among floats.
        (terms,) = (row != 0).nonzero()
        cells = dict(zip(terms.tolist(), row[terms].tolist(), strict=True))
        return orjson.dumps({"type": SPLADE, "cells": cells}, option=orjson.OPT_NON_STR_KEYS)

    return list(map(one, matrix))


def same_json(ours: list[str], theirs: list[bytes]) -> bool:
    """A float has more digits as a double."""

    def read(text: str | bytes) -> Any:
        value = orjson.loads(text)
        return value | {"cells": {k: np.float32(v) for k, v in value.get("cells", {}).items()}}

    return list(map(read, ours)) == list(map(read, theirs))


def json_numbers(codec: Embedded) -> Iterator[Row]:
    def write(array: Array, type: str) -> bytes:
        return orjson.dumps({"type": type, "values": array}, option=orjson.OPT_SERIALIZE_NUMPY)

    def read(text: str | bytes) -> Array:
        return np.array(orjson.loads(text)["values"], np.float32)

    floats = embeddings(768)[:1000] / np.float32(768**0.5)
    for arrays in floats, floats.reshape(1, -1):
        count, cells = arrays.shape
        type = f"tensor<float>(x[{cells}])"
        ours, best = seconds_each(
            count,
            partial(each, partial(codec.encode, type=type, format="json"), arrays),
            partial(each, partial(write, type=type), arrays),
            same=lambda ours, theirs: np.array_equal(each(read, ours), each(read, theirs)),
        )
        yield faster(f"Embedded, {cells:,} floats to JSON", ours, "orjson with numpy", best, 1.5)

        texts = [write(array, type).decode() for array in arrays]
        ours, best = seconds_each(
            count,
            partial(each, lambda text: codec.decode(text, format="json").array, texts),
            partial(each, read, texts),
            same=np.array_equal,
        )
        yield faster(f"Embedded, {cells:,} floats from JSON", ours, "orjson with numpy", best, 1.5)


def each(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return list(map(work, items))


def in_process(_: Programs) -> Iterator[Row]:
    codec, random = Embedded(), np.random.default_rng(1)
    for cells in WIDTHS:
        matrix, type = embeddings(cells), f"tensor<bfloat16>(x[{cells}])"
        ours, *theirs = seconds_each(
            ROWS,
            partial(codec.encode_rows, matrix, type, format="hex"),
            partial(hex_by_row, matrix),
            partial(hex_at_once, matrix),
        )
        work = f"Embedded, {cells} floats to bfloat16 hex: a row"
        yield faster(work, ours, "numpy on the whole matrix", min(theirs), 1.8)

        texts = hex_by_row(matrix)
        decode = partial(codec.decode_rows, texts, type, format="hex", dtype=np.float32)
        ours, best = seconds_each(ROWS, decode, partial(from_hex, texts))
        work = f"Embedded, {cells} floats from bfloat16 hex: a row"
        yield faster(work, ours, "one fromhex and a cast", best, 2)

    pages = random.standard_normal((100, 1030, 128), np.float32)
    pack = partial(codec.encode_rows, pages, PAGE, format="json_hex", pack_bits=True)
    ours, best = seconds_each(len(pages), pack, partial(packed_pages, pages), same=same_json)
    yield faster("Embedded, a page of 1,030 x 128 to bits", ours, "packbits and orjson", best, 3)

    weights = np.zeros((500, VOCABULARY), np.float32)
    for row in weights:
        row[random.choice(VOCABULARY, TERMS, replace=False)] = random.uniform(0.01, 3, TERMS)
    drop = partial(codec.encode_rows, weights, SPLADE, format="json_hex", drop_zeros=True)
    ours, best = seconds_each(len(weights), drop, partial(sparse_rows, weights), same=same_json)
    work = f"Embedded, a SPLADE row with {TERMS} of {VOCABULARY:,} terms"
    yield faster(work, ours, "nonzero and orjson", best, 3)

    yield from json_numbers(codec)

    vectors = list(embeddings(768)[:100]) * 100
    ours, best = seconds_each(
        len(vectors),
        lambda: [codec.encode(v, "tensor<bfloat16>(x[768])", format="hex") for v in vectors],
        lambda: [v.view("<u2")[1::2].astype(">u2").tobytes().hex() for v in vectors],
    )
    yield faster("Embedded, one vector of 768 to bfloat16 hex", ours, "a line of numpy", best, 1)
