"""The client's calls with no server."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _elements
from ._blocking import Blocking
from ._calls import Options
from ._engine import Engine
from ._errors import no_memory
from ._local import Local, binding, compiled
from ._options import Format, Value
from ._settings import settings_of
from ._steps import Plan

T = TypeVar("T")

_MAX_SHORTCUTS = 64
# Beyond this, reading the arguments is a small part of the time.
_SHORTCUT_BYTES = 64 * 1024


class Embedded(Blocking):
    """The calls of `Client`, run by the codec in this process. It can be shared between threads.

    Args:
        timeout: Seconds for each call. By default there is no deadline.

    Raises:
        ImportError: The package tensorwire-embedded is not installed.
    """

    def __init__(self, *, timeout: float = math.inf) -> None:
        self._refusal: type[Exception] = binding().Refusal
        self._timeout = timeout
        self._shortcuts: dict[tuple[Any, ...], Callable[[Any], Any]] = {}

    def __getstate__(self) -> dict[str, float]:
        return {"timeout": self._timeout}

    def __setstate__(self, state: dict[str, float]) -> None:
        Embedded.__init__(self, **state)

    def close(self) -> None:
        """There is nothing to close."""

    def _engine(self, options: Options) -> Engine:
        return Local(time.monotonic() + options.get("timeout", self._timeout))

    def _run(self, plan: Plan[T]) -> T:
        try:
            step = next(plan)
        except StopIteration as end:
            result: T = end.value
            return result
        except MemoryError as error:
            raise no_memory(error) from error
        raise AssertionError(f"{step} needs a server")

    def _encode(self, array: Value, type: str | None, format: Format, options: Options) -> Any:
        """Reading the arguments takes far longer than encoding a vector. So a plain array goes
        straight to the plan that served the last one like it."""
        if array.__class__ is not np.ndarray:
            return super()._encode(array, type, format, options)
        key = type, format, array.dtype, array.shape, *options.items()
        try:
            return self._shortcuts[key](array)
        # The call is new, an option is a list, the array has strides, or the error needs its words.
        except (KeyError, TypeError, ValueError, self._refusal):
            pass
        result = super()._encode(array, type, format, options)
        if _is_plain(array, format, options):
            settings = settings_of("Encode", type, format, options)
            if not settings.dimensions.mapped:
                if len(self._shortcuts) >= _MAX_SHORTCUTS:
                    self._shortcuts.clear()
                plan = compiled(settings, _elements.name_of(array.dtype), array.shape)
                self._shortcuts[key] = plan.one
        return result


def _is_plain(array: Any, format: Format, options: Options) -> bool:
    """Whether the array goes to the codec as it is, and the result to the caller."""
    return (
        array.nbytes <= _SHORTCUT_BYTES
        and _elements.is_packed(array)
        and format != "object"
        and all(isinstance(value, str | int | float | None) for value in options.values())
        # 0.0 and -0.0 are one key.
        and options.get("scale") != 0
    )
