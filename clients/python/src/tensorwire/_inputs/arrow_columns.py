"""Arrow's C data interface, which pyarrow, polars and others share, read in place with numpy."""

import ctypes
import json
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._errors import unsupported
from .._work import Counts, starts_of
from . import capsules

Selection = slice | Counts
"""Some of a column's entries. A slice has a start and a stop, and reads with no copy."""

_NUMBERS = dict(
    zip(
        "cCsSiIlLefg",
        ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"],
        strict=True,
    )
)
_OFFSETS = {"+l": "i4", "+L": "i8", "+m": "i4", "u": "i4", "U": "i8", "z": "i4", "Z": "i8"}
_VIEW_OFFSETS = {"+vl": "i4", "+vL": "i8"}
# A string of up to this many bytes is held in its view.
_INLINE_BYTES = 12


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


_Schema._fields_ = (
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", POINTER(_Schema)),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
)
_Array._fields_ = (
    ("length", c_int64),
    ("null_count", c_int64),
    ("offset", c_int64),
    ("n_buffers", c_int64),
    ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", POINTER(_Array)),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
)


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    )


class _Owned:
    """A struct for a stream to fill, which is released when nothing reads from it any more."""

    def __init__(self, struct: Any) -> None:
        self.struct, self.address = struct, ctypes.addressof(struct)

    def __del__(self) -> None:
        if self.struct.release:
            self.struct.release(self.address)


class Strings(NamedTuple):
    """Each is somewhere in `data`."""

    data: NDArray[np.uint8]
    starts: Counts
    lengths: Counts


def is_arrow(value: object) -> bool:
    kind = type(value)
    return hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")


def chunks_of(value: Any) -> Iterator["Column"]:
    if hasattr(value, "__arrow_c_array__"):
        both = value.__arrow_c_array__()
        yield Column(
            _Schema.from_address(capsules.pointer_of(both[0], b"arrow_schema")),
            _Array.from_address(capsules.pointer_of(both[1], b"arrow_array")),
            both,
        )
        return
    capsule = value.__arrow_c_stream__()
    address = capsules.pointer_of(capsule, b"arrow_array_stream")
    stream = _Stream.from_address(address)

    def filled(get: Any, struct: Any) -> _Owned:
        owned = _Owned(struct)
        if get(address, owned.address):
            cause = (stream.get_last_error(address) or b"").decode(errors="replace")
            raise unsupported(f"the Arrow stream failed: {cause}")
        return owned

    schema = filled(stream.get_schema, _Schema())
    while (array := filled(stream.get_next, _Array())).struct.release:
        yield Column(schema.struct, array.struct, (array, capsule))


def positions(at: Selection) -> Counts:
    return np.arange(at.start, at.stop) if isinstance(at, slice) else at


def spanned(starts: Counts, lengths: Counts) -> Selection:
    """All that is in these spans, in their order."""
    ends = starts + lengths
    if np.array_equal(starts[1:], ends[:-1]):
        return slice(int(starts[0]), int(ends[-1])) if len(starts) else slice(0, 0)
    before = starts_of(lengths)
    return np.repeat(starts - before[:-1], lengths) + np.arange(before[-1])


