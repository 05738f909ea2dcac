"""Many values to encode, as rows wherever they allow it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _elements
from .._arrow import chunks_of, is_arrow
from .._errors import TensorwireError, reading, unsupported
from .._settings import Settings
from .._work import MESSAGE_BYTES, MESSAGE_ROWS, Array, ArrayRows, Texts
from . import arrow, frames, many, tensors
from .arrays import mask_of
from .columns import ColumnRows
from .containers import is_sparse, opened
from .shapes import Grid

Piece = ArrayRows | ColumnRows | Array | TensorwireError

_SLICE_MESSAGES = 16


Stretch = ArrayRows | ColumnRows | Iterable[Any] | TensorwireError
ArrowReader = Callable[[Any, Settings], Iterable[Stretch]]


def pieces(
    values: Any, settings: Settings, labels: Any, shortest: int, read: ArrowReader
) -> Iterator[Piece]:
    """In order. A run of fewer than `shortest` like values comes as items."""
    for stretch in _stretches(values, settings, labels is None, read):
        if isinstance(stretch, TensorwireError | ColumnRows):
            yield stretch
        elif not isinstance(stretch, ArrayRows):
            yield from _gathered(stretch, settings, labels, shortest)
        elif len(stretch) >= shortest:
            yield stretch
        else:
            yield from map(stretch.item, range(len(stretch)))


def _of_arrow(values: Any, settings: Settings, whole: bool) -> Iterator[Stretch]:
    """A table, or a column whose rows are given labels."""
    for chunk in filter(len, chunks_of(values)[1]):
        if arrow.is_table(chunk):
            yield from _of_array(arrow.table(chunk), settings, whole)
        else:
            yield arrow.values(chunk)


def _stretches(
    values: Any, settings: Settings, whole: bool, read: ArrowReader
) -> Iterator[Stretch]:
    """Rows from a container that holds them in one piece, if `whole`, and else its values."""
    if frames.is_column(values) and (held := frames.arrow_in(values)) is not None:
        values = held
    is_array = frames.is_frame(values) or is_sparse(values)
    with reading():
        if not is_array and is_arrow(values):
            is_column = whole and not many.is_table(values)
            yield from read(values, settings) if is_column else _of_arrow(values, settings, whole)
            return
        if is_array or hasattr(values, "__dlpack__") and not getattr(values, "is_nested", False):
            yield from _of_array(opened(values, settings.dimensions.mapped), settings, whole)
            return
    yield many.items(values)


def _of_array(array: Any, settings: Settings, whole: bool) -> Iterable[ArrayRows | Iterable[Any]]:
    if is_sparse(array):
        return [_of_sparse(array, settings, whole)]
    if isinstance(array, Grid):
        wanted = {*settings.dimensions.mapped, *settings.dimensions.indexed}
        inner = array.axes[1:]
        named = any(name in wanted for axis in array.axes for name in axis.names)
        if wanted & set(array.axes[0].names) and inner:
            raise unsupported(
                f"axis 0 counts the rows, but has the name of a dimension: {array.axes[0].names}"
            )
        if inner and (named or settings.dimensions.mapped):
            return [(Grid(row, inner) for row in array.values)]
        array = array.values
    plain = np.asarray(array)
    if whole and plain.dtype.name in _elements.DTYPES and mask_of(array) is None:
        tensors.check_shape(plain.shape[1:])
        if plain.shape[1:] != (0,):
            return _in_slices(plain, settings)
    return [array if isinstance(array, np.ma.MaskedArray) else plain]


def _in_slices(array: NDArray[Any], settings: Settings) -> Iterator[ArrayRows]:
    """Rows take some bytes each to cut, and mapped ones with strides a copy. A broadcast array may
    stand for more of either than memory holds. A slice is a whole number of messages."""
    row_bytes = max(array.nbytes // max(len(array), 1), 1)
    step = _SLICE_MESSAGES * min(max(MESSAGE_BYTES // row_bytes, 1), MESSAGE_ROWS)
    for start in range(0, len(array), step):
        yield ArrayRows.of(settings, array[start : start + step])


def _of_sparse(matrix: Any, settings: Settings, whole: bool) -> ArrayRows | Iterable[Any]:
    """A row's column numbers are its labels."""
    if matrix.ndim != 2:
        raise unsupported(f"rows need a sparse matrix of 2 axes, not of {matrix.ndim}")
    rows, dimensions = matrix.tocsr(), settings.dimensions
    if not whole or len(dimensions.mapped) != 1 or dimensions.indexed or rows.shape[1] > 2**32:
        sparse = len(dimensions.mapped) == 1 and not dimensions.indexed and whole
        each = (rows[row : row + 1] for row in range(rows.shape[0]))
        return each if sparse else (row.toarray()[0] for row in each)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    _elements.name_of(rows.dtype)
    stored = slice(0, rows.indptr[-1])
    return ArrayRows(settings, rows.data[stored], np.diff(rows.indptr), rows.indices[stored])


