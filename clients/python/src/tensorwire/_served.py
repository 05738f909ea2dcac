"""One of a server's mappings, for the length of one call."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ._errors import TensorwireError, mapping_changed
from ._inputs.lines import TypesWanted
from ._remote import Remote
from ._steps import Plan
from .v1 import documents_pb2 as pb

T = TypeVar("T")

_RESTARTS = 3


class Served:
    """Sees to it that all replies come from one version of the mapping."""

    def __init__(self, remote: Remote, name: str, digest: str | None) -> None:
        self.remote, self.name = remote, name
        self.digest = self._pinned = digest or ""
        self._types: dict[str, list[str]] | None = None

    def restarted(self, attempt: Callable[[], Plan[T]], may: Callable[[], bool]) -> Plan[T]:
        """Starts again if the mapping changes, as long as it `may`."""
        for _ in range(_RESTARTS):
            try:
                return (yield from attempt())
            except TensorwireError as error:
                if error.reason != "MAPPING_CHANGED" or self._pinned or not may():
                    raise
            self.digest, self._types = "", None
        return (yield from attempt())

    def request(self, kind: Any, fields: list[Any], **numbers: Any) -> bytes:
        """Serialized. `fields` are the parts of the large ones."""
        start = kind(mapping=self.name, digest=self.digest, **numbers).SerializeToString()
        return b"".join([start, *fields])

    def saw(self, digest: str) -> None:
        if self.digest and digest != self.digest:
            raise mapping_changed(self.name, digest, self.digest)
        self.digest = digest

    def types(self, column: str) -> Sequence[str]:
        if self._types is None:
            raise TypesWanted
        return self._types.get(column, ())

    def learn_types(self, of_inputs: bool) -> Plan[None]:
        """An unknown mapping has none, and the call itself then says which there are."""
        self._types = {}
        for mapping in (yield from listed(self.remote)):
            if mapping.name == self.name:
                self.saw(mapping.digest)
                for target in mapping.inputs if of_inputs else mapping.fields:
                    own = {target.name, f"query({target.name})", f"input.query({target.name})"}
                    for column in {target.column} | (own if of_inputs else set()):
                        self._types.setdefault(column, []).append(target.type)


def listed(remote: Remote) -> Plan[Sequence[pb.Mapping]]:
    reply = yield from remote.ask("ListMappings", b"", pb.ListMappingsResponse.FromString)
    return reply.mappings
