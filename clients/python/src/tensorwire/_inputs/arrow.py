"""Arrow's values as numpy's where they are regular, and as lists and entries where not.

This is for one tensor, for labels and for encoded items. The engine reads a column of tensors.
"""

import json
from typing import Any

import numpy as np
from arro3.core import Array, DataType, list_flatten, list_offsets, struct_field

from .. import _arrow
from .._errors import unsupported
from .._work import split
from .shapes import Axis, Entries, Grid, side_by_side

# Types by their names in Arrow's C interface.
_NUMBERS = frozenset("bcCsSiIlLefg")
_AS_PYTHON = "n", "u", "U", "z", "Z", "w:"


def whole(value: Any) -> Any:
    chunks = list(filter(len, _arrow.chunks_of(value)[1]))
    if chunks and all(map(is_table, chunks)):
        grids = list(map(table, chunks))
        return Grid(_joined([grid.values for grid in grids]), grids[0].axes)
    return _joined(list(map(values, chunks)))


def is_table(array: Array) -> bool:
    members = _arrow.layout_of(array.field).children if DataType.is_struct(array.type) else ()
    kinds = {None if member.dictionary else member.format for member in members}
    return bool(kinds) and kinds <= _NUMBERS and not array.null_count


def table(array: Array) -> Grid:
    names, columns = _members(array)
    return Grid(side_by_side(columns), (Axis(), Axis(keys=names)))


def values(array: Array) -> Any:
    """An array, which may be masked, or a list with None for what is missing."""
    if plain := _arrow.plain_field(array.field):
        array = _arrow.compacted(array, plain)
    layout = _arrow.layout_of(array.field)
    if layout.format in _NUMBERS:
        return _masked(array) if array.null_count else array.to_numpy()
    if layout.format.startswith(_AS_PYTHON):
        return array.to_pylist()
    if array.null_count:
        return [
            values(array.slice(n, 1))[0] if array[n].is_valid else None for n in range(len(array))
        ]
    if layout.format == "+s":
        names, columns = _members(array)
        return [Entries(names, [column[n] for column in columns]) for n in range(len(array))]
    if layout.format.startswith(("+l", "+L", "+w", "+m")):
        return _lists(_arrow.as_list(array) if layout.format == "+m" else array, layout)
    raise unsupported(f"the Arrow type {layout.format!r} holds no cells; cast it to floats")


def _masked(array: Array) -> Any:
    items, dtype = array.to_pylist(), array.slice(0, 0).to_numpy().dtype
    mask = [item is None for item in items]
    return np.ma.array([0 if item is None else item for item in items], dtype, mask=mask)


def _members(array: Array) -> tuple[list[str], list[Any]]:
    names = [field.name for field in array.type.fields]
    return names, [values(struct_field(array, n)) for n in range(len(names))]


def _lists(array: Array, layout: Any) -> Any:
    size, inner = array.type.list_size, list_flatten(array)
    counts = (
        np.diff(list_offsets(array).to_numpy()).tolist() if size is None else [size] * len(array)
    )
    # Some libraries spell a map as a list of its entries.
    if layout.format == "+m" or [own.name for own in layout.child(0).children] == ["key", "value"]:
        if inner.null_count:
            raise unsupported("an entry of the map is missing")
        return list(map(Entries, *(split(column, counts) for column in _members(inner)[1])))
    items = values(inner)
    if not isinstance(items, np.ndarray) or len(set(counts)) != 1:
        return split(items, counts)
    lists = items.reshape(len(counts), counts[0], *items.shape[1:])
    metadata = dict(layout.metadata or {})
    if metadata.get(b"ARROW:extension:name") != b"arrow.fixed_shape_tensor":
        return lists
    stated = json.loads(metadata[b"ARROW:extension:metadata"])
    order = stated.get("permutation") or range(len(stated["shape"]))
    return lists.reshape(len(lists), *stated["shape"]).transpose(0, *(n + 1 for n in order))


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    shapes = {part.shape[1:] if isinstance(part, np.ndarray) else n for n, part in enumerate(parts)}
    if len(shapes) != 1:
        return [item for part in parts for item in part]
    masked = any(isinstance(part, np.ma.MaskedArray) for part in parts)
    return np.ma.concatenate(parts) if masked else np.concatenate(parts)  # type: ignore[no-untyped-call]
