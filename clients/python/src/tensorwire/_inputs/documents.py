"""What the calls for documents are given."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._arrow import is_arrow
from .._errors import reading, unsupported
from .frames import is_a


def rows_of(rows: Any) -> tuple[Any, bool]:
    """Something that gives Arrow, or else records, and which it is."""
    with reading():
        if is_a(rows, "pandas", "DataFrame"):
            return _of_frame(rows)
        if is_arrow(rows) and not is_a(rows, "pandas", "Series"):
            return rows, True
    if isinstance(rows, Mapping | str | bytes) or not hasattr(rows, "__iter__"):
        kind = type(rows).__name__
        raise unsupported(f"documents come from a table or a list of dicts, not from one {kind}")
    return rows, False


def can_be_read_again(rows: Any) -> bool:
    """A length alone does not tell, since a progress bar around a generator has one."""
    return isinstance(rows, Sequence) or hasattr(rows, "shape")


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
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


def values_of(values: Any) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise unsupported(f"a query's values are a dict, not a {type(values).__name__}")
    return dict(values)


def bytes_of(body: Any) -> bytes:
    """pyvespa has parsed its responses, and gives them as `json` or `hits`."""
    with reading():
        if isinstance(body, Mapping | list):
            body = json.dumps(body)
        return body.encode() if isinstance(body, str) else bytes(memoryview(body))
