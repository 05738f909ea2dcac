"""A table, or a column, in slices that each fill a message."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from arro3.core import DataType, Field, RecordBatch, Schema, Table

from .. import _arrow
from .._errors import unsupported
from .._work import MESSAGE_BYTES, MESSAGE_ROWS, kept

_AHEAD_BYTES = 2 * MESSAGE_BYTES


@dataclass(frozen=True, eq=False)
class Slice:
    """Some rows.

    Attributes:
        first_row: The number of rows before these.
        plain: For each column, what it is to be sent as, unless that is what it is.
    """

    table: Table
    first_row: int
    plain: list[Field | None]

    def __len__(self) -> int:
        return self.table.num_rows

    def part(self, start: int, stop: int) -> Self:
        return type(self)(self.table.slice(start, stop - start), self.first_row + start, self.plain)

    @kept
    def stream(self) -> list[bytes]:
        """As the parts of Arrow IPC."""
        schema, batches = self.table.schema, self.table.to_batches()
        if any(self.plain):
            schema = Schema([plain or schema.field(n) for n, plain in enumerate(self.plain)])
            batches = [self._compacted(batch, schema) for batch in batches]
        return _arrow.written(schema, batches)

    def _compacted(self, batch: RecordBatch, schema: Schema) -> RecordBatch:
        columns = zip(batch.columns, self.plain, strict=True)
        arrays = [_arrow.compacted(own, plain) if plain else own for own, plain in columns]
        return RecordBatch(arrays, schema=schema)

    @kept
    def size(self) -> int:
        return sum(map(len, self.stream))


def batches_of(table: Any) -> tuple[Schema, Iterator[RecordBatch]]:
    field, chunks = _arrow.chunks_of(table)
    if not DataType.is_struct(field.type):
        raise unsupported("this is one column, and documents come from a table")

    def batches() -> Iterator[RecordBatch]:
        for chunk in chunks:
            if chunk.null_count:
                raise unsupported("a whole row of the table is null")
            if len(chunk):
                yield RecordBatch.from_struct_array(chunk)

    return Schema(field.type.fields), batches()


def of_table(table: Any) -> Iterator[Slice]:
    """A table with no rows gives one slice, for its columns to be checked."""
    return _slices(*batches_of(table))


def of_column(column: Any) -> Iterator[Slice]:
    field, chunks = _arrow.chunks_of(column)
    schema = Schema([field.with_nullable(True)])
    batches = (RecordBatch([chunk], schema=schema) for chunk in chunks if len(chunk))
    return filter(len, _slices(schema, batches))


def _slices(schema: Schema, batches: Iterator[RecordBatch]) -> Iterator[Slice]:
    """Only writing rows tells their size, so each slice is a guess from the one before."""
    plain = [_arrow.plain_field(schema.field(n)) for n in range(len(schema))]
    first_row, wanted, ahead = 0, 0, _AHEAD_BYTES
    while held := _gathered(batches, ahead):
        whole = Slice(Table.from_batches(held, schema=schema), first_row, plain)
        claimed, start, size = sum(batch.nbytes for batch in held), 0, 0
        wanted = wanted or _fitting(len(whole), claimed)
        while start < len(whole):
            part = whole.part(start, min(start + wanted, len(whole)))
            wanted = _fitting(len(part), part.size)
            if part.size <= MESSAGE_BYTES or len(part) == 1:
                yield part
                start, size = start + len(part), size + part.size
        first_row += len(whole)
        # A batch that is a slice claims the buffers of its whole table.
        ahead = _AHEAD_BYTES * max(claimed // size, 1)
    if not first_row:
        yield Slice(Table.from_batches([], schema=schema), 0, plain)


def _fitting(rows: int, size: int) -> int:
    """With room for the next rows to be larger, which is likelier the fewer they are."""
    fitting = MESSAGE_BYTES * rows / max(size, 1)
    return min(max(int(0.99 * fitting - math.sqrt(fitting) / 2), 1), MESSAGE_ROWS)


def _gathered(batches: Iterator[RecordBatch], most: int) -> list[RecordBatch]:
    """Small batches share their messages."""
    held, rows, size = [], 0, 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= MESSAGE_ROWS or size >= most:
            break
    return held
