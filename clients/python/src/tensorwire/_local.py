"""The engine that is the codec in this process."""

import contextlib
import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import grpc
import numpy as np

# A child that is forked while another thread imports a module can never import that itself. So all
# that a call needs is imported here, though numpy would wait for the first use.
import numpy.char
import numpy.ma

from . import _elements
from ._batches import alone
from ._engine import RowResults, Write
from ._errors import TensorwireError, deadline_exceeded, no_memory, unsupported
from ._results import DecodedRows, Inspection, TensorHeader, array_of, tensor_of
from ._settings import Settings
from ._steps import Plan
from ._streams import CHUNK_BYTES, Source, at_once
from ._work import Array, ArrayRows, Counts, Item, RawArray, Rows, Texts

if TYPE_CHECKING:
    from tensorwire_embedded import Compiled

with contextlib.suppress(ImportError):
    importlib.import_module("tensorwire_embedded")

T = TypeVar("T")

VERSION = "0.3.0"
# A larger array that is not row-major is read in pieces, and not copied whole.
_COPIED_BYTES = 4 * 1024 * 1024
# The machine is asked for its free memory once for so many bytes of results.
_UNCHECKED_BYTES = 16 * 1024 * 1024
# About what Python adds to the content of a result in a list, and what a whole Tensor takes.
_OBJECT_BYTES, _TENSOR_BYTES = 64, 512
_TOO_MUCH = ("LIMIT_EXCEEDED", "MEMORY_LIMIT")


@cache
def binding() -> Any:
    way_out = f"in a clone of tensorwire {VERSION}, run: pip install ./clients/python/embedded"
    try:
        module = importlib.import_module("tensorwire_embedded")
    except ModuleNotFoundError as error:
        raise ImportError(f"Embedded needs the package tensorwire-embedded; {way_out}") from error
    # Another release would pass over the options that it does not know.
    if (found := module.__version__) != VERSION:
        raise ImportError(f"tensorwire-embedded is release {found}; {way_out}")
    return module


@lru_cache(maxsize=64)
def compiled(
    settings: Settings, element_type: str | None = None, shape: tuple[int, ...] = ()
) -> "Compiled":
    plan: Compiled = binding().Compiled(settings, element_type, shape)
    return plan


