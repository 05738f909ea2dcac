"""What calls return."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._options import CellType


@dataclass(frozen=True, eq=False)
class Tensor:
    """An array with its names and labels: what `decode` returns, and `encode` also takes.

    Attributes:
        array: The elements. With mapped dimensions, axis 0 counts the blocks.
        type: The Vespa type, such as "tensor<float>(token{},x[4])".
        indexed_dimensions: A name for each axis, after the axis of blocks if there is one.
        mapped_dimensions: The names of the dimensions that have labels.
        labels: Block after block, one label per mapped dimension.
        cell_type: How Vespa stores a cell.
    """

    array: NDArray[Any]
    type: str = ""
    _: KW_ONLY
    indexed_dimensions: Sequence[str] = ()
    mapped_dimensions: Sequence[str] = ()
    labels: Sequence[str] = ()
    cell_type: CellType | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape


@dataclass(frozen=True)
class TensorHeader:
    """All of a `Tensor` but its elements, which `decode_stream` gave to a writer."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    type: str
    indexed_dimensions: Sequence[str]
    mapped_dimensions: Sequence[str]
    labels: Sequence[str]
    cell_type: CellType


@dataclass(frozen=True)
class Inspection:
    """A summary of an encoded tensor.

    `min`, `max` and `sum` cover the finite cells, and are None if there are none. `trace` is
    None unless the tensor is a square dense matrix.
    """

    type: str
    cell_count: int
    block_count: int
    nan_count: int
    infinite_count: int
    zero_count: int
    min: float | None
    max: float | None
    sum: float | None
    trace: float | None
