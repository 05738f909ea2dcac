"""Makes a call of the asyncio client count from when it is made, and not from when it first runs."""

import asyncio
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from ._async_steps import Run
from ._documents import Documents
from ._errors import no_memory
from ._inputs.owned import owned
from ._steps import Plan
from ._transport import Hold

P = ParamSpec("P")
T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Coroutine[Any, Any, Any]])


def made_at_once(method: Method) -> Method:
    """A task starts later, when its caller may have refilled an array or closed the client."""
    has_ends = method.__name__.endswith("_stream")

    @functools.wraps(method)
    async def run(hold: Hold, client: Any, given: Any, options: Any) -> Any:
        with hold:
            return await method(client, *given, **options)

    @functools.wraps(method)
    def make(client: Any, *given: Any, **options: Any) -> Any:
        try:
            given = given if has_ends else tuple(map(owned, given))
            for name in options.keys() - {"reader", "writer"}:
                options[name] = owned(options[name])
        except MemoryError as error:
            raise no_memory(error) from error
        return run(Hold(client._connection), client, given, options)

    # Mocks and frameworks ask whether its result is to be awaited.
    if sys.version_info >= (3, 12):
        inspect.markcoroutinefunction(make)
    else:
        vars(make)["_is_coroutine"] = vars(asyncio.coroutines)["_is_coroutine"]
    return cast(Method, make)


def awaited(
    call: Callable[Concatenate[Any, P], Plan[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(call)
    async def method(client: Any, /, *given: Any, **options: Any) -> Any:
        return await client._run(call(client._engine(options), *given, **options))

    return made_at_once(method)


def in_parts(
    call: Callable[Concatenate[Any, P], Plan[None]],
) -> Callable[Concatenate[Any, P], AsyncIterator[Documents]]:
    async def run(hold: Hold, client: Any, given: Any, options: Any) -> AsyncIterator[Documents]:
        with hold, Run(client._connection) as running:
            plan = call(client._engine(options), *given, **options)
            while part := await running.steps(plan):
                yield part.part

    @functools.wraps(call)
    def make(client: Any, /, *given: Any, **options: Any) -> AsyncIterator[Documents]:
        return run(Hold(client._connection), client, owned(given), owned(options))

    return make
