"""Rows to encode have one length. `pack_bits` pads and `truncate` cuts, so the codec may take others."""

import math
from collections.abc import Iterable, Iterator

import grpc

from .._errors import TensorwireError, in_row
from .._work import ArrayRows
from .array_rows import Piece


class OneLength:
    """Passes rows on, up to the first whose length is another. That one's own error comes first."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces = pieces
        self._error: TensorwireError | None = None

    def __iter__(self) -> Iterator[Piece]:
        row, first = 0, None
        for piece in self._pieces:
            if (length := _length(piece)) is not None:
                first = length if first is None else first
                if length != first:
                    self._error = in_row(_unlike(length, first), row)
                    yield piece.item(0) if isinstance(piece, ArrayRows) else piece
                    return
            yield piece
            row += len(piece) if isinstance(piece, ArrayRows) else 1

    def check(self) -> None:
        if self._error is not None:
            raise self._error


def _length(piece: Piece) -> int | None:
    """The elements of a dense row, or those along the last axis of a mixed one that has any."""
    if isinstance(piece, TensorwireError):
        return None
    dimensions, shape = piece.settings.dimensions, piece.elements.shape
    if dimensions.mapped:
        return shape[-1] if dimensions.indexed and len(shape) > 1 and piece.elements.size else None
    if isinstance(piece, ArrayRows):
        return math.prod(shape[1:]) if len(piece) else None
    return math.prod(shape)


def _unlike(length: int, first: int) -> TensorwireError:
    message = f"its length is {length}, but the rows before it have {first}; use encode_batch"
    return TensorwireError(grpc.StatusCode.INVALID_ARGUMENT, "TYPE_MISMATCH", message)
