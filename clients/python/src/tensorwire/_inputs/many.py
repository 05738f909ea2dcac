"""What a batch, or a call for rows, iterates over."""

from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from operator import length_hint
from typing import Any

from .._errors import unsupported
from .._results import Tensor
from . import frames
from .containers import is_sparse


def is_table(values: object) -> bool:
    """Tables differ in whether they iterate over names, columns or rows."""
    return hasattr(type(values), "columns") and hasattr(type(values), "shape")


def check(values: object, tables: bool = False) -> None:
    """Refuses what would give its keys, letters or columns for items, or has no order."""
    kind = type(values).__name__
    if is_sparse(values) or frames.is_column(values) or (tables and is_table(values)):
        return
    if is_table(values):
        raise unsupported(
            f"a {kind} is not a list of tensors; give one column. Only encode_rows takes a table"
        )
    if isinstance(values, Mapping) or callable(getattr(values, "keys", None)):
        raise unsupported(f"a {kind} would give its keys for items; give a list of its values")
    if isinstance(values, AbstractSet):
        raise unsupported(f"a {kind} is not a list of tensors; give a list, in the order you want")
    one = str | bytes | bytearray | Tensor
    if isinstance(values, one) or getattr(values, "ndim", None) == 0:
        raise unsupported(f"this call takes a list of tensors, not one {kind}")


def count(values: object) -> int:
    """0 if it is not known."""
    try:
        shape = getattr(values, "shape", None)
        return int(shape[0]) if shape else length_hint(values)
    except Exception:  # noqa: BLE001 (reading its items says what is wrong with it)
        return 0


def items(values: Any) -> Iterable[Any]:
    try:
        return iter(values)  # type: ignore[no-any-return]
    except TypeError as error:
        kind = type(values).__name__
        raise unsupported(f"this call takes a list of tensors, not one {kind}") from error
