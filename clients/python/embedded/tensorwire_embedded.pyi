from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

_Fault: TypeAlias = tuple[str, str, str, list[str]]
_Tick: TypeAlias = Callable[[], None]

__version__: str

def free_memory() -> int: ...

class Refusal(Exception):
    args: _Fault

class Compiled:
    def __init__(self, settings: Any, element_type: str | None, shape: Sequence[int]) -> None: ...
    def one(
        self,
        data: Any,
        labels: Sequence[str] = ...,
        tick: _Tick | None = ...,
        before: Iterable[bytes] = ...,
    ) -> Any: ...
    def array_rows(
        self, count: int, data: Any, block_counts: Any, label_text: Any, labels: Any, tick: _Tick
    ) -> tuple[Any, list[tuple[int, _Fault]]]: ...
    def encoded_rows(
        self, items: list[bytes] | list[str], tick: _Tick
    ) -> tuple[Any, list[tuple[int, _Fault]]]: ...
    def stream(
        self,
        labels: Sequence[str],
        read: Callable[[], bytes],
        write: Callable[[bytes], Any],
        tick: _Tick,
    ) -> Any: ...
