"""Parquet for tasks that read their own row groups, with the columns that the command gives them."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ._errors import unsupported
from ._folders import File
from ._tasks import Encoder

# A task of this many stored bytes takes far longer than it takes to start. Ray holds all the
# output of one that writes.
_TASK_BYTES = 128 << 20
# A footer costs a round trip or two to an object store.
_FOOTERS_AT_ONCE = 16
# Large enough for an object store, and far less than a row group may be.
_READ_BYTES = 8 << 20
_BATCH_BYTES, _MAX_BATCH_ROWS = 4 << 20, 4096
_SPARK = b"org.apache.spark.sql.parquet.row.metadata"


@dataclass(frozen=True)
class Part:
    """Some row groups of a file."""

    file: File
    groups: list[int]
    columns: Sequence[str] | None


def operations(parts: list[Part], encoder: Encoder) -> Iterator[pa.Table]:
    """The work of one task."""
    for part in parts:
        with _opened(part.file, part.columns) as reader:
            for batch, first_row in reader.batches(part.groups):
                yield from encoder.operations(batch, part.file.name, first_row)


def plan(
    files: list[File], columns: Sequence[str] | None, encoder: Encoder, cores: int
) -> list[list[Part]]:
    """Checks each file's columns, and gives each task its parts, with equally many for each core."""

    def look(file: File) -> tuple[pa.Schema, list[int]]:
        with _opened(file, columns) as reader:
            return reader.schema(), reader.sizes()

    groups: list[tuple[File, int, int]] = []
    checked: list[pa.Schema] = []
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        try:
            for file, (schema, sizes) in zip(files, pool.map(look, files), strict=True):
                if not any(schema.equals(other, check_metadata=True) for other in checked):
                    encoder.check(schema, file.name)
                    checked.append(schema)
                groups += ((file, group, size) for group, size in enumerate(sizes))
        finally:
            pool.shutdown(cancel_futures=True)
    # A slip in a name would erase that field from every document.
    if unknown := set(columns or ()).difference(*(schema.names for schema in checked)):
        raise unsupported(f"columns= names what no file has: {', '.join(sorted(unknown))}")
    return _tasks(groups, columns, cores)


def _tasks(
    groups: list[tuple[File, int, int]], columns: Sequence[str] | None, cores: int
) -> list[list[Part]]:
    """Each has the row groups whose middle lies in its share of all their bytes."""
    total = sum(size for _, _, size in groups)
    count = cores * -(-total // (cores * _TASK_BYTES))
    tasks: dict[int, list[Part]] = {}
    start = 0
    for file, group, size in groups:
        parts = tasks.setdefault((2 * start + size) * count // (2 * total), [])
        if not parts or parts[-1].file is not file:
            parts.append(Part(file, [], columns))
        parts[-1].groups.append(group)
        start += size
    return list(tasks.values())


@contextmanager
def _opened(file: File, columns: Sequence[str] | None) -> Iterator["_Reader"]:
    with file.filesystem.open_input_file(file.path) as stream:
        if stream.size() != file.size:
            raise unsupported(f"{file.name}: the file has changed since the job was planned")
        try:
            yield _Reader(file, stream, columns)
        except pa.ArrowInvalid as error:
            raise unsupported(f"{file.name}: this cannot be read as Parquet: {error}") from error


class _Reader:
    def __init__(self, file: File, stream: pa.NativeFile, columns: Sequence[str] | None) -> None:
        metadata = pq.read_metadata(stream)
        is_sparks = _SPARK in (metadata.metadata or {})
        self._parquet = pq.ParquetFile(
            stream,
            metadata=metadata,
            buffer_size=_READ_BYTES,
            pre_buffer=False,
            # Nanoseconds end in 2262, and Spark's timestamps do not.
            coerce_int96_timestamp_unit="us" if is_sparks else "ns",
        )
        stored, leaves = self._parquet.schema_arrow, iter(self._parquet.schema)
        self._groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        fields = [_meant(field, leaves, is_sparks) for field in stored]
        self._own = pa.schema(field for field in fields if columns is None or field.name in columns)
        self._columns = None if columns is None else self._own.names
        self._index = _range_index(stored, metadata.num_rows)
        taken = [*stored.names, *self._index]
        self._constants = {name: at for name, at in file.partitions.items() if name not in taken}

    def schema(self) -> pa.Schema:
        empty = [pa.nulls(0, field.type) for field in self._own]
        return self._completed(pa.RecordBatch.from_arrays(empty, schema=self._own), 0).schema

    def sizes(self) -> list[int]:
        return [max(group.total_byte_size, group.num_rows, 1) for group in self._groups]

    def batches(self, groups: list[int]) -> Iterator[tuple[pa.RecordBatch, int]]:
        """Each with the number of its first row."""
        starts = [0, *itertools.accumulate(group.num_rows for group in self._groups)]
        sizes = self.sizes()
        for group in groups:
            row, end = starts[group : group + 2]
            rows = max(1, min((end - row) * _BATCH_BYTES // sizes[group], _MAX_BATCH_ROWS))
            for batch in self._parquet.iter_batches(rows, [group], self._columns, False):
                yield self._completed(batch, row), row
                row += len(batch)
            if row != end:
                raise pa.ArrowInvalid(f"row group {group} has other rows than it declares")

    def _completed(self, batch: pa.RecordBatch, first_row: int) -> pa.RecordBatch:
        if batch.schema != self._own:
            batch = batch.select(self._own.names).cast(self._own)
        for name, index in self._index.items():
            own = index[first_row : first_row + len(batch)]
            batch = batch.add_column(0, name, pa.array(np.arange(own.start, own.stop, own.step)))
        for name, value in self._constants.items():
            batch = batch.append_column(name, pa.repeat(value, len(batch)))
        return batch.replace_schema_metadata()


def _meant(field: pa.Field, leaves: Iterator[Any], is_sparks: bool) -> pa.Field:
    """With what pyarrow drops: that Spark's INT96 is in UTC, and that an ENUM is text."""
    stored = getattr(field.type, "storage_type", field.type)
    old = [stored.field(at) for at in range(stored.num_fields)]
    if old:
        new = [_meant(inner, leaves, is_sparks) for inner in old]
        if new != old and pa.types.is_struct(field.type):
            return field.with_type(pa.struct(new))
        if new != old and pa.types.is_map(field.type):
            return field.with_type(pa.map_(*new[0].type))
        return field.with_type(pa.list_(new[0])) if new != old else field
    leaf = next(leaves)
    if leaf.physical_type == "INT96" and is_sparks:
        return field.with_type(pa.timestamp("us", "UTC"))
    return field.with_type(pa.string()) if leaf.converted_type == "ENUM" else field


def _range_index(schema: pa.Schema, rows: int) -> dict[str, range]:
    """The named index that pandas keeps only in the metadata, if that still fits the rows."""
    for index in (schema.pandas_metadata or {}).get("index_columns", [])[:1]:
        if isinstance(index, dict) and isinstance(name := index.get("name"), str):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == rows and name not in schema.names:
                return {name: values}
    return {}
