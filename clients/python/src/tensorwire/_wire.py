"""Large fields, put into and taken out of serialized messages.

protobuf copies a buffer twice each way, and makes an object of each number in a list. For rows that
would cost more than all the rest of the client's work.
"""

from typing import Any

import numpy as np

from ._work import Counts

_HAS_LENGTH = 2


def with_fields(message: Any, **fields: bytes | memoryview) -> bytes:
    """Serializes the message with more fields: bytes, packed numbers or serialized messages."""
    parts = [message.SerializeToString()]
    for name, data in fields.items():
        parts += _varint(_tag(message, name)), _varint(len(data)), data
    return b"".join(parts)


def with_view(kind: Any, serialized: bytes, name: str) -> tuple[Any, memoryview]:
    """Parses a message but for one field of bytes, which comes as a view."""
    wanted, end = _tag(kind, name), 0
    while end < len(serialized) and serialized[end] & 7 == _HAS_LENGTH:
        start = end
        tag, at = _read_varint(serialized, start)
        length, at = _read_varint(serialized, at)
        end = at + length
        if tag == wanted:
            rest = kind.FromString(serialized[:start] + serialized[end:])
            return rest, memoryview(serialized)[at:end]
    message = kind.FromString(serialized)
    return message, memoryview(getattr(message, name))


def packed(numbers: Counts) -> memoryview:
    """Each is padded to the length of the greatest, which protobuf allows."""
    width = len(_varint(int(numbers.max(initial=0))))
    digits = np.empty((len(numbers), width), np.uint8)
    for place in range(width):
        digits[:, place] = numbers >> 7 * place & 127
    digits[:, :-1] |= 128
    return digits.ravel().data


def _tag(message: Any, name: str) -> int:
    return int(message.DESCRIPTOR.fields_by_name[name].number) << 3 | _HAS_LENGTH


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    if data[at] < 128:
        return data[at], at + 1
    high, end = _read_varint(data, at + 1)
    return high << 7 | data[at] & 127, end
