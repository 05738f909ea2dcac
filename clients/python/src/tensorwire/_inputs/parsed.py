"""The cells of parsed hits as they are. To write them out as JSON again would take far longer."""

import struct
from itertools import chain, compress, starmap
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._settings import Settings

_TYPE, _VALUES = itemgetter("type"), itemgetter("values")


def dense(items: Any, settings: Settings) -> tuple[Settings, list[str] | NDArray[Any]] | None:
    """The settings with their type, and their hex or their numbers, if all are in one short form."""
    if type(items) is not list or not items or settings.format not in (None, "json", "object"):
        return None
    try:
        if type(items[0]) is dict:
            (own,) = set(map(_TYPE, items))
            if set(map(len, items)) != {2} or settings.type not in ("", own):
                return None
            settings, items = settings._replace(type=own), list(map(_VALUES, items))
        elif type(items[0]) is not list:
            return None
        mapped, indexed, sizes, _ = settings.dimensions
        # Cells lie in the order of the sorted names.
        if mapped or not indexed or not all(sizes) or list(indexed) != sorted(indexed):
            return None
        if set(map(type, items)) == {str}:
            # The hex format may have space around it, and JSON's hex may not.
            is_bare = all(map(str.isascii, items)) and items == list(map(str.strip, items))
            return (settings, items) if is_bare else None
        # These also say how a number in text becomes a cell.
        options = settings.conversion
        if options.rounding or options.saturate or options.reinterpret:
            return None
        return settings, _numbers(items, sizes)
    except (KeyError, TypeError, ValueError, OverflowError, struct.error):
        return None


def _numbers(rows: list[Any], sizes: tuple[Any, ...]) -> NDArray[Any]:
    shape = len(rows), *sizes
    for depth, size in enumerate(sizes):
        rows = list(chain.from_iterable(rows)) if depth else rows
        if set(map(type, rows)) != {list} or set(map(len, rows)) != {size}:
            raise ValueError("the lists do not have the type's shape")
    # numpy would take None for NaN, and text for a number.
    data = b"".join(starmap(struct.Struct(f"<{sizes[-1]}d").pack, rows))
    numbers = np.frombuffer(data, "<f8").reshape(len(rows), -1)
    suspects = compress(rows, ((numbers == 0) | (numbers == 1)).any(1).tolist())
    if bool in map(type, chain.from_iterable(suspects)):
        raise ValueError("true and false are no cells")
    return numbers.reshape(shape)
