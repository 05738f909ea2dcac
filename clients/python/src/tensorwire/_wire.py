"""Large fields, put into and taken out of serialized messages.

protobuf copies a buffer twice each way, and makes an object of each number in a list. For rows that
would cost more than all the rest of the client's work.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ._work import Counts

_NUMBER, _HAS_LENGTH = 0, 2


def with_fields(kind: Any, **fields: int | bytes | memoryview) -> bytes:
    """Serializes a message of numbers, bytes, packed numbers and serialized messages."""
    parts: list[bytes | memoryview] = []
    for name, value in fields.items():
        if isinstance(value, int):
            parts.append(_start(kind, name, value, _NUMBER))
        else:
            parts += _start(kind, name, len(value), _HAS_LENGTH), value
    return b"".join(parts)


def field(kind: Any, name: str, parts: Sequence[Any], size: int | None = None) -> list[Any]:
    """A field's key and length, and then the parts of its content. Arrays need their `size`."""
    return [_start(kind, name, sum(map(len, parts)) if size is None else size, _HAS_LENGTH), *parts]


def with_joined(kind: Any, serialized: bytes, name: str, parts: list[Any], size: int) -> bytes:
    """Adds a field of `size` bytes, whose parts are all bytes or all ASCII text."""
    serialized += _start(kind, name, size, _HAS_LENGTH)
    if isinstance(parts[0], bytes):
        return b"".join([serialized, *parts])
    return "".join([serialized.decode("latin-1"), *parts]).encode("latin-1")


def with_view(kind: Any, serialized: bytes, name: str) -> tuple[Any, memoryview]:
    """Parses a message but for one field of bytes, which comes as a view."""
    wanted, end = _start(kind, name, 0, _HAS_LENGTH)[0], 0
    while end < len(serialized) and serialized[end] & 0x87 == _HAS_LENGTH:
        start = end
        length, at = _read_varint(serialized, start + 1)
        end = at + length
        if serialized[start] == wanted and end <= len(serialized):
            rest = kind.FromString(serialized[:start] + serialized[end:])
            return rest, memoryview(serialized)[at:end]
    message = kind.FromString(serialized)
    return message, memoryview(getattr(message, name))


def packed(numbers: Counts) -> memoryview:
    """Each is padded to the length of the greatest, which protobuf allows."""
    greatest = _varint(int(numbers.max(initial=0)))
    if (numbers == numbers[:1]).all():
        return memoryview(greatest * len(numbers))
    width = len(greatest)
    digits = np.empty((len(numbers), width), np.uint8)
    for place in range(width):
        digits[:, place] = numbers >> 7 * place & 127
    digits[:, :-1] |= 128
    return digits.ravel().data


def few(numbers: Sequence[int]) -> bytes:
    """As `packed`, for which numpy takes longer to start than a short list takes."""
    return b"".join(map(_known_varint, numbers))


@lru_cache(maxsize=64)
def _start(kind: Any, name: str, number: int, wire_type: int) -> bytes:
    """A field's key and its value or length, which most messages of a call share."""
    return _varint(kind.DESCRIPTOR.fields_by_name[name].number << 3 | wire_type) + _varint(number)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


_known_varint = lru_cache(maxsize=4096)(_varint)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = shift = 0
    while data[at] >= 128:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1
