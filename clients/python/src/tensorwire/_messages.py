"""From a call's arguments to request messages, and from replies to results."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike

from . import _arrays
from ._errors import unsupported
from ._options import CellType, ConvertOptions, DecodeOptions, EncodeOptions, Format, Rounding
from ._results import Inspection, Tensor, TensorHeader
from .v1 import codec_pb2 as pb

Encoded = bytes | bytearray | memoryview | str
"""An encoded tensor in memory. Text may also come as UTF-8 bytes."""

_CELL_TYPES = {pb.CellType.Value(f"CELL_TYPE_{name.upper()}"): name for name in get_args(CellType)}

# The most that one cell takes in each format, with its separator.
_CELL_BYTES = {
    pb.FORMAT_BINARY: 8,
    pb.FORMAT_HEX: 16,
    pb.FORMAT_JSON_HEX: 16,
    pb.FORMAT_JSON: 26,
    pb.FORMAT_LITERAL: 26,
}


@dataclass(frozen=True)
class Encoding:
    """A tensor on its way out, in the parts that a unary call joins and a stream keeps apart."""

    header: pb.EncodeRequest
    labels: Sequence[str]
    label_bytes: int = 0

    @property
    def block_bytes(self) -> int:
        tensor = self.header.tensor
        return math.prod(tensor.shape[1:]) * _arrays.dtype_of(tensor.element_type).itemsize

    def weight(self, cells: int) -> int:
        """The larger of request and reply, roughly."""
        return cells * _CELL_BYTES[self.header.format] + self.label_bytes + 16 * len(self.labels)


def encoding(
    shape: Sequence[int],
    element_type: pb.ElementType,
    type: str | None,
    format: Format,
    options: EncodeOptions,
) -> Encoding:
    if not all(0 <= size < 2**32 for size in shape):
        raise unsupported(f"shape {tuple(shape)} has a size outside 0 to {2**32 - 1}")
    indexed, mapped = options.get("indexed_dimensions", ()), options.get("mapped_dimensions", ())
    labels = options.get("labels", ())
    _text_bytes("indexed_dimensions", indexed)
    _text_bytes("mapped_dimensions", mapped)
    header = pb.EncodeRequest(
        tensor=pb.Tensor(
            shape=shape,
            element_type=element_type,
            indexed_dimensions=indexed,
            mapped_dimensions=mapped,
        ),
        format=format_of(format),
        conversion=_conversion(options),
        pack_bits=options.get("pack_bits", False),
    )
    if type in get_args(CellType):
        header.MergeFrom(pb.EncodeRequest(cell_type=_enum("cell_type", type, CellType)))
    elif type:
        header.type = type
    return Encoding(header, labels, _text_bytes("labels", labels))


def decode_header(type: str | None, format: Format, options: DecodeOptions) -> pb.DecodeRequest:
    dtype: DTypeLike | None = options.get("dtype")
    return pb.DecodeRequest(
        format=format_of(format),
        type=type,
        element_type=None if dtype is None else _arrays.element_type_of(dtype),
        conversion=_conversion(options),
        unpack_bits=options.get("unpack_bits", False),
    )


def decode_weight(header: pb.DecodeRequest, size: int) -> int:
    """A guess at the reply's size. It has no bound: JSON may leave out any number of zeros."""
    if header.element_type or header.format != pb.FORMAT_BINARY:
        size *= 4
    return size * 8 if header.unpack_bits else size


def convert_header(
    type: str | None, format: Format, to_format: Format, options: ConvertOptions
) -> pb.ConvertRequest:
    return pb.ConvertRequest(
        format=format_of(format),
        type=type,
        to_format=format_of(to_format),
        to_cell_type=_enum("cell_type", options.get("to_cell_type"), CellType),
        conversion=_conversion(options),
    )


def encoded_bytes(data: Encoded, format: int) -> memoryview:
    if isinstance(data, str):
        if format == pb.FORMAT_BINARY:
            raise unsupported('text needs a format: "hex", "json" or "literal"')
        try:
            data = data.encode()
        except UnicodeEncodeError as error:
            raise unsupported(f"the text is not valid Unicode: {error}") from error
    try:
        return memoryview(data).cast("B")
    except TypeError as error:
        raise unsupported(f"an encoded tensor is a str or contiguous bytes: {error}") from error


def put_encoded(request: pb.DecodeRequest | pb.ConvertRequest, data: memoryview) -> None:
    if request.format == pb.FORMAT_BINARY:
        request.encoded = bytes(data)
        return
    try:
        request.text = str(data, "utf-8")
    except UnicodeDecodeError as error:
        raise unsupported(f"the text is not UTF-8: {error}") from error


def tensor_header(reply: pb.DecodeResponse, labels: Sequence[str]) -> TensorHeader:
    return TensorHeader(
        shape=tuple(reply.tensor.shape),
        dtype=_arrays.dtype_of(reply.tensor.element_type),
        type=reply.type,
        indexed_dimensions=tuple(reply.tensor.indexed_dimensions),
        mapped_dimensions=tuple(reply.tensor.mapped_dimensions),
        labels=labels,
        cell_type=_CELL_TYPES[reply.cell_type],
    )


def tensor(header: TensorHeader, data: bytearray | memoryview) -> Tensor:
    try:
        array = np.frombuffer(data, header.dtype).reshape(header.shape)
    except ValueError as error:
        raise unsupported(f"numpy cannot hold {header.type}: {error}") from error
    return Tensor(
        array,
        header.type,
        indexed_dimensions=header.indexed_dimensions,
        mapped_dimensions=header.mapped_dimensions,
        labels=header.labels,
        cell_type=header.cell_type,
    )


def inspection(reply: pb.InspectResponse) -> Inspection:
    return Inspection(
        type=reply.type,
        cell_count=reply.cell_count,
        block_count=reply.block_count,
        nan_count=reply.nan_count,
        infinite_count=reply.infinite_count,
        zero_count=reply.zero_count,
        min=reply.min if reply.HasField("min") else None,
        max=reply.max if reply.HasField("max") else None,
        sum=reply.sum if reply.HasField("sum") else None,
        trace=reply.trace if reply.HasField("trace") else None,
    )


def format_of(format: Format) -> str | None:
    return _enum("format", format or "binary", Format)


def _conversion(options: Mapping[str, Any]) -> pb.Conversion:
    return pb.Conversion(
        rounding=_enum("rounding", options.get("rounding"), Rounding),
        saturate=options.get("saturate", False),
        scale=options.get("scale"),
        reject_non_finite=options.get("reject_non_finite", False),
    )


def _enum(kind: str, name: str | None, choices: Any) -> str | None:
    """The name that the proto has for one of a Literal's choices."""
    if name is None:
        return None
    if name not in get_args(choices):
        raise ValueError(f"{kind} {name!r} is none of {', '.join(get_args(choices))}")
    return f"{kind}_{name}".upper()


def _text_bytes(field: str, strings: Sequence[str]) -> int:
    """The size in UTF-8 of strings that are fit to send."""
    # A str is a sequence of its letters, and a set has no order to match the array's.
    if isinstance(strings, str) or not isinstance(strings, Sequence | np.ndarray):
        raise unsupported(f"{field} must be a list of str, not a {type(strings).__name__}")
    try:
        return len("".join(strings).encode())
    except (TypeError, UnicodeEncodeError) as error:
        raise unsupported(f"{field} must be a flat list of valid str: {error}") from error
