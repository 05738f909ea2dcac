"""An Arrow column as rows for a server, which reads it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from .._errors import TensorwireError, reading
from .._settings import Settings
from .._work import MESSAGE_BYTES, Array
from . import arrow, tables, tensors


@dataclass(frozen=True, eq=False)
class ColumnRows:
    """Those of one message.

    Attributes:
        saw: Is told the number and the shape of each row that starts a run, once a reply has them.
    """

    settings: Settings
    slice: tables.Slice
    saw: Callable[[int, Sequence[int]], None] | None = None

    def __len__(self) -> int:
        return len(self.slice)

    def part(self, start: int, stop: int) -> Self:
        return replace(self, slice=self.slice.part(start, stop))

    def item(self, row: int) -> Array | TensorwireError:
        try:
            with reading():
                (value,) = _values(self.slice.part(row, row + 1))
            array = tensors.tensor(value, self.settings, None)
        except TensorwireError as error:
            return error
        if self.saw and array.elements.size:
            has_blocks = bool(self.settings.dimensions.mapped)
            self.saw(self.slice.first_row + row, array.elements.shape[has_blocks:])
        return array


def stretches(column: Any, settings: Settings) -> Iterator[ColumnRows | Sequence[Any]]:
    """A row that is too large for a message comes as its value."""
    for part in tables.of_column(column):
        yield ColumnRows(settings, part) if part.size <= MESSAGE_BYTES else _values(part)


def _values(part: tables.Slice) -> Any:
    return [value for chunk in part.table.column(0).chunks for value in arrow.values(chunk)]
