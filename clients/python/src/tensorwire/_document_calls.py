"""The calls that apply a server's mappings, each as a plan."""

import json
from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any, Unpack

import numpy as np
from numpy import ndarray

from . import _extracting
from ._documents import Documents, before_rejects
from ._elements import NUMBERS
from ._errors import TensorwireError, reading
from ._feeding import Fed, Feeding, joined
from ._hits import Hits
from ._inputs import documents
from ._inputs.lines import Lines, TypesWanted
from ._options import CallOptions, check_call
from ._remote import Remote
from ._results import MappingInfo
from ._served import Served, listed
from ._steps import Give, Plan
from .v1 import documents_pb2 as pb

_FACTS = attrgetter("name", "digest", "document_type", "namespace", "update")
_TARGET = attrgetter("name", "type", "column")


def encode_documents(
    remote: Remote,
    rows: Any,
    mapping: str,
    *,
    update: bool | None = None,
    rejects: bool = False,
    digest: str | None = None,
    **options: Unpack[CallOptions],
) -> Plan[Documents]:
    """Makes a put of each row, as `tensorwire feed` does with that mapping.

    Args:
        rows: An Arrow, pandas or polars table, or dicts with any vectors that `encode` takes.
        mapping: Its name, which is that of its file without the extension.
        update: Whether to make updates that assign each field. By default the mapping says.
        rejects: Whether to go on after a bad row. By default the first one raises.
        digest: That of the mapping which is meant. Any other fails with MAPPING_CHANGED.
    """
    check_call(options)
    served = Served(remote, mapping, digest)

    def attempt() -> Plan[Documents]:
        parts: list[Fed] = []

        def keep(part: Fed) -> Plan[None]:
            yield from ()
            if part.rejects and not rejects:
                raise part.rejects[0]
            parts.append(part)

        yield from Feeding(served, update, keep).run(rows)
        return joined(parts)

    return served.restarted(attempt, lambda: documents.can_be_read_again(rows))


def iter_documents(
    remote: Remote,
    rows: Any,
    mapping: str,
    *,
    update: bool | None = None,
    rejects: bool = False,
    digest: str | None = None,
    **options: Unpack[CallOptions],
) -> Plan[None]:
    """As `encode_documents`, but gives the documents in parts of about a mebibyte, and holds a few.

    Rows are counted through all the parts, and `timeout` starts anew with each. The documents
    before a bad row come before its error.
    """
    check_call(options)
    served, has_given = Served(remote, mapping, digest), False

    def give(part: Fed) -> Plan[None]:
        nonlocal has_given
        has_given = True
        made = joined([part])
        if made.rejects and not rejects:
            yield Give(before_rejects(made))
            raise made.rejects[0]
        yield Give(made)
        remote.renew()

    return served.restarted(
        lambda: Feeding(served, update, give).run(rows),
        lambda: not has_given and documents.can_be_read_again(rows),
    )


def encode_query(
    remote: Remote,
    values: Mapping[str, Any],
    mapping: str,
    *,
    digest: str | None = None,
    **options: Unpack[CallOptions],
) -> Plan[dict[str, Any]]:
    """The inputs for a query's body, from values under the names of columns or of inputs."""
    check_call(options)
    # One vector is the usual query, and all but its elements is the same each time.
    if type(values) is dict and len(values) == 1:
        ((name, vector),) = values.items()
        if type(vector) is ndarray and (
            start := _before(mapping, digest, name, vector.dtype, vector.shape)
        ):
            return _inputs(remote.whole("EncodeQuery", start + vector.tobytes(), vector.nbytes))
    served, record = Served(remote, mapping, digest), documents.values_of(values)
    return served.restarted(lambda: _query(served, record), _always)


@lru_cache(maxsize=64)
def _before(mapping: str, digest: str | None, name: Any, dtype: Any, shape: Any) -> bytes | None:
    """A query's request up to the elements of its one vector."""
    if dtype not in NUMBERS or len(shape) != 1 or type(name) is not str or not name.isascii():
        return None
    lines, kind = Lines(), pb.EncodeQueryRequest
    lines.add({name: np.empty(shape, dtype)}, lambda _: (), is_steady=True)
    start = kind(mapping=mapping, digest=digest).SerializeToString()
    return b"".join([start, *lines.fields(kind, "values")[:-1]])


def _query(served: Served, record: dict[str, Any]) -> Plan[dict[str, Any]]:
    lines = Lines()
    with reading():
        try:
            lines.add(record, served.types, is_steady=True)
        except TypesWanted:
            yield from served.learn_types(of_inputs=True)
            lines.add(record, served.types, is_steady=True)
    kind = pb.EncodeQueryRequest
    request = served.request(kind, lines.fields(kind, "values"))
    try:
        return (yield from _inputs(served.remote.whole("EncodeQuery", request, lines.size)))
    except TensorwireError as error:
        explained = lines.explained(error)
        raise explained from explained.__cause__


def _inputs(plan: Plan[bytes]) -> Plan[dict[str, Any]]:
    reply = pb.EncodeQueryResponse.FromString((yield from plan))
    return {own.name: own.hex or json.loads(own.json) for own in reply.inputs}


def decode_documents(
    remote: Remote,
    body: Any,
    mapping: str,
    *,
    labelled: bool = False,
    digest: str | None = None,
    **options: Unpack[CallOptions],
) -> Plan[Hits]:
    """Reads a query's result, a page of `/document/v1` or the lines of a visit.

    `body` is bytes or text. Parsed JSON does too, but is first written out again. With
    `labelled`, the Arrow table has maps for all mapped tensors, and so one type for any body.
    """
    check_call(options)
    served = Served(remote, mapping, digest)
    data = body if type(body) is bytes else documents.bytes_of(body)
    return served.restarted(lambda: _extracting.hits(served, data, labelled), _always)


def list_mappings(remote: Remote, **options: Unpack[CallOptions]) -> Plan[dict[str, MappingInfo]]:
    """The mappings, by their names."""
    check_call(options)
    return {
        own.name: MappingInfo.of(*_FACTS(own), map(_TARGET, own.fields), map(_TARGET, own.inputs))
        for own in (yield from listed(remote))
    }


def _always() -> bool:
    return True
