"""What calls return."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._errors import unsupported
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


@dataclass(frozen=True)
class Target:
    """A field or a query's input: its type as a schema has it, and the column that fills it."""

    type: str
    column: str


@dataclass(frozen=True)
class MappingInfo:
    """What a mapping fills, and from where.

    Attributes:
        digest: Of the texts that it was read from. It changes when any of them does.
        update: Whether it makes updates where a call does not say.
    """

    name: str
    digest: str
    document_type: str
    namespace: str
    update: bool
    fields: dict[str, Target]
    inputs: dict[str, Target]

    @classmethod
    def of(cls, *parts: Any) -> Self:
        """The last two are lists of a name, a type and a column."""
        fields, inputs = ({name: Target(*own) for name, *own in targets} for targets in parts[5:])
        name, digest, document_type, namespace, update = parts[:5]
        return cls(name, digest, document_type, namespace, update, fields, inputs)


@dataclass(frozen=True, eq=False)
class DecodedRows:
    """Tensors of one type, from one buffer.

    Attributes:
        array: It may be read-only or unaligned, but those of the tensors are not.
        header: With the labels of all, and a shape whose axis 0 counts the tensors, or with
            `block_counts` their blocks.
    """

    header: TensorHeader
    array: NDArray[Any]
    block_counts: Sequence[int] = ()

    def __iter__(self) -> Iterator[Tensor]:
        header, each = self.header, len(self.header.mapped_dimensions)
        array = np.require(self.array, requirements=("W", "A"))
        if not each:
            for row in range(len(array)):
                yield tensor_of(header, array[row, ...], [])
            return
        for start, stop in pairwise(accumulate(self.block_counts, initial=0)):
            yield tensor_of(header, array[start:stop], header.labels[start * each : stop * each])


def array_of(header: TensorHeader, data: Any) -> NDArray[Any]:
    """A view of `data`."""
    try:
        return np.frombuffer(data, header.dtype).reshape(header.shape)
    except ValueError as error:
        raise unsupported(f"numpy cannot hold {header.type}: {error}") from error


def tensor_of(header: TensorHeader, array: NDArray[Any], labels: Sequence[str]) -> Tensor:
    return Tensor(
        array,
        header.type,
        indexed_dimensions=header.indexed_dimensions,
        mapped_dimensions=header.mapped_dimensions,
        labels=labels,
        cell_type=header.cell_type,
    )
