"""Any library's Arrow data, through arro3. nanoarrow opens the types and buffers that arro3 hides."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import nanoarrow
import numpy as np
from arro3.core import Array, ArrayReader, Field, RecordBatch, RecordBatchReader, Schema
from arro3.io import read_ipc_stream, write_ipc_stream
from numpy.typing import NDArray

# Views, by their names in Arrow's C interface, and the types that hold the same values in order.
_PLAIN = {"vu": "U", "vz": "Z", "+vl": "+L", "+vL": "+L"}
_RUNS = "+r"
_POLARS_ROWS = 1024


def is_arrow(value: object) -> bool:
    kind = type(value)
    return hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")


def chunks_of(value: Any) -> tuple[Field, Iterator[Array]]:
    """Those of a table are structs."""
    if hasattr(value, "__arrow_c_array__"):
        array = Array.from_arrow(value)
        return array.field, iter([array])
    reader = ArrayReader.from_arrow(value)
    if type(value).__module__.startswith("polars.") and _has_nulls(layout_of(reader.field)):
        return reader.field, _through_ipc(value)
    return reader.field, iter(reader)


def _has_nulls(layout: Any) -> bool:
    return layout.format == "n" or any(map(_has_nulls, layout.children))


def _through_ipc(value: Any) -> Iterator[Array]:
    """polars gives a column of nulls a buffer, which arro3 refuses in memory."""
    is_column = hasattr(value, "to_frame")
    for rows in (value.to_frame() if is_column else value).iter_slices(_POLARS_ROWS):
        for batch in read(rows.write_ipc_stream(None, compression="uncompressed").getvalue()):
            yield batch.column(0) if is_column else batch.to_struct_array()


def layout_of(field: Any) -> Any:
    """With the `format`, `name`, `metadata` and `children` of the C interface."""
    return nanoarrow.c_schema(field)


def plain_field(field: Field) -> Field | None:
    """The field with no views, dictionaries or runs. None if it has none."""
    plain = _plain(layout_of(field))
    return None if plain is None else Field.from_arrow(plain)


def _plain(layout: Any) -> Any:
    if layout.dictionary is not None or layout.format == _RUNS:
        inner = layout.child(1) if layout.dictionary is None else layout.dictionary
        inner = _plain(inner) or inner
        metadata = layout.metadata or inner.metadata
        return inner.modify(name=layout.name, flags=layout.flags & 2, metadata=metadata)
    children = list(map(_plain, layout.children))
    if layout.format not in _PLAIN and not any(children):
        return None
    children = [new or old for new, old in zip(children, layout.children, strict=True)]
    return layout.modify(format=_PLAIN.get(layout.format, layout.format), children=children)


def compacted(array: Array, plain: Field) -> Array:
    """A slice of views or of a dictionary has all the buffers of the whole. This has only its own.

    A cast alone would convert all the items of a list, also those outside the slice.
    """
    return array.take(Array.from_numpy(np.arange(len(array)))).cast(plain)


def as_list(array: Array) -> Array:
    """A map as the list of its entries, which it is in memory."""
    layout = layout_of(array.field).modify(format="+l")
    return Array.from_arrow_pycapsule(layout.__arrow_c_schema__(), array.__arrow_c_array__()[1])


def lines(data: bytes, is_present: NDArray[np.bool_]) -> Array:
    """A text for each line, with nulls between them."""
    lengths = np.zeros(len(is_present) + 1, np.int64)
    lengths[1:][is_present] = np.fromiter(map(len, io.BytesIO(data)), np.int64) - 1
    buffers = np.packbits(is_present, bitorder="little"), lengths.cumsum(), data.replace(b"\n", b"")
    texts = nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(is_present), buffers)
    return Array.from_arrow(texts)


def picked(array: Array, places: NDArray[Any]) -> Array:
    """A negative place gives a null."""
    buffers = np.packbits(places >= 0, bitorder="little"), places.clip(0).astype(np.int64)
    return array.take(nanoarrow.c_array_from_buffers(nanoarrow.int64(), len(places), buffers))


class _Written(io.RawIOBase):
    """A file that keeps what it is given, with no copy."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self.parts.append(bytes(data))
        return len(data)


def written(schema: Schema, batches: Sequence[RecordBatch]) -> list[bytes]:
    """The parts of an IPC stream, with none of the compression that the server refuses."""
    file: Any = _Written()
    write_ipc_stream(RecordBatchReader.from_batches(schema, batches), file, compression=None)
    return list(file.parts)


def read(stream: bytes) -> RecordBatchReader:
    return read_ipc_stream(stream)