class _Run:
    """Like values in a row. They are copied as they come, as an iterator may refill its array."""

    def __init__(self, first: Array) -> None:
        self.settings, self.dtype = first.settings, first.elements.dtype
        self.has_blocks = bool(first.settings.dimensions.mapped)
        self.shape = first.elements.shape[self.has_blocks :]
        self.labelled = first.labels is not None
        self.ndim = first.elements.ndim
        self.taken = 0
        self._clear()

    def _clear(self) -> None:
        self._parts: list[bytes] = []
        self._counts: list[int] = []
        self._labels: list[str] = []
        self._size = 0

    def fits(self, elements: NDArray[Any]) -> bool:
        if elements.dtype != self.dtype or elements.ndim != self.ndim:
            return False
        return elements.shape[self.has_blocks :] == self.shape

    def takes(self, item: Array) -> bool:
        alike = item.settings == self.settings and (item.labels is not None) == self.labelled
        return alike and self.fits(item.elements)

    def has_room(self, size: int) -> bool:
        return self._size + size <= MESSAGE_BYTES and len(self._parts) < MESSAGE_ROWS

    def add(self, elements: NDArray[Any], size: int, labels: Iterable[str] | None = None) -> None:
        self._parts.append(elements.tobytes())
        self._size += size
        if self.has_blocks:
            self._counts.append(len(elements))
            self._labels.extend(labels or ())

    def take(self) -> ArrayRows:
        leading = sum(self._counts) if self.has_blocks else len(self._parts)
        elements = np.frombuffer(b"".join(self._parts), self.dtype).reshape(leading, *self.shape)
        counts = np.array(self._counts, np.int64) if self.has_blocks else None
        labels = Texts.of(self._labels) if self.labelled else None
        self.taken += len(self._parts)
        self._clear()
        return ArrayRows(self.settings, elements, counts, labels)

    def finish(self, shortest: int) -> Iterator[Piece]:
        rows = self.take()
        if self.taken >= shortest:
            yield rows
        else:
            yield from map(rows.item, range(len(rows)))


def _gathered(
    values: Iterable[Any], settings: Settings, labels: Any, shortest: int
) -> Iterator[Piece]:
    run: _Run | None = None
    # Whether the run's arrays are all that there is to say about its items.
    bare = False
    for value in values:
        plain = bare and type(value) is np.ndarray
        if plain and run and run.fits(value) and run.has_room(size := value.nbytes):
            run.add(value, size)
            continue
        item: Array | TensorwireError
        try:
            item = tensors.tensor(value, settings, labels)
        except TensorwireError as error:
            item = error
        joins = isinstance(item, Array) and _can_be_row(item)
        if run and not (isinstance(item, Array) and joins and run.takes(item)):
            yield from run.finish(shortest)
            run = None
        if not isinstance(item, Array) or not joins:
            yield item.copy() if isinstance(item, Array) and item.size <= MESSAGE_BYTES else item
            continue
        if run is None:
            run, bare = _Run(item), item.settings == settings and item.labels is None
        elif not run.has_room(item.size):
            yield run.take()
        run.add(item.elements, item.size, item.labels)
    if run:
        yield from run.finish(shortest)


def _can_be_row(item: Array) -> bool:
    levels = len(item.settings.dimensions.mapped)
    if item.size > MESSAGE_BYTES or (levels and not item.elements.ndim):
        return False
    return item.labels is None or levels > 0 and len(item.labels) == levels * len(item.elements)
