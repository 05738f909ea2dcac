"""The blocking client."""

import time
from typing import Any, TypeVar

from ._blocking import Blocking
from ._calls import Options
from ._engine import Engine
from ._options import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY,
    DEFAULT_TIMEOUT,
    ChannelOptions,
    Metadata,
    Retry,
)
from ._steps import Finish, Pause, Plan, Start, Stream, Unary
from ._streams import at_once
from ._transport import Connection, Credentials, Hold

T = TypeVar("T")


class Client(Blocking):
    """A connection to a tensorwire server. Make one and share it, also between threads.

    Args:
        address: A gRPC target, such as "host:port".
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

    def _engine(self, options: Options) -> Engine:
        return self._connection.engine(options)

    def _run(self, plan: Plan[T]) -> T:
        with Hold(self._connection):
            return self._steps(plan)

    def _steps(self, plan: Plan[T]) -> T:
        outcome = None
        started: list[Any] = []
        try:
            while True:
                try:
                    step = plan.send(outcome)
                except StopIteration as end:
                    result: T = end.value
                    return result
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
        finally:
            for rpc in started:
                self._connection.abandon(rpc)
