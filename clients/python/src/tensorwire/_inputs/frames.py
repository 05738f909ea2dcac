"""pandas and xarray objects as grids."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrow
from .shapes import Axis, Grid, side_by_side


def is_a(value: object, module: str, *names: str) -> bool:
    """A library that is not loaded has made no objects."""
    library = sys.modules.get(module)
    return any(isinstance(value, getattr(library, name, ())) for name in names)


def is_column(value: object) -> bool:
    return is_a(value, "pandas", "Series", "Index") or is_a(
        value, "pandas.api.extensions", "ExtensionArray"
    )


def is_frame(value: object) -> bool:
    """These also offer themselves as Arrow, but with their labels for columns."""
    return (
        is_column(value) or is_a(value, "pandas", "DataFrame") or is_a(value, "xarray", "DataArray")
    )


def arrow_in(column: Any) -> Any:
    """The Arrow array that holds a column's values, if one does."""
    if is_a(column.dtype, "pandas", "ArrowDtype"):
        return getattr(column, "array", column).__arrow_array__()
    return None


def of_column(column: Any) -> Grid | NDArray[Any]:
    values = _values(column)
    return Grid(values, (_axis(column.index),)) if is_a(column, "pandas", "Series") else values


def of_table(table: Any) -> Grid:
    dtypes = set(table.dtypes)
    if all(
        len(dtypes) == 1 and isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in dtypes
    ):
        values = table.to_numpy()
    else:
        values = side_by_side([_values(column) for _, column in table.items()])
    return Grid(values, (_axis(table.index), _axis(table.columns)))


def of_data_array(array: Any, mapped: Sequence[str]) -> Grid:
    def axis(name: Any) -> Axis:
        along = [
            other for other in mapped if other in array.coords and array[other].dims == (name,)
        ]
        if along and name not in mapped and array.get_index(name).nlevels == 1:
            keys = zip(*(array[other].values.tolist() for other in along), strict=True)
            return Axis(tuple(along), list(keys))
        return _axis(array.get_index(name))

    return Grid(array.values, tuple(map(axis, array.dims)))


def _axis(index: Any) -> Axis:
    counts = is_a(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1)
    return Axis(tuple(index.names), None if counts else index)


def _values(column: Any) -> NDArray[Any]:
    """Masked where pandas has a missing value. In plain floats it has none: NaN is a number."""
    if (held := arrow_in(column)) is not None:
        values = arrow.whole(held)
        values = values.values if isinstance(values, Grid) else values
        return values if isinstance(values, np.ndarray) else np.fromiter(values, object)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return np.asarray(column)
    missing = np.asarray(column.isna())
    if dtype := getattr(column.dtype, "numpy_dtype", None):
        values = column.to_numpy(dtype, na_value=dtype.type(0))
    else:
        values = column.to_numpy(object if missing.any() else None)
    return np.ma.array(values, mask=missing) if missing.any() else np.asarray(values)
