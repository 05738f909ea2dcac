"""One value, with whatever labels it has, as a tensor to encode."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _elements
from .._errors import reading, unsupported
from .._results import Tensor
from .._settings import Dimensions, Settings, names
from .._work import Array, RawArray
from . import grids, labels
from .arrays import NUMBERS, Index, array_of, mask_of, plain_of, refuse_masked
from .containers import is_sparse, opened
from .shapes import Entries, Grid

Blocks = tuple[Any, list[str] | None]
"""Cells whose axis 0 counts the blocks, and their labels. With none, the codec numbers them."""


def tensor(value: Any, settings: Settings, given: Any) -> Array:
    """`given` is the option `labels`, or None."""
    # The most common call, whose time goes mostly to looking for labels and masks that are not there.
    is_plain = type(value) is np.ndarray and _elements.is_packed(value)
    if is_plain and given is None and not settings.dimensions.mapped:
        check_shape(value.shape)
        return Array(settings, value)
    with reading():
        return _tensor(value, settings, given)


def raw(shape: Sequence[int], dtype: DTypeLike, settings: Settings, given: Any) -> RawArray:
    check_shape(shape)
    flat = [] if given is None else _given(given, settings)
    labels.size_of(flat)
    return RawArray(settings, tuple(shape), _elements.name_of_raw(dtype), flat)


def check_shape(shape: Sequence[int]) -> None:
    if shape and not 0 <= min(shape) <= max(shape) < 2**32:
        raise unsupported(f"shape {tuple(shape)} has a size outside 0 to {2**32 - 1}")


def _tensor(value: Any, settings: Settings, given: Any) -> Array:
    if isinstance(value, Tensor):
        settings = _with_own(settings, value)
        given = value.labels if given is None else given
        value = value.array
    dimensions = settings.dimensions
    flat = None if given is None else _given(given, settings) or None
    value = opened(value, dimensions.mapped)
    if dimensions.mapped:
        # Given labels count the blocks along one axis, however many dimensions they are for.
        if flat is None or _has_labels(value, dimensions):
            value, own = _blocks(value, dimensions, ())
            if flat is not None and flat != own:
                raise unsupported("the value has labels of its own, and `labels` gives others")
            flat = own
        elif isinstance(value, Grid):
            value = grids.arranged(value, dimensions._replace(mapped=dimensions.mapped[:1]))[0]
    else:
        value = _dense(value, dimensions)
    array = array_of(value)
    if array.shape == (0,) and dimensions.mapped and None not in dimensions.sizes:
        array = array.reshape(0, *block_shape(settings))
    check_shape(array.shape)
    return Array(settings, array, flat, labels.size_of(flat) if flat else 0)


def _has_labels(value: Any, dimensions: Dimensions) -> bool:
    if isinstance(value, Grid):
        axes = grids.arranged(value, dimensions)[0].axes
        return bool(axes) and axes[0].keys is not None
    return isinstance(value, Entries)


def _with_own(settings: Settings, value: Tensor) -> Settings:
    if not settings.type and not settings.cell_type:
        settings = settings.with_type(value.type or value.cell_type)
    return settings._replace(
        indexed_dimensions=settings.indexed_dimensions
        or names("indexed_dimensions", value.indexed_dimensions),
        mapped_dimensions=settings.mapped_dimensions
        or names("mapped_dimensions", value.mapped_dimensions),
    )


def _given(given: Any, settings: Settings) -> list[str]:
    return labels.flat(labels.listed(given), len(settings.dimensions.mapped) or 1)


def block_shape(settings: Settings) -> list[int]:
    sizes = [size or 0 for size in settings.dimensions.sizes]
    if sizes and settings.pack_bits:
        sizes[-1] *= 8
    return sizes


def _dense(value: Any, dimensions: Dimensions) -> Any:
    """With any axes that have names in the order of the dimensions. `value` is opened."""
    if isinstance(value, Grid):
        # One with missing values stays as it is, for the error to give their index.
        return grids.arranged(value, dimensions)[0] if mask_of(value.values) is None else value
    if isinstance(value, list | tuple) and len(dimensions.indexed) > 1:
        items = list(map(opened, value))
        if len(items) != 1 or _levels(items[0]) < len(dimensions.indexed):
            dimensions = dimensions._replace(indexed=dimensions.indexed[1:])
        return [_dense(item, dimensions) for item in items]
    return value


def _blocks(value: Any, dimensions: Dimensions, index: Index) -> Blocks:
    """`value` is opened, and there is a mapped dimension."""
    if isinstance(value, Entries):
        return _of_entries(_zipped(value), dimensions, index)
    if isinstance(value, Grid):
        return _of_grid(value, dimensions, index)
    if is_sparse(value):
        return _of_sparse(value, dimensions)
    if isinstance(value, np.ndarray) and value.dtype.kind == "O" and value.ndim:
        value = value.tolist()
    if isinstance(value, list) and _is_pairs(value, dimensions):
        return _of_entries(Entries(*zip(*value, strict=True)), dimensions, index)
    if isinstance(value, list | tuple) and not NUMBERS.issuperset(map(type, value)):
        return _of_list([opened(item, dimensions.mapped) for item in value], dimensions, index)
    return plain_of(value, index), None


def _zipped(entries: Entries) -> Entries:
    """A sparse vector may have its labels as "indices", beside its "values"."""
    if len(entries.labels) != 2 or set(map(str, entries.labels)) != {"indices", "values"}:
        return entries
    parts = dict(zip(map(str, entries.labels), map(opened, entries.values), strict=True))
    if not _levels(parts["indices"]):
        return entries
    keys, values = labels.listed(parts["indices"]), plain_of(parts["values"], ("values",))
    if not _levels(values) or len(keys) != len(values):
        raise unsupported(f"there are {len(keys)} indices, and the values are not as many")
    return Entries(keys, values)


def _is_pairs(items: list[Any], dimensions: Dimensions) -> bool:
    """Whether these are keys and values, as pandas holds an Arrow map, and not vectors of two."""
    if not items or not all(type(item) is tuple and len(item) == 2 for item in items):
        return False
    key, value = items[0]
    no_vectors = dimensions.complete and len(dimensions.mapped) + len(dimensions.indexed) == 1
    return isinstance(key, str) or isinstance(key, int) and (no_vectors or _levels(value) > 0)


def _of_list(items: list[Any], dimensions: Dimensions, index: Index) -> Blocks:
    """The items' positions are the first labels, unless the list is only a batch of one."""
    rank = len(dimensions.mapped) + len(dimensions.indexed)
    if len(items) == 1 and dimensions.complete and _levels(items[0]) >= rank:
        return _blocks(items[0], dimensions, (*index, 0))
    if len(dimensions.mapped) == 1:
        return [_dense(item, dimensions._replace(mapped=())) for item in items], None
    return _of_entries(Entries(range(len(items)), items), dimensions, index)


