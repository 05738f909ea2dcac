"""Any number of tensors, in messages that fit, each with the outcome that its own call would have."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ._engine import Engine, RowResults
from ._errors import TensorwireError, is_about_input, is_too_large
from ._inputs.columns import ColumnRows
from ._results import DecodedRows
from ._steps import Plan, Window
from ._work import MESSAGE_BYTES, MESSAGE_ROWS, Array, ArrayRows, Blob, BlobRows, Item, cut

Rows = ArrayRows | BlobRows | ColumnRows
Piece = Rows | Item | TensorwireError
Group = list[Item | TensorwireError]
"""Items for one batch message, among the errors of those that cannot be sent."""
Outcomes = list[Any] | DecodedRows
Collect = Callable[[Outcomes, bool], None]
"""Takes the next outcomes in order, and whether there may be errors among them."""

# Room for an item's type and names, or for the error that comes in its place.
_ITEM_BYTES = 128


def run(engine: Engine, pieces: Iterable[Piece], collect: Collect, eager: bool) -> Plan[None]:
    """If `eager`, an error is collected before any more input is read."""
    window = Window(engine.in_flight)
    for message in _messages(pieces, engine.rows_bytes, eager):
        yield from window.add((yield from _start(engine, message, collect)))
        # A large item is not copied, so it must be done before its iterator goes on.
        if isinstance(message, Array | Blob) or eager and isinstance(message, list):
            yield from window.drain()
    yield from window.drain()


def _messages(
    pieces: Iterable[Piece], rows_bytes: int, eager: bool
) -> Iterator[Rows | Item | Group]:
    group: Group = []
    size = 0
    for piece in pieces:
        if isinstance(piece, TensorwireError):
            more: int | None = 0
        elif isinstance(piece, Array | Blob) and piece.size <= MESSAGE_BYTES:
            more = piece.size + _ITEM_BYTES
        else:
            more = None
        if group and (more is None or size + more > MESSAGE_BYTES or len(group) == MESSAGE_ROWS):
            yield group
            group, size = [], 0
        if isinstance(piece, ArrayRows | BlobRows):
            yield from cut(piece, rows_bytes, MESSAGE_ROWS)
        elif isinstance(piece, ColumnRows):
            yield piece
        elif isinstance(piece, TensorwireError) and eager:
            yield [*group, piece]
            return
        elif more is not None:
            group.append(piece)
            size += more
        elif not isinstance(piece, TensorwireError):
            yield piece
    if group:
        yield group


def _start(engine: Engine, message: Rows | Item | Group, collect: Collect) -> Plan[Plan[None]]:
    if isinstance(message, Rows):
        return _finish_rows(engine, message, (yield from engine.start_rows(message)), collect)
    if not isinstance(message, list):
        return _collected(alone(engine, [message]), collect)
    items = [item for item in message if not isinstance(item, TensorwireError)]
    outcomes = yield from _start_items(engine, items)
    return _collected(outcomes, lambda given, _: collect(_filled(message, given), True))


def _collected(plan: Plan[list[Any]], collect: Collect) -> Plan[None]:
    collect((yield from plan), True)


def _filled(group: Group, outcomes: Outcomes) -> list[Any]:
    each = iter(outcomes)
    return [item if isinstance(item, TensorwireError) else next(each) for item in group]


def _finish_rows(
    engine: Engine, rows: Rows, plan: Plan[RowResults], collect: Collect
) -> Plan[None]:
    try:
        good, errors = yield from plan
    except TensorwireError as refusal:
        if not is_about_input(refusal):
            raise
        yield from _refused_rows(engine, rows, is_too_large(refusal), collect)
        return
    if not errors:
        collect(good, False)
        return
    outcomes: dict[int, Any] = dict(errors)
    # Such a row may only differ from its neighbours.
    if isinstance(rows, BlobRows):
        odd = [row for row, error in errors.items() if error.reason == "TYPE_MISMATCH"]
        own = yield from _items(engine, [rows.item(row) for row in odd])
        outcomes.update(zip(odd, own, strict=True))
    for row, error in errors.items():
        if _needs_own_call(error):
            (outcomes[row],) = yield from alone(engine, [rows.item(row)])
    each = iter(good)
    collect([outcomes[row] if row in errors else next(each) for row in range(len(rows))], True)


def _refused_rows(engine: Engine, rows: Rows, too_large: bool, collect: Collect) -> Plan[None]:
    if not too_large:
        # The header is at fault. A row's own call may put that otherwise, or find another fault.
        items: Group = [rows.item(row) for row in range(len(rows))]
        yield from (yield from _start(engine, items, collect))
    elif len(rows) == 1:
        collect((yield from alone(engine, [rows.item(0)])), True)
    else:
        for half in rows.part(0, len(rows) // 2), rows.part(len(rows) // 2, len(rows)):
            yield from (yield from _start(engine, half, collect))


def _items(engine: Engine, items: Sequence[Item]) -> Plan[list[Any]]:
    return (yield from (yield from _start_items(engine, items)))


def _start_items(engine: Engine, items: Sequence[Item]) -> Plan[Plan[list[Any]]]:
    if not items:
        return alone(engine, items)
    return _finish_items(engine, items, (yield from engine.start_items(items)))


def _finish_items(engine: Engine, items: Sequence[Item], plan: Plan[list[Any]]) -> Plan[list[Any]]:
    try:
        outcomes = yield from plan
    except TensorwireError as error:
        if not is_too_large(error):
            raise
        if len(items) == 1:
            return (yield from alone(engine, items))
        first = yield from _items(engine, items[: len(items) // 2])
        return first + (yield from _items(engine, items[len(items) // 2 :]))
    for place, (item, outcome) in enumerate(zip(items, outcomes, strict=True)):
        if isinstance(outcome, TensorwireError) and _needs_own_call(outcome):
            (outcomes[place],) = yield from alone(engine, [item])
    return outcomes


def _needs_own_call(error: TensorwireError) -> bool:
    """Whether the item's neighbours, or the server's load, may be at fault."""
    return is_too_large(error) or not is_about_input(error)


def alone(engine: Engine, items: Sequence[Item | TensorwireError]) -> Plan[list[Any]]:
    """A bad item fails alone. A lost server or a deadline fails the batch."""
    outcomes = []
    for item in items:
        try:
            outcomes.append(
                item if isinstance(item, TensorwireError) else (yield from engine.one(item))
            )
        except TensorwireError as error:
            if not is_about_input(error):
                raise
            outcomes.append(error)
    return outcomes
