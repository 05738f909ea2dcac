"""The calls that `Client` and `Embedded` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from . import _calls
from ._engine import Engine
from ._overloads import Batch, Converts, Encodes, Object, overloaded
from ._steps import Plan

P = ParamSpec("P")
T = TypeVar("T")


def blocking(
    call: Callable[Concatenate[Any, P], Plan[T]],
) -> Callable[Concatenate["Blocking", P], T]:
    """The method that runs a call's plan, with that call's signature and words."""

    def method(client: "Blocking", /, *given: P.args, **options: P.kwargs) -> T:
        return client._run(call(client._engine(options), *given, **options))

    return wraps(call)(method)


class Blocking(ABC):
    @abstractmethod
    def _engine(self, options: _calls.Options) -> Engine:
        """Begins a call."""

    @abstractmethod
    def _run(self, plan: Plan[T]) -> T: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    encode: Encodes[bytes, str, Object] = overloaded(blocking(_calls.encode))
    decode = blocking(_calls.decode)
    encode_rows: Encodes[list[bytes], list[str], list[Object]] = overloaded(
        blocking(_calls.encode_rows)
    )
    decode_rows = blocking(_calls.decode_rows)
    encode_batch: Encodes[Batch[bytes], Batch[str], Batch[Object]] = overloaded(
        blocking(_calls.encode_batch)
    )
    decode_batch = blocking(_calls.decode_batch)
    encode_stream = blocking(_calls.encode_stream)
    decode_stream = blocking(_calls.decode_stream)
    convert: Converts[bytes, str, Object] = overloaded(blocking(_calls.convert))
    convert_stream = blocking(_calls.convert_stream)
    inspect = blocking(_calls.inspect)