def _levels(value: Any) -> int:
    """The labels and indexes that it takes to reach the first cell."""
    value = opened(value)
    if isinstance(value, Entries) and len(value.labels):
        return len(_address(value.labels[0])) + _levels(value.values[0])
    if isinstance(value, Grid):
        return sum(len(axis.names) - 1 for axis in value.axes) + _levels(value.values)
    if isinstance(value, list | tuple):
        return 1 + _levels(value[0]) if value else 1
    return int(getattr(value, "ndim", 0))


def _address(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _of_entries(entries: Entries, dimensions: Dimensions, index: Index) -> Blocks:
    keys, values, levels = labels.listed(entries.labels), entries.values, len(dimensions.mapped)
    if levels == 1 and NUMBERS.issuperset(map(type, values)):
        return values, labels.flat(keys, 1)
    cells: list[Any] = []
    flat: list[str] = []
    for number, (key, value) in enumerate(zip(keys, values, strict=True)):
        address = [labels.text_of(part, number) for part in _address(key)]
        if not 0 < len(address) <= levels:
            raise unsupported(f"the key {key!r:.80} must have 1 to {levels} labels")
        here, rest = (*index, key), dimensions._replace(mapped=dimensions.mapped[len(address) :])
        value = _unbatched(opened(value, rest.mapped), rest)
        if not rest.mapped:
            cells.append(plain_of(_dense(value, rest), here))
            flat += address
            continue
        inner, inner_flat = _numbered(_blocks(value, rest, here), len(rest.mapped), here)
        cells.extend(inner)
        for start in range(0, len(inner_flat), len(rest.mapped)):
            flat += address + inner_flat[start : start + len(rest.mapped)]
    return cells, flat


def _unbatched(value: Any, dimensions: Dimensions) -> Any:
    """Without the leading axes of size 1 that the codec would drop, were this a whole tensor."""
    rank = len(dimensions.mapped) + len(dimensions.indexed)
    while (
        dimensions.complete
        and isinstance(value, np.ndarray)
        and value.ndim > rank
        and len(value) == 1
    ):
        value = value[0, ...]
    return value


def _numbered(blocks: Blocks, levels: int, index: Index) -> tuple[Any, list[str]]:
    cells, flat = blocks
    if flat is not None:
        return plain_of(cells, index), flat
    array = array_of(cells, index)
    if array.shape == (0,):
        return [], []
    if array.ndim < levels:
        raise unsupported(f"at index {index}: the type has {levels} more mapped dimensions to fill")
    numbers = product(*map(range, array.shape[:levels]))
    return _merged(array, levels), [str(number) for address in numbers for number in address]


def _merged(array: NDArray[Any], axes: int) -> NDArray[Any]:
    """With one axis in place of the leading ones."""
    return array.reshape(math.prod(array.shape[:axes]), *array.shape[axes:])


def _of_grid(grid: Grid, dimensions: Dimensions, index: Index) -> Blocks:
    refuse_masked(grid.values, index)
    grid, places = grids.arranged(grid, dimensions)
    wanted, axes, levels = len(dimensions.mapped), 0, 0
    while levels < wanted and axes < len(grid.axes):
        axes, levels = axes + 1, levels + len(grid.axes[axes].names)
    nests = levels < wanted and grid.values.dtype.kind == "O"
    if sorted(places[:levels]) != list(range(levels if nests else wanted)):
        found = [name for axis in grid.axes for name in axis.names]
        raise unsupported(
            f"the value has labels at the levels {found}, which do not fit the mapped dimensions "
            f"{list(dimensions.mapped)}"
        )
    if all(axis.keys is None for axis in grid.axes[:axes]) and grid.values.dtype.kind != "O":
        return grid.values, None
    flat = grids.addresses(grid, axes, places[:levels])
    if grid.values.dtype.kind != "O":
        return _merged(array_of(grid.values, index), axes), flat
    keys = zip(*(flat[level::levels] for level in range(levels)), strict=True)
    entries = Entries(flat if levels == 1 else list(keys), _merged(grid.values, axes).tolist())
    return _of_entries(entries, dimensions, index)


def _of_sparse(matrix: Any, dimensions: Dimensions) -> Blocks:
    """What is stored is a block, whose labels are its coordinates."""
    levels = len(dimensions.mapped)
    if dimensions.indexed or math.prod(matrix.shape[:-levels]) != 1 or matrix.ndim < levels:
        return matrix, None
    stored = matrix.tocoo(copy=True)
    stored.sum_duplicates()
    coordinates = getattr(stored, "coords", None) or (stored.row, stored.col)
    return stored.data, list(map(str, np.stack(coordinates[-levels:], 1).ravel().tolist()))
