"""The engine that is a server: the choice of RPC, and its retries."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from . import _elements, _replies, _requests
from ._engine import RowResults, Write
from ._errors import TensorwireError, is_too_large, no_memory
from ._inputs import columns
from ._inputs.columns import ColumnRows
from ._options import Retry
from ._results import Inspection, TensorHeader
from ._retries import Attempts
from ._settings import Settings
from ._steps import Call, Finish, Plan, Start, Stream, Unary
from ._streams import (
    CHUNK_BYTES,
    Download,
    ElementDownload,
    EncodeUpload,
    MemorySource,
    Source,
    Upload,
)
from ._warnings import Warnings
from ._work import MESSAGE_BYTES, UNARY_BYTES, Array, Item, RawArray, Rows
from .v1.documents_pb2 import CallInPiecesRequest

T = TypeVar("T")
Receiver = Callable[[], Download]
"""Makes what takes the replies of one attempt."""

WHOLE_BYTES = 3 * 1024 * 1024
"""The most of a query or of a body that goes in one message."""
_IN_PIECES = {
    "EncodeDocuments": CallInPiecesRequest.CALL_ENCODE_DOCUMENTS,
    "EncodeQuery": CallInPiecesRequest.CALL_ENCODE_QUERY,
    "DecodeDocuments": CallInPiecesRequest.CALL_DECODE_DOCUMENTS,
}


class Remote:
    rows_bytes = MESSAGE_BYTES
    in_flight = 3

    def __init__(self, timeout: float, metadata: Any, retry: Retry, warnings: Warnings) -> None:
        self._timeout, self._retry, self.warnings = timeout, retry, warnings
        self._call = Call(time.monotonic() + timeout, metadata)

    def renew(self) -> None:
        """Starts the timeout anew."""
        self._call = Call(time.monotonic() + self._timeout, self._call.metadata)

    arrow_rows = staticmethod(columns.stretches)

    def will_hold(self, size: int) -> None:
        try:
            # Its pages are never touched.
            np.empty(size, np.uint8)
        except (MemoryError, ValueError):
            raise no_memory(size) from None

    def one(self, item: Item) -> Plan[Any]:
        settings = item.settings
        if item.size <= UNARY_BYTES:
            read = partial(_replies.one, settings)
            try:
                return (yield from self.ask(settings.method, _requests.one(item), read))
            except TensorwireError as error:
                if not is_too_large(error):
                    raise
        if isinstance(item, Array):
            source = MemorySource(partial(_elements.to_chunks, item.elements, CHUNK_BYTES))
            download = yield from self._encode(RawArray.of(item), source)
        else:
            gather = (
                partial(ElementDownload, item.size) if settings.method == "Decode" else Download
            )
            download = yield from self._read(settings, MemorySource.of(item.data), gather)
        return _replies.downloaded(settings, download)

    def start_rows(self, rows: Rows | ColumnRows) -> Plan[Plan[RowResults]]:
        read = partial(_replies.rows, rows)
        return self.start(f"{rows.settings.method}Rows", _requests.rows(rows), read)

    def start_items(self, items: Sequence[Item]) -> Plan[Plan[list[Any]]]:
        settings, request = items[0].settings, _requests.batch(items).SerializeToString()
        return self.start(f"{settings.method}Batch", request, partial(_replies.batch, settings))

    def encode_stream(self, array: RawArray, source: Source, write: Write) -> Plan[str]:
        download = yield from self._encode(array, source, partial(Download, write))
        return str(download.first.type)

    def decode_stream(self, settings: Settings, source: Source, write: Write) -> Plan[TensorHeader]:
        download = yield from self._read(settings, source, partial(Download, write))
        return _replies.header(download.first.header, download.labels)

    def convert_stream(self, settings: Settings, source: Source, write: Write) -> Plan[str]:
        download = yield from self._read(settings, source, partial(Download, write))
        return str(download.first.type)

    def inspect(self, settings: Settings, source: Source) -> Plan[Inspection]:
        download = yield from self._read(settings, source)
        return _replies.inspection(download.first)

    def whole(self, method: str, request: bytes, size: int) -> Plan[bytes]:
        """The reply of a document call that cannot be cut, and has `size` bytes of input."""
        if size > WHOLE_BYTES:
            return self.in_pieces(method, request)
        return self.or_in_pieces(self.ask(method, request, bytes), method, request)

    def or_in_pieces(self, first: Plan[bytes], method: str, request: bytes) -> Plan[bytes]:
        try:
            return (yield from first)
        except TensorwireError as error:
            if not is_too_large(error):
                raise
        return (yield from self.in_pieces(method, request))

    def in_pieces(self, method: str, request: bytes) -> Plan[bytes]:
        first = CallInPiecesRequest(call=_IN_PIECES[method], total_bytes=len(request))
        source, upload = MemorySource.of(request), partial(Upload, first)
        download = yield from self._stream("CallInPieces", source, upload, Download)
        return download.buffer.getvalue()

    def ask(self, method: str, request: bytes, read: Callable[[bytes], T]) -> Plan[T]:
        unary = Unary(self._call, method, request)
        return self._answered(unary, unary, read)

    def start(self, method: str, request: bytes, read: Callable[[bytes], T]) -> Plan[Plan[T]]:
        unary = Unary(self._call, method, request)
        return self._answered(Finish((yield Start(unary))), unary, read)

    def _answered(self, first: Unary | Finish, again: Unary, read: Callable[[bytes], T]) -> Plan[T]:
        outcome = yield first
        if not isinstance(outcome, TensorwireError):
            return read(outcome)
        attempts, again = (
            Attempts(self._retry, self._call.deadline),
            replace(again, call=self._call),
        )
        while isinstance(outcome, TensorwireError):
            yield attempts.pause_after(outcome)
            outcome = yield again
        return read(outcome)

    def _encode(
        self, array: RawArray, source: Source, receiver: Receiver = Download
    ) -> Plan[Download]:
        upload = partial(EncodeUpload, _requests.encode_header(array), array)
        return self._stream("EncodeStream", source, upload, receiver)

    def _read(
        self, settings: Settings, source: Source, receiver: Receiver = Download
    ) -> Plan[Download]:
        method = "Inspect" if settings.method == "Inspect" else f"{settings.method}Stream"
        return self._stream(method, source, partial(Upload, _requests.first(settings)), receiver)

    def _stream(
        self, method: str, source: Source, upload: Callable[[], Upload], receiver: Receiver
    ) -> Plan[Download]:
        attempts = Attempts(self._retry, self._call.deadline)
        while True:
            download = receiver()
            error = yield Stream(self._call, method, source, upload(), download)
            if error is None:
                return download
            pause = attempts.pause_after(error)
            if download.written or not source.rewind():
                raise error
            yield pause
