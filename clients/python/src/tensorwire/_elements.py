"""The element types that the codec takes, and arrays as its little-endian, row-major bytes."""

from collections.abc import Iterator
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import unsupported
from .v1 import codec_pb2 as pb

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

DTYPES: dict[str, np.dtype[Any]] = {
    dtype.name: dtype
    for dtype in (
        *map(np.dtype, ("<f8", "<f4", "<f2")),
        BFLOAT16,
        *map(np.dtype, ("i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "?")),
    )
}
"""By name, which is also the codec's name for each."""

BY_NUMBER = {
    pb.ElementType.Value(f"ELEMENT_TYPE_{name.upper()}"): dtype for name, dtype in DTYPES.items()
}
NUMBERS: dict[np.dtype[Any], Any] = {dtype: number for number, dtype in BY_NUMBER.items()}

# numpy takes microseconds to work out a dtype's name.
_NAMES = {dtype: name for name, dtype in DTYPES.items()}

_WAYS_OUT = {
    "c": "send the real and imaginary parts apart, or along an axis of their own",
    "O": "convert the objects with astype() to a type that holds them",
    "V": "use view(ml_dtypes.bfloat16) if it holds bfloat16, else astype() or one field",
}


def name_of(dtype: np.dtype[Any]) -> str:
    """The element type, in either byte order."""
    name = _NAMES.get(dtype) or dtype.name
    if name not in DTYPES:
        way_out = _WAYS_OUT.get(dtype.kind, "convert it with astype() to one of them")
        raise unsupported(f"dtype {dtype} is none of {', '.join(DTYPES)}; {way_out}")
    return name


def name_of_raw(dtype: DTypeLike) -> str:
    """The element type of bytes that the client does not reorder."""
    given = np.dtype(dtype)
    name = name_of(given)
    if given != DTYPES[name]:
        raise unsupported(f"dtype {given.str} is big-endian; here it must be little-endian")
    return name


def is_packed(array: NDArray[Any]) -> bool:
    return array.flags.c_contiguous and array.dtype in _NAMES


def packed(array: NDArray[Any]) -> NDArray[Any]:
    """Little-endian and row-major. It is copied only if it is not so already."""
    return array.astype(DTYPES[name_of(array.dtype)], order="C", copy=False)


def to_bytes(array: NDArray[Any]) -> memoryview:
    return packed(array).reshape(-1).view(np.uint8).data


def to_chunks(array: NDArray[Any], chunk_bytes: int) -> Iterator[bytes]:
    """The bytes of `to_bytes`, with no copy of the whole array whatever its strides."""
    runs = np.nditer(
        [array],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[DTYPES[name_of(array.dtype)]],
        order="C",
        casting="equiv",
        buffersize=chunk_bytes // array.itemsize,
    )
    for run in runs:
        yield np.asarray(run).tobytes()
