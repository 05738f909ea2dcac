"""Any value as a numpy array, unless that would change what it says."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _elements
from .._errors import missing, unsupported
from .containers import is_sparse, opened
from .shapes import EXACT_INTEGERS, Entries, Grid, refuse_rounding

Index = tuple[object, ...]

NUMBERS = frozenset({float, int, bool, *(dtype.type for dtype in _elements.DTYPES.values())})


def array_of(value: Any, index: Index = ()) -> NDArray[Any]:
    """`index` is where the value is in a larger one, for errors."""
    plain = plain_of(value, index)
    try:
        array = np.asarray(plain)
    except ValueError as error:
        raise unsupported(f"the value is not an array: {error}") from error
    _elements.name_of(array.dtype)
    if (
        isinstance(plain, list)
        and array.dtype == np.float64
        and (abs(array) >= EXACT_INTEGERS).any()
    ):
        refuse_rounding(plain)
    return array


def plain_of(value: Any, index: Index) -> Any:
    """Numbers, arrays and lists of them. numpy itself would drop masks, and take keys for items."""
    value = opened(value)
    if isinstance(value, Grid):
        value = value.values
    if isinstance(value, list | tuple):
        if NUMBERS.issuperset(map(type, value)):
            return list(value)
        return [plain_of(item, (*index, n)) for n, item in enumerate(value)]
    if value is None:
        raise missing(index)
    if type(value) in NUMBERS:
        return value
    if isinstance(value, Entries):
        raise unsupported(
            "the value has labels for which there is no mapped dimension; give a type with one "
            'for each level of keys, such as "tensor<float>(key{})"'
        )
    array = value.toarray() if is_sparse(value) else np.asanyarray(value)
    refuse_masked(array, index)
    if array.dtype.kind == "O" and (array.ndim or array is value):
        return plain_of(array.tolist(), index)
    return np.asarray(array)


def refuse_masked(array: NDArray[Any], index: Index) -> None:
    if (mask := mask_of(array)) is not None:
        raise missing((*index, *np.argwhere(mask)[0].tolist()))


def mask_of(array: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Which elements are missing, if any is."""
    mask = None if array.dtype.names else getattr(array, "mask", None)
    return np.broadcast_to(mask, array.shape) if mask is not None and np.any(mask) else None
