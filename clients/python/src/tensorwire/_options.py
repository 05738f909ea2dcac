"""What a caller can set, on a client and on a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from numpy.typing import DTypeLike, NDArray

CellType = Literal["double", "float", "bfloat16", "int8"]
TextFormat = Literal["hex", "json", "json_hex", "literal"]
Format = Literal["binary", "hex", "json", "json_hex", "literal", "object"]
Normalize = Literal["l2", "max"]
Rounding = Literal["nearest_even", "toward_zero", "exact"]
Label = str | int
Metadata = Sequence[tuple[str, str | bytes]]
ChannelOptions = Sequence[tuple[str, Any]]

Value = Any
"""A tensor to encode: an array, a list, a dict, a `Tensor`, or a container of another library.

A list of (label, value) is a dict, unless the type takes those as vectors of two. A large array is not
copied whole. What a value raises while it is read is the `__cause__` of an UNSUPPORTED_INPUT.
"""
Values = Any
"""Many tensors: an iterable of them, a matrix, or a column. Rows may also be a table, whose
column names are the labels."""
Encoded = bytes | bytearray | memoryview | str | Mapping[str, Any] | list[Any] | float
"""An encoded tensor in memory, or parsed JSON. Text may also come as UTF-8 bytes."""

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Retry:
    """How often a request is sent to a server that is unavailable or overloaded.

    Attributes:
        attempts: Tries in all; 1 turns retries off. By default an overloaded server is tried
            until the deadline, or for five minutes with none, and an absent one seven times.
        backoff: Seconds before the second try. It doubles from there, and has jitter.
        max_backoff: The longest pause, unless the server asks for a longer one.
    """

    attempts: int | None = None
    backoff: float = 0.1
    max_backoff: float = 2.0

    def __post_init__(self) -> None:
        too_few = self.attempts is not None and self.attempts < 1
        if too_few or self.backoff < 0 or self.max_backoff < 0:
            raise ValueError(f"{self} needs one attempt or more, and no negative pause")


DEFAULT_RETRY = Retry()


class CallOptions(TypedDict, total=False):
    timeout: float
    """Seconds for the whole call, retries included. math.inf sets no deadline."""
    metadata: Metadata
    """Headers to send after the client's own. `Embedded` ignores them."""


def check_call(
    options: Mapping[str, Any], known: frozenset[str] = CallOptions.__optional_keys__
) -> None:
    if options and (unknown := options.keys() - known):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


class ConversionOptions(CallOptions, total=False):
    rounding: Rounding | None
    """By default floats round as in Vespa, and integers must be exact."""
    saturate: bool
    """Clamp a value that is out of range, in place of refusing it."""
    scale: float | None
    """Multiply by this first."""
    reject_non_finite: bool
    """Refuse NaN and infinity."""
    reinterpret: bool
    """The numbers already are the cells' bits: uint8 for int8, 16-bit integers for bfloat16."""
    truncate: bool
    """Keep the leading elements of the last axis, as many as the type takes."""
    normalize: Normalize | None
    """Divide each vector of the last axis by its length, or by its greatest magnitude."""
    drop_zeros: bool
    """Leave out the blocks whose cells are all zero."""


class EncodeOptions(ConversionOptions, total=False):
    indexed_dimensions: Sequence[str]
    """A name for each axis, after the axis of blocks if there is one."""
    mapped_dimensions: Sequence[str]
    """With these, axis 0 counts the blocks."""
    labels: Sequence[Label | tuple[Label, ...]] | NDArray[Any]
    """Block after block, one label per mapped dimension: flat, or a tuple for each block."""
    pack_bits: bool
    """Keep one bit per element: 1 if it is above zero."""


class DecodeOptions(ConversionOptions, total=False):
    dtype: DTypeLike | None
    """The type of the elements. By default it is that of the cells."""
    unpack_bits: bool
    """Turn each int8 cell into eight elements of 0 or 1."""


class ConvertOptions(ConversionOptions, total=False):
    to_cell_type: CellType | None
    """By default the cell type stays."""
    pack_bits: bool
    """Keep one bit per cell: 1 if it is above zero."""