class Column:
    """One array and those inside it. `owner` keeps their memory."""

    def __init__(self, schema: _Schema, array: _Array, owner: object, shift: int = 0) -> None:
        self._array, self._owner = array, owner
        self._offset: int = array.offset + shift
        self._end: int = array.offset + array.length
        self.length: int = array.length - shift
        self.format: str = schema.format.decode()
        self.name: str = (schema.name or b"").decode()
        self._metadata = _metadata(schema.metadata)
        # The offset of a struct counts for its fields as well.
        inner = self._offset if self.is_struct else 0
        self.children = [
            Column(schema.children[n].contents, array.children[n].contents, owner, inner)
            for n in range(schema.n_children)
        ]
        self._dictionary = None
        if schema.dictionary:
            self._dictionary = Column(schema.dictionary.contents, array.dictionary.contents, owner)

    @property
    def is_number(self) -> bool:
        return self.format in _NUMBERS or self.format == "b"

    @property
    def is_text(self) -> bool:
        return self.format in ("u", "U", "vu")

    @property
    def is_bytes(self) -> bool:
        return self.format in ("z", "Z", "vz") or self.format.startswith("w:")

    @property
    def is_struct(self) -> bool:
        return self.format == "+s"

    @property
    def is_list(self) -> bool:
        """A map is a list too."""
        return self.format in ("+l", "+L", "+m", *_VIEW_OFFSETS) or self.format.startswith("+w:")

    @property
    def is_map(self) -> bool:
        """Some libraries spell a map as a list of its entries."""
        if not self.is_list or not self.children[0].is_struct:
            return False
        fields = [field.name for field in self.children[0].children]
        return self.format == "+m" or fields == ["key", "value"]

    @property
    def is_tensor(self) -> bool:
        return self._metadata.get(b"ARROW:extension:name") == b"arrow.fixed_shape_tensor"

    def as_tensors(self, lists: NDArray[Any]) -> NDArray[Any]:
        """The flat lists of a tensor column, in the shape that it states."""
        stated = json.loads(self._metadata[b"ARROW:extension:metadata"])
        order = stated.get("permutation") or range(len(stated["shape"]))
        return lists.reshape(len(lists), *stated["shape"]).transpose(0, *(n + 1 for n in order))

    def decoded(self, at: Selection) -> tuple["Column", Selection]:
        """Looks up entries that are numbers in a dictionary. None may be missing."""
        if self._dictionary is None:
            return self, at
        return self._dictionary, self.numbers(at).astype(np.int64)

    @property
    def has_dictionary(self) -> bool:
        return self._dictionary is not None

    def missing(self, at: Selection) -> NDArray[np.bool_] | None:
        """Which entries are null, if any is."""
        if self.format == "n":
            mask = np.ones(len(positions(at)), bool)
        elif self._array.null_count and self._array.n_buffers and self._array.buffers[0]:
            mask = ~self._bits(0, at)
        else:
            return None
        return mask if mask.any() else None

    def numbers(self, at: Selection) -> NDArray[Any]:
        if self.format == "b":
            return self._bits(1, at)
        return self._buffer(1, _NUMBERS[self.format], self._end)[self._offset :][at]

    def spans(self, at: Selection) -> tuple[Counts, Counts]:
        """The start and the length of each list in the child, or of each string in the data."""
        starts: Counts
        if self.format in _VIEW_OFFSETS:
            both = (self._buffer(n, _VIEW_OFFSETS[self.format], self._end) for n in (1, 2))
            starts, lengths = (values[self._offset :][at].astype(np.int64) for values in both)
        elif self.format in _OFFSETS:
            offsets = self._buffer(1, _OFFSETS[self.format], self._end + 1)[self._offset :]
            starts = offsets[:-1][at].astype(np.int64)
            lengths = offsets[1:][at] - starts
        else:
            size = int(self.format.partition(":")[2])
            starts = (positions(at) + self._offset) * size
            lengths = np.full(len(starts), size)
        return starts, lengths

    def strings(self, at: Selection) -> Strings:
        if self.format.startswith("v"):
            return self._viewed_strings(at)
        starts, lengths = self.spans(at)
        end = int((starts + lengths).max(initial=0))
        return Strings(self._buffer(self._array.n_buffers - 1, "u1", end), starts, lengths)

    def _viewed_strings(self, at: Selection) -> Strings:
        views = self._buffer(1, "i4", 4 * self._end).reshape(-1, 4)[self._offset :][at]
        lengths = views[:, 0].astype(np.int64)
        parts, starts = [views.reshape(-1).view("u1")], 16 * np.arange(len(views)) + 4
        long = lengths > _INLINE_BYTES
        for index in np.unique(views[long, 2]).tolist():
            here = long & (views[:, 2] == index)
            offsets = views[here, 3].astype(np.int64)
            first, end = int(offsets.min()), int((offsets + lengths[here]).max())
            starts[here] = sum(map(len, parts)) + offsets - first
            parts.append(self._buffer(2 + index, "u1", end)[first:])
        return Strings(np.concatenate(parts), starts, lengths)

    def _bits(self, index: int, at: Selection) -> NDArray[np.bool_]:
        data = self._buffer(index, "u1", (self._end + 7) // 8)
        if not isinstance(at, slice):
            places = at + self._offset
            return np.asarray(data[places >> 3] >> (places & 7) & 1, bool)
        start, stop = at.start + self._offset, at.stop + self._offset
        bits = np.unpackbits(data[start // 8 : (stop + 7) // 8], bitorder="little")
        return bits[start % 8 :][: stop - start].view(bool)

    def _buffer(self, index: int, dtype: DTypeLike, count: int) -> NDArray[Any]:
        address = self._array.buffers[index]
        if not address or not self._end:
            return np.zeros(count, dtype)
        return np.asarray(_Memory(address, np.dtype(dtype), count, self._owner))


class _Memory:
    """numpy keeps this, and so the owner, for as long as a view of the memory lives."""

    def __init__(self, address: int, dtype: np.dtype[Any], count: int, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "typestr": dtype.str,
            "shape": (count,),
        }


def _metadata(address: int | None) -> dict[bytes, bytes]:
    """A count of pairs, and then each key and each value after its length."""
    if not address:
        return {}
    strings, at = [], address + 4
    for _ in range(2 * ctypes.c_int32.from_address(address).value):
        length = ctypes.c_int32.from_address(at).value
        strings.append(ctypes.string_at(at + 4, length))
        at += 4 + length
    return dict(zip(strings[::2], strings[1::2], strict=True))
