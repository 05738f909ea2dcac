"""Opens the values of a record that the embedded module does not know. It calls this module."""

import dataclasses
import datetime
import decimal
import enum
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from .. import _elements
from .._elements import DTYPES
from .._errors import unsupported
from .._results import Tensor
from .._settings import Dimensions, settings_of
from .._work import Array
from . import tensors
from .arrays import array_of, mask_of
from .containers import opened
from .frames import is_a
from .shapes import Entries, Grid

__all__ = ["DTYPES", "ndarray", "plain", "tensor"]

Opened = tuple[str, Any]
"""A kind and its content. The content of a "value" is built in, and may hold others."""

SCALARS = (
    np.generic,
    datetime.date,
    decimal.Decimal,
    uuid.UUID,
    enum.Enum,
    str,
    int,
    bytes,
    bytearray,
)
"""They are read alike, whatever field they fill."""

_VESPA_KEYS = frozenset({"type", "values", "cells", "blocks"})


def tensor(value: Any, type: str) -> Opened:
    """The value of a column that fills a tensor of this type, as `encode` would take it."""
    is_notation = isinstance(value, Mapping) and (
        "values" in value and value.keys() <= _VESPA_KEYS | {"indices", "size"}
    )
    if is_notation or isinstance(value, SCALARS) or opened(value) is None:
        return plain(value)
    settings = settings_of("Encode", type, None, {})
    array = tensors.tensor(value, settings, None)
    return _arranged(array, settings.dimensions)


def _arranged(array: Array, wanted: Dimensions) -> Opened:
    """A `Tensor` may name its field's dimensions in another order, and the engine goes by position."""
    elements, labels, own = array.elements, array.labels, array.settings.dimensions
    if own.indexed != wanted.indexed and sorted(own.indexed) == sorted(wanted.indexed):
        leading = elements.ndim - len(own.indexed)
        order = (leading + own.indexed.index(name) for name in wanted.indexed)
        elements = elements.transpose(*range(leading), *order)
    if own.mapped != wanted.mapped and sorted(own.mapped) == sorted(wanted.mapped):
        places = [own.mapped.index(name) for name in wanted.mapped]
        if labels is None:
            elements = np.moveaxis(elements, places, range(len(places)))
        else:
            labels = [labels[at + n] for at in range(0, len(labels), len(places)) for n in places]
    return _array(elements, labels)


def plain(value: Any) -> Opened:
    if isinstance(value, np.datetime64):
        return ("value", None) if np.isnat(value) else ("time", _iso(value))
    if isinstance(value, enum.Enum):
        return "value", value.value
    if isinstance(value, np.generic) and not isinstance(value, np.timedelta64):
        return "value", value.item()
    if is_a(value, "pyarrow", "Scalar"):
        return "value", value.as_py()
    if type(value).__name__ in ("NAType", "NaTType"):
        return "value", None
    if isinstance(value, datetime.date):
        return "time", value.isoformat()
    if isinstance(value, decimal.Decimal):
        return ("decimal", str(value)) if value.is_finite() else ("value", float(value))
    if isinstance(value, uuid.UUID):
        return "uuid", value.bytes
    if isinstance(value, str):
        return "value", str.__str__(value)
    if isinstance(value, int):
        return "value", int.__int__(value)
    if isinstance(value, bytearray | memoryview):
        return "value", bytes(value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return "value", value._asdict()
    if dataclasses.is_dataclass(value) and not isinstance(value, Tensor | type):
        return "value", {own.name: getattr(value, own.name) for own in dataclasses.fields(value)}
    return _container(value)


def _container(value: Any) -> Opened:
    inner = opened(value)
    if isinstance(inner, Grid):
        keys = [axis.keys for axis in inner.axes]
        if any(own is not None for own in keys[1:]):
            raise unsupported(
                "a table with labels can only be the whole value of a tensor's column"
            )
        first = keys[0] if keys else None
        inner = inner.values if first is None else Entries(list(first), inner.values)
    if isinstance(inner, Entries):
        entries = dict(zip(inner.labels, inner.values, strict=True))
        if len(entries) < len(inner.labels):
            raise unsupported("a label occurs twice")
        return "value", entries
    if isinstance(inner, list | tuple):
        return "value", list(inner)
    if isinstance(inner, ndarray):
        is_numbers = inner.dtype.name in DTYPES and mask_of(inner) is None
        return _array(array_of(inner), None) if is_numbers else ("value", list(inner))
    if inner is None:
        return "value", None
    raise unsupported(f"a {type(value).__name__} has no counterpart in Vespa")


def _array(array: Any, labels: Any) -> Opened:
    # The module knows a dtype by its identity, which a pickled array has lost.
    packed = _elements.packed(array)
    return "tensor", (packed.view(DTYPES[_elements.name_of(packed.dtype)]), labels)


def _iso(time: np.datetime64) -> str:
    """A year, a month or an hour alone is no ISO date or time that the engine reads."""
    unit = np.datetime_data(time.dtype)[0]
    return str(time.astype({"Y": "M8[D]", "M": "M8[D]", "h": "M8[s]"}.get(unit, time.dtype)))
