"""Each public call as a plan for any engine. Its signature and its words are those of every client."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _batches, _elements
from ._engine import Engine
from ._errors import TensorwireError, is_about_input
from ._inputs import array_rows, blobs, many, parsed, tensors
from ._inputs.lengths import OneLength
from ._options import (
    CallOptions,
    ConvertOptions,
    DecodeOptions,
    Encoded,
    EncodeOptions,
    Format,
    Value,
    Values,
)
from ._outputs import Listed, Stacked, finished
from ._remedies import worded
from ._results import Inspection, Tensor, TensorHeader
from ._settings import Settings, settings_of
from ._steps import Plan
from ._streams import AsyncReader, MemorySource, Reader, ReaderSource, Source, Writer, sink
from ._work import Blob, BlobRows

T = TypeVar("T")
Options = Mapping[str, Any]

# The shortest `bytes`, and its place in a list.
_LEAST_RESULT_BYTES = 40


def encode(
    engine: Engine,
    array: Value,
    type: str | None = None,
    *,
    format: Format = "binary",
    **options: Unpack[EncodeOptions],
) -> Plan[Any]:
    """Encodes a tensor of any size, as bytes, as text or as parsed JSON.

    `type` is a Vespa type such as "tensor<bfloat16>(x[384])", or only a cell type such as
    "bfloat16". Without it, the cell type is the one that suits the array.
    """
    settings = settings_of("Encode", type, format, options)
    item = tensors.tensor(array, settings, options.get("labels"))
    return finished((yield from _advised(engine.one(item), settings)), settings)


def decode(
    engine: Engine,
    data: Encoded,
    type: str | None = None,
    *,
    format: Format | None = None,
    **options: Unpack[DecodeOptions],
) -> Plan[Tensor]:
    """Decodes a tensor of any size.

    `type` is checked, sets the order of the axes, and is needed for text that has none.
    """
    settings = settings_of("Decode", type, format, options)
    return _advised(engine.one(blobs.blob(data, settings)), settings)


def convert(
    engine: Engine,
    data: Encoded,
    type: str | None = None,
    *,
    format: Format | None = None,
    to_format: Format = "binary",
    **options: Unpack[ConvertOptions],
) -> Plan[Any]:
    """Changes the format or the cells of an encoded tensor of any size."""
    settings = settings_of("Convert", type, format, options, to_format or "binary")
    blob = blobs.blob(data, settings)
    return finished((yield from _advised(engine.one(blob), settings)), settings)


def encode_rows(
    engine: Engine,
    rows: Values,
    type: str | None = None,
    *,
    format: Format = "binary",
    **options: Unpack[EncodeOptions],
) -> Plan[list[Any]]:
    """Encodes each row of a matrix, a column or an iterable, of any number.

    The first bad row raises its error, with its number in `row`.
    """
    return _encode_many(engine, rows, type, format, options, rows=True)


def encode_batch(
    engine: Engine,
    arrays: Values,
    type: str | None = None,
    *,
    format: Format = "binary",
    **options: Unpack[EncodeOptions],
) -> Plan[list[Any]]:
    """Encodes many tensors in few calls. A bad item has its error in place of its result.

    An item that needs a type of its own is given as a `Tensor`.
    """
    return _encode_many(engine, arrays, type, format, options, rows=False)


def _encode_many(
    engine: Engine, values: Any, type: str | None, format: Format, options: Options, *, rows: bool
) -> Plan[list[Any]]:
    settings = settings_of("Encode", type, format, options)
    many.check(values, tables=rows)
    engine.will_hold(_LEAST_RESULT_BYTES * many.count(values))
    pieces = array_rows.pieces(
        values, settings, options.get("labels"), 1 if rows else 2, engine.arrow_rows
    )
    listed = Listed(settings, strict=rows)
    even = OneLength(pieces)
    try:
        yield from _batches.run(engine, even if rows else pieces, listed.collect, eager=rows)
    except TensorwireError as error:
        even.check(before=error.row or 0)
        raise
    even.check()
    return listed.results


def decode_batch(
    engine: Engine,
    items: Values,
    type: str | None = None,
    *,
    format: Format | None = None,
    **options: Unpack[DecodeOptions],
) -> Plan[list[Tensor | TensorwireError]]:
    """Decodes many tensors in few calls. A bad item has its error in place of its result."""
    settings = settings_of("Decode", type, format, options)
    many.check(items)
    engine.will_hold(_LEAST_RESULT_BYTES * many.count(items))
    listed = Listed(settings, strict=False)
    yield from _batches.run(engine, blobs.pieces(items, settings, 2), listed.collect, eager=False)
    return listed.results


def decode_rows(
    engine: Engine,
    items: Values,
    type: str | None = None,
    *,
    format: Format | None = None,
    **options: Unpack[DecodeOptions],
) -> Plan[Any]:
    """Decodes tensors of one type to one array, or for a mapped type to a list of `Tensor`.

    The first bad row raises its error, with its number in `row`.
    """
    settings = settings_of("Decode", type, format, options)
    many.check(items)
    engine.will_hold(count := many.count(items))
    if cells := parsed.dense(items, settings):
        try:
            return (yield from _decode_cells(engine, *cells))
        except TensorwireError as error:
            # The row's JSON gives the error that its own call would.
            if not is_about_input(error):
                raise
    return (yield from _stacked(engine, settings, blobs.pieces(items, settings, 1), count))


def _decode_cells(engine: Engine, settings: Settings, cells: list[str] | NDArray[Any]) -> Plan[Any]:
    """Numbers become cells first, as they do when the codec reads them in text."""
    if isinstance(cells, list):
        rows = BlobRows.of(settings._replace(format="hex"), cells)
    else:
        binary = yield from _encode_many(engine, cells, settings.type, "binary", {}, rows=True)
        rows = BlobRows.of(settings._replace(format="binary"), binary)
    return (yield from _stacked(engine, settings, [rows], len(rows)))


def _stacked(engine: Engine, settings: Settings, pieces: Iterable[Any], count: int) -> Plan[Any]:
    stacked = Stacked(settings, count)
    yield from _batches.run(engine, pieces, stacked.collect, eager=True)
    return stacked.result() if stacked.count else (yield from _no_rows(engine, settings))


def _no_rows(engine: Engine, settings: Settings) -> Plan[NDArray[Any] | list[Tensor]]:
    dimensions = settings.dimensions
    if dimensions.mapped:
        return []
    if not settings.type or None in dimensions.sizes:
        shape = 0, *(size or 0 for size in dimensions.sizes)
        return np.empty(shape, _elements.DTYPES[settings.element_type or "float64"])
    # The codec knows what shape and dtype a row would have had, so it is asked for one of zeros.
    zeros = Blob(settings._replace(format="json"), b'{"cells":[]}')
    row: Tensor = yield from _advised(engine.one(zeros), settings)
    return np.empty((0, *row.shape), row.array.dtype)


def encode_stream(
    engine: Engine,
    reader: Reader | AsyncReader,
    writer: Writer,
    type: str | None = None,
    *,
    shape: Sequence[int],
    dtype: DTypeLike,
    format: Format = "binary",
    **options: Unpack[EncodeOptions],
) -> Plan[str]:
    """Encodes the raw little-endian elements in `reader` to `writer`, and returns the type.

    The tensor is never held. If this raises, discard what the writer was given.
    """
    settings = _for_writer(settings_of("Encode", type, format, options))
    array = tensors.raw(shape, dtype, settings, options.get("labels"))
    return _advised(engine.encode_stream(array, ReaderSource(reader), sink(writer)), settings)


def decode_stream(
    engine: Engine,
    reader: Reader | AsyncReader,
    writer: Writer,
    type: str | None = None,
    *,
    format: Format | None = None,
    **options: Unpack[DecodeOptions],
) -> Plan[TensorHeader]:
    """Decodes the tensor in `reader`, and gives its raw little-endian elements to `writer`.

    Only the labels are held. If this raises, discard what the writer was given.
    """
    settings = blobs.for_bytes(settings_of("Decode", type, format, options))
    return _advised(engine.decode_stream(settings, ReaderSource(reader), sink(writer)), settings)


def convert_stream(
    engine: Engine,
    reader: Reader | AsyncReader,
    writer: Writer,
    type: str | None = None,
    *,
    format: Format | None = None,
    to_format: Format = "binary",
    **options: Unpack[ConvertOptions],
) -> Plan[str]:
    """Converts the tensor in `reader` to `writer`, and returns its new type.

    If this raises, discard what the writer was given.
    """
    settings = settings_of("Convert", type, format, options, to_format or "binary")
    settings = _for_writer(blobs.for_bytes(settings))
    return _advised(engine.convert_stream(settings, ReaderSource(reader), sink(writer)), settings)


def _for_writer(settings: Settings) -> Settings:
    if settings.output == "object":
        raise ValueError('a writer takes bytes, so the format cannot be "object"; use "json_hex"')
    return settings


def inspect(
    engine: Engine,
    data: Encoded | Reader | AsyncReader,
    type: str | None = None,
    *,
    format: Format | None = None,
    **options: Unpack[CallOptions],
) -> Plan[Inspection]:
    """Validates and summarizes an encoded tensor, in memory or in a reader."""
    settings = settings_of("Inspect", type, format, options)
    source: Source
    if hasattr(data, "read"):
        settings, source = blobs.for_bytes(settings), ReaderSource(data)
    else:
        blob = blobs.blob(data, settings)
        settings, source = blob.settings, MemorySource.of(blob.data)
    return _advised(engine.inspect(settings, source), settings)


def _advised(plan: Plan[T], settings: Settings) -> Plan[T]:
    try:
        return (yield from plan)
    except TensorwireError as error:
        if not error.remedies:
            raise
        raise worded(error, settings) from None
