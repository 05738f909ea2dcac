"""An application's mappings in this process, and the three calls that apply them."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ._documents import Documents
from ._errors import TensorwireError, no_memory, reading, unsupported
from ._hits import Hits
from ._inputs import arrow_columns, records
from ._inputs.frames import is_a
from ._local import binding, error_of

if TYPE_CHECKING:
    from tensorwire_embedded import Application

_LOG = logging.getLogger("tensorwire")
# Every record may bring a new column to name.
_MAX_WARNINGS = 1000


class Mappings:
    def __init__(self, path: str | os.PathLike[str], texts: Any = None) -> None:
        self._path = os.fspath(path)
        self._refusal: type[Exception] = binding().DocumentRefusal
        self._warned: set[str] = set()
        try:
            self._application: Application = binding().Application(self._path, texts, records)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Mappings, (self._path, self._application.texts())

    def encode_documents(
        self, rows: Any, name: str, update: bool | None, rejects: bool, tick: Callable[[], None]
    ) -> Documents:
        with reading():
            rows, is_table = _rows_of(rows)
        try:
            document_type, namespace, updates = self._application.describe(name)
            update = updates if update is None else update
            encode = self._application.encode_documents
            lines, ids, bad, notes = encode(rows, name, is_table, update, rejects, tick)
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
        self._warn(name, notes)
        errors = list(map(_error, bad))
        return Documents(lines, errors, document_type or "", namespace or "", update, ids)

    def encode_query(self, values: Mapping[str, Any], name: str) -> dict[str, Any]:
        if type(values) is not dict:
            if not isinstance(values, Mapping):
                raise unsupported(f"a query's values are a dict, not a {type(values).__name__}")
            values = dict(values)
        try:
            return self._application.encode_query(values, name)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None

    def decode_documents(self, body: Any, name: str, labelled: bool) -> Hits:
        if type(body) is not bytes:
            with reading():
                body = _bytes_of(body)
        try:
            table, incomplete, notes = self._application.decode_documents(body, name, labelled)
        except self._refusal as refusal:
            raise _error(*refusal.args) from None
        if notes:
            self._warn(name, notes)
        return Hits(table, incomplete)

    def _warn(self, name: str, notes: list[str]) -> None:
        for warning in (f"mapping {name!r}: {note}" for note in notes):
            if warning not in self._warned and len(self._warned) < _MAX_WARNINGS:
                self._warned.add(warning)
                _LOG.warning("%s", warning)


def _rows_of(rows: Any) -> tuple[Any, bool]:
    """Something that gives Arrow, or else records, and which it is."""
    if is_a(rows, "pandas", "DataFrame"):
        return _of_frame(rows)
    if arrow_columns.is_arrow(rows) and not is_a(rows, "pandas", "Series"):
        return rows, True
    if isinstance(rows, Mapping | str | bytes) or not hasattr(rows, "__iter__"):
        kind = type(rows).__name__
        raise unsupported(f"documents come from a table or a list of dicts, not from one {kind}")
    return rows, False


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self) -> object:
        return self._capsule


def _of_frame(frame: Any) -> tuple[Any, bool]:
    """An index with a name is a column."""
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    try:
        return _Stream(frame.reset_index(drop=True).__arrow_c_stream__()), True
    # pandas needs pyarrow for that, which refuses objects such as a matrix in each row.
    except (ImportError, ValueError, TypeError, NotImplementedError):
        if not frame.columns.is_unique:
            raise
        names = list(frame.columns)
        rows = frame.itertuples(index=False, name=None)
        return (dict(zip(names, row, strict=True)) for row in rows), False


def _bytes_of(body: Any) -> bytes:
    """pyvespa has parsed its responses, and gives them as `json` or `hits`."""
    if isinstance(body, Mapping | list):
        body = json.dumps(body)
    return body.encode() if isinstance(body, str) else bytes(memoryview(body))


def _error(fault: Any) -> TensorwireError:
    error = error_of(*fault[0])
    error.row, error.id, error.field = fault[1:]
    return error
