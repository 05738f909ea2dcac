"""Matches the named axes of a grid with the dimensions of a type."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from .._errors import unsupported
from .._settings import Dimensions
from . import labels
from .shapes import Axis, Grid


def arranged(grid: Grid, dimensions: Dimensions) -> tuple[Grid, list[int]]:
    """The grid with its axes in the order of the dimensions, mapped ones first.

    Also gives the place among the dimensions of each level of those axes. A level goes to the
    dimension that has its name, and the others fill what is left in order.
    """
    wanted = (*dimensions.mapped, *dimensions.indexed)
    values = grid.values
    axes = [*grid.axes, *[Axis()] * (values.ndim - len(grid.axes))]
    if not dimensions.mapped:
        axes = [axis if len(axis.names) == 1 else Axis() for axis in axes]
    while (
        dimensions.complete
        and sum(len(axis.names) for axis in axes[1:]) >= len(wanted) > 0
        and len(values) == 1
        and not set(axes[0].names) & set(wanted)
    ):
        values, axes = values[0], axes[1:]

    places = iter(_places([name for axis in axes for name in axis.names], wanted))
    each = [[next(places) for _ in axis.names] for axis in axes]
    order = sorted(range(len(axes)), key=lambda n: min(each[n]))
    grid = Grid(values.transpose(order), tuple(axes[n] for n in order))
    return grid, [place for n in order for place in each[n]]


def _places(names: Sequence[Any], wanted: Sequence[str]) -> list[int]:
    named = [wanted.index(name) if name in wanted else None for name in names]
    if len({place for place in named if place is not None}) + named.count(None) < len(names):
        raise unsupported(f"the value's axes {names} have the same dimension twice")
    free = (place for place in range(len(names) + len(wanted)) if place not in named)
    return [next(free) if place is None else place for place in named]


def addresses(grid: Grid, axes: int, places: Sequence[int]) -> list[str]:
    """The labels of each position in the leading axes, in the order of their places."""
    each = []
    for axis, size in zip(grid.axes[:axes], grid.values.shape, strict=False):
        levels = len(axis.names)
        flat = labels.flat(range(size) if axis.keys is None else labels.listed(axis.keys), levels)
        if axes == levels == 1:
            return flat
        each.append(list(zip(*(flat[level::levels] for level in range(levels)), strict=True)))
    order = sorted(range(len(places)), key=places.__getitem__)
    joined = (sum(parts, ()) for parts in product(*each))
    return [address[level] for address in joined for level in order]
