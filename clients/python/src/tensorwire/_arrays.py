"""Between numpy arrays and the wire's little-endian, row-major elements."""

from collections.abc import Iterator
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import unsupported
from .v1 import codec_pb2 as pb

_DTYPES: dict[int, np.dtype[Any]] = {
    pb.ELEMENT_TYPE_FLOAT64: np.dtype("<f8"),
    pb.ELEMENT_TYPE_FLOAT32: np.dtype("<f4"),
    pb.ELEMENT_TYPE_FLOAT16: np.dtype("<f2"),
    pb.ELEMENT_TYPE_BFLOAT16: np.dtype(ml_dtypes.bfloat16),
    pb.ELEMENT_TYPE_INT8: np.dtype("i1"),
    pb.ELEMENT_TYPE_INT16: np.dtype("<i2"),
    pb.ELEMENT_TYPE_INT32: np.dtype("<i4"),
    pb.ELEMENT_TYPE_INT64: np.dtype("<i8"),
    pb.ELEMENT_TYPE_UINT8: np.dtype("u1"),
    pb.ELEMENT_TYPE_UINT16: np.dtype("<u2"),
    pb.ELEMENT_TYPE_UINT32: np.dtype("<u4"),
    pb.ELEMENT_TYPE_UINT64: np.dtype("<u8"),
    pb.ELEMENT_TYPE_BOOL: np.dtype("?"),
}
_ELEMENT_TYPES: dict[str, Any] = {dtype.name: element for element, dtype in _DTYPES.items()}

_WAYS_OUT = {
    "c": "send the real and imaginary parts apart, or along an axis of their own",
    "O": "convert the objects with astype() to a type that holds them",
    "V": "use view(ml_dtypes.bfloat16) if it holds bfloat16, else astype() or one field",
}


def dtype_of(element_type: int) -> np.dtype[Any]:
    return _DTYPES[element_type]


def element_type_of(dtype: DTypeLike) -> pb.ElementType:
    """The element type for bytes that the client does not reorder."""
    given = np.dtype(dtype)
    element_type = _element_type_in_any_order(given)
    if given != _DTYPES[element_type]:
        raise unsupported(f"dtype {given.str} is big-endian; here it must be little-endian")
    return element_type


def _element_type_in_any_order(dtype: np.dtype[Any]) -> pb.ElementType:
    if dtype.name not in _ELEMENT_TYPES:
        way_out = _WAYS_OUT.get(dtype.kind, "convert it with astype() to one of them")
        raise unsupported(f"dtype {dtype} is none of {', '.join(_ELEMENT_TYPES)}; {way_out}")
    element_type: pb.ElementType = _ELEMENT_TYPES[dtype.name]
    return element_type


def checked(value: ArrayLike) -> tuple[NDArray[Any], pb.ElementType]:
    """The value as an array, unless that would change what it says."""
    has_wide_integers = _has_wide_integers(value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise unsupported(f"the value is not an array: {error}") from error
    if array.dtype.kind == "f" and has_wide_integers:
        raise unsupported("numpy would round an integer of this list; make an array of it first")
    return array, _element_type_in_any_order(array.dtype)


def _has_wide_integers(value: object, nested: bool = False) -> bool:
    """Walks nested lists for what asarray drops in silence: masks, and digits beyond a double's."""
    if isinstance(value, list | tuple):
        found = [_has_wide_integers(item, True) for item in value if type(item) is not float]
        return any(found)
    if isinstance(value, np.ma.MaskedArray) and not value.dtype.names and value.mask.any():
        raise unsupported("a tensor has no mask; choose values for masked elements with filled()")
    if nested and isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iu":
        return _has_wide_integers(value.tolist())
    return isinstance(value, int) and 2**53 < abs(value) < 2**64 and float(value) != value


def wire_copy(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(_DTYPES[_ELEMENT_TYPES[array.dtype.name]], order="C")


def to_chunks(array: NDArray[Any], chunk_bytes: int) -> Iterator[bytes]:
    """The bytes of `wire_copy`, with no copy of the whole array whatever its strides."""
    runs = np.nditer(
        [array],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[_DTYPES[_ELEMENT_TYPES[array.dtype.name]]],
        order="C",
        casting="equiv",
        buffersize=chunk_bytes // array.itemsize,
    )
    for run in runs:
        yield np.asarray(run).tobytes()
