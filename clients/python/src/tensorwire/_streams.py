"""The two ends of a stream: where bytes come from, how they are framed, and where they go."""

import contextlib
import io
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

from google.protobuf.message import Message

from ._messages import Encoding
from .v1 import codec_pb2 as pb

CHUNK_BYTES = 256 * 1024
# HTTP/2 servers take a flood of tiny frames for an attack, so short reads are gathered.
_MIN_CHUNK_BYTES = 16 * 1024
# A busy server may refuse a stream after its first replies, and once a writer has those there can
# be no retry. So this much output is held back.
_HELD_BYTES = 1024 * 1024
# A read from a file is over well within this; one that is not forfeits the retry.
_READ_GRACE_SECONDS = 1.0


class Reader(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Source(Protocol):
    def open(self) -> Callable[[], Any]:
        """Begins an attempt. The function gives the next bytes, or an awaitable of them."""

    def close(self) -> None:
        """Ends an attempt."""

    def rewind(self) -> bool:
        """Goes back to the first byte, if it can."""


class MemorySource:
    def __init__(self, chunks: Callable[[], Iterator[bytes]]) -> None:
        self._chunks = chunks

    @classmethod
    def of(cls, data: memoryview) -> "MemorySource":
        starts = range(0, len(data), CHUNK_BYTES)
        return cls(lambda: (bytes(data[start : start + CHUNK_BYTES]) for start in starts))

    def open(self) -> Callable[[], Any]:
        return partial(next, self._chunks(), b"")

    def close(self) -> None:
        pass

    def rewind(self) -> bool:
        return True


class ReaderSource:
    """A caller's reader. It is read on another thread, which can outlast its attempt."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._start = reader.tell() if isinstance(reader, io.IOBase) and reader.seekable() else None
        self._lock = threading.Lock()
        self._attempt: object = None
        self._touched = False
        self._settled = False

    def open(self) -> Callable[[], Any]:
        self._attempt = object()
        return partial(self._read, self._attempt)

    def _read(self, attempt: object) -> Any:
        with self._lock:
            # Set before the check, so that rewind() cannot miss a read that is about to begin.
            self._touched = True
            return self._reader.read(CHUNK_BYTES) if attempt is self._attempt else b""

    def close(self) -> None:
        self._attempt = None
        # A pipe may block for ever, so only a file's last read is waited for.
        self._settled = self._start is not None and self._lock.acquire(timeout=_READ_GRACE_SECONDS)
        if self._settled:
            self._lock.release()

    def rewind(self) -> bool:
        if self._settled:
            # A decompressor claims to be seekable even when what it wraps is not.
            with contextlib.suppress(OSError):
                self._reader.seek(self._start)
                return True
        return not self._touched


def write_all(writer: Writer, data: bytes) -> object:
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
        self.ended = False
        self._pending = b""

    def feed(self, data: bytes) -> Iterator[Message]:
        """The messages for what a source gave. Empty bytes mean that it has ended."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"the reader gave {type(data).__name__}; it must block and give bytes")
        self._pending += data
        self.ended = not data
        if self.ended or len(self._pending) >= _MIN_CHUNK_BYTES:
            chunk, self._pending = self._pending, b""
            yield from self._labels(None if self.ended else len(chunk))
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield type(self.first)(chunk=chunk[start : start + CHUNK_BYTES])

    def _labels(self, next_bytes: int | None) -> Iterator[Message]:
        """The messages that must come before so many more bytes, or before the end."""
        return iter(())


class EncodeUpload(Upload):
    """Sends each block's labels just ahead of it, so that the server need not queue them."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__(pb.EncodeStreamRequest(header=encoding.header))
        shape = encoding.header.tensor.shape
        self._all_labels = encoding.labels
        self._per_block = math.ceil(len(encoding.labels) / max(shape[0] if shape else 1, 1))
        self._block_bytes = max(encoding.block_bytes, 1)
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

    def __init__(self, write: Callable[[bytes], Any] | None) -> None:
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
        chunk = getattr(reply, "chunk", b"")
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
