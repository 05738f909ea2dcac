"""An application's mappings in this process, and the three calls that apply them."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from arro3.core import Table

from ._documents import Documents, before_rejects
from ._errors import TensorwireError, mapping_changed, no_memory, reading, reworded, unsupported
from ._hits import Hits
from ._inputs import documents, records, tables
from ._local import binding, error_of
from ._results import MappingInfo
from ._warnings import Warnings
from ._work import MESSAGE_BYTES, MESSAGE_ROWS

if TYPE_CHECKING:
    from tensorwire_embedded import Application

# The rows of the first part, whose lines then tell how many make a mebibyte.
_FIRST_ROWS = 16


class Mappings:
    def __init__(self, path: str | os.PathLike[str], texts: Any = None) -> None:
        self._path = os.fspath(path)
        self._refusal: type[Exception] = binding().DocumentRefusal
        self._warnings = Warnings()
        try:
            self._application: Application = binding().Application(self._path, texts, records)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None
        self._digests = {name: digest for name, digest, *_ in self._application.mappings()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Mappings, (self._path, self._application.texts())

    def check(self, name: str, digest: str) -> None:
        try:
            if (own := self._application.digest(name)) != digest:
                raise mapping_changed(name, own, digest)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None

    def listed(self) -> dict[str, MappingInfo]:
        return {own[0]: MappingInfo.of(*own) for own in self._application.mappings()}

    def encode_documents(
        self, rows: Any, name: str, update: bool | None, rejects: bool, tick: Callable[[], None]
    ) -> Documents:
        rows, is_table = documents.rows_of(rows)
        try:
            document_type, namespace, updates = self._application.describe(name)
            update = updates if update is None else update
            encode = self._application.encode_documents
            lines, lengths, ids, bad, notes = encode(rows, name, is_table, update, rejects, tick)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None
        except binding().Refusal as refusal:
            raise error_of(*refusal.args) from None
        except MemoryError as error:
            raise no_memory(error) from error
        except ValueError as error:
            if not is_table:
                raise
            raise unsupported(f"the table cannot be read: {error}") from error
        self._warnings.log(name, notes)
        errors = list(map(_error, bad))
        return Documents(
            lines,
            errors,
            document_type or "",
            namespace or "",
            update,
            lengths,
            ids,
            notes,
            self._digests[name],
        )

    def iter_documents(
        self, rows: Any, encode: Callable[[Any], Documents], rejects: bool
    ) -> Iterator[Documents]:
        rows, is_table = documents.rows_of(rows)
        first_row, count = 0, _FIRST_ROWS

        def wanted() -> int:
            return count

        for part in (_slices if is_table else _runs)(rows, wanted):
            made = encode(part)
            bad = [_moved(error, first_row) for error in made.rejects]
            made = replace(made, rejects=bad, first_row=first_row)
            if bad and not rejects:
                yield before_rejects(made)
                raise bad[0]
            yield made
            taken = len(made) + len(bad)
            fitting = MESSAGE_BYTES * taken // max(len(made.lines), 1)
            first_row, count = first_row + taken, min(max(fitting, 1), 4 * count, MESSAGE_ROWS)

    def encode_query(self, values: Mapping[str, Any], name: str) -> dict[str, Any]:
        if type(values) is not dict:
            values = documents.values_of(values)
        try:
            return self._application.encode_query(values, name)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None

    def decode_documents(self, body: Any, name: str, labelled: bool) -> Hits:
        if type(body) is not bytes:
            body = documents.bytes_of(body)
        try:
            table, incomplete, notes = self._application.decode_documents(body, name, labelled)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None
        if notes:
            self._warnings.log(name, notes)
        return Hits(table, incomplete, notes, self._digests[name])


def _runs(rows: Any, count: Callable[[], int]) -> Iterator[Any]:
    """At least one. Each reads its records only as they are taken."""
    rest = iter(rows)
    yield islice(rest, count())
    for first in rest:
        yield chain([first], islice(rest, count() - 1))


def _slices(table: Any, count: Callable[[], int]) -> Iterator[Any]:
    """At least one."""
    with reading():
        schema, batches = tables.batches_of(table)
        start = 0
        for batch in batches:
            start = 0
            while start < batch.num_rows:
                yield batch.slice(start, length := min(count(), batch.num_rows - start))
                start += length
        if not start:
            yield Table.from_batches([], schema=schema)


def _moved(error: TensorwireError, rows: int) -> TensorwireError:
    row = (error.row or 0) + rows
    return reworded(error, error.message.replace(f"row {error.row}", f"row {row}", 1), row)


def _error(fault: Any) -> TensorwireError:
    error = error_of(*fault[0])
    error.row, error.id, error.field = fault[1:]
    return error
