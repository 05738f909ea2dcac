"""The calls on one tensor, and their choice between a unary RPC and a stream."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _messages
from ._errors import TensorwireError, is_too_large
from ._messages import Encoded
from ._options import ConvertOptions, DecodeOptions, EncodeOptions, Format
from ._results import Inspection, Tensor, TensorHeader
from ._steps import Call, Plan
from ._streams import CHUNK_BYTES, Download, EncodeUpload, MemorySource, Source, Upload
from .v1 import codec_pb2 as pb

# Half of what gRPC lets a message be by default, as weights are only estimates.
UNARY_BYTES = 2 * 1024 * 1024

_ELEMENT_OF_CELL = {
    pb.CELL_TYPE_DOUBLE: pb.ELEMENT_TYPE_FLOAT64,
    pb.CELL_TYPE_FLOAT: pb.ELEMENT_TYPE_FLOAT32,
    pb.CELL_TYPE_BFLOAT16: pb.ELEMENT_TYPE_BFLOAT16,
    pb.CELL_TYPE_INT8: pb.ELEMENT_TYPE_INT8,
}

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Write = Callable[[bytes], Any]


class Job(Protocol[T_co]):
    """Work on a tensor in memory, which either kind of RPC can do."""

    method: str
    weight: int

    def request(self) -> Any:
        """The unary request. From here on the job has its own copy of the caller's buffer,
        which a batch's iterator is free to fill again."""

    def result(self, reply: Any) -> T_co: ...

    def streamed(self, call: Call) -> Plan[T_co]: ...


def run(call: Call, job: Job[T]) -> Plan[T]:
    if job.weight <= UNARY_BYTES:
        try:
            return job.result((yield from call.unary(job.method, job.request())))
        except TensorwireError as error:
            if not is_too_large(error):
                raise
    return (yield from job.streamed(call))


class EncodeJob:
    method = "Encode"

    def __init__(
        self, value: ArrayLike | Tensor, type: str | None, format: Format, options: EncodeOptions
    ) -> None:
        if isinstance(value, Tensor):
            own: EncodeOptions = {
                "indexed_dimensions": value.indexed_dimensions,
                "mapped_dimensions": value.mapped_dimensions,
                "labels": value.labels,
            }
            type = type or value.type or value.cell_type
            value, options = value.array, own | options
        self._array, element_type = _arrays.checked(value)
        self._encoding = _messages.encoding(self._array.shape, element_type, type, format, options)
        self.weight = self._encoding.weight(self._array.size)

    def request(self) -> pb.EncodeRequest:
        request = pb.EncodeRequest()
        request.CopyFrom(self._encoding.header)
        self._array = _arrays.wire_copy(self._array)
        request.tensor.data = self._array.tobytes()
        request.tensor.labels.extend(self._encoding.labels)
        return request

    def result(self, reply: pb.EncodeResponse) -> bytes | str:
        return reply.encoded if self._encoding.header.format == pb.FORMAT_BINARY else reply.text

    def streamed(self, call: Call) -> Plan[bytes | str]:
        source = MemorySource(partial(_arrays.to_chunks, self._array, CHUNK_BYTES))
        return _encode_to_memory(call, source, self._encoding)


class DecodeJob:
    method = "Decode"

    def __init__(self, data: Encoded, header: pb.DecodeRequest) -> None:
        self._header = header
        self._data = _messages.encoded_bytes(data, header.format)
        self.weight = _messages.decode_weight(header, len(self._data))

    def request(self) -> pb.DecodeRequest:
        request = pb.DecodeRequest()
        request.CopyFrom(self._header)
        self._data = memoryview(bytes(self._data))
        _messages.put_encoded(request, self._data)
        return request

    def result(self, reply: pb.DecodeResponse) -> Tensor:
        header = _messages.tensor_header(reply, list(reply.tensor.labels))
        return _messages.tensor(header, bytearray(reply.tensor.data))

    def streamed(self, call: Call) -> Plan[Tensor]:
        download = yield from _decode(call, MemorySource.of(self._data), self._header)
        header = _messages.tensor_header(download.first.header, download.labels)
        return _messages.tensor(header, download.buffer.getbuffer())


