"""A caller's value as it is now, for a call that will read it later."""

import array
import copy
import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping, MappingView, Sequence
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import NUMBERS
from .containers import is_sparse
from .frames import is_a

_VECTOR_BYTES = 16 * 1024
_STEADY = NUMBERS | {str, bytes, NoneType, range}
_CURSORS: Any = tuple(map(type, (iter([0]), reversed([0]), iter((0,)), iter({0: 0}.values()))))


def owned(value: Any) -> Any:
    """What cannot be copied stays as it is, and the call then refuses it in its own words."""
    # A list of vectors spends most of its time here.
    is_vector = type(value) is np.ndarray and value.nbytes <= _VECTOR_BYTES
    if is_vector and value.flags.writeable and not value.dtype.hasobject:
        return value.copy()
    try:
        return _copy(value)
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001
        return value


def _copy(value: Any) -> Any:
    if type(value) in _STEADY:
        return value
    if isinstance(value, np.ndarray):
        return _of_array(value)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), _items(value))
    if isinstance(value, list | deque):
        return _items(value)
    if isinstance(value, Mapping):
        return dict(zip(value, _items(list(value.values())), strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(record, field.name, owned(getattr(value, field.name)))
        return record
    if isinstance(value, bytearray | array.array):
        return copy.copy(value)
    if isinstance(value, memoryview):
        return value if isinstance(value.obj, bytes) else np.array(value).data
    if isinstance(value, _CURSORS):
        return iter(_items(list(value)))
    # A generator or a reader is read as the call goes.
    if isinstance(value, Iterator) or hasattr(value, "read"):
        return value
    return _of_container(value)


def _of_container(value: Any) -> Any:
    if is_a(value, "torch", "Tensor"):
        return value.detach().clone()
    if is_a(value, "polars", "Series", "DataFrame"):
        return value.clone()
    if is_a(value, "pandas", "Series") and value.dtype == object:
        return type(value)(_of_array(value.to_numpy()), value.index, object, value.name)
    if is_a(value, "pandas", "Series", "DataFrame") or is_a(value, "xarray", "DataArray"):
        return value.copy()
    if is_sparse(value):
        return value.copy()
    is_values = isinstance(value, MappingView) and not hasattr(value, "isdisjoint")
    if is_values or isinstance(value, Sequence) and not hasattr(value, "__array__"):
        return _items(list(value))
    return value


def _items(values: Any) -> list[Any]:
    return list(values if _STEADY.issuperset(map(type, values)) else map(owned, values))


def _of_array(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "O" and type(values) is np.ndarray:
        return np.fromiter(map(owned, values.flat), object, values.size).reshape(values.shape)
    if not _can_change(values):
        return values
    if 0 in values.strides and type(values) is np.ndarray:
        stored = tuple(slice(None) if stride else slice(1) for stride in values.strides)
        return np.broadcast_to(values[stored].copy("K"), values.shape)
    return values.copy("K")


def _can_change(values: Any) -> bool:
    """Whether the array, or one that it is a view of, can be written to. A file may exceed memory."""
    writeable = False
    while isinstance(values, np.ndarray):
        if isinstance(values, np.memmap) and values.filename is not None:
            return False
        writeable, values = writeable or values.flags.writeable, values.base
    return writeable or isinstance(values, memoryview) and not values.readonly
