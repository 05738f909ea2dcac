"""The asyncio client."""

import asyncio
from typing import Self

from . import _calls, _document_calls
from ._async_calls import awaited, in_parts
from ._options import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY,
    DEFAULT_TIMEOUT,
    ChannelOptions,
    Metadata,
    Retry,
)
from ._overloads import Batch, Converts, Encodes, Later, Object, overloaded
from ._transport import Connection, Credentials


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

    encode: Encodes[Later[bytes], Later[str], Later[Object]] = overloaded(awaited(_calls.encode))
    decode = awaited(_calls.decode)
    encode_rows: Encodes[Later[list[bytes]], Later[list[str]], Later[list[Object]]] = overloaded(
        awaited(_calls.encode_rows)
    )
    decode_rows = awaited(_calls.decode_rows)
    encode_batch: Encodes[Later[Batch[bytes]], Later[Batch[str]], Later[Batch[Object]]] = (
        overloaded(awaited(_calls.encode_batch))
    )
    decode_batch = awaited(_calls.decode_batch)
    encode_stream = awaited(_calls.encode_stream)
    decode_stream = awaited(_calls.decode_stream)
    convert: Converts[Later[bytes], Later[str], Later[Object]] = overloaded(awaited(_calls.convert))
    convert_stream = awaited(_calls.convert_stream)
    inspect = awaited(_calls.inspect)
    encode_documents = awaited(_document_calls.encode_documents)
    iter_documents = in_parts(_document_calls.iter_documents)
    encode_query = awaited(_document_calls.encode_query)
    decode_documents = awaited(_document_calls.decode_documents)
    list_mappings = awaited(_document_calls.list_mappings)