class ConvertJob:
    method = "Convert"

    def __init__(
        self,
        data: Encoded,
        type: str | None,
        format: Format,
        to_format: Format,
        options: ConvertOptions,
    ) -> None:
        self._header = _messages.convert_header(type, format, to_format, options)
        self._data = _messages.encoded_bytes(data, self._header.format)
        self.weight = len(self._data) * 4

    def request(self) -> pb.ConvertRequest:
        request = pb.ConvertRequest()
        request.CopyFrom(self._header)
        _messages.put_encoded(request, self._data)
        return request

    def result(self, reply: pb.ConvertResponse) -> bytes | str:
        return reply.encoded if self._header.to_format == pb.FORMAT_BINARY else reply.text

    def streamed(self, call: Call) -> Plan[bytes | str]:
        """Convert has no stream. Decoding does all the converting, so that a number in text is
        rounded as Convert rounds it."""
        asked = self._header
        source = pb.DecodeRequest(
            format=asked.format,
            type=asked.type,
            element_type=_ELEMENT_OF_CELL.get(asked.to_cell_type),
            conversion=asked.conversion,
        )
        cells = yield from _decode(call, MemorySource.of(self._data), source)
        if not cells.first.header.tensor.shape:
            # A scalar is a double whatever was asked for.
            source.element_type = pb.ELEMENT_TYPE_FLOAT64
            cells = yield from _decode(call, MemorySource.of(self._data), source)
        target = pb.EncodeRequest(tensor=cells.first.header.tensor, format=asked.to_format)
        encoding = _messages.Encoding(target, cells.labels)
        return (
            yield from _encode_to_memory(call, MemorySource.of(cells.buffer.getbuffer()), encoding)
        )


def encode_stream(
    call: Call,
    source: Source,
    write: Write,
    type: str | None,
    shape: Sequence[int],
    dtype: DTypeLike,
    format: Format,
    options: EncodeOptions,
) -> Plan[str]:
    encoding = _messages.encoding(shape, _arrays.element_type_of(dtype), type, format, options)
    download = yield from call.stream(
        "EncodeStream", source, partial(EncodeUpload, encoding), write
    )
    return str(download.first.type)


def decode_stream(
    call: Call,
    source: Source,
    write: Write,
    type: str | None,
    format: Format,
    options: DecodeOptions,
) -> Plan[TensorHeader]:
    header = _messages.decode_header(type, format, options)
    download = yield from _decode(call, source, header, write)
    return _messages.tensor_header(download.first.header, download.labels)


def inspect(
    call: Call, data: Any, type: str | None, format: Format, reading: Callable[[Any], Source]
) -> Plan[Inspection]:
    first = pb.InspectRequest(format=_messages.format_of(format), type=type)
    if hasattr(data, "read"):
        source = reading(data)
    else:
        source = MemorySource.of(_messages.encoded_bytes(data, first.format))
    download = yield from call.stream("Inspect", source, partial(Upload, first))
    return _messages.inspection(download.first)


def _encode_to_memory(
    call: Call, source: Source, encoding: _messages.Encoding
) -> Plan[bytes | str]:
    download = yield from call.stream("EncodeStream", source, partial(EncodeUpload, encoding))
    # Text is decoded whole, since a chunk may end inside a character.
    encoded = download.buffer.getvalue()
    return encoded if encoding.header.format == pb.FORMAT_BINARY else encoded.decode()


def _decode(
    call: Call, source: Source, header: pb.DecodeRequest, write: Write | None = None
) -> Plan[Download]:
    first = pb.DecodeStreamRequest(header=header)
    return call.stream("DecodeStream", source, partial(Upload, first), write)
