"""The blocking client."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal, Self, TypeVar, Unpack, overload

import grpc
from numpy.typing import ArrayLike, DTypeLike

from . import _batches, _errors, _messages, _plans
from ._errors import TensorwireError
from ._messages import Encoded
from ._options import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY,
    DEFAULT_TIMEOUT,
    CallOptions,
    ChannelOptions,
    ConvertOptions,
    DecodeOptions,
    EncodeOptions,
    Format,
    Metadata,
    Retry,
    TextFormat,
)
from ._results import Inspection, Tensor, TensorHeader
from ._steps import Call, Defaults, Pause, Plan, Stream, Unary
from ._streams import Reader, ReaderSource, Writer, write_all
from ._transport import Exchange, open_channel
from .v1.codec_pb2_grpc import CodecServiceStub

T = TypeVar("T")


class Client:
    """A connection to a tensorwire server. Make one and share it, also between threads.

    Args:
        address: A gRPC target, such as "host:port".
        credentials: From `grpc.ssl_channel_credentials`, for TLS or mutual TLS.
        timeout: Seconds for each call, retries included. math.inf sets no deadline.
        retry: How often to try a server that is unavailable or overloaded.
        metadata: Headers for every call.
        channel_options: gRPC's own settings, such as ("grpc.lb_policy_name", "round_robin").
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        credentials: grpc.ChannelCredentials | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        retry: Retry = DEFAULT_RETRY,
        metadata: Metadata = (),
        channel_options: ChannelOptions = (),
    ) -> None:
        self._channel = open_channel(address, credentials, channel_options)
        self._stub = CodecServiceStub(self._channel)
        self._defaults = Defaults(timeout, metadata, retry)

    def close(self) -> None:
        """Closes the connection, and cancels the calls that are open."""
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @overload
    def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> bytes: ...
    @overload
    def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> str: ...
    @overload
    def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> bytes | str: ...
    def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> bytes | str:
        """Encodes an array of any size, as bytes or in a text format.

        `type` is a Vespa type such as "tensor<bfloat16>(x[384])", or only a cell type such as
        "bfloat16". Without it, the cell type is the one that suits the array.
        """
        call = self._defaults.begin(options, EncodeOptions)
        return _run(
            self._stub, call, _plans.run(call, _plans.EncodeJob(array, type, format, options))
        )

    def decode(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[DecodeOptions],
    ) -> Tensor:
        """Decodes a tensor of any size.

        `type` is checked, sets the order of the axes, and is needed for text that has none.
        """
        call = self._defaults.begin(options, DecodeOptions)
        job = _plans.DecodeJob(data, _messages.decode_header(type, format, options))
        return _run(self._stub, call, _plans.run(call, job))

    @overload
    def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | TensorwireError]: ...
    @overload
    def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> list[str | TensorwireError]: ...
    @overload
    def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | str | TensorwireError]: ...
    def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> list[Any]:
        """Encodes many tensors in few calls. A bad item has its error in place of its result.

        An item that needs a type or labels of its own is given as a `Tensor`.
        """
        call = self._defaults.begin(options, EncodeOptions)
        job_for = partial(_plans.EncodeJob, type=type, format=format, options=options)
        return _run(self._stub, call, _batches.run(call, arrays, job_for))

    def decode_batch(
        self,
        items: Iterable[Encoded],
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[DecodeOptions],
    ) -> list[Tensor | TensorwireError]:
        """Decodes many tensors in few calls. A bad item has its error in place of its result."""
        call = self._defaults.begin(options, DecodeOptions)
        job_for = partial(_plans.DecodeJob, header=_messages.decode_header(type, format, options))
        return _run(self._stub, call, _batches.run(call, items, job_for))

    def encode_stream(
        self,
        reader: Reader,
        writer: Writer,
        type: str | None = None,
        *,
        shape: Sequence[int],
        dtype: DTypeLike,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> str:
        """Encodes the raw little-endian elements in `reader` to `writer`, and returns the type.

        The tensor is never held. If this raises, discard what the writer was given.
        """
        call = self._defaults.begin(options, EncodeOptions)
        source, write = ReaderSource(reader), partial(write_all, writer)
        plan = _plans.encode_stream(call, source, write, type, shape, dtype, format, options)
        return _run(self._stub, call, plan)

    def decode_stream(
        self,
        reader: Reader,
        writer: Writer,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[DecodeOptions],
    ) -> TensorHeader:
        """Decodes the tensor in `reader`, and gives its raw little-endian elements to `writer`.

        Only the labels are held. If this raises, discard what the writer was given.
        """
        call = self._defaults.begin(options, DecodeOptions)
        source, write = ReaderSource(reader), partial(write_all, writer)
        return _run(
            self._stub, call, _plans.decode_stream(call, source, write, type, format, options)
        )

    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format = ...,
        to_format: Literal["binary"] = ...,
        **options: Unpack[ConvertOptions],
    ) -> bytes: ...
    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format = ...,
        to_format: TextFormat,
        **options: Unpack[ConvertOptions],
    ) -> str: ...
    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format = ...,
        to_format: Format,
        **options: Unpack[ConvertOptions],
    ) -> bytes | str: ...
    def convert(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format = "binary",
        to_format: Format = "binary",
        **options: Unpack[ConvertOptions],
    ) -> bytes | str:
        """Changes the format or the cell type of an encoded tensor of any size."""
        call = self._defaults.begin(options, ConvertOptions)
        job = _plans.ConvertJob(data, type, format, to_format, options)
        return _run(self._stub, call, _plans.run(call, job))

    def inspect(
        self,
        data: Encoded | Reader,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[CallOptions],
    ) -> Inspection:
        """Validates and summarizes an encoded tensor, in memory or in a reader."""
        call = self._defaults.begin(options, CallOptions)
        return _run(self._stub, call, _plans.inspect(call, data, type, format, ReaderSource))


def _run(stub: CodecServiceStub, call: Call, plan: Plan[T]) -> T:
    outcome = None
    while True:
        try:
            step = plan.send(outcome)
        except StopIteration as end:
            result: T = end.value
            return result
        match step:
            case Unary():
                outcome = _unary(getattr(stub, step.method), call, step)
            case Stream():
                outcome = Exchange(getattr(stub, step.method), call, step, _cannot_wait).receive()
            case Pause():
                outcome = None
                time.sleep(step.seconds)


def _unary(method: Any, call: Call, step: Unary) -> Any:
    try:
        return method(step.request, timeout=call.remaining(), metadata=call.metadata)
    except grpc.RpcError as error:
        return _errors.from_rpc(error)


def _cannot_wait(awaitable: object) -> None:
    raise TypeError("the reader or writer is asynchronous; use AsyncClient")
