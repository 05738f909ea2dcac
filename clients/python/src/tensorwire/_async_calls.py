"""Makes a call of the asyncio client count from when it is made, and not from when it first runs."""

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

from ._errors import no_memory
from ._inputs.owned import owned
from ._transport import Hold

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
