"""The RPCs themselves, on grpcio's threaded API.

The asyncio client uses this too. In grpc.aio, a write that races with the server's refusal replaces
the status with INTERNAL, which would lose the reason, and the retry, of many failed streams.
"""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import grpc

from ._errors import TensorwireError, closed, from_rpc
from ._options import ChannelOptions, Metadata, Retry
from ._remote import Remote
from ._steps import Stream, Unary
from ._streams import Settle
from ._warnings import Warnings
from .v1 import codec_pb2, documents_pb2
from .v1.codec_pb2_grpc import CodecServiceStub
from .v1.documents_pb2_grpc import DocumentServiceStub

_UNARY = {
    method.name: f"/{service.full_name}/{method.name}"
    for file in (codec_pb2, documents_pb2)
    for service in file.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    if not method.client_streaming
}

# gRPC waits from one second to two minutes between reconnects, and fails calls meanwhile, so every
# retry could be spent before it notices that a restarted server is back.
_RECONNECT = {"grpc.initial_reconnect_backoff_ms": 100, "grpc.max_reconnect_backoff_ms": 1000}
# Lets `begin` do without gRPC's thread for futures, whose turns cost rows a fifth of their time.
_NO_THREAD = {"SingleThreadedUnaryStream": 1}
# gRPC would make a host's name of a socket's path, with escapes that the server refuses.
_NAMELESS = {"grpc.default_authority": "localhost"}

Credentials = grpc.ChannelCredentials | Callable[[], grpc.ChannelCredentials] | None


class Hold:
    """Keeps a connection open for one call, from when that is made until its `with` block ends."""

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection
        # In this order, a close on another thread either sees the hold or is seen by it.
        connection._holds.add(self)
        self._too_late = connection._closed

    def __enter__(self) -> None:
        if self._too_late:
            self.__exit__()
            raise closed()

    def __exit__(self, *exception: object) -> None:
        self._connection._holds.discard(self)
        self._connection._close_if_idle()


class Connection:
    """A channel, and what a client gives to each of its calls. A pickle of it connects anew."""

    def __init__(
        self,
        address: str,
        credentials: Credentials,
        timeout: float,
        retry: Retry,
        metadata: Metadata,
        options: ChannelOptions,
    ) -> None:
        self._address, self._closed = address, False
        self._holds: weakref.WeakSet[Hold] = weakref.WeakSet()
        self._timeout, self._retry, self._metadata = timeout, retry, tuple(metadata)
        named = _NAMELESS if address.startswith("unix:") else {}
        settings = list((_RECONNECT | _NO_THREAD | named | dict(options)).items())
        self._arguments = address, credentials, timeout, retry, self._metadata, settings
        if credentials is None:
            self._channel = grpc.insecure_channel(address, settings)
        else:
            made = credentials() if callable(credentials) else credentials
            self._channel = grpc.secure_channel(address, made, settings)
        self._warnings = Warnings()
        self._streams = vars(CodecServiceStub(self._channel)) | vars(
            DocumentServiceStub(self._channel)
        )
        self._unaries: dict[str, Any] = {
            name: self._channel.unary_unary(path) for name, path in _UNARY.items()
        }
        self._deferred: dict[str, Any] = {
            name: self._channel.unary_stream(path) for name, path in _UNARY.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._arguments[1], grpc.ChannelCredentials):
            raise TypeError(
                "gRPC's credentials cannot be pickled; give the client a function that makes them, "
                "such as functools.partial(grpc.ssl_channel_credentials, authority)"
            )
        return Connection, self._arguments

    def close(self) -> None:
        """Refuses new calls. The channel closes with the last of those that were made."""
        self._closed = True
        self._close_if_idle()

    def _close_if_idle(self) -> None:
        if self._closed and not self._holds:
            self._channel.close()

    def engine(self, options: Mapping[str, Any]) -> Remote:
        metadata = (*self._metadata, *options.get("metadata", ()))
        return Remote(options.get("timeout", self._timeout), metadata, self._retry, self._warnings)

    def ask(self, step: Unary) -> Any:
        """Blocks for the outcome."""
        method, call = self._unaries[step.method], step.call
        try:
            return method(step.request, timeout=call.remaining(), metadata=call.metadata)
        except grpc.RpcError as error:
            return from_rpc(error, self._address)

    def begin(self, step: Unary) -> Any:
        """Sends the request of a call that `finish` or `abandon` must end. On the wire it is a unary call."""
        method, call = self._deferred[step.method], step.call
        return method(step.request, timeout=call.remaining(), metadata=call.metadata)

    def start(self, step: Unary) -> Any:
        """Returns a future."""
        method, call = self._unaries[step.method], step.call
        return method.future(step.request, timeout=call.remaining(), metadata=call.metadata)

    def exchange(self, step: Stream, settle: Settle) -> "Exchange":
        return Exchange(self._streams[step.method], step, settle, self._address)

    def finish(self, begun: Any) -> Any:
        """Blocks for the outcome."""
        try:
            replies = list(begun)
        except grpc.RpcError as error:
            return from_rpc(error, self._address)
        except BaseException:
            begun.cancel()
            raise
        if len(replies) != 1:
            message = f"{len(replies)} replies came to one request"
            return TensorwireError(grpc.StatusCode.INTERNAL, "", message)
        return replies[0]

    def abandon(self, begun: Any) -> None:
        """Lets a call run out. gRPC would never free the request of one that is cancelled unread."""
        threading.Thread(target=self.finish, args=[begun], name="tensorwire", daemon=True).start()

    def outcome_of(self, started: Any) -> Any:
        """Blocks for it."""
        if started.code() is grpc.StatusCode.OK:
            return started.result()
        return from_rpc(started, self._address)


class Exchange:
    """One attempt at a stream. It sends from the moment that it is made."""

    def __init__(self, method: Any, step: Stream, settle: Settle, address: str) -> None:
        self._step, self._settled, self._address = step, settle, address
        self._failure: BaseException | None = None
        self._started = threading.Event()
        start = method.future if step.has_one_reply else method
        requests = self._requests(step.source.open(settle))
        self._rpc = start(requests, timeout=step.call.remaining(), metadata=step.call.metadata)
        self._started.set()

    def receive(self) -> TensorwireError | None:
        """Blocks until the stream has ended, and returns its error."""
        try:
            for reply in self._replies():
                self._settled(self._step.download.take(reply))
        finally:
            self.cancel()
            self._step.source.close()
        if self._failure is not None:
            raise self._failure
        if self._rpc.code() is not grpc.StatusCode.OK:
            return from_rpc(self._rpc, self._address)
        self._settled(self._step.download.flush())
        return None

    def cancel(self) -> None:
        self._rpc.cancel()

    def _requests(self, read: Callable[[], bytes]) -> Iterator[Any]:
        """gRPC runs this on a thread of its own, and would only log what it raises."""
        upload = self._step.upload
        yield upload.first
        data = None
        while data != b"":
            try:
                messages = list(upload.feed(data := read()))
            except BaseException as failure:  # noqa: BLE001 (receive raises it)
                self._failure = failure
                self._started.wait()
                self.cancel()
                return
            yield from messages

    def _replies(self) -> Iterator[Any]:
        """Ends quietly on a failure, which keeps the RPC's errors apart from a writer's."""
        with contextlib.suppress(grpc.RpcError, grpc.FutureCancelledError):
            yield from [self._rpc.result()] if self._step.has_one_reply else self._rpc
