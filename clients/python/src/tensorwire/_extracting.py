"""A body to hits through a server, in parts if it is long."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from arro3.core import RecordBatchReader, Table

from . import _arrow, _elements, _wire
from ._hits import Hits, Stacked
from ._remote import WHOLE_BYTES
from ._served import Served
from ._steps import Plan, Window
from ._work import MESSAGE_BYTES, split_text
from .v1 import documents_pb2 as pb
from .v1.codec_pb2 import DecodeResponse

Reply = pb.DecodeDocumentsResponse
Part = tuple[int, memoryview]
"""Some of a body, after the number of lines before it."""

_METHOD = "DecodeDocuments"
_CONTINUES = "the input is incomplete: its last page has a continuation token, so Vespa has more"
# The score's column has the second name unless a field has it.
_SCORE, _USUAL_SCORE = "hit.relevance", "relevance"


def hits(served: Served, body: bytes, labelled: bool) -> Plan[Hits]:
    """Each part has the columns that its own documents show, and one table needs the same in all."""
    parts, whole = list(_cut(body)), [(0, memoryview(body))]
    for given, as_maps in [(parts, labelled), *[(parts, True)] * (not labelled), (whole, labelled)]:
        replies = yield from _extract(served, given, as_maps)
        if len(replies) == 1:
            break
        first, *others = (_arrow.read(reply.arrow).schema for reply in replies)
        if all(map(first.equals, others)):
            break
    pages = [reply for reply in replies if reply.HasField("continues")]
    continues = bool(pages) and pages[-1].continues
    warnings = [warning for reply in replies for warning in reply.warnings]
    notes = list(dict.fromkeys(warnings + [_CONTINUES] * continues))
    served.remote.warnings.log(served.name, notes)
    incomplete = continues or any(reply.degraded for reply in replies)
    return Hits(_Columns(replies), incomplete, notes, served.digest)


def _cut(body: bytes) -> Iterator[Part]:
    start = lines = 0
    while len(body) > WHOLE_BYTES and (end := _end(body, start)):
        yield lines, memoryview(body)[start:end]
        start, lines = end, lines + body.count(b"\n", start, end)
    yield lines, memoryview(body)[start:]


def _end(body: bytes, start: int) -> int:
    """Of the part that has more behind it, or else 0."""
    if len(body) - start <= MESSAGE_BYTES:
        return 0
    at = body.rfind(b"}\n{", start, start + MESSAGE_BYTES)
    at = at if at >= 0 else body.find(b"}\n{", start)
    return at + 2 if at >= 0 else 0


def _extract(served: Served, parts: list[Part], labelled: bool) -> Plan[list[Reply]]:
    remote, kind, replies = served.remote, pb.DecodeDocumentsRequest, []

    def finish(plan: Plan[bytes]) -> Plan[None]:
        replies.append(Reply.FromString((yield from plan)))
        served.saw(replies[-1].digest)

    window = Window(remote.in_flight)
    for lines, part in parts:
        body = _wire.field(kind, "body", [part])
        request = served.request(kind, body, first_row=lines, arrow=True, labelled=labelled)
        if len(parts) == 1 or len(part) > WHOLE_BYTES:
            plan = remote.whole(_METHOD, request, len(part))
        else:
            started = yield from remote.start(_METHOD, request, bytes)
            plan = remote.or_in_pieces(started, _METHOD, request)
        yield from window.add(finish(plan))
    yield from window.drain()
    return replies


class _Columns:
    """Replies with the same columns, as one table."""

    def __init__(self, replies: list[Reply]) -> None:
        self._replies = replies

    def __len__(self) -> int:
        return sum(len(reply.ids) for reply in self._replies)

    def _table(self) -> Table:
        readers = [_arrow.read(reply.arrow) for reply in self._replies]
        schema = readers[0].schema
        return Table.from_batches([batch for own in readers for batch in own], schema=schema)

    def stream(self) -> object:
        return RecordBatchReader.from_arrow(self._table()).__arrow_c_stream__()

    def ids(self) -> list[str]:
        return [id for reply in self._replies for id in reply.ids]

    def fields(self) -> dict[str, list[Any]]:
        """From the table and not from the JSON, in which keys and binary data are all text."""
        table = self._table()
        others = {tensor.name for tensor in self._replies[0].tensors}
        if _SCORE in table.column_names:
            others.add(_SCORE)
        elif not np.isnan(self.scores()).all():
            others.add(_USUAL_SCORE)
        return {
            name: _each(_arrow.layout_of(table.field(n)))(list(table.column(n).to_pylist()))
            for n, name in enumerate(table.column_names)
            if n and name not in others
        }

    def scores(self) -> Any:
        return np.concatenate([np.array(reply.relevance, np.float64) for reply in self._replies])

    def stacked(self) -> list[Stacked]:
        return list(map(self._stacked, range(len(self._replies[0].tensors))))

    def missing(self) -> list[tuple[str, list[int]]]:
        return [(own.name, self._missing(n)) for n, own in enumerate(self._replies[0].tensors)]

    def _missing(self, column: int) -> list[int]:
        missing: list[int] = []
        count = 0
        for reply in self._replies:
            missing += [count + row for row in reply.tensors[column].missing]
            count += len(reply.ids)
        return missing

    def _stacked(self, column: int) -> Stacked:
        first = self._replies[0].tensors[column]
        tensor = first.rows.header.tensor
        data = bytearray()
        counts: list[int] = []
        labels: list[str] = []
        for reply in self._replies:
            own = reply.tensors[column]
            data += own.rows.data
            counts += own.rows.block_counts
            labels += split_text(own.rows.label_text, own.rows.label_lengths[:])
        elements = _elements.name_of(_elements.BY_NUMBER[tensor.element_type])
        if not tensor.mapped_dimensions:
            return first.name, data, elements, [len(self), *tensor.shape], None
        blocks = _in_order(first.rows.header), self._missing(column), counts, labels
        return first.name, data, elements, [sum(counts), *tensor.shape], blocks


def _in_order(header: DecodeResponse) -> str:
    """The type with its dimensions in the order of the labels and the axes, and not sorted."""
    tensor = header.tensor
    mapped = [f"{name}{{}}" for name in tensor.mapped_dimensions]
    sizes = zip(tensor.indexed_dimensions, tensor.shape, strict=True)
    dimensions = ",".join(mapped + [f"{name}[{size}]" for name, size in sizes])
    return f"{header.type.partition('(')[0]}({dimensions})"


def _each(layout: Any) -> Callable[[list[Any]], list[Any]]:
    """Makes arro3's values those of `Embedded`."""
    convert = _converter(layout)
    if convert is None:
        return list
    return lambda values: [None if value is None else convert(value) for value in values]


def _converter(layout: Any) -> Callable[[Any], Any] | None:
    if layout.format == "u" and b"ARROW:extension:name" in dict(layout.metadata or {}):
        return json.loads
    if layout.format == "+l":
        return _each(layout.child(0))
    if layout.format == "+m":
        values = _each(layout.child(0).child(1))
        return lambda pairs: dict(
            zip([key for key, _ in pairs], values([value for _, value in pairs]), strict=True)
        )
    if layout.format == "+s":
        inner = {child.name: _each(child) for child in layout.children}
        return lambda members: {
            name: inner[name]([value])[0] for name, value in members.items() if value is not None
        }
    return None