class Local:
    # Enough to outweigh the work in Python for each part. With its output, it stays in the cache.
    rows_bytes = 2 * 1024 * 1024
    in_flight = 1

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._unchecked = 0

    def will_hold(self, size: int) -> None:
        if size >= _UNCHECKED_BYTES and size > binding().free_memory():
            raise no_memory(size)

    def arrow_rows(self, column: Any, settings: Settings) -> Iterator[ArrayRows | TensorwireError]:
        mapped, indexed, _, _ = settings.dimensions
        runs = binding().ColumnRuns(column, settings.type, mapped, indexed, settings.pack_bits)
        for run in runs:
            yield unsupported(run) if isinstance(run, str) else _rows_of(settings, *run)

    def one(self, item: Item) -> Plan[Any]:
        return self._plan(partial(self._one, item))

    def start_rows(self, rows: Rows) -> Plan[Plan[RowResults]]:
        self._check_growth()
        return self._plan(lambda: self._plan(partial(self._rows, rows)))

    def start_items(self, items: Sequence[Item]) -> Plan[Plan[list[Any]]]:
        self._check_growth()
        self._unchecked += sum(item.size + _TENSOR_BYTES for item in items)
        return self._plan(lambda: alone(self, items))

    def encode_stream(self, array: RawArray, source: Source, write: Write) -> Plan[str]:
        plan = partial(compiled, array.settings, array.element_type, array.shape)
        return self._plan(lambda: str(self._stream(plan(), array.labels, source, write)))

    def decode_stream(self, settings: Settings, source: Source, write: Write) -> Plan[TensorHeader]:
        return self._plan(lambda: _header(*self._stream(compiled(settings), (), source, write)))

    def convert_stream(self, settings: Settings, source: Source, write: Write) -> Plan[str]:
        return self._plan(lambda: str(self._stream(compiled(settings), (), source, write)))

    def inspect(self, settings: Settings, source: Source) -> Plan[Inspection]:
        return self._plan(lambda: Inspection(*self._stream(compiled(settings), (), source, len)))

    def _plan(self, work: Callable[[], T]) -> Plan[T]:
        """A plan of no steps."""
        yield from ()
        self.tick()
        try:
            return work()
        except binding().Refusal as refusal:
            raise error_of(*refusal.args) from None

    def _check_growth(self) -> None:
        """The codec checks large results. Small ones add up, and leave room for twice as many."""
        if self._unchecked >= _UNCHECKED_BYTES:
            self.will_hold(2 * self._unchecked)
            self._unchecked = 0

    def tick(self) -> None:
        if time.monotonic() >= self._deadline:
            raise deadline_exceeded()

    def _one(self, item: Item) -> Any:
        if isinstance(item, Array):
            return self._array(item)
        result = compiled(item.settings).one(item.data, (), self.tick)
        if item.settings.method != "Decode":
            return result
        header = _header(*result[0])
        return tensor_of(header, array_of(header, result[1]), header.labels)

    def _array(self, array: Array) -> Any:
        raw, elements = RawArray.of(array), array.elements
        plan = compiled(raw.settings, raw.element_type, raw.shape)
        if elements.nbytes <= _COPIED_BYTES or _elements.is_packed(elements):
            return plan.one(_elements.packed(elements), raw.labels, self.tick)
        return plan.one(b"", raw.labels, self.tick, _elements.to_chunks(elements, CHUNK_BYTES))

    def _rows(self, rows: Rows) -> RowResults:
        if isinstance(rows, ArrayRows):
            elements, labels = rows.elements, rows.labels
            text, numbers = (
                (labels.data, labels.lengths) if isinstance(labels, Texts) else (None, labels)
            )
            plan = compiled(rows.settings, _elements.name_of(elements.dtype), elements.shape[1:])
            data, counts = _elements.packed(elements), _uint32(rows.block_counts)
            good, failed = plan.array_rows(
                len(rows), data, counts, text, _uint32(numbers), self.tick
            )
        else:
            good, failed = compiled(rows.settings).encoded_rows(rows.items, self.tick)
        if isinstance(good, tuple):
            (fields, elements), counts = good
            header = _header(*fields)
            good = DecodedRows(header, array_of(header, elements), counts)
            names = _OBJECT_BYTES * len(header.labels)
            self._unchecked += good.array.nbytes + names + _TENSOR_BYTES * len(counts)
        else:
            self._unchecked += sum(map(len, good)) + _OBJECT_BYTES * len(good)
        self._unchecked += _TENSOR_BYTES * len(failed)
        return RowResults(good, {row: error_of(*fault) for row, fault in failed})

    def _stream(self, plan: "Compiled", labels: Sequence[str], source: Source, write: Write) -> Any:
        read = source.open(at_once)
        return plan.stream(labels, read, lambda data: at_once(write(data)), self.tick)


def _rows_of(
    settings: Settings,
    count: int,
    elements: str | None,
    shape: list[int],
    data: Any,
    block_counts: bytes,
    labels: bytes,
    lengths: bytes,
) -> ArrayRows:
    dtype = _elements.DTYPES[elements or "float64"]
    if not settings.dimensions.mapped:
        return ArrayRows(settings, np.frombuffer(data, dtype).reshape(count, *shape))
    counts = np.frombuffer(block_counts, np.uint32)
    blocks = np.frombuffer(data, dtype).reshape(int(counts.sum()), *shape)
    texts = Texts(memoryview(labels), np.frombuffer(lengths, np.uint32)) if lengths else None
    return ArrayRows(settings, blocks, counts, texts)


def _uint32(numbers: Counts | None) -> Any:
    return None if numbers is None else np.ascontiguousarray(numbers, np.uint32)


def _header(
    shape: list[int], elements: str, type: str, indexed: list[str], mapped: list[str], *rest: Any
) -> TensorHeader:
    dtype = _elements.DTYPES[elements]
    return TensorHeader(tuple(shape), dtype, type, tuple(indexed), tuple(mapped), *rest)


def error_of(reason: str, message: str, problem: str, remedies: list[str]) -> TensorwireError:
    codes = grpc.StatusCode
    code = codes.RESOURCE_EXHAUSTED if reason in _TOO_MUCH else codes.INVALID_ARGUMENT
    return TensorwireError(code, reason, message, None, remedies, problem)
