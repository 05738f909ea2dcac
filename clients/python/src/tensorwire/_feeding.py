"""Rows to documents through a server, a few messages at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _wire
from ._documents import Documents
from ._errors import TensorwireError, from_item, in_row, is_too_large, reading
from ._inputs import documents, lines, tables
from ._inputs.lines import Lines
from ._inputs.tables import Slice
from ._served import Served
from ._steps import Plan, Window
from ._work import MESSAGE_BYTES
from .v1 import documents_pb2 as pb

Part = Lines | Slice

_METHOD = "EncodeDocuments"


class Fed(NamedTuple):
    """A reply, with its lines apart, and all the errors of its rows."""

    reply: pb.EncodeDocumentsResponse
    lines: memoryview
    rejects: list[TensorwireError]
    first_row: int


class Feeding:
    """One attempt at a call. `take` is a plan for each reply, and is given them in order."""

    def __init__(
        self, served: Served, update: bool | None, take: Callable[[Fed], Plan[None]]
    ) -> None:
        self._served, self._remote = served, served.remote
        self._update, self._take = update, take

    def run(self, rows: Any) -> Plan[None]:
        rows, is_table = documents.rows_of(rows)
        window = Window(self._remote.in_flight)
        for part in _slices(rows) if is_table else lines.cut(rows, self._served.types):
            if part is None:
                yield from self._served.learn_types(of_inputs=False)
            else:
                yield from window.add((yield from self._start(part)))
        yield from window.drain()

    def _start(self, part: Part) -> Plan[Plan[None]]:
        request = self._request(part)
        if len(part) == 1 and part.size > MESSAGE_BYTES:
            return self._alone(part, request)
        return self._finish(part, (yield from self._remote.start(_METHOD, request, bytes)))

    def _request(self, part: Part) -> bytes:
        kind = pb.EncodeDocumentsRequest
        if isinstance(part, Slice):
            fields = _wire.field(kind, "arrow", part.stream)
        else:
            fields = part.fields(kind, "records")
        return self._served.request(kind, fields, update=self._update, first_row=part.first_row)

    def _finish(self, part: Part, plan: Plan[bytes]) -> Plan[None]:
        try:
            reply = yield from plan
        except TensorwireError as error:
            if not is_too_large(error) or not len(part):
                raise
        else:
            return (yield from self._replied(part, reply, []))
        if len(part) == 1:
            return (yield from self._alone(part, self._request(part)))
        for half in part.part(0, len(part) // 2), part.part(len(part) // 2, len(part)):
            yield from (yield from self._start(half))

    def _alone(self, row: Part, request: bytes) -> Plan[None]:
        """A row that is too large even in pieces is a bad one."""
        refused = []
        try:
            reply = yield from self._remote.in_pieces(_METHOD, request)
        except TensorwireError as error:
            if not is_too_large(error) and error.reason != "LIMIT_EXCEEDED":
                raise
            refused.append(in_row(error, row.first_row))
            reply = yield from self._remote.ask(_METHOD, self._request(row.part(0, 0)), bytes)
        yield from self._replied(row, reply, refused)

    def _replied(self, part: Part, data: bytes, rejects: list[TensorwireError]) -> Plan[None]:
        reply, text = _wire.with_view(pb.EncodeDocumentsResponse, data, "lines")
        self._served.saw(reply.digest)
        rejects += map(partial(_error, part), reply.errors)
        if isinstance(part, Lines) and part.unwritten:
            rejects.append(part.unwritten)
        self._remote.warnings.log(self._served.name, reply.warnings)
        yield from self._take(Fed(reply, text, rejects, part.first_row))


def _slices(table: Any) -> Iterator[Slice]:
    with reading():
        yield from tables.of_table(table)


def _error(part: Part, bad: pb.BadRow) -> TensorwireError:
    error = from_item(bad.error)
    error.row = bad.row
    error.id = bad.id if bad.HasField("id") else None
    error.field = bad.field if bad.HasField("field") else None
    return part.explained(error) if isinstance(part, Lines) else error


def joined(parts: list[Fed]) -> Documents:
    replies = [part.reply for part in parts]
    return Documents(
        b"".join([part.lines for part in parts]),
        [error for part in parts for error in part.rejects],
        replies[0].document_type,
        replies[0].namespace,
        replies[0].update,
        b"".join([np.array(reply.line_lengths, np.uint32).data for reply in replies]),
        "".join(map(_ids, replies)),
        warnings=list({warning: None for reply in replies for warning in reply.warnings}),
        digest=replies[0].digest,
        first_row=parts[0].first_row,
    )


def _ids(reply: pb.EncodeDocumentsResponse) -> str:
    """With a NUL after each."""
    ends = np.array(reply.id_lengths, np.int64).cumsum()
    return np.insert(np.frombuffer(reply.id_text, np.uint8), ends, 0).tobytes().decode()
