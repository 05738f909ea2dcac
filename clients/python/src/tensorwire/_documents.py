"""What `encode_documents` returns."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

import numpy as np
from arro3.core import Array, ChunkedArray, DataType, Field, Schema, Table
from numpy.typing import NDArray

from . import _arrow
from ._errors import TensorwireError, unsupported

_TEXT = DataType.large_string()
# By the first letter of a line's first key, and of an id's group.
_METHODS = {b"p": "POST", b"i": "POST", b"u": "PUT", b"r": "DELETE"}
_GROUPS = {"g": "group", "n": "number"}
# pyvespa puts these in its URL unescaped, where they would name another document.
_UNSAFE_GROUP = re.compile(r"^n=|[/\\?#%\t]|^g=\.\.?$")
_UNSAFE_KEY = re.compile(r"(^|/)\.\.?(/|$)")
_ID = re.compile(rb'\{"(?:put|id|update|remove)":"(?:[^"\\]|\\.)*",?')


@dataclass(frozen=True)
class Documents:
    """The operations for some rows, in their order.

    Iterating gives the dicts that pyvespa's `feed_iterable` takes. As an Arrow table it has the
    columns `id`, `operation` and `error`, and a row for each that was given.

    Attributes:
        lines: A feed in JSON Lines, exactly as `tensorwire feed` writes it.
        rejects: The errors of the rows that gave no line, each with its `row`.
        warnings: Such as of a column that goes nowhere.
        digest: That of the mapping.
        first_row: The number of rows in the earlier parts of `iter_documents`.
    """

    lines: bytes = field(repr=False)
    rejects: Sequence[TensorwireError]
    document_type: str
    namespace: str
    is_update: bool
    # Of the lines, as uint32.
    _lengths: bytes = field(repr=False)
    _ids: str = field(repr=False)
    warnings: Sequence[str]
    digest: str
    first_row: int = 0

    def __len__(self) -> int:
        return len(self._lengths) // 4

    @property
    def ids(self) -> list[str]:
        """The whole id of each line."""
        return self._ids.split("\0")[:-1]

    @property
    def bodies(self) -> list[bytes]:
        """Each line without its id, as `/document/v1` takes it."""
        return list(map(_body, self._each()))

    @property
    def methods(self) -> list[str]:
        """Each one's HTTP method: POST for a put, PUT for an update, DELETE for a remove."""
        return [_METHODS[line[2:3]] for line in self._each()]

    @property
    def paths(self) -> list[str]:
        """Each one's path, escaped, from `/document/v1` on."""
        return list(map(_path, self.ids, self._each()))

    def _each(self) -> Iterator[bytes]:
        """With their line feeds. `bytes.split` takes twenty times as long."""
        return io.BytesIO(self.lines)

    @property
    def pyvespa_options(self) -> dict[str, Any]:
        """The keywords that `feed_iterable` needs beside these documents."""
        options: dict[str, Any] = {"schema": self.document_type, "namespace": self.namespace}
        if not self.is_update:
            return options
        creates = bool(self.lines) and json.loads(next(self._each())).get("create", False)
        return options | {"operation_type": "update", "create": creates}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self._for_pyvespa, self.ids, map(json.loads, self._each()))

    def _for_pyvespa(self, id: str, operation: dict[str, Any]) -> dict[str, Any]:
        """pyvespa makes the id again, and puts each field of an update in an assign."""
        _, namespace, document_type, group, key = id.split(":", 4)
        fields = operation.get("fields", {})
        keys = {"update", "create", "fields"} if self.is_update else {"put", "id", "fields"}
        if (
            (namespace, document_type) != (self.namespace, self.document_type)
            or _UNSAFE_GROUP.search(group)
            or _UNSAFE_KEY.search(key)
            or not operation.keys() <= keys
            or (self.is_update and any(change.keys() != {"assign"} for change in fields.values()))
        ):
            raise unsupported(
                f"pyvespa cannot send the operation for {id!r} with the others; send `lines`, "
                "or `ids` with `bodies`"
            )
        if self.is_update:
            fields = {name: change["assign"] for name, change in fields.items()}
        return {"id": key, "fields": fields} | ({"groupname": group[2:]} if group else {})

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        is_good = np.ones(len(self) + len(self.rejects), bool)
        is_good[[(error.row or 0) - self.first_row for error in self.rejects]] = False
        bad = np.where(is_good, -1, (~is_good).cumsum() - 1)
        # A bad row's key may have a line feed, so it cannot be one of the lines.
        keys = Array([error.id for error in self.rejects], _TEXT)
        ids = _arrow.lines(self._ids.replace("\0", "\n").encode(), is_good)
        places = np.where(is_good, np.arange(len(ids)), len(ids) + bad)
        columns = {
            "id": _arrow.picked(ChunkedArray([ids, keys]).combine_chunks(), places),
            "operation": _arrow.lines(self.lines, is_good),
            "error": _arrow.picked(Array([error.message for error in self.rejects], _TEXT), bad),
        }
        schema = Schema([Field(name, _TEXT) for name in columns])
        return Table.from_arrays(list(columns.values()), schema=schema).__arrow_c_stream__()


def offsets_of(documents: Documents) -> NDArray[np.int64]:
    """Where each line starts, and where the last one ends."""
    return np.frombuffer(bytes(4) + documents._lengths, np.uint32).cumsum(dtype=np.int64)


def before_rejects(documents: Documents) -> Documents:
    count = (documents.rejects[0].row or 0) - documents.first_row
    lines = documents.lines[: offsets_of(documents)[count]]
    lengths = documents._lengths[: 4 * count]
    ids = "".join(f"{id}\0" for id in documents.ids[:count])
    return replace(documents, lines=lines, rejects=[], _lengths=lengths, _ids=ids)


def _body(line: bytes) -> bytes:
    return _ID.sub(b"{", line[:-1], 1)


def _path(id: str, line: bytes) -> str:
    _, namespace, document_type, group, key = id.split(":", 4)
    place = [_GROUPS[group[0]], group[2:]] if group else ["docid"]
    parts = (quote(part, safe="") for part in (namespace, document_type, *place, key))
    path = f"/document/v1/{'/'.join(parts)}"
    # Vespa reads no body of a DELETE, and would remove the document whatever the condition.
    if line.startswith(b'{"remove"') and (condition := json.loads(line).get("condition")):
        return f"{path}?condition={quote(condition, safe='')}"
    return path
