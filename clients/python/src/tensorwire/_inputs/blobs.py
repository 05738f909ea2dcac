"""Encoded tensors: bytes, text and parsed JSON, one or many."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any

import numpy as np

from .._arrow import chunks_of, is_arrow
from .._errors import TensorwireError, missing, reading, unsupported
from .._settings import Settings
from .._work import MESSAGE_ROWS, UNARY_BYTES, Blob, BlobRows
from . import arrow, frames, many
from .containers import opened
from .shapes import Grid

Piece = BlobRows | Blob | TensorwireError

# No other form starts so, except a bare number in JSON.
_HEX = re.compile("[0-9A-Fa-f]{2}")
_SCALAR = re.compile(r"[^(]*(\(\s*\)\s*)?")
_NON_FINITE = frozenset({"NaN", "Infinity", "-Infinity"})
_PARSED = (Mapping, list, tuple, float, int)
_JSON = (None, "json", "json_hex", "object")


def blob(data: Any, settings: Settings) -> Blob:
    with reading():
        if frames.is_a(data, "pyarrow", "Scalar"):
            data = data.as_py()
        if _is_non_finite_feature(data, settings):
            data = {"type": "tensor()", "values": [data]}
        if isinstance(data, str):
            return Blob(_for_text(data, settings), _utf8(data))
        if isinstance(data, _PARSED):
            if settings.format not in _JSON:
                kind = type(data).__name__
                raise unsupported(f"a {kind} is parsed JSON, but the format is {settings.format}")
            text = json.dumps(data, separators=(",", ":"), default=_unfrozen)
            return Blob(settings._replace(format="json"), text.encode())
        return _of_bytes(data, for_bytes(settings))


def _is_non_finite_feature(data: object, settings: Settings) -> bool:
    """Vespa writes null for one. None may also be anything missing, so the call must say which."""
    if settings.format not in _JSON:
        return False
    if data is None:
        return bool(_SCALAR.fullmatch(settings.type) if settings.type else settings.format)
    return isinstance(data, str) and data in _NON_FINITE


def for_bytes(settings: Settings) -> Settings:
    return settings if settings.format else settings._replace(format="binary")


def _for_text(text: str, settings: Settings) -> Settings:
    if settings.format is None and settings.type and _HEX.match(text):
        return settings._replace(format="hex")
    if settings.format in (None, "binary"):
        raise unsupported('text needs a format: "hex", "json" or "literal"')
    return settings


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise unsupported(f"the text is not valid Unicode: {error}") from error


def _unfrozen(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise unsupported(f"parsed JSON holds no {type(value).__name__}")
    return dict(value)


def _of_bytes(data: Any, settings: Settings) -> Blob:
    try:
        view = memoryview(data)
        # The bytes of an array of objects are their addresses.
        if "O" in view.format:
            raise TypeError("it holds objects")
        if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
            raise missing(())
        view = view.cast("B") if view.nbytes else memoryview(b"")
    except TypeError as error:
        if opened(data) is None:
            raise missing(()) from None
        raise unsupported(
            f"an encoded tensor is contiguous bytes, a str or parsed JSON: {error}"
        ) from error
    # A unary call cannot carry other text, and in a stream the codec refuses it.
    if settings.format != "binary" and len(view) <= UNARY_BYTES:
        try:
            str(view, "utf-8")
        except UnicodeDecodeError as error:
            raise unsupported(f"the text is not UTF-8: {error}") from error
    return Blob(settings, view)


def pieces(values: Any, settings: Settings, shortest: int) -> Iterator[Piece]:
    """In order. A run of fewer than `shortest` items of one format comes as items."""
    for kind, group in groupby(_items(values), type):
        if kind is not str and kind is not bytes:
            yield from _gathered(group, settings, shortest)
            continue
        least = shortest
        while items := list(islice(group, MESSAGE_ROWS)):
            shared = _shared(items, settings) if len(items) >= least else None
            yield from [BlobRows.of(shared, items)] if shared else _gathered(items, settings, least)
            least = 1


def _items(values: Any) -> Iterable[Any]:
    if frames.is_frame(values):
        with reading():
            column = opened(values)
            return list((column.values if isinstance(column, Grid) else column).tolist())
    if is_arrow(values):
        return _of_arrow(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        return list(values.tolist())
    return many.items(values)


def _of_arrow(values: Any) -> Iterator[Any]:
    with reading():
        for chunk in chunks_of(values)[1]:
            for start in range(0, len(chunk), MESSAGE_ROWS):
                yield from arrow.values(chunk.slice(start, min(MESSAGE_ROWS, len(chunk) - start)))


def _shared(items: list[Any], settings: Settings) -> Settings | None:
    """The settings of all these str or bytes, if none of them needs a closer look."""
    kind = type(items[0])
    if kind is bytes and settings.format in (None, "binary"):
        return for_bytes(settings)
    if settings.format == "binary" or not all(map(kind.isascii, items)):
        return None
    if kind is str and settings.format in _JSON[1:] and any(name in items for name in _NON_FINITE):
        return None
    if settings.format:
        return settings
    return (
        settings._replace(format="hex") if settings.type and all(map(_HEX.match, items)) else None
    )


def _gathered(values: Iterable[Any], settings: Settings, shortest: int) -> Iterator[Piece]:
    def each() -> Iterator[Blob | TensorwireError]:
        for value in values:
            try:
                item = blob(value, settings)
            except TensorwireError as error:
                yield error
            else:
                # An iterator is free to fill its buffer again.
                yield item.copy()

    for shared, run in groupby(each(), lambda item: getattr(item, "settings", None)):
        if shared is None:
            yield from run
            continue
        least = shortest
        while blobs := list(islice(run, MESSAGE_ROWS)):
            data: list[Any] = [item.data for item in blobs if isinstance(item, Blob)]
            yield from [BlobRows.of(shared, data)] if len(blobs) >= least else blobs
            least = 1
