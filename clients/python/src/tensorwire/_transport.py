"""The RPCs themselves, on grpcio's threaded API.

The asyncio client uses this too. In grpc.aio, a write that races with the server's refusal replaces
the status with INTERNAL, which would lose the reason, and the retry, of many failed streams.
"""

import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterator
from inspect import isawaitable
from typing import Any

import grpc

from ._errors import TensorwireError, from_rpc
from ._options import ChannelOptions
from ._steps import Call, Stream

# gRPC waits from one second to two minutes between reconnects, and fails calls meanwhile, so every
# retry could be spent before it notices that a restarted server is back.
_RECONNECT = {"grpc.initial_reconnect_backoff_ms": 100, "grpc.max_reconnect_backoff_ms": 1000}


def open_channel(
    address: str, credentials: grpc.ChannelCredentials | None, options: ChannelOptions
) -> grpc.Channel:
    settings = list((_RECONNECT | dict(options)).items())
    if credentials is None:
        return grpc.insecure_channel(address, settings)
    return grpc.secure_channel(address, credentials, settings)


class Exchange:
    """One attempt at a stream. It sends from the moment that it is made.

    `wait` is given any awaitable that a reader or writer returns, and blocks for its result.
    """

    def __init__(
        self, method: Any, call: Call, step: Stream, wait: Callable[[Awaitable[Any]], Any]
    ) -> None:
        self._step, self._wait = step, wait
        self._failure: BaseException | None = None
        self._started = threading.Event()
        start = method.future if step.has_one_reply else method
        requests = self._requests(step.source.open())
        self._rpc = start(requests, timeout=call.remaining(), metadata=call.metadata)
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
            return from_rpc(self._rpc)
        self._settled(self._step.download.flush())
        return None

    def cancel(self) -> None:
        self._rpc.cancel()

    def _requests(self, read: Callable[[], Any]) -> Iterator[Any]:
        """gRPC runs this on a thread of its own, and would only log what it raises."""
        upload = self._step.upload
        yield upload.first
        while not upload.ended:
            try:
                messages = list(upload.feed(self._settled(read())))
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

    def _settled(self, value: Any) -> Any:
        return self._wait(value) if isawaitable(value) else value
