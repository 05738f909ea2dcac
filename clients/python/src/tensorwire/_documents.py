"""What `encode_documents` returns."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._errors import TensorwireError, unsupported
from ._local import binding

_VERBS = ("put", "id", "update", "remove")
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
    """

    lines: bytes = field(repr=False)
    rejects: Sequence[TensorwireError]
    document_type: str
    namespace: str
    is_update: bool
    _ids: str = field(repr=False)

    def __len__(self) -> int:
        return self._ids.count("\0")

    @property
    def ids(self) -> list[str]:
        """The whole id of each line."""
        return self._ids.split("\0")[:-1]

    @property
    def bodies(self) -> list[bytes]:
        """Each line without its id, as `/document/v1` takes it."""
        return list(map(_body, self.lines.split(b"\n")[:-1]))

    @property
    def pyvespa_options(self) -> dict[str, Any]:
        """The keywords that `feed_iterable` needs beside these documents."""
        options: dict[str, Any] = {"schema": self.document_type, "namespace": self.namespace}
        if not self.is_update:
            return options
        creates = bool(self.lines) and self._first().get("create", False)
        return options | {"operation_type": "update", "create": creates}

    def _first(self) -> Any:
        return json.loads(self.lines[: self.lines.index(b"\n")])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        start = 0
        for id in self.ids:
            line = self.lines[start : (start := self.lines.index(b"\n", start) + 1)]
            yield self._for_pyvespa(id, json.loads(line))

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
        bad = [(error.row, error.id, error.message) for error in self.rejects]
        return binding().operations(self.lines, self._ids, bad)


def _body(line: bytes) -> bytes:
    if start := _ID.match(line):
        return b"{" + line[start.end() :]
    # One of Vespa's own operations may have its id anywhere.
    rest = {key: value for key, value in json.loads(line).items() if key not in _VERBS}
    return json.dumps(rest, separators=(",", ":")).encode()
