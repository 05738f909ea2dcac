"""An Arrow column as rows to encode, with no work for each row."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._settings import Settings
from .._work import MESSAGE_ROWS, ArrayRows, Counts, Texts, starts_of
from . import arrow_values
from .arrow_columns import Column, Selection, Strings, spanned

# Halving a stretch in search of its odd rows is worth it only above this many rows.
_FEW_ROWS = 16


class _Irregular(Exception):
    """Some row has a missing value, or a shape of its own."""


def stretches(column: Column, settings: Settings) -> Iterator[ArrayRows | Sequence[Any]]:
    """Rows where they are regular, and between them the values of the others."""
    for start in range(0, column.length, MESSAGE_ROWS):
        yield from _stretch(column, start, min(start + MESSAGE_ROWS, column.length), settings)


def _stretch(
    column: Column, start: int, stop: int, settings: Settings
) -> Iterator[ArrayRows | Sequence[Any]]:
    try:
        rows = _rows(column, slice(start, stop), settings)
    except _Irregular:
        rows = None
    if rows is not None:
        yield rows
    elif stop - start <= _FEW_ROWS:
        yield arrow_values.values(column, slice(start, stop))
    else:
        yield from _stretch(column, start, (start + stop) // 2, settings)
        yield from _stretch(column, (start + stop) // 2, stop, settings)


def _rows(column: Column, at: Selection, settings: Settings) -> ArrayRows:
    levels = len(settings.dimensions.mapped)
    if not levels or column.is_tensor:
        return ArrayRows.of(settings, _dense(column, at))
    if _depth(column) > levels + len(settings.dimensions.indexed) and settings.dimensions.complete:
        return ArrayRows.of(settings, _dense(column, at))

    # Each level of lists or maps gives one label to all the blocks below it.
    starts: Counts | None = None
    keys: list[Strings | Counts] = []
    for _ in range(levels):
        column, at = _present(column, at)
        if not column.is_list:
            raise _Irregular
        firsts, counts = column.spans(at)
        at, before = spanned(firsts, counts), starts_of(counts)
        starts = before if starts is None else before[starts]
        keys = [_repeated(level, counts) for level in keys]
        if column.is_map:
            _present(column.children[0], at)
            key, column = column.children[0].children
            keys.append(_keys(*_present(key, at)))
        else:
            column = column.children[0]
            if levels > 1:
                keys.append(np.arange(before[-1]) - np.repeat(before[:-1], counts))
    assert starts is not None
    return ArrayRows(settings, _dense(column, at), np.diff(starts), _labels(keys) if keys else None)


def _depth(column: Column) -> int:
    if column.is_map:
        return 1 + _depth(column.children[0].children[1])
    return 1 + _depth(column.children[0]) if column.is_list else 0


def _present(column: Column, at: Selection) -> tuple[Column, Selection]:
    if column.missing(at) is not None:
        raise _Irregular
    return _present(*column.decoded(at)) if column.has_dictionary else (column, at)


def _dense(column: Column, at: Selection) -> NDArray[Any]:
    column, at = _present(column, at)
    if column.is_number:
        return column.numbers(at)
    if not column.is_list or column.is_map:
        raise _Irregular
    starts, lengths = column.spans(at)
    if not len(lengths) or lengths.min() != lengths.max():
        raise _Irregular
    items = _dense(column.children[0], spanned(starts, lengths))
    lists = items.reshape(len(lengths), lengths[0], *items.shape[1:])
    return column.as_tensors(lists) if column.is_tensor else lists


def _keys(column: Column, at: Selection) -> Strings | Counts:
    if column.is_text:
        return column.strings(at)
    if column.is_number and (numbers := column.numbers(at)).dtype.kind in "iu":
        return numbers
    raise _Irregular


def _repeated(keys: Strings | Counts, counts: Counts) -> Strings | Counts:
    if isinstance(keys, Strings):
        return Strings(keys.data, np.repeat(keys.starts, counts), np.repeat(keys.lengths, counts))
    return np.repeat(keys, counts)


def _labels(keys: list[Strings | Counts]) -> Texts | Counts:
    """Block after block, from a level after the other."""
    small = [level for level in keys if not isinstance(level, Strings) and _fits(level)]
    if len(small) == len(keys):
        return np.stack([level.astype(np.uint32) for level in small], 1).ravel()
    levels = [level if isinstance(level, Strings) else _digits(level) for level in keys]
    texts = [level.data[spanned(level.starts, level.lengths)] for level in levels]
    lengths = np.stack([level.lengths for level in levels])
    if len(levels) == 1:
        return Texts(texts[0].data, lengths[0])
    starts = starts_of(lengths.ravel())[:-1].reshape(lengths.shape)
    text = np.concatenate(texts)[spanned(starts.T.ravel(), lengths.T.ravel())]
    return Texts(text.data, lengths.T.ravel())


def _fits(numbers: Counts) -> bool:
    return int(numbers.min(initial=0)) >= 0 and int(numbers.max(initial=0)) < 2**32


def _digits(numbers: Counts) -> Strings:
    padded = numbers.astype("S21")
    return Strings(padded.view(np.uint8), 21 * np.arange(len(padded)), np.char.str_len(padded))
