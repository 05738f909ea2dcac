"""Each public call as a plan for any engine: the arguments are read, and the result is shaped."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _batches, _elements
from ._engine import Engine, Write
from ._errors import TensorwireError
from ._inputs import array_rows, blobs, many, tensors
from ._inputs.lengths import OneLength
from ._options import Format
from ._outputs import Listed, Stacked, finished
from ._remedies import worded
from ._results import Inspection, Tensor, TensorHeader
from ._settings import Settings, settings_of
from ._steps import Plan
from ._streams import MemorySource, ReaderSource, Source
from ._work import Blob

T = TypeVar("T")
Options = Mapping[str, Any]

# The shortest `bytes`, and its place in a list.
_LEAST_RESULT_BYTES = 40


def encode(
    engine: Engine, value: Any, type: str | None, format: Format, options: Options
) -> Plan[Any]:
    settings = settings_of("Encode", type, format, options)
    array = tensors.tensor(value, settings, options.get("labels"))
    return finished((yield from _advised(engine.one(array), settings)), settings)


def decode(
    engine: Engine, data: Any, type: str | None, format: Format | None, options: Options
) -> Plan[Tensor]:
    settings = settings_of("Decode", type, format, options)
    return _advised(engine.one(blobs.blob(data, settings)), settings)


def convert(
    engine: Engine,
    data: Any,
    type: str | None,
    format: Format | None,
    to_format: Format,
    options: Options,
) -> Plan[Any]:
    settings = settings_of("Convert", type, format, options, to_format or "binary")
    blob = blobs.blob(data, settings)
    return finished((yield from _advised(engine.one(blob), settings)), settings)


def encode_many(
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
    engine: Engine, items: Any, type: str | None, format: Format | None, options: Options
) -> Plan[list[Tensor | TensorwireError]]:
    settings = settings_of("Decode", type, format, options)
    many.check(items)
    engine.will_hold(_LEAST_RESULT_BYTES * many.count(items))
    listed = Listed(settings, strict=False)
    yield from _batches.run(engine, blobs.pieces(items, settings, 2), listed.collect, eager=False)
    return listed.results


def decode_rows(
    engine: Engine, items: Any, type: str | None, format: Format | None, options: Options
) -> Plan[NDArray[Any] | list[Tensor]]:
    settings = settings_of("Decode", type, format, options)
    many.check(items)
    engine.will_hold(count := many.count(items))
    stacked = Stacked(settings, count)
    yield from _batches.run(engine, blobs.pieces(items, settings, 1), stacked.collect, eager=True)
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
    reader: Any,
    write: Write,
    type: str | None,
    shape: Sequence[int],
    dtype: DTypeLike,
    format: Format,
    options: Options,
) -> Plan[str]:
    settings = _for_writer(settings_of("Encode", type, format, options))
    array = tensors.raw(shape, dtype, settings, options.get("labels"))
    return _advised(engine.encode_stream(array, ReaderSource(reader), write), settings)


def decode_stream(
    engine: Engine,
    reader: Any,
    write: Write,
    type: str | None,
    format: Format | None,
    options: Options,
) -> Plan[TensorHeader]:
    settings = blobs.for_bytes(settings_of("Decode", type, format, options))
    return _advised(engine.decode_stream(settings, ReaderSource(reader), write), settings)


def convert_stream(
    engine: Engine,
    reader: Any,
    write: Write,
    type: str | None,
    format: Format | None,
    to_format: Format,
    options: Options,
) -> Plan[str]:
    settings = settings_of("Convert", type, format, options, to_format or "binary")
    settings = _for_writer(blobs.for_bytes(settings))
    return _advised(engine.convert_stream(settings, ReaderSource(reader), write), settings)


def _for_writer(settings: Settings) -> Settings:
    if settings.output == "object":
        raise ValueError('a writer takes bytes, so the format cannot be "object"; use "json_hex"')
    return settings


def inspect(
    engine: Engine, data: Any, type: str | None, format: Format | None, options: Options
) -> Plan[Inspection]:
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
