"""From plain values to request messages."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from . import _elements, _wire
from ._inputs.columns import ColumnRows
from ._options import Format
from ._settings import Settings
from ._work import Array, ArrayRows, Item, RawArray, Rows, Texts
from .v1 import codec_pb2 as pb


def one(item: Item) -> bytes:
    """Serialized."""
    if not isinstance(item, Array) or item.labels:
        return bytes(_message(item).SerializeToString())
    elements = item.elements
    # A field that comes twice is merged, so the header's tensor gets this data.
    data = _wire.with_fields(pb.Tensor, data=_elements.to_bytes(elements))
    header = _serialized_header(item.settings, elements.shape, _elements.name_of(elements.dtype))
    return header + _wire.with_fields(pb.EncodeRequest, tensor=data)


def _message(item: Item) -> Any:
    if isinstance(item, Array):
        encode = encode_header(RawArray.of(item))
        encode.tensor.data = bytes(_elements.to_bytes(item.elements))
        encode.tensor.labels.extend(item.labels or ())
        return encode
    request = _header(item.settings)
    if item.settings.format == "binary":
        request.encoded = bytes(item.data)
    else:
        request.text = str(item.data, "utf-8")
    return request


def batch(items: Sequence[Item]) -> Any:
    kind = pb.EncodeBatchRequest if isinstance(items[0], Array) else pb.DecodeBatchRequest
    return kind(requests=map(_message, items))


def rows(given: Rows | ColumnRows) -> bytes:
    """Serialized."""
    if isinstance(given, ColumnRows):
        start = _wire.with_fields(pb.EncodeRowsRequest, header=_serialized_header(given.settings))
        return b"".join([start, *_wire.field(pb.EncodeRowsRequest, "arrow", given.slice.stream)])
    if not isinstance(given, ArrayRows):
        kind, lengths = pb.DecodeRowsRequest, _wire.packed(given.lengths)
        start = _wire.with_fields(kind, header=_serialized_header(given.settings), lengths=lengths)
        return _wire.with_joined(kind, start, "data", given.items, int(given.lengths.sum()))
    elements = given.elements
    header = _serialized_header(
        given.settings, elements.shape[1:], _elements.name_of(elements.dtype)
    )
    fields: dict[str, bytes | memoryview] = {"header": header, "data": _elements.to_bytes(elements)}
    if given.block_counts is not None:
        fields["block_counts"] = _wire.packed(given.block_counts)
    if isinstance(given.labels, Texts):
        fields["label_text"] = given.labels.data
        fields["label_lengths"] = _wire.packed(given.labels.lengths)
    elif given.labels is not None:
        fields["label_numbers"] = _wire.packed(given.labels)
    return _wire.with_fields(pb.EncodeRowsRequest, row_count=len(given), **fields)


@lru_cache(maxsize=64)
def _serialized_header(
    settings: Settings, shape: tuple[int, ...] = (), element_type: str = ""
) -> bytes:
    if settings.method == "Encode":
        return encode_header(RawArray(settings, shape, element_type, ())).SerializeToString()
    return bytes(_header(settings).SerializeToString())


def first(settings: Settings) -> Any:
    """The first message of a stream that reads an encoded tensor."""
    if settings.method == "Inspect":
        return pb.InspectRequest(format=_format(settings.format), type=settings.type)
    kind = pb.DecodeStreamRequest if settings.method == "Decode" else pb.ConvertStreamRequest
    return kind(header=_header(settings))


def encode_header(array: RawArray) -> pb.EncodeRequest:
    settings = array.settings
    return pb.EncodeRequest(
        tensor=pb.Tensor(
            shape=array.shape,
            element_type=_enum("element_type", array.element_type),
            indexed_dimensions=settings.indexed_dimensions,
            mapped_dimensions=settings.mapped_dimensions,
        ),
        cell_type=_enum("cell_type", settings.cell_type),
        type=settings.type,
        format=_format(settings.format),
        conversion=_conversion(settings),
        pack_bits=settings.pack_bits,
    )


def _header(settings: Settings) -> Any:
    if settings.method == "Decode":
        return pb.DecodeRequest(
            format=_format(settings.format),
            type=settings.type,
            element_type=_enum("element_type", settings.element_type),
            conversion=_conversion(settings),
            unpack_bits=settings.unpack_bits,
        )
    return pb.ConvertRequest(
        format=_format(settings.format),
        type=settings.type,
        to_format=_format(settings.to_format),
        to_cell_type=_enum("cell_type", settings.cell_type),
        conversion=_conversion(settings),
        pack_bits=settings.pack_bits,
    )


def _conversion(settings: Settings) -> pb.Conversion:
    given = settings.conversion
    return pb.Conversion(
        rounding=_enum("rounding", given.rounding),
        saturate=given.saturate,
        scale=given.scale,
        reject_non_finite=given.reject_non_finite,
        reinterpret=given.reinterpret,
        truncate=given.truncate,
        normalize=_enum("normalize", given.normalize),
        drop_zeros=given.drop_zeros,
    )


def _format(format: Format | None) -> str | None:
    return _enum("format", "json_hex" if format == "object" else format)


def _enum(kind: str, name: str | None) -> str | None:
    return f"{kind}_{name}".upper() if name else None
