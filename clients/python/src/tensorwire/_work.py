"""What an engine is given: tensors and rows of them as plain values, with their settings."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _elements
from ._settings import Settings

Counts = NDArray[np.integer[Any]]
T = TypeVar("T")

# The limits of clients/README.md. A message fits the server's window with its header.
UNARY_BYTES = 1024 * 1024
MESSAGE_BYTES = 960 * 1024
MESSAGE_ROWS = 8192


class kept(Generic[T]):
    """As `functools.cached_property`, which in Python 3.11 has a lock that a fork can leave held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


class Array(NamedTuple):
    """A tensor to encode. Its elements may have any strides and byte order."""

    settings: Settings
    elements: NDArray[Any]
    labels: Sequence[str] | None = None
    label_bytes: int = 0

    @property
    def size(self) -> int:
        return self.elements.nbytes + self.label_bytes

    def copy(self) -> Self:
        return self._replace(elements=self.elements.copy())


class RawArray(NamedTuple):
    """A tensor to encode, whose elements will come as bytes."""

    settings: Settings
    shape: tuple[int, ...]
    element_type: str
    labels: Sequence[str]

    @classmethod
    def of(cls, array: Array) -> Self:
        element_type = _elements.name_of(array.elements.dtype)
        return cls(array.settings, array.elements.shape, element_type, array.labels or ())


class Blob(NamedTuple):
    """An encoded tensor. Text is UTF-8."""

    settings: Settings
    data: bytes | memoryview

    @property
    def size(self) -> int:
        return len(self.data)

    def copy(self) -> Self:
        return self._replace(data=bytes(self.data))


def starts_of(counts: Counts) -> Counts:
    """Where each of some adjoining parts starts, and then where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def split(data: Any, lengths: Sequence[int]) -> list[Any]:
    """The adjoining parts of a str, bytes, list or array."""
    if 1 < len(lengths) <= MESSAGE_ROWS and lengths.count(lengths[0]) == len(lengths):
        return list(_even_splitter(lengths[0], len(lengths))(data))
    end = 0
    return [data[end : (end := end + length)] for length in lengths]


@lru_cache(maxsize=8)
def _even_splitter(length: int, count: int) -> Callable[[Any], Any]:
    """Most messages of a call are cut alike, and this does it with no loop in Python."""
    return itemgetter(*(slice(n * length, (n + 1) * length) for n in range(count)))


def split_text(data: bytes | memoryview, lengths: Sequence[int]) -> list[str]:
    """`lengths` count bytes, which are letters too if all are ASCII."""
    text = str(data, "utf-8")
    if len(text) == len(data):
        return split(text, lengths)
    return [str(part, "utf-8") for part in split(data, lengths)]


@dataclass(frozen=True, eq=False)
class Texts:
    """Labels as their UTF-8 with nothing between, and each one's length."""

    data: memoryview
    lengths: Counts

    @classmethod
    def of(cls, labels: Sequence[str]) -> Self:
        text = "".join(labels)
        parts = labels if text.isascii() else map(str.encode, labels)
        return cls(memoryview(text.encode()), np.fromiter(map(len, parts), np.uint32, len(labels)))

    @kept
    def starts(self) -> Counts:
        return starts_of(self.lengths)

    def __getitem__(self, part: slice) -> Self:
        data = self.data[self.starts[part.start] : self.starts[part.stop]]
        return type(self)(data, self.lengths[part])


@dataclass(frozen=True, eq=False)
class ArrayRows:
    """Tensors to encode that share all but their number of blocks.

    Attributes:
        elements: Axis 0 counts the rows, or with `block_counts` the blocks of all rows.
        labels: One for each mapped dimension of each block, as text or as numbers below 2**32.
    """

    settings: Settings
    elements: NDArray[Any]
    block_counts: Counts | None = None
    labels: Texts | Counts | None = None

    @classmethod
    def of(cls, settings: Settings, array: NDArray[Any]) -> Self:
        """A row for each position on axis 0."""
        if not settings.dimensions.mapped or array.ndim < 2:
            return cls(settings, array)
        rows, blocks, *shape = array.shape
        return cls(settings, array.reshape(rows * blocks, *shape), np.full(rows, blocks))

    def __len__(self) -> int:
        return len(self.elements if self.block_counts is None else self.block_counts)

    @kept
    def _blocks(self) -> Counts:
        return (
            np.arange(len(self) + 1) if self.block_counts is None else starts_of(self.block_counts)
        )

    @kept
    def starts(self) -> Counts:
        """Of each row in the input, in bytes."""
        starts = self._blocks * (math.prod(self.elements.shape[1:]) * self.elements.itemsize)
        if self.labels is None:
            return starts
        labels = self._blocks * len(self.settings.dimensions.mapped)
        return starts + (
            self.labels.starts[labels] if isinstance(self.labels, Texts) else 4 * labels
        )

    def part(self, start: int, stop: int) -> Self:
        if self.block_counts is None:
            return type(self)(self.settings, self.elements[start:stop])
        first, end = int(self._blocks[start]), int(self._blocks[stop])
        each = len(self.settings.dimensions.mapped)
        labels = None if self.labels is None else self.labels[first * each : end * each]
        counts = self.block_counts[start:stop]
        return type(self)(self.settings, self.elements[first:end], counts, labels)

    def item(self, row: int) -> Array:
        one = self.part(row, row + 1)
        if one.block_counts is None:
            return Array(self.settings, one.elements[0, ...])
        if one.labels is None:
            return Array(self.settings, one.elements)
        if isinstance(one.labels, Texts):
            labels = split_text(one.labels.data, one.labels.lengths.tolist())
            return Array(self.settings, one.elements, labels, len(one.labels.data))
        labels = list(map(str, one.labels.tolist()))
        return Array(self.settings, one.elements, labels, sum(map(len, labels)))


@dataclass(frozen=True, eq=False)
class BlobRows:
    """Encoded tensors of one format: all bytes, or all ASCII text."""

    settings: Settings
    items: list[bytes] | list[str]
    lengths: Counts

    @classmethod
    def of(cls, settings: Settings, items: list[Any]) -> Self:
        return cls(settings, items, np.fromiter(map(len, items), np.int64, len(items)))

    def __len__(self) -> int:
        return len(self.items)

    @kept
    def starts(self) -> Counts:
        return starts_of(self.lengths)

    def part(self, start: int, stop: int) -> Self:
        return type(self)(self.settings, self.items[start:stop], self.lengths[start:stop])

    def item(self, row: int) -> Blob:
        data = self.items[row]
        return Blob(self.settings, data.encode() if isinstance(data, str) else data)


Item = Array | Blob
Rows = ArrayRows | BlobRows


def cut(rows: Rows, most_bytes: int, most_rows: int) -> Iterator[Rows | Item]:
    """Parts within both limits. A row that is too large for that comes as an item."""
    starts, start = rows.starts, 0
    while start < len(rows):
        fitting = int(starts.searchsorted(starts[start] + most_bytes, "right")) - 1
        stop = min(max(fitting, start + 1), start + most_rows)
        yield rows.part(start, stop) if fitting > start else rows.item(start)
        start = stop
