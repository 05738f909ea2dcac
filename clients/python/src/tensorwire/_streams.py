"""The two ends of a stream: where bytes come from, how they are framed, and where they go."""

import contextlib
import io
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from typing import Any, Protocol

import numpy as np
from google.protobuf.message import Message

from . import _elements
from ._work import RawArray
from .v1 import codec_pb2 as pb

CHUNK_BYTES = 256 * 1024
_MIN_CHUNK_BYTES = 16 * 1024
# A busy server may refuse a stream after its first replies, and once a writer has those there can
# be no retry. So this much output is held back.
_HELD_BYTES = 1024 * 1024
# A read from a file is over well within this; one that is not forfeits the retry.
_READ_GRACE_SECONDS = 1.0
# A server refuses a stream within its window, so this much of a reader is enough to try again.
_KEPT_BYTES = 4 * 1024 * 1024
# From an int8 cell to a float64.
_GREATEST_GROWTH = 8

Settle = Callable[[Any], Any]
"""Given what a reader or writer returned, waits for it if it is an awaitable."""


class Reader(Protocol):
    def read(self, size: int, /) -> bytes: ...


class AsyncReader(Protocol):
    async def read(self, size: int, /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Source(Protocol):
    def open(self, settle: Settle) -> Callable[[], bytes]:
        """Begins an attempt. The function gives the next bytes, and none at the end."""

    def close(self) -> None:
        """Ends an attempt."""

    def rewind(self) -> bool:
        """Goes back to the first byte, if it can."""


class MemorySource:
    def __init__(self, chunks: Callable[[], Iterator[bytes]]) -> None:
        self._chunks = chunks

    @classmethod
    def of(cls, data: bytes | memoryview) -> "MemorySource":
        starts = range(0, len(data), CHUNK_BYTES)
        return cls(lambda: (bytes(data[start : start + CHUNK_BYTES]) for start in starts))

    def open(self, settle: Settle) -> Callable[[], bytes]:
        return partial(next, self._chunks(), b"")

    def close(self) -> None:
        pass

    def rewind(self) -> bool:
        return True


class ReaderSource:
    """A caller's reader. It is read on another thread, where a read can outlast its attempt.

    Its first bytes are kept for later attempts. After those, only a file can go back.
    """

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._start = reader.tell() if isinstance(reader, io.IOBase) and reader.seekable() else None
        self._reading = threading.Lock()
        # Guards what follows, and is never held during a read.
        self._lock = threading.Lock()
        self._attempt: object = None
        self._kept: list[bytes] | None = []
        self._kept_bytes = 0
        self._failure: BaseException | None = None
        self._ended = False
        self._settled = False

    def open(self, settle: Settle) -> Callable[[], bytes]:
        self._attempt = attempt = object()
        return partial(next, self._chunks(attempt, settle), b"")

    def _chunks(self, attempt: object, settle: Settle) -> Iterator[bytes]:
        for number in itertools.count():
            chunk = self._kept_chunk(number)
            if chunk is None:
                with self._reading:
                    # The read of an earlier attempt may have ended meanwhile.
                    if self._failure is not None:
                        raise self._failure
                    if attempt is not self._attempt:
                        return
                    chunk = self._kept_chunk(number)
                    chunk = self._read(attempt, settle) if chunk is None else chunk
            yield chunk

    def _kept_chunk(self, number: int) -> bytes | None:
        with self._lock:
            return self._kept[number] if self._kept and number < len(self._kept) else None

    def _read(self, attempt: object, settle: Settle) -> bytes:
        """Gathers short reads, as HTTP/2 servers take a flood of tiny frames for an attack."""
        parts: list[bytes] = []
        size = 0
        try:
            while (
                size < _MIN_CHUNK_BYTES
                and not self._ended
                and (attempt is self._attempt or not size)
            ):
                part = settle(self._reader.read(CHUNK_BYTES))
                if not isinstance(part, bytes | bytearray | memoryview):
                    kind = type(part).__name__
                    raise TypeError(f"the reader gave {kind}; it must block and give bytes")
                parts.append(bytes(part))
                size += len(parts[-1])
                self._ended = not parts[-1]
        except BaseException as failure:
            self._failure = failure
            raise
        chunk = b"".join(parts)
        with self._lock:
            self._kept_bytes += size
            # The next attempt may have begun, and counts on what comes too late for this one.
            if self._kept_bytes > _KEPT_BYTES and attempt is self._attempt:
                self._kept = None
            if self._kept is not None:
                self._kept.append(chunk)
        return chunk

    def close(self) -> None:
        with self._lock:
            self._attempt = None
        # A pipe may block for ever, so only a file's last read is waited for.
        is_file = self._start is not None
        self._settled = is_file and self._reading.acquire(timeout=_READ_GRACE_SECONDS)
        if self._settled:
            self._reading.release()

    def rewind(self) -> bool:
        if self._kept_bytes <= _KEPT_BYTES:
            return True
        if self._settled:
            # A decompressor claims to be seekable even when what it wraps is not.
            with contextlib.suppress(OSError):
                self._reader.seek(self._start)
                self._kept, self._ended = None, False
                return True
        return False


def at_once(value: Any) -> Any:
    """The `Settle` of a blocking call."""
    if isawaitable(value):
        raise TypeError("the reader or writer is asynchronous; use AsyncClient")
    return value


def sink(writer: Any) -> Callable[[bytes], Any]:
    """What writes to a file, or gives an awaitable for an asynchronous writer."""

    async def write_and_drain(data: bytes) -> None:
        writer.write(data)
        await writer.drain()

    drains = iscoroutinefunction(getattr(writer, "drain", None))
    is_stream = drains and not iscoroutinefunction(writer.write)
    return write_and_drain if is_stream else partial(_write_all, writer)


def _write_all(writer: Writer, data: bytes) -> object:
    """An unbuffered file or socket may take only a part. Other writers' results are passed on."""
    if not isinstance(writer, io.RawIOBase):
        return writer.write(data)
    rest = memoryview(data)
    while rest:
        count = writer.write(rest)
        if count is None:
            raise BlockingIOError("the writer is in non-blocking mode and is full")
        rest = rest[count:]
    return None


class Upload:
    """Frames one attempt's bytes as request messages."""

    def __init__(self, first: Any) -> None:
        self.first = first

    def feed(self, data: bytes) -> Iterator[Message]:
        """The messages for what a source gave. Empty bytes mean that it has ended."""
        yield from self._labels(len(data) or None)
        for start in range(0, len(data), CHUNK_BYTES):
            yield type(self.first)(chunk=data[start : start + CHUNK_BYTES])

    def _labels(self, next_bytes: int | None) -> Iterator[Message]:
        """The messages that must come before so many more bytes, or before the end."""
        return iter(())


class EncodeUpload(Upload):
    """Sends each block's labels just ahead of it, so that the server need not queue them."""

    def __init__(self, header: pb.EncodeRequest, array: RawArray) -> None:
        super().__init__(pb.EncodeStreamRequest(header=header))
        self._all_labels = array.labels
        self._per_block = max(len(array.settings.dimensions.mapped), 1)
        blocks = max(len(array.labels) // self._per_block, 1)
        size = math.prod(array.shape) * _elements.DTYPES[array.element_type].itemsize
        self._block_bytes = max(size // blocks, 1)
        self._sent_bytes = 0
        self._sent_labels = 0

    def _labels(self, next_bytes: int | None) -> Iterator[Message]:
        due = len(self._all_labels)
        if next_bytes is not None:
            self._sent_bytes += next_bytes
            due = min(due, math.ceil(self._sent_bytes / self._block_bytes) * self._per_block)
        labels, self._sent_labels = self._all_labels[self._sent_labels : due], due
        return _label_messages(labels)


def _label_messages(labels: Sequence[str]) -> Iterator[Message]:
    start = size = 0
    for end, label in enumerate(labels, 1):
        # At most four bytes a letter, and four for the field's tag and length.
        size += 4 * len(label) + 4
        if size >= CHUNK_BYTES or end == len(labels):
            yield pb.EncodeStreamRequest(labels=labels[start:end])
            start, size = end, 0


class Download:
    """Takes one attempt's replies. Their chunks go to `write`, or else into `buffer`."""

    def __init__(self, write: Callable[[bytes], Any] | None = None) -> None:
        self.first: Any = None
        self.labels: list[str] = []
        self.buffer = io.BytesIO()
        self.written = False
        self._write = write

    def take(self, reply: Any) -> Any:
        """Returns what `write` does, which may be an awaitable."""
        if self.first is None:
            self.first = reply
        self.labels.extend(getattr(reply, "labels", ()))
        return self._keep(getattr(reply, "chunk", b""))

    def _keep(self, chunk: bytes) -> Any:
        if self.written and self._write is not None:
            return self._write(chunk) if chunk else None
        self.buffer.write(chunk)
        return self.flush() if self.buffer.tell() >= _HELD_BYTES else None

    def flush(self) -> Any:
        """Gives `write` what was held back, and returns what it does."""
        if self._write is None or self.written or not self.buffer.tell():
            return None
        self.written = True
        return self._write(self.buffer.getvalue())


class ElementDownload(Download):
    """Gathers decoded elements in numpy's memory, which has large pages and so fills faster."""

    def __init__(self, input_bytes: int) -> None:
        super().__init__()
        # The shape is the input's own claim, so only so much is allocated before it arrives.
        self._trusted = _GREATEST_GROWTH * input_bytes
        self._room = np.empty(0, np.uint8).data
        self._filled = 0

    @property
    def elements(self) -> memoryview:
        return self._room[: self._filled]

    def _keep(self, chunk: bytes) -> None:
        end = self._filled + len(chunk)
        if end > len(self._room):
            tensor = self.first.header.tensor
            claimed = math.prod(tensor.shape) * _elements.BY_NUMBER[tensor.element_type].itemsize
            room = np.empty(max(end, min(claimed, max(2 * end, self._trusted))), np.uint8).data
            room[: self._filled] = self.elements
            self._room = room
        self._room[self._filled : end] = chunk
        self._filled = end
