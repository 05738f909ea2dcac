"""Records as JSON Lines with their arrays beside them, in parts that each fill a message."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Self

import grpc
import orjson
from numpy import ndarray

from .. import _elements, _wire
from .._errors import TensorwireError, no_memory, unsupported
from .._work import MESSAGE_BYTES, MESSAGE_ROWS
from ..v1 import documents_pb2 as pb
from . import members, records
from .members import AS_THEY_ARE, Beside

Types = Callable[[str], Sequence[str]]
"""Those of the fields that a column fills. It raises `TypesWanted` until they are known."""

# Room for an array's row and length, and for its share of its column's name and shape.
_ARRAY_BYTES = 16
_WITH_NEWLINE = orjson.OPT_APPEND_NEWLINE
# The keys of Vespa's own operations, whose fields are read as JSON, with binary data as base64.
_OPERATION = frozenset(
    {"put", "id", "update", "remove", "fields", "condition", "create", "pathId", "groupname"}
)
# The dtypes whose arrays lend their memory.
_LENDING = frozenset(_elements.DTYPES.values()) - {_elements.BFLOAT16}


class TypesWanted(Exception):
    """A container's labels and axes depend on the type of its field."""


class Lines:
    """Some records.

    The server reads a value only if a field takes it. So one that cannot be written travels as a
    word that is no JSON, and fails where the value itself would, with its row's id and its field.

    Attributes:
        unwritten: The error of a row behind these, which is no record at all.
    """

    def __init__(self, first_row: int = 0) -> None:
        self.first_row = first_row
        self.texts: list[bytes] = []
        self.size = 0
        self.unwritten: TensorwireError | None = None
        # By name, dtype, further axes and labels for each item: row, length, data, and any labels.
        self._columns: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
        self._faults: dict[str, tuple[int, Exception]] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def add(self, record: Any, types: Types, is_steady: bool) -> None:
        """Unless `is_steady`, it copies the arrays."""
        line, row, size = {**record}, len(self.texts), 0
        arrays: list[tuple[Any, Any]] = []
        for name, value in record.items():
            kind = type(value)
            if kind in AS_THEY_ARE:
                continue
            # The most common array needs none of the work below.
            if kind is ndarray and value.dtype in _LENDING and (shape := value.shape):
                data = value if is_steady and value.flags.c_contiguous else value.tobytes()
                arrays.append(((name, value.dtype, shape[1:], 0), (row, shape[0], data)))
                size += value.nbytes + _ARRAY_BYTES
                line[name] = None
                continue
            is_operation = name == "fields" and record.keys() <= _OPERATION
            line[name] = value = self._member(name, value, types, is_operation)
            if type(value) is Beside:
                dtype, shape, data, each, text, lengths = value
                arrays.append(
                    ((name, dtype, shape[1:], each), (row, shape[0], data, text, lengths))
                )
                size += len(data) + len(text) + len(lengths) + _ARRAY_BYTES
                line[name] = None
        try:
            text = orjson.dumps(line, None, _WITH_NEWLINE)
        except TypeError:
            if set(map(type, line)) != {str}:
                return self.add(_with_names(record), types, is_steady)
            line = {members.name(name): self._written(value) for name, value in line.items()}
            text = orjson.dumps(line, None, _WITH_NEWLINE)
        self.texts.append(text)
        self.size += size + len(text)
        for key, array in arrays:
            self._columns.setdefault(key, []).append(array)

    def _member(self, name: str, value: Any, types: Types, is_whole: bool) -> Any:
        try:
            return members.whole(value) if is_whole else members.member(value, partial(types, name))
        except (TypesWanted, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 (it is the row's error, with this as its cause)
            return self._word(error)

    def _written(self, value: Any) -> orjson.Fragment:
        try:
            return orjson.Fragment(
                orjson.dumps(members.whole(value) if type(value) is int else value)
            )
        except (TypeError, ValueError) as error:
            return self._word(error)

    def _word(self, error: Exception) -> orjson.Fragment:
        row = self.first_row + len(self)
        word = f"unwritten{row}x{len(self._faults)}"
        self._faults[word] = row, error
        return orjson.Fragment(word)

    def explained(self, error: TensorwireError) -> TensorwireError:
        """The server's error, with the cause in the place of its complaint about a word."""
        _, found, rest = error.message.rpartition("unwritten")
        fault = self._faults.get(found + rest.partition('"')[0])
        return error if fault is None else _fault(fault[1], error.row, error.id, error.field)

    def part(self, start: int, stop: int) -> Self:
        part = type(self)(self.first_row + start)
        part.texts = self.texts[start:stop]
        part.size = sum(map(len, part.texts))
        part.unwritten = self.unwritten if stop == len(self) else None
        part._faults = {word: own for word, own in self._faults.items() if own[0] >= part.first_row}
        for key, arrays in self._columns.items():
            if own := arrays[bisect_left(arrays, (start,)) : bisect_left(arrays, (stop,))]:
                part._columns[key] = [(row - start, *rest) for row, *rest in own]
                part.size += sum(_size(array[2:]) + _ARRAY_BYTES for array in own)
        return part

    def _split_last(self) -> Self:
        """Takes the last record out of these."""
        last = self.part(len(self) - 1, len(self))
        self.texts.pop()
        self.size -= last.size
        for key in last._columns:
            self._columns[key].pop()
            if not self._columns[key]:
                del self._columns[key]
        return last

    def fields(self, kind: Any, name: str) -> list[Any]:
        """The parts of a request's field `name`, which has the JSON, and those of its columns."""
        parts = _wire.field(kind, name, self.texts)
        for key, arrays in self._columns.items():
            rows, lengths, data, *labels = zip(*arrays, strict=False)
            start, item_bytes = _column(*key)
            rest = _wire.field(pb.Column, "lengths", [_wire.few(lengths)])
            if rows[-1] >= len(rows):
                rest += _wire.field(pb.Column, "rows", [_wire.few(rows)])
            if key[-1]:
                rest += _wire.field(pb.Column, "label_text", labels[0])
                rest += _wire.field(pb.Column, "label_lengths", labels[1])
            size = sum(lengths) * item_bytes
            start += b"".join([*rest, *_wire.field(pb.Column, "data", (), size)])
            parts += _wire.field(kind, "columns", [start, *data], len(start) + size)
        return parts


@lru_cache(maxsize=256)
def _column(name: str, dtype: Any, shape: tuple[int, ...], _: int) -> tuple[bytes, int]:
    """What its arrays share, serialized, and the bytes of one item of their axis 0."""
    element_type = None if dtype is None else _elements.NUMBERS[dtype]
    shared = pb.Column(name=name, element_type=element_type, shape=shape).SerializeToString()
    return shared, math.prod(shape) * (1 if dtype is None else dtype.itemsize)


def _size(buffers: Iterable[Any]) -> int:
    return sum(memoryview(buffer).nbytes for buffer in buffers)


def cut(rows: Iterable[Any], types: Types) -> Iterator[Lines | None]:
    """At least one part. It gives None when it wants the types, and then goes on."""
    lines, is_steady = Lines(), type(rows) in (list, tuple)
    for record in rows:
        try:
            record = record if type(record) is dict else _as_dict(record)
            try:
                lines.add(record, types, is_steady)
            except TypesWanted:
                yield None
                lines.add(record, types, is_steady)
        except MemoryError as error:
            raise no_memory(error) from error
        except Exception as error:  # noqa: BLE001 (as above)
            lines.unwritten = _fault(error, lines.first_row + len(lines))
            yield lines
            lines = Lines(lines.first_row + len(lines) + 1)
            continue
        if lines.size > MESSAGE_BYTES or len(lines.texts) > MESSAGE_ROWS:
            if len(lines) > 1:
                full, lines = lines, lines._split_last()
                yield full
            if lines.size > MESSAGE_BYTES:
                yield lines
                lines = Lines(lines.first_row + 1)
    if lines.texts or not lines.first_row:
        yield lines


def _as_dict(record: Any) -> dict[Any, Any]:
    inner = record if isinstance(record, dict) else records.plain(record)[1]
    if not isinstance(inner, dict):
        raise unsupported(f"found a {type(record).__name__}, where a dict belongs")
    return dict(inner)


def _with_names(record: dict[Any, Any]) -> dict[str, Any]:
    named = {members.name(key): value for key, value in record.items()}
    if len(named) < len(record):
        raise unsupported("a column's name occurs twice")
    return named


def _fault(
    cause: Exception, row: int | None, id: str | None = None, field: str | None = None
) -> TensorwireError:
    problem = getattr(cause, "message", None) or f"the value cannot be read: {cause}"
    places = {"row": row, "id": id, "field": field}.items()
    words = (
        f"{kind} {json.dumps(own, ensure_ascii=False)}" for kind, own in places if own is not None
    )
    message = f"{', '.join(words)}: {problem}"
    code = grpc.StatusCode.INVALID_ARGUMENT
    error = TensorwireError(code, "INVALID_VALUE", message, problem=problem, row=row)
    error.id, error.field, error.__cause__ = id, field, cause
    return error
