"""What a task of Spark's or Ray's does with its batches: it cuts them, and calls the codec."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._client import Client
from ._documents import Documents, offsets_of
from ._embedded import Embedded
from ._errors import TensorwireError, reworded, unsupported

Codec = Embedded | Client

OPERATIONS = pa.schema([(name, pa.large_string()) for name in ("id", "operation", "error")])
# A step's rows and its result each take about this, so both stay in the cache.
_STEP_BYTES = 1 << 20
# What small rows give says little about those after them.
_FIRST_ROWS, _MAX_ROWS = 16, 4096
# The codec counts within a step, which means nothing to the job's owner.
_PLACE = re.compile(r"^(?:row|line) \d+(, |: )")


class _Steps:
    """Gives `work` as many rows at a time as keep its input and its result small."""

    def __init__(self) -> None:
        self._rows = _FIRST_ROWS

    def run(self, batch: Any, work: Callable[[Any, int], pa.Table]) -> Iterator[pa.Table]:
        start = 0
        while start < len(batch):
            rows = batch.slice(start, self._rows)
            while len(rows) > 1 and rows.nbytes > 4 * _STEP_BYTES:
                rows = rows.slice(0, len(rows) // 2)
            result = work(rows, start)
            start += len(rows)
            fitting = len(rows) * _STEP_BYTES // max(result.get_total_buffer_size(), 1)
            self._rows = max(1, min(fitting, 16 * self._rows, _MAX_ROWS))
            yield result


class _Job:
    """It is made on the driver, and each task has a pickled copy."""

    def __init__(self, codec: Codec, mapping: str, **options: Any) -> None:
        if not isinstance(codec, Codec):
            raise unsupported(f"the codec is an Embedded or a Client, not {type(codec).__name__}")
        self._codec, self._mapping, self._options = codec, mapping, options
        self._steps = _Steps()

    def _pin(self, result: Any) -> None:
        """A server's mappings may change during the job, and its partitions must not differ."""
        self._options["digest"] = result.digest


class Encoder(_Job):
    def __init__(self, codec: Codec, mapping: str, update: bool | None, rejects: bool) -> None:
        super().__init__(codec, mapping, update=update, rejects=rejects)

    def check(self, schema: pa.Schema, file: str | None = None) -> None:
        """Fails if such columns do not suit the mapping."""
        self._pin(self._encode(pa.Table.from_batches([], schema), file, 0))

    def operations(
        self, batch: pa.RecordBatch | pa.Table, file: str | None = None, first_row: int = 0
    ) -> Iterator[pa.Table]:
        """Rows have numbers only in a `file`."""

        def work(rows: Any, start: int) -> pa.Table:
            documents = self._encode(rows, file, first_row + start)
            if not documents.rejects:
                return _table_of_good(documents)
            errors = {bad.row: _placed(bad, file, first_row + start) for bad in documents.rejects}
            messages = [errors[row].message if row in errors else None for row in range(len(rows))]
            return pa.table(documents).set_column(2, "error", [messages]).cast(OPERATIONS)

        return self._steps.run(batch, work)

    def _encode(self, rows: Any, file: str | None, first_row: int) -> Documents:
        try:
            return self._codec.encode_documents(rows, self._mapping, **self._options)
        except TensorwireError as error:
            raise _placed(error, file, first_row) from error.__cause__


class Decoder(_Job):
    def __init__(self, codec: Codec, mapping: str) -> None:
        super().__init__(codec, mapping, labelled=True)
        hits = self._decode(b"")
        self._pin(hits)
        self.schema = pa.table(hits).schema

    def tables(self, columns: Iterable[pa.Array]) -> Iterator[pa.Table]:
        for lines in columns:
            yield from self._steps.run(lines.drop_null(), self._table)

    def _table(self, lines: pa.Array, _: int) -> pa.Table:
        table = pa.table(self._decode(joined(lines)))
        if table.schema != self.schema:
            names = [field.name for field in table.schema if field not in self.schema]
            raise unsupported(
                f"the schema gives no type for {', '.join(names)}, so partitions might differ in "
                "them; decode a visit's lines, with a mapping that has their schema"
            )
        return table

    def _decode(self, body: bytes | pa.Buffer) -> Any:
        try:
            return self._codec.decode_documents(body, self._mapping, **self._options)
        except TensorwireError as error:
            raise _placed(error, None, 0) from error.__cause__


def column_of_lines(schema: pa.Schema, column: str | None) -> str:
    """The one that is named, or else the only one."""
    names = [name for name in schema.names if column in (None, name)]
    if len(names) != 1:
        raise unsupported(f"name the column of lines with column=; there are {schema.names}")
    kind = schema.field(names[0]).type
    if kind not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.null()):
        raise unsupported(f"the column {names[0]!r} is {kind}, and lines are text")
    return str(names[0])


def joined(lines: pa.Array) -> pa.Buffer:
    """With a line feed after each. There must be no null."""
    nothing, feed = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\n"))
    ended = pc.binary_join_element_wise(lines.cast(pa.large_binary()), nothing, feed)
    return ended.buffers()[2][: ended.total_values_length]


def _table_of_good(documents: Documents) -> pa.Table:
    """As `pa.table(documents)`, which for so few rows would take as long as making them."""
    ids = pa.array(documents.ids, pa.large_string())
    buffers = [None, pa.py_buffer(offsets_of(documents)), pa.py_buffer(documents.lines)]
    ended = pa.Array.from_buffers(pa.large_binary(), len(ids), buffers)
    # The copy is in Arrow's pool, whose pages are not new for each block.
    operations = pc.binary_slice(ended, 0, -1).view(pa.large_string())
    return pa.table([ids, operations, pa.nulls(len(ids), pa.large_string())], schema=OPERATIONS)


def _placed(error: TensorwireError, file: str | None, first_row: int) -> TensorwireError:
    """With the row's number in its file, as the command gives it, or else with none."""
    row = None if file is None or error.row is None else first_row + error.row
    message = _PLACE.sub("" if row is None else rf"row {row}\1", error.message)
    placed = reworded(error, message if file is None else f"{file}: {message}", row)
    placed.id, placed.field = error.id, error.field
    return placed
