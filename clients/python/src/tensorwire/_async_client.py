"""The asyncio client."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from typing import Any, Literal, Protocol, Self, TypeVar, Unpack, overload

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
    channel_settings,
)
from ._results import Inspection, Tensor, TensorHeader
from ._steps import Call, Defaults, Pause, Plan, Stream, Unary
from ._streams import Reader, ReaderSource, Writer, write_all
from .v1.codec_pb2_grpc import CodecServiceStub

T = TypeVar("T")


class AsyncReader(Protocol):
    async def read(self, size: int, /) -> bytes: ...


class AsyncClient:
    """`Client` for asyncio, with the same arguments. Make it inside the loop that uses it.

    Readers and writers may be asyncio streams, have `async def read` or `write`, or be blocking
    files, which are then used from a thread.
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
        settings = channel_settings(channel_options)
        if credentials is None:
            self._channel = grpc.aio.insecure_channel(address, settings)
        else:
            self._channel = grpc.aio.secure_channel(address, credentials, settings)
        self._stub = CodecServiceStub(self._channel)
        self._defaults = Defaults(timeout, metadata, retry)

    async def close(self) -> None:
        """Closes the connection, and cancels the calls that are open."""
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @overload
    async def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> bytes: ...
    @overload
    async def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> str: ...
    @overload
    async def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> bytes | str: ...
    async def encode(
        self,
        array: ArrayLike | Tensor,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> bytes | str:
        """As `Client.encode`."""
        call = self._defaults.begin(options, EncodeOptions)
        return await _run(
            self._stub, call, _plans.run(call, _plans.EncodeJob(array, type, format, options))
        )

    async def decode(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[DecodeOptions],
    ) -> Tensor:
        """As `Client.decode`."""
        call = self._defaults.begin(options, DecodeOptions)
        job = _plans.DecodeJob(data, _messages.decode_header(type, format, options))
        return await _run(self._stub, call, _plans.run(call, job))

    @overload
    async def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | TensorwireError]: ...
    @overload
    async def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> list[str | TensorwireError]: ...
    @overload
    async def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | str | TensorwireError]: ...
    async def encode_batch(
        self,
        arrays: Iterable[ArrayLike | Tensor],
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> list[Any]:
        """As `Client.encode_batch`."""
        call = self._defaults.begin(options, EncodeOptions)
        job_for = partial(_plans.EncodeJob, type=type, format=format, options=options)
        return await _run(self._stub, call, _batches.run(call, arrays, job_for))

    async def decode_batch(
        self,
        items: Iterable[Encoded],
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[DecodeOptions],
    ) -> list[Tensor | TensorwireError]:
        """As `Client.decode_batch`."""
        call = self._defaults.begin(options, DecodeOptions)
        job_for = partial(_plans.DecodeJob, header=_messages.decode_header(type, format, options))
        return await _run(self._stub, call, _batches.run(call, items, job_for))

    async def encode_stream(
        self,
        reader: Reader | AsyncReader,
        writer: Writer,
        type: str | None = None,
        *,
        shape: Sequence[int],
        dtype: DTypeLike,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> str:
        """As `Client.encode_stream`."""
        call = self._defaults.begin(options, EncodeOptions)
        source, write = _source(reader), _sink(writer)
        plan = _plans.encode_stream(call, source, write, type, shape, dtype, format, options)
        return await _run(self._stub, call, plan)

    async def decode_stream(
        self,
        reader: Reader | AsyncReader,
        writer: Writer,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[DecodeOptions],
    ) -> TensorHeader:
        """As `Client.decode_stream`."""
        call = self._defaults.begin(options, DecodeOptions)
        source, write = _source(reader), _sink(writer)
        return await _run(
            self._stub, call, _plans.decode_stream(call, source, write, type, format, options)
        )

    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format = ...,
        to_format: Literal["binary"] = ...,
        **options: Unpack[ConvertOptions],
    ) -> bytes: ...
    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format = ...,
        to_format: TextFormat,
        **options: Unpack[ConvertOptions],
    ) -> str: ...
    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format = ...,
        to_format: Format,
        **options: Unpack[ConvertOptions],
    ) -> bytes | str: ...
    async def convert(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format = "binary",
        to_format: Format = "binary",
        **options: Unpack[ConvertOptions],
    ) -> bytes | str:
        """As `Client.convert`."""
        call = self._defaults.begin(options, ConvertOptions)
        job = _plans.ConvertJob(data, type, format, to_format, options)
        return await _run(self._stub, call, _plans.run(call, job))

    async def inspect(
        self,
        data: Encoded | Reader | AsyncReader,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[CallOptions],
    ) -> Inspection:
        """As `Client.inspect`."""
        call = self._defaults.begin(options, CallOptions)
        return await _run(self._stub, call, _plans.inspect(call, data, type, format, _source))


