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

_DocumentFault: TypeAlias = tuple[_Fault, int | None, str | None, str | None]
_Targets: TypeAlias = list[tuple[str, str, str]]
_Stacked: TypeAlias = tuple[
    str, str, Any, str, list[int], list[int], tuple[list[int], list[str]] | None
]

class DocumentRefusal(Exception):
    args: tuple[_DocumentFault]

class Table:
    def __len__(self) -> int: ...
    def stream(self) -> object: ...
    def ids(self) -> list[str]: ...
    def fields(self) -> dict[str, list[Any]]: ...
    def scores(self) -> Any: ...
    def stacked(self) -> list[_Stacked]: ...

class Application:
    def __init__(self, path: str, texts: list[tuple[str, bytes]] | None, opener: Any) -> None: ...
    def texts(self) -> list[tuple[str, bytes]]: ...
    def describe(self, name: str) -> tuple[str | None, str | None, bool]: ...
    def digest(self, name: str) -> str: ...
    def mappings(self) -> list[tuple[str, str, str, str, bool, _Targets, _Targets]]: ...
    def encode_documents(
        self, rows: Any, name: str, is_table: bool, is_update: bool, rejects: bool, tick: _Tick
    ) -> tuple[bytes, str, list[_DocumentFault], list[str]]: ...
    def encode_query(self, values: dict[str, Any], name: str) -> dict[str, Any]: ...
    def decode_documents(
        self, body: bytes, name: str, labelled: bool = False
    ) -> tuple[Table, bool, list[str]]: ...

class ColumnRuns:
    def __init__(
        self,
        column: Any,
        type: str,
        mapped: Sequence[str],
        indexed: Sequence[str],
        pack_bits: bool,
    ) -> None: ...
    def __iter__(self) -> ColumnRuns: ...
    def __next__(self) -> str | tuple[int, str | None, list[int], Any, bytes, bytes, bytes]: ...
