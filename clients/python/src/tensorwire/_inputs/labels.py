"""Labels as the flat list of text that the codec takes."""

import math
import operator
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from .._errors import unsupported
from .containers import opened
from .shapes import Grid


def listed(keys: Any) -> Sequence[Any]:
    """Labels in any container that has an order."""
    if isinstance(keys, list | tuple):
        return keys
    if hasattr(keys, "nlevels"):
        return list(keys)
    values = opened(keys)
    values = values.values if isinstance(values, Grid) else values
    if isinstance(values, np.ndarray) and values.ndim:
        values = values.tolist()
    # A str is a sequence of its letters, and a set has no order to match the array's.
    if not isinstance(values, list):
        raise unsupported(f"labels must be a list, not a {type(keys).__name__}")
    return values


def flat(keys: Sequence[Any], levels: int) -> list[str]:
    """Keys are labels, or else tuples of `levels` labels."""
    kinds = set(map(type, keys))
    if kinds <= {str}:
        return list(keys)
    if kinds <= {int}:
        return list(map(str, keys))
    if not all(issubclass(kind, tuple | list) for kind in kinds):
        return [text_of(key, n) for n, key in enumerate(keys)]
    if set(map(len, keys)) != {levels}:
        raise unsupported(f"each tuple of labels must have {levels}, one for each mapped dimension")
    return [text_of(key, n // levels) for n, key in enumerate(chain.from_iterable(keys))]


def text_of(key: Any, block: int) -> str:
    if isinstance(key, str):
        return str.__str__(key)
    if opened(key) is None or isinstance(key, float) and math.isnan(key):
        raise unsupported(f"at index {block}: one of the labels is missing")
    # There is no one way to write True or 1.0, and Vespa would not match another.
    if isinstance(key, bool | np.bool_) or not hasattr(key, "__index__"):
        raise unsupported(f"labels must be str or int, and {key!r:.80} is a {type(key).__name__}")
    return str(operator.index(key))


def size_of(labels: Sequence[str]) -> int:
    """In UTF-8."""
    try:
        return len("".join(labels).encode())
    except UnicodeEncodeError as error:
        raise unsupported(f"labels must be valid Unicode: {error}") from error
