"""Rows to encode have one length. `pack_bits` pads and `truncate` cuts, so the codec may take others."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import grpc

from .._errors import TensorwireError, in_row
from .._settings import Settings
from .._work import Array, ArrayRows
from .array_rows import Piece
from .columns import ColumnRows


class OneLength:
    """Passes rows on, until one is known to have another length."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces = pieces
        # The first row of each length. Those of a column are known only from their replies.
        self._rows: dict[int, int] = {}

    def __iter__(self) -> Iterator[Piece]:
        row = 0
        for piece in self._pieces:
            if isinstance(piece, ColumnRows):
                piece = replace(piece, saw=partial(self._saw, piece.settings))
            elif not isinstance(piece, TensorwireError) and (shape := _shape(piece)) is not None:
                self._saw(piece.settings, row, shape)
            if len(self._rows) > 1:
                # Its own error comes first.
                yield piece.item(0) if isinstance(piece, ArrayRows | ColumnRows) else piece
                return
            yield piece
            row += len(piece) if isinstance(piece, ArrayRows | ColumnRows) else 1

    def _saw(self, settings: Settings, row: int, shape: Sequence[int]) -> None:
        """A length is the elements of a dense row, or those along the last axis of a mixed one."""
        dimensions = settings.dimensions
        if not dimensions.mapped or (dimensions.indexed and shape and all(shape)):
            length = shape[-1] if dimensions.mapped else math.prod(shape)
            self._rows[length] = min(row, self._rows.get(length, row))

    def check(self, before: float = math.inf) -> None:
        if len(self._rows) > 1:
            first, other, *_ = sorted(self._rows, key=self._rows.__getitem__)
            if self._rows[other] < before:
                raise in_row(_unlike(other, first), self._rows[other]) from None


def _shape(piece: Array | ArrayRows) -> Sequence[int] | None:
    """That of a dense row or of a block, if there is one."""
    shape = piece.elements.shape
    if not piece.settings.dimensions.mapped and isinstance(piece, Array):
        return shape
    return shape[1:] if shape and shape[0] else None


def _unlike(length: int, first: int) -> TensorwireError:
    message = f"its length is {length}, but the rows before it have {first}; use encode_batch"
    return TensorwireError(grpc.StatusCode.INVALID_ARGUMENT, "TYPE_MISMATCH", message)
