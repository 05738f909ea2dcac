"""The asyncio client."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, Literal, Protocol, Self, TypeVar, Unpack, overload

from numpy.typing import DTypeLike

from . import _async_steps, _calls, _document_calls
from ._async_calls import awaited, in_parts, made_at_once
from ._engine import Engine
from ._errors import TensorwireError
from ._options import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY,
    DEFAULT_TIMEOUT,
    CallOptions,
    ChannelOptions,
    ConvertOptions,
    DecodeOptions,
    Encoded,
    EncodeOptions,
    Encoding,
    Format,
    Metadata,
    Retry,
    TextFormat,
    Value,
    Values,
)
from ._results import Inspection, Tensor, TensorHeader
from ._steps import Plan
from ._streams import Reader, Writer, write_all
from ._transport import Connection, Credentials

T = TypeVar("T")


class AsyncReader(Protocol):
    async def read(self, size: int, /) -> bytes: ...


class AsyncClient:
    """`Client` for asyncio, with the same arguments.

    A call copies its arguments as it is made, so they are free to change while it waits its turn.
    Readers and writers may be asyncio streams, have `async def read` or `write`, or be blocking
    files, which are then used off the loop. Each open stream takes two threads.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        credentials: Credentials = None,
        timeout: float = DEFAULT_TIMEOUT,
        retry: Retry = DEFAULT_RETRY,
        metadata: Metadata = (),
        channel_options: ChannelOptions = (),
    ) -> None:
        self._connection = Connection(
            address, credentials, timeout, retry, metadata, channel_options
        )

    async def close(self) -> None:
        """Refuses new calls, and closes the connection once those already made have ended."""
        await asyncio.to_thread(self._connection.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _engine(self, options: _calls.Options) -> Engine:
        return self._connection.engine(options)

    async def _run(self, plan: Plan[T]) -> T:
        with _async_steps.Run(self._connection) as run:
            result: T = await run.steps(plan)
            return result

    encode_documents = awaited(_document_calls.encode_documents)
    iter_documents = in_parts(_document_calls.iter_documents)
    encode_query = awaited(_document_calls.encode_query)
    decode_documents = awaited(_document_calls.decode_documents)
    list_mappings = awaited(_document_calls.list_mappings)

    @overload
    async def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> bytes: ...
    @overload
    async def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> str: ...
    @overload
    async def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> dict[str, Any]: ...
    @overload
    async def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> Encoding: ...
    @made_at_once
    async def encode(
        self,
        array: Value,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """As `Client.encode`."""
        return await self._run(_calls.encode(self._engine(options), array, type, format, options))

    @made_at_once
    async def decode(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> Tensor:
        """As `Client.decode`."""
        return await self._run(_calls.decode(self._engine(options), data, type, format, options))

    @overload
    async def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes]: ...
    @overload
    async def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> list[str]: ...
    @overload
    async def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> list[dict[str, Any]]: ...
    @overload
    async def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> list[Encoding]: ...
    @made_at_once
    async def encode_rows(
        self,
        rows: Values,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """As `Client.encode_rows`."""
        engine = self._engine(options)
        return await self._run(_calls.encode_many(engine, rows, type, format, options, rows=True))

    @made_at_once
    async def decode_rows(
        self,
        items: Values,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> Any:
        """As `Client.decode_rows`."""
        return await self._run(
            _calls.decode_rows(self._engine(options), items, type, format, options)
        )

    @overload
    async def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | TensorwireError]: ...
    @overload
    async def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> list[str | TensorwireError]: ...
    @overload
    async def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> list[dict[str, Any] | TensorwireError]: ...
    @overload
    async def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> list[Encoding | TensorwireError]: ...
    @made_at_once
    async def encode_batch(
        self,
        arrays: Values,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """As `Client.encode_batch`."""
        engine = self._engine(options)
        return await self._run(
            _calls.encode_many(engine, arrays, type, format, options, rows=False)
        )

    @made_at_once
    async def decode_batch(
        self,
        items: Values,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> list[Tensor | TensorwireError]:
        """As `Client.decode_batch`."""
        return await self._run(
            _calls.decode_batch(self._engine(options), items, type, format, options)
        )

    @made_at_once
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
        engine, write = self._engine(options), _sink(writer)
        return await self._run(
            _calls.encode_stream(engine, reader, write, type, shape, dtype, format, options)
        )

    @made_at_once
    async def decode_stream(
        self,
        reader: Reader | AsyncReader,
        writer: Writer,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> TensorHeader:
        """As `Client.decode_stream`."""
        engine, write = self._engine(options), _sink(writer)
        return await self._run(_calls.decode_stream(engine, reader, write, type, format, options))

    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Literal["binary"] = ...,
        **options: Unpack[ConvertOptions],
    ) -> bytes: ...
    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: TextFormat,
        **options: Unpack[ConvertOptions],
    ) -> str: ...
    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Literal["object"],
        **options: Unpack[ConvertOptions],
    ) -> dict[str, Any]: ...
    @overload
    async def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Format,
        **options: Unpack[ConvertOptions],
    ) -> Encoding: ...
    @made_at_once
    async def convert(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format | None = None,
        to_format: Format = "binary",
        **options: Unpack[ConvertOptions],
    ) -> Any:
        """As `Client.convert`."""
        return await self._run(
            _calls.convert(self._engine(options), data, type, format, to_format, options)
        )

    @made_at_once
    async def convert_stream(
        self,
        reader: Reader | AsyncReader,
        writer: Writer,
        type: str | None = None,
        *,
        format: Format | None = None,
        to_format: Format = "binary",
        **options: Unpack[ConvertOptions],
    ) -> str:
        """As `Client.convert_stream`."""
        engine, write = self._engine(options), _sink(writer)
        return await self._run(
            _calls.convert_stream(engine, reader, write, type, format, to_format, options)
        )

    @made_at_once
    async def inspect(
        self,
        data: Encoded | Reader | AsyncReader,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[CallOptions],
    ) -> Inspection:
        """As `Client.inspect`."""
        return await self._run(_calls.inspect(self._engine(options), data, type, format, options))


def _sink(writer: Any) -> Callable[[bytes], Any]:
    async def write_and_drain(data: bytes) -> None:
        writer.write(data)
        await writer.drain()

    is_stream = hasattr(writer, "drain") and not iscoroutinefunction(writer.write)
    return write_and_drain if is_stream else partial(write_all, writer)
