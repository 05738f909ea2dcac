"""Runs a plan's steps on an asyncio loop."""

import asyncio
import contextlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from inspect import isawaitable
from typing import Any, Self

from ._errors import TensorwireError, deadline_exceeded
from ._steps import Finish, Give, Pause, Plan, Start, Stream, Unary
from ._transport import Connection


class Run:
    """One call, whose RPCs end with its `with` block."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._started: list[Any] = []
        # It outlives each attempt, since to cancel a read could lose bytes that the next one needs.
        self._bridge = _Bridge(asyncio.get_running_loop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._bridge.close()
        for rpc in self._started:
            rpc.cancel()

    async def steps(self, plan: Plan[Any]) -> Any:
        """Returns the plan's result, or its next `Give`."""
        connection, started, outcome = self._connection, self._started, None
        while True:
            try:
                step = plan.send(outcome)
            except StopIteration as end:
                return end.value
            match step:
                case Unary():
                    started.append(connection.start(step))
                    outcome = await _finished(connection, started[-1])
                    started.pop()
                case Start():
                    started.append(outcome := connection.start(step.unary))
                case Finish():
                    outcome = await _finished(connection, step.started)
                    started.remove(step.started)
                case Stream():
                    outcome = await _stream(connection, step, self._bridge)
                case Pause():
                    outcome = None
                    await asyncio.sleep(step.seconds)
                case Give():
                    return step


async def _finished(connection: Connection, rpc: Any) -> Any:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        # The loop may have closed since it cancelled the call.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(ended.set)

    rpc.add_done_callback(wake)
    await ended.wait()
    return connection.outcome_of(rpc)


async def _stream(
    connection: Connection, step: Stream, bridge: "_Bridge"
) -> TensorwireError | None:
    exchange = connection.exchange(step, bridge.settle)
    # Not the loop's own pool, which long streams would fill while their writers wait for it.
    thread = ThreadPoolExecutor(1, "tensorwire")
    try:
        # The RPC has the same deadline, but cannot end a wait for the writer.
        async with asyncio.timeout(step.call.remaining()) as deadline:
            return await asyncio.get_running_loop().run_in_executor(thread, exchange.receive)
    except TimeoutError:
        if deadline.expired():
            return deadline_exceeded()
        raise
    finally:
        exchange.cancel()
        thread.shutdown(wait=False)


class _Bridge:
    """Lets the threads of a call's streams wait for work on the loop, until the call is over."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._lock = threading.Lock()
        self._pending: list[Future[Any]] = []
        self._closed = False

    def settle(self, awaitable: Any) -> Any:
        if not isawaitable(awaitable):
            return awaitable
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
