"""What converts tensors for a client: a server, or the codec in this process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ._errors import TensorwireError
from ._inputs.array_rows import Stretch
from ._results import DecodedRows, Inspection, TensorHeader
from ._settings import Settings
from ._steps import Plan
from ._streams import Source
from ._work import Item, RawArray

Write = Callable[[bytes], Any]


class RowResults(NamedTuple):
    """The results of the rows that succeeded, in order, and the others' errors by row."""

    good: list[Any] | DecodedRows
    errors: Mapping[int, TensorwireError]


class Engine(Protocol):
    """Serves one call. A result is bytes, a str or a Tensor, as the settings' method has it."""

    rows_bytes: int
    """The most input to give to `start_rows`."""
    in_flight: int
    """How many plans from `start_rows` and `start_items` are worth having under way."""

    def will_hold(self, size: int) -> None:
        """Fails with MEMORY_LIMIT if results of so many bytes are sure not to fit."""

    def arrow_rows(self, column: Any, settings: Settings) -> Iterable[Stretch]:
        """An Arrow column as rows to encode, with a bad row's error or values in its place."""

    def one(self, item: Item) -> Plan[Any]: ...

    def start_rows(self, rows: Any) -> Plan[Plan[RowResults]]:
        """Sets the work going, and returns the plan that finishes it.

        The rows are `Rows`, or those that its own `arrow_rows` gave.
        """

    def start_items(self, items: Sequence[Item]) -> Plan[Plan[list[Any]]]:
        """As `start_rows`. Each item has a result or a TensorwireError."""

    def encode_stream(self, array: RawArray, source: Source, write: Write) -> Plan[str]: ...

    def decode_stream(
        self, settings: Settings, source: Source, write: Write
    ) -> Plan[TensorHeader]: ...

    def convert_stream(self, settings: Settings, source: Source, write: Write) -> Plan[str]: ...

    def inspect(self, settings: Settings, source: Source) -> Plan[Inspection]: ...
