"""Makes a call of the asyncio client count from when it is made, and not from when it first runs."""

import asyncio
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._async_steps import Run
from ._documents import Documents
from ._errors import no_memory
from ._inputs.owned import owned
from ._steps import Plan
from ._transport import Connection, Hold

P = ParamSpec("P")
T = TypeVar("T")


def awaited(
    call: Callable[Concatenate[Any, P], Plan[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """A task starts later, when its caller may have refilled an array or closed the client."""

    @functools.wraps(call)
    async def run(hold: Hold, connection: Connection, given: Any, options: Any) -> Any:
        with hold, Run(connection) as running:
            return await running.steps(call(connection.engine(options), *given, **options))

    method = _made_at_once(call, run)
    # Mocks and frameworks ask whether its result is to be awaited.
    if sys.version_info >= (3, 12):
        inspect.markcoroutinefunction(method)
    else:
        vars(method)["_is_coroutine"] = vars(asyncio.coroutines)["_is_coroutine"]
    return method


def in_parts(
    call: Callable[Concatenate[Any, P], Plan[None]],
) -> Callable[Concatenate[Any, P], AsyncIterator[Documents]]:
    async def run(
        hold: Hold, connection: Connection, given: Any, options: Any
    ) -> AsyncIterator[Documents]:
        with hold, Run(connection) as running:
            plan = call(connection.engine(options), *given, **options)
            while part := await running.steps(plan):
                yield part.part

    return _made_at_once(call, run)


def _made_at_once(call: Callable[..., Any], run: Callable[..., Any]) -> Callable[..., Any]:
    has_ends = call.__name__.endswith("_stream")

    @functools.wraps(call)
    def method(client: Any, /, *given: Any, **options: Any) -> Any:
        try:
            given = given if has_ends else tuple(map(owned, given))
            for name in options.keys() - {"reader", "writer"}:
                options[name] = owned(options[name])
        except MemoryError as error:
            raise no_memory(error) from error
        return run(Hold(client._connection), client._connection, given, options)

    return method
