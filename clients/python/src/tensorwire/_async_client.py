"""The asyncio client."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from inspect import iscoroutinefunction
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
)
from ._results import Inspection, Tensor, TensorHeader
from ._steps import Call, Defaults, Pause, Plan, Stream, Unary
from ._streams import Reader, ReaderSource, Writer, write_all
from ._transport import Exchange, open_channel
from .v1.codec_pb2_grpc import CodecServiceStub

T = TypeVar("T")


class AsyncReader(Protocol):
    async def read(self, size: int, /) -> bytes: ...


class AsyncClient:
    """`Client` for asyncio, with the same arguments.

    Readers and writers may be asyncio streams, have `async def read` or `write`, or be blocking
    files, which are then used off the loop. Each open stream takes two threads.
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

    async def close(self) -> None:
        """Closes the connection, and cancels the calls that are open."""
        await asyncio.to_thread(self._channel.close)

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
        source, write = ReaderSource(reader), _sink(writer)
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
        source, write = ReaderSource(reader), _sink(writer)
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
        return await _run(self._stub, call, _plans.inspect(call, data, type, format, ReaderSource))


def _sink(writer: Any) -> Callable[[bytes], Any]:
    async def write_and_drain(data: bytes) -> None:
        writer.write(data)
        await writer.drain()

    is_stream = hasattr(writer, "drain") and not iscoroutinefunction(writer.write)
    return write_and_drain if is_stream else partial(write_all, writer)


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
    loop, ended = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        # The loop may have closed since it cancelled the call.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(ended.set)

    rpc = method.future(step.request, timeout=call.remaining(), metadata=call.metadata)
    try:
        rpc.add_done_callback(wake)
        await ended.wait()
    finally:
        rpc.cancel()
    return rpc.result() if rpc.code() is grpc.StatusCode.OK else _errors.from_rpc(rpc)


async def _stream(method: Any, call: Call, step: Stream) -> TensorwireError | None:
    loop = asyncio.get_running_loop()
    bridge = _Bridge(loop)
    exchange = Exchange(method, call, step, bridge.wait)
    # Not the loop's own pool, which long streams would fill while their writers wait for it.
    thread = ThreadPoolExecutor(1, "tensorwire")
    try:
        # The RPC has the same deadline, but cannot end a wait for the writer.
        async with asyncio.timeout(call.remaining()) as deadline:
            return await loop.run_in_executor(thread, exchange.receive)
    except TimeoutError:
        if deadline.expired():
            return _errors.deadline_exceeded()
        raise
    finally:
        exchange.cancel()
        bridge.close()
        thread.shutdown(wait=False)


class _Bridge:
    """Lets a stream's threads wait for work on the loop, until the stream is over."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._lock = threading.Lock()
        self._pending: list[Future[Any]] = []
        self._closed = False

    def wait(self, awaitable: Awaitable[Any]) -> Any:
        work = awaitable if asyncio.iscoroutine(awaitable) else asyncio.wait_for(awaitable, None)
        with self._lock:
            if self._closed:
                work.close()
                raise asyncio.CancelledError
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
            self._pending = [other for other in self._pending if not other.done()] + [future]
        return future.result()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for future in self._pending:
                future.cancel()
