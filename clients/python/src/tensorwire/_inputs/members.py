"""One value of a record as it travels: in the JSON, or as an array beside it.

The server must find what the embedded module would find in the value itself.
"""

import base64
import datetime
import math
import re
import struct
import uuid
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from orjson import Fragment

from .. import _elements, _wire
from .._errors import unsupported
from . import records
from .frames import is_a

AS_THEY_ARE = frozenset({str, int, bool, NoneType})
"""What orjson writes exactly, or else refuses. It would write NaN as null."""

_MAX_DEPTH = 64
_FLOAT64 = _elements.DTYPES["float64"]
# A map with only these keys may be a tensor in the notation of Vespa or of Spark.
_NOTATION = frozenset({"type", "values", "cells", "blocks", "indices", "size"})
_TIME = re.compile(r"(.*T\d\d:\d\d)(:\d\d)?(?:\.(\d+))?([+-].+)?")
_RAW, _STRING = (re.compile(rf"\b{name}>+$") for name in ("raw", "string"))


class Beside(NamedTuple):
    """An array.

    Attributes:
        dtype: None for binary data.
        data: Its elements, in anything that `bytes.join` takes.
        each: The labels for each item of axis 0.
        label_lengths: As packed numbers of protobuf.
    """

    dtype: np.dtype[Any] | None
    shape: tuple[int, ...]
    data: Any
    each: int = 0
    label_text: bytes = b""
    label_lengths: bytes = b""


class _Foreign(Exception):
    """The value holds something that is not built in."""


def member(value: Any, types: Callable[[], Sequence[str]]) -> Any:
    """A `Beside`, or something for orjson. `types` gives those of the fields that the value fills."""
    try:
        return _beside(value) or _json(value, None)
    except _Foreign:
        pass
    is_array = type(value) is ndarray and value.dtype.name in _elements.DTYPES
    is_alike = is_array or isinstance(value, records.SCALARS) or is_a(value, "torch", "Tensor")
    own = () if is_alike else types()
    tensor = next((type for type in own if type.startswith("tensor")), None)
    kind, inner = records.tensor(value, tensor) if tensor else records.plain(value)
    if kind == "tensor" and inner[0].ndim:
        return _labelled(_array(inner[0]), inner[1])
    return (kind == "value" and _beside(inner)) or _opened(kind, inner, own, 0)


def whole(value: Any) -> Any:
    """All in JSON, as the fields of one of Vespa's operations are."""
    return _json(value, ["array<raw>"])


def name(key: Any) -> str:
    text = _key(key)
    if text is None:
        raise unsupported(f"a column's name is a {type(key).__name__}, and has to be text")
    text.encode()
    return text


def _beside(value: Any) -> Beside | None:
    kind = type(value)
    if kind is dict:
        return _of_map(value)
    if isinstance(value, bytes):
        return Beside(None, (len(value),), value)
    return _array(value) if kind is list or kind is ndarray else None


def _array(value: Any) -> Beside | None:
    """Whole numbers in lists stay in the JSON. As an array they would not be rounded to floats."""
    if type(value) is ndarray:
        is_plain = value.ndim and _elements.is_packed(value)
        return Beside(value.dtype, value.shape, value.tobytes()) if is_plain else None
    return _stacked(value)


def _stacked(items: Collection[Any]) -> Beside | None:
    kinds = list(map(type, items))
    if not kinds or kinds.count(kinds[0]) < len(kinds):
        return None
    if kinds[0] is float:
        return Beside(_FLOAT64, (len(items),), struct.pack(f"<{len(items)}d", *items))
    if kinds[0] is not list and kinds[0] is not ndarray:
        return None
    parts: list[Any] = list(map(_array, items))
    if not all(parts) or len({part[:2] for part in parts}) > 1:
        return None
    data = b"".join([part.data for part in parts])
    return Beside(parts[0].dtype, (len(parts), *parts[0].shape), data)


def _of_map(entries: dict[Any, Any]) -> Beside | None:
    if len(entries) <= len(_NOTATION) and entries.keys() <= _NOTATION:
        return _of_sparse(entries) if entries.keys() == {"indices", "values"} else None
    if (array := _stacked(entries.values())) is None:
        return None
    try:
        return _labelled(array, entries)
    except TypeError:
        return _numbered(array, entries)


def _of_sparse(vector: dict[str, Any]) -> Beside | None:
    indices, values = vector["indices"], vector["values"]
    indices = indices.tolist() if type(indices) is ndarray else indices
    array = _array(values) if type(indices) is list and type(values) in (list, ndarray) else None
    return _numbered(array, indices) if array and array.shape[0] == len(indices) > 0 else None


