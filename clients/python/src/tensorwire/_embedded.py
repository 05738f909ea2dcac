"""The client's calls with no server."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial, wraps
from typing import Any, NoReturn, TypeVar, Unpack

import numpy as np

from . import _calls, _elements
from ._blocking import Blocking
from ._calls import Options
from ._documents import Documents
from ._errors import no_memory
from ._hits import Hits
from ._local import Local, binding, compiled, error_of
from ._mappings import Mappings
from ._options import CallOptions, Format, Value, check_call
from ._overloads import Encodes, Object, overloaded
from ._results import MappingInfo
from ._settings import settings_of
from ._steps import Plan

T = TypeVar("T")

_MAX_SHORTCUTS = 64
# Beyond this, reading the arguments is a small part of the time.
_SHORTCUT_BYTES = 64 * 1024


class Embedded(Blocking):
    """The calls of `Client`, run by the codec in this process. It can be shared between threads.

    Args:
        mappings: A folder of mappings and schemas, or one such file. It is read now, and a pickled
            copy has its texts inside.
        timeout: Seconds for each call. By default there is no deadline.

    Raises:
        ImportError: The package tensorwire-embedded is not installed.
        TensorwireError: A mapping or a schema is wrong.
    """

    def __init__(
        self, *, mappings: str | os.PathLike[str] | None = None, timeout: float = math.inf
    ) -> None:
        self._mappings = None if mappings is None else Mappings(mappings)
        self._refusal: type[Exception] = binding().Refusal
        self._timeout = timeout
        self._shortcuts: dict[tuple[Any, ...], Callable[[Any], Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"timeout": self._timeout, "mappings": self._mappings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Embedded.__init__(self, timeout=state["timeout"])
        self._mappings = state.get("mappings")

    def close(self) -> None:
        """There is nothing to close."""

    def encode_documents(
        self,
        rows: Any,
        mapping: str,
        *,
        update: bool | None = None,
        rejects: bool = False,
        digest: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Documents:
        """As `Client.encode_documents`. A table is read in place."""
        mappings = self._mappings_for(mapping, digest, options)
        return mappings.encode_documents(rows, mapping, update, rejects, self._engine(options).tick)

    def iter_documents(
        self,
        rows: Any,
        mapping: str,
        *,
        update: bool | None = None,
        rejects: bool = False,
        digest: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Iterator[Documents]:
        """As `Client.iter_documents`."""
        encode = partial(self.encode_documents, mapping=mapping, update=update, rejects=True)
        return self._mappings_for(mapping, digest, options).iter_documents(
            rows, partial(encode, **options), rejects
        )

    def encode_query(
        self,
        values: Mapping[str, Any],
        mapping: str,
        *,
        digest: str | None = None,
        **options: Unpack[CallOptions],
    ) -> dict[str, Any]:
        """As `Client.encode_query`."""
        return self._mappings_for(mapping, digest, options).encode_query(values, mapping)

    def decode_documents(
        self,
        body: Any,
        mapping: str,
        *,
        labelled: bool = False,
        digest: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Hits:
        """As `Client.decode_documents`."""
        return self._mappings_for(mapping, digest, options).decode_documents(
            body, mapping, labelled
        )

    def list_mappings(self, **options: Unpack[CallOptions]) -> dict[str, MappingInfo]:
        """As `Client.list_mappings`."""
        check_call(options)
        return self._mappings.listed() if self._mappings else {}

    def _mappings_for(self, name: str, digest: str | None, options: Options) -> Mappings:
        mappings = self._mappings or _no_mappings()
        if options:
            check_call(options)
        if digest:
            mappings.check(name, digest)
        return mappings

    def _engine(self, options: Options) -> Local:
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

    @wraps(_calls.encode)
    def _encode(
        self, array: Value, type: str | None = None, *, format: Format = "binary", **options: Any
    ) -> Any:
        # Reading the arguments takes far longer than encoding a vector. So a plain array goes
        # straight to the plan that served the last one like it.
        if array.__class__ is not np.ndarray:
            return super().encode(array, type, format=format, **options)
        key = type, format, array.dtype, array.shape, *options.items()
        try:
            return self._shortcuts[key](array)
        # The call is new, an option is a list, the array has strides, or the error needs its words.
        except (KeyError, TypeError, ValueError, self._refusal):
            pass
        result = super().encode(array, type, format=format, **options)
        if _is_plain(array, format, options):
            settings = settings_of("Encode", type, format, options)
            if not settings.dimensions.mapped:
                if len(self._shortcuts) >= _MAX_SHORTCUTS:
                    self._shortcuts.clear()
                plan = compiled(settings, _elements.name_of(array.dtype), array.shape)
                self._shortcuts[key] = plan.one
        return result

    encode: Encodes[bytes, str, Object] = overloaded(_encode)


def _no_mappings() -> NoReturn:
    problem = 'there are no mappings; give their folder, as in Embedded(mappings="app")'
    raise error_of("UNKNOWN_MAPPING", problem, problem, [])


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
