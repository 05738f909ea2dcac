"""Arrow's arrays as numpy's where they are regular, and as lists and entries where not."""

from typing import Any

import numpy as np

from .._errors import unsupported
from .._work import split
from .arrow_columns import Column, Selection, chunks_of, positions, spanned
from .shapes import Axis, Entries, Grid, side_by_side


def whole(value: Any) -> Any:
    chunks = [chunk for chunk in chunks_of(value) if chunk.length]
    if chunks and is_table(chunks[0]):
        grids = [table(chunk) for chunk in chunks]
        return Grid(_joined([grid.values for grid in grids]), grids[0].axes)
    return _joined([values(chunk, slice(0, chunk.length)) for chunk in chunks])


def is_table(column: Column) -> bool:
    fields = column.children if column.is_struct else []
    return bool(fields) and all(field.is_number and not field.has_dictionary for field in fields)


def table(column: Column) -> Grid:
    at = slice(0, column.length)
    matrix = side_by_side([values(field, at) for field in column.children])
    if (missing := column.missing(at)) is not None:
        matrix = np.ma.array(matrix, mask=np.broadcast_to(missing[:, None], matrix.shape))
    return Grid(matrix, (Axis(), Axis(keys=[field.name for field in column.children])))


def values(column: Column, at: Selection) -> Any:
    """An array, which may be masked, or a list with None for what is missing."""
    missing = column.missing(at)
    if column.is_number and not column.has_dictionary:
        numbers = column.numbers(at)
        return numbers if missing is None else np.ma.array(numbers, mask=missing)
    if missing is not None:
        present = iter(() if missing.all() else values(column, positions(at)[~missing]))
        return [None if gone else next(present) for gone in missing.tolist()]
    if column.has_dictionary:
        return values(*column.decoded(at))
    if column.is_list:
        return _lists(column, at)
    if column.is_text or column.is_bytes:
        data, starts, lengths = column.strings(at)
        parts = split(data[spanned(starts, lengths)].tobytes(), lengths.tolist())
        return list(map(bytes.decode, parts)) if column.is_text else parts
    if column.is_struct:
        names = [field.name for field in column.children]
        fields = [values(field, at) for field in column.children]
        return [Entries(names, [field[n] for field in fields]) for n in range(len(positions(at)))]
    if column.format == "n":
        return []
    raise unsupported(f"the Arrow type {column.format!r} holds no cells; cast it to floats")


def _lists(column: Column, at: Selection) -> Any:
    starts, lengths = column.spans(at)
    inner, counts = spanned(starts, lengths), lengths.tolist()
    if column.is_map:
        keys, items = (values(field, inner) for field in column.children[0].children)
        return list(map(Entries, split(keys, counts), split(items, counts)))
    items = values(column.children[0], inner)
    if not isinstance(items, np.ndarray) or len(set(counts)) != 1:
        return split(items, counts)
    lists = items.reshape(len(counts), counts[0], *items.shape[1:])
    return column.as_tensors(lists) if column.is_tensor else lists


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if (
        len({part.shape[1:] if isinstance(part, np.ndarray) else n for n, part in enumerate(parts)})
        != 1
    ):
        return [item for part in parts for item in part]
    masked = any(isinstance(part, np.ma.MaskedArray) for part in parts)
    return np.ma.concatenate(parts) if masked else np.concatenate(parts)  # type: ignore[no-untyped-call]