def _numbered(array: Beside, keys: Collection[Any]) -> Beside | None:
    return _labelled(array, list(map(str, keys))) if set(map(type, keys)) == {int} else None


def _labelled(array: Any, labels: Collection[str] | None) -> Beside:
    dtype, shape, data = array[:3]
    if not labels:
        return Beside(dtype, shape, data)
    if not shape[0] or len(labels) % shape[0]:
        raise unsupported(f"there are {len(labels)} labels for {shape[0]} blocks")
    text = "".join(labels)
    encoded = text.encode()
    try:
        # A length below 128 is its own number in protobuf.
        lengths = bytes(map(len, labels))
    except ValueError:
        lengths = None
    if lengths is None or not lengths.isascii() or len(encoded) > len(text):
        lengths = _wire.few(list(map(len, map(str.encode, labels))))
    return Beside(dtype, shape, data, len(labels) // shape[0], encoded, lengths)


def _json(value: Any, types: Sequence[str] | None, depth: int = 0) -> Any:
    """With no `types`, it takes only what is built in."""
    kind = type(value)
    if kind is int and not -(2**63) <= value < 2**64:
        return Fragment(str(value))
    if kind in AS_THEY_ARE:
        return value
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        return Fragment("NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity")
    if depth > _MAX_DEPTH:
        raise unsupported(f"the value is nested deeper than {_MAX_DEPTH} levels")
    if kind is list or (kind is tuple and types is not None):
        return [_json(item, types, depth + 1) for item in value]
    if kind is dict:
        return _object(value, types, depth)
    if kind is ndarray and _elements.is_packed(value):
        # bfloat16 has no number of Python's own.
        exact = value.astype(_FLOAT64) if value.dtype == _elements.BFLOAT16 else value
        return _json(exact.tolist(), types, depth)
    if types is None:
        raise _Foreign
    if isinstance(value, bytes):
        return _text_of_bytes(value, types)
    return _opened(*records.plain(value), types, depth + 1)


def _object(entries: dict[Any, Any], types: Sequence[str] | None, depth: int) -> Any:
    if types is None and not (AS_THEY_ARE | {float}).issuperset(map(type, entries)):
        raise _Foreign
    values = [_json(value, types, depth + 1) for value in entries.values()]
    members = dict(zip(map(_key, entries), values, strict=True))
    if len(members) == len(entries) and None not in members:
        return members
    # Keys that are no text, or would be the same text, are for the server to judge as they are.
    keys = (_json(key, types, depth + 1) for key in entries)
    return [{"key": key, "value": value} for key, value in zip(keys, values, strict=True)]


def _key(key: Any) -> str | None:
    """None for one that is neither text nor a whole number."""
    if type(key) is str or type(key) is int:
        return str(key)
    if type(key) in AS_THEY_ARE or isinstance(key, float | bytes | tuple):
        return None
    kind, inner = records.plain(key)
    return _opened(kind, inner, (), 0) if kind in ("time", "uuid") else _key(inner)


def _opened(kind: str, value: Any, types: Sequence[str], depth: int) -> Any:
    if kind == "decimal":
        return Fragment(value)
    if kind == "uuid":
        return str(uuid.UUID(bytes=value))
    if kind == "time":
        return _time(value)
    if kind == "tensor" and value[1] is not None:
        raise unsupported("the value has labels, and no blocks for them")
    return _json(value[0] if kind == "tensor" else value, types, depth)


def _time(text: str) -> str:
    """As the engine writes a time to a string, where it would copy text as it is."""
    if not (parts := _TIME.fullmatch(text)):
        return text
    minutes, seconds, fraction, offset = parts.groups("")
    moment = minutes + (seconds or ":00")
    if offset:
        in_utc = datetime.datetime.fromisoformat(moment + offset).astimezone(datetime.UTC)
        moment = in_utc.replace(tzinfo=None).isoformat()
    digits = fraction[:9].rstrip("0")
    digits += "0" * (-len(digits) % 3)
    return "".join(chain(moment, digits and f".{digits}", offset and "Z"))


def _text_of_bytes(data: bytes, types: Sequence[str]) -> str:
    """JSON has no binary data, and the wrong text for it would be taken in silence."""
    if types and all(map(_RAW.search, types)):
        return base64.b64encode(data).decode()
    if types and all(map(_STRING.search, types)):
        return data.decode()
    raise unsupported(
        "binary data cannot be sent from within this value; give a str, base64 for a raw member, "
        "or an array for a block"
    )
