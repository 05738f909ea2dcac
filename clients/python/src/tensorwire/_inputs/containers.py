"""Tells containers apart, and opens those of other libraries."""

import array
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._arrow import chunks_of, is_arrow
from . import arrow, dlpack, frames
from .frames import is_a
from .shapes import Entries, Grid

_OPEN = (np.ndarray, np.generic, float, int, str, bytes, list, tuple, Entries, Grid)
_BUFFERS = (array.array, bytearray, memoryview)


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray", "spmatrix")


def opened(value: Any, mapped: Sequence[str] = ()) -> Any:
    """An array, list, Entries or Grid for a container, and None for a missing value.

    A sparse matrix, and anything that is not known here, comes back as it is. `mapped` names the
    dimensions whose labels are wanted.
    """
    if value is np.ma.masked:
        return None
    if value is None or isinstance(value, _OPEN) or is_sparse(value):
        return value
    if is_a(value, "pyarrow", "Scalar"):
        (column,) = chunks_of(sys.modules["pyarrow"].repeat(value, 1))[1]
        return opened(arrow.values(column)[0])
    if isinstance(value, Mapping):
        return Entries(list(value), list(value.values()))
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if frames.is_column(value):
        return frames.of_column(value)
    if is_a(value, "pandas", "DataFrame"):
        return frames.of_table(value)
    if is_a(value, "xarray", "DataArray"):
        return frames.of_data_array(value, mapped)
    if is_arrow(value):
        return arrow.whole(value)
    if hasattr(value, "__dlpack__"):
        return dlpack.array_of(value)
    if callable(getattr(value, "keys", None)) and not hasattr(value, "__array__"):
        keys = list(value.keys())
        return Entries(keys, [value[key] for key in keys])
    if isinstance(value, Sequence) and not isinstance(value, _BUFFERS):
        return np.asanyarray(value) if hasattr(value, "__array__") else list(value)
    return value
