"""What `decode_documents` returns."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._elements import DTYPES
from ._results import Tensor
from ._settings import settings_of

Rows = NDArray[Any] | list[Tensor | None]
Stacked = tuple[str, Any, str, list[int], tuple[str, list[int], list[int], list[str]] | None]
"""A column's name, and its elements with their type and shape. A mapped one also has its tensor
type, the rows that lack it, each row's number of blocks, and their labels."""


class Table(Protocol):
    def __len__(self) -> int: ...
    def stream(self) -> object: ...
    def ids(self) -> list[str]: ...
    def fields(self) -> dict[str, list[Any]]: ...
    def scores(self) -> Any: ...
    def stacked(self) -> list[Stacked]: ...
    def missing(self) -> list[tuple[str, list[int]]]: ...


class Hits:
    """The hits of a result, or the documents of a page or a visit, by column.

    As an Arrow table it is what `tensorwire extract` writes. Each attribute is made at its first use.

    Attributes:
        incomplete: Whether the result is degraded, or the last page has a continuation token.
        warnings: Such as of a field that the schema lacks.
        digest: That of the mapping.
    """

    def __init__(
        self, table: Table, incomplete: bool, warnings: Sequence[str], digest: str
    ) -> None:
        self.incomplete, self.warnings, self.digest = incomplete, warnings, digest
        self._table = table
        self._ids: list[str] | None = None
        self._fields: dict[str, list[Any]] | None = None
        self._tensors: dict[str, Rows] | None = None

    def __len__(self) -> int:
        return len(self._table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.stream()

    @property
    def ids(self) -> list[str]:
        """Each document's id, or the hit's own where its summary has none."""
        if self._ids is None:
            self._ids = self._table.ids()
        return self._ids

    @property
    def relevance(self) -> NDArray[np.float64]:
        """Each hit's score. A document that is no hit has NaN."""
        return np.frombuffer(self._table.scores())

    @property
    def fields(self) -> dict[str, list[Any]]:
        """The fields that are no tensors, with None for a document that lacks one."""
        if self._fields is None:
            self._fields = self._table.fields()
        return self._fields

    @property
    def tensors(self) -> dict[str, Rows]:
        """The tensor fields, and the features under names such as "matchfeatures.bm25(title)".

        A dense one is an array whose axis 0 counts the documents. Those that lack it have NaN, or
        0 for int8. A mapped one is a list, with None for those that lack it.
        """
        if self._tensors is None:
            tensors: dict[str, Rows] = {}
            for name, data, elements, shape, blocks in self._table.stacked():
                array: NDArray[Any] = np.ndarray(shape, DTYPES[elements], data)
                tensors[name] = _mapped(array, *blocks) if blocks else array
            self._tensors = tensors
        return self._tensors

    @property
    def missing(self) -> dict[str, NDArray[np.bool_]]:
        """For each of `tensors`, which documents lack it."""
        rows = np.arange(len(self))
        return {name: np.isin(rows, lacking) for name, lacking in self._table.missing()}


def _mapped(
    blocks: NDArray[Any], type: str, missing: list[int], counts: list[int], labels: list[str]
) -> list[Tensor | None]:
    mapped, indexed, _, _ = settings_of("Decode", type, None, {}).dimensions
    tensors: list[Tensor | None] = []
    end = 0
    for count in counts:
        start, end = end, end + count
        own = labels[start * len(mapped) : end * len(mapped)]
        tensors.append(
            Tensor(
                blocks[start:end],
                type,
                indexed_dimensions=indexed,
                mapped_dimensions=mapped,
                labels=own,
            )
        )
    for row in missing:
        tensors[row] = None
    return tensors
