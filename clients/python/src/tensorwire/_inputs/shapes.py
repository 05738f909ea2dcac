"""The two shapes that containers with labels are brought into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import unsupported

EXACT_INTEGERS = 2**53
"""A double holds every integer up to this."""


@dataclass(frozen=True)
class Entries:
    """As a dict, but a key may come twice, which the codec then refuses."""

    labels: Sequence[Any]
    values: Any


class Axis(NamedTuple):
    """The names and labels along one axis.

    Attributes:
        names: One for each level of the keys, where a level with no name has None.
        keys: A label, or with several levels a tuple, for each position. None if it has none.
    """

    names: tuple[Any, ...] = (None,)
    keys: Any = None


@dataclass(frozen=True)
class Grid:
    """An array whose axes have names and labels. It may be masked, or hold objects."""

    values: NDArray[Any]
    axes: tuple[Axis, ...]


def side_by_side(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The columns of a table as a matrix, of one type that holds them all."""
    masked = any(isinstance(column, np.ma.MaskedArray) for column in columns)
    matrix: NDArray[Any] = np.ma.stack(columns, 1) if masked else np.stack(columns, 1)
    if matrix.dtype.kind == "f":
        for column in columns:
            if column.dtype.kind in "iu":
                refuse_rounding(np.ma.compressed(column[abs(column * 1.0) >= EXACT_INTEGERS]))
    return matrix


def refuse_rounding(value: Any) -> None:
    """For integers, at any depth, that numpy has turned into doubles beside other numbers."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iu":
        value = value.tolist()
    if isinstance(value, list | tuple):
        for item in value:
            refuse_rounding(item)
    elif isinstance(value, int) and float(value) != value:
        raise unsupported(
            f"numpy would round {value} to go with the other numbers; give them all one type first"
        )
