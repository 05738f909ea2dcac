"""The blocking client."""

import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _document_calls
from ._blocking import Blocking, blocking
from ._calls import Options
from ._documents import Documents
from ._engine import Engine
from ._options import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY,
    DEFAULT_TIMEOUT,
    ChannelOptions,
    Metadata,
    Retry,
)
from ._steps import Finish, Give, Pause, Plan, Start, Stream, Unary
from ._streams import at_once
from ._transport import Connection, Credentials, Hold

P = ParamSpec("P")
T = TypeVar("T")


def _in_parts(
    call: Callable[Concatenate[Any, P], Plan[None]],
) -> Callable[Concatenate["Client", P], Iterator[Documents]]:
    def method(client: "Client", /, *given: P.args, **options: P.kwargs) -> Iterator[Documents]:
        plan = call(client._engine(options), *given, **options)
        return client._parts(Hold(client._connection), plan)

    return wraps(call)(method)


class Client(Blocking):
    """A connection to a tensorwire server. Make one and share it, also between threads.

    Args:
        address: A gRPC target, such as "host:port" or "unix:/path".
        credentials: From `grpc.ssl_channel_credentials`, for TLS or mutual TLS. For a client that
            is to be pickled, a function that makes them.
        timeout: Seconds for each call, retries included. math.inf sets no deadline.
        retry: How often to try a server that is unavailable or overloaded.
        metadata: Headers for every call.
        channel_options: gRPC's own settings, such as ("grpc.lb_policy_name", "round_robin").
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

    def close(self) -> None:
        """Refuses new calls, and closes the connection once those already made have ended."""
        self._connection.close()

    encode_documents = blocking(_document_calls.encode_documents)
    iter_documents = _in_parts(_document_calls.iter_documents)
    encode_query = blocking(_document_calls.encode_query)
    decode_documents = blocking(_document_calls.decode_documents)
    list_mappings = blocking(_document_calls.list_mappings)

    def _engine(self, options: Options) -> Engine:
        return self._connection.engine(options)

    def _run(self, plan: Plan[T]) -> T:
        started: list[Any] = []
        with Hold(self._connection):
            try:
                result: T = self._steps(plan, started)
                return result
            finally:
                self._abandon(started)

    def _parts(self, hold: Hold, plan: Plan[None]) -> Iterator[Documents]:
        started: list[Any] = []
        with hold:
            try:
                while part := self._steps(plan, started):
                    yield part.part
            finally:
                self._abandon(started)

    def _abandon(self, started: list[Any]) -> None:
        for rpc in started:
            self._connection.abandon(rpc)

    def _steps(self, plan: Plan[Any], started: list[Any]) -> Any:
        """Returns the plan's result, or its next `Give`. `started` has the RPCs in flight."""
        outcome = None
        while True:
            try:
                step = plan.send(outcome)
            except StopIteration as end:
                return end.value
            match step:
                case Unary():
                    outcome = self._connection.ask(step)
                case Start():
                    started.append(outcome := self._connection.begin(step.unary))
                case Finish():
                    started.remove(step.started)
                    outcome = self._connection.finish(step.started)
                case Stream():
                    outcome = self._connection.exchange(step, at_once).receive()
                case Pause():
                    outcome = None
                    time.sleep(step.seconds)
                case Give():
                    return step