class _ThreadedSource(ReaderSource):
    def open(self) -> Callable[[], Any]:
        return partial(asyncio.to_thread, super().open())


def _source(reader: Reader | AsyncReader) -> ReaderSource:
    return ReaderSource(reader) if iscoroutinefunction(reader.read) else _ThreadedSource(reader)


def _sink(writer: Any) -> Callable[[bytes], Awaitable[Any]]:
    async def write(data: bytes) -> Any:
        if iscoroutinefunction(writer.write):
            return await writer.write(data)
        if hasattr(writer, "drain"):
            writer.write(data)
            return await writer.drain()
        return await asyncio.to_thread(write_all, writer, data)

    return write


async def _settled(value: Any) -> Any:
    while isawaitable(value):
        value = await value
    return value


async def _run(stub: CodecServiceStub, call: Call, plan: Plan[T]) -> T:
    outcome = None
    while True:
        try:
            step = plan.send(outcome)
        except StopIteration as end:
            result: T = end.value
            return result
        match step:
            case Unary():
                outcome = await _unary(getattr(stub, step.method), call, step)
            case Stream():
                outcome = await _stream(getattr(stub, step.method), call, step)
            case Pause():
                outcome = None
                await asyncio.sleep(step.seconds)


async def _unary(method: Any, call: Call, step: Unary) -> Any:
    try:
        return await method(step.request, timeout=call.remaining(), metadata=call.metadata)
    except grpc.RpcError as error:
        return _errors.from_rpc(error)


async def _stream(method: Any, call: Call, step: Stream) -> TensorwireError | None:
    rpc = method(timeout=call.remaining(), metadata=call.metadata)
    try:
        # The RPC has the same deadline, but cannot end a wait for the writer.
        async with asyncio.timeout(call.remaining()) as deadline:
            sender = asyncio.create_task(_send(rpc, step))
            receiver = asyncio.create_task(_receive(rpc, step))
            try:
                await asyncio.wait([sender, receiver], return_when=asyncio.FIRST_COMPLETED)
                if sender.done():
                    sender.result()
                return await receiver
            finally:
                rpc.cancel()
                sender.cancel()
                receiver.cancel()
                await asyncio.gather(sender, receiver, return_exceptions=True)
    except TimeoutError:
        if deadline.expired():
            return _errors.deadline_exceeded()
        raise
    finally:
        step.source.close()


async def _send(rpc: Any, step: Stream) -> None:
    read = step.source.open()
    messages: list[Any] = [step.upload.first]
    while True:
        try:
            for message in messages:
                await rpc.write(message)
            if step.upload.ended:
                await rpc.done_writing()
                return
        except (grpc.RpcError, asyncio.InvalidStateError):
            # The RPC is over, and the receiver learns why.
            return
        messages = list(step.upload.feed(await _settled(read())))


async def _receive(rpc: Any, step: Stream) -> TensorwireError | None:
    replies = None if step.has_one_reply else aiter(rpc)
    while True:
        try:
            reply = await (rpc if replies is None else anext(replies, None))
        except grpc.RpcError as error:
            return _errors.from_rpc(error)
        if reply is not None:
            await _settled(step.download.take(reply))
        if reply is None or replies is None:
            return None
