"""The one error type, and how a gRPC status becomes it."""

from collections.abc import Sequence
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

from .v1 import codec_pb2 as pb

_CODES = {code.value[0]: code for code in grpc.StatusCode}


class TensorwireError(Exception):
    """A call, or one item of a batch, failed.

    Attributes:
        code: The gRPC status code.
        reason: The stable cause, such as "VALUE_OUT_OF_RANGE". It is "UNSUPPORTED_INPUT" for
            what the client cannot send, and empty for a failure of the connection.
        message: What was found, what is allowed and what to do.
        retry_after: Seconds that the server asked its caller to wait, if it did.
        remedies: The ways out by name, best first, such as ("REINTERPRET", "SATURATE").
        problem: The message without the advice that `remedies` stand for.
        row: From the calls for rows and documents, the bad row, counted from 0.
        id: From the calls for documents, that row's key or id, if it has one.
        field: From the calls for documents and queries, the field or the input at fault.
    """

    id: str | None = None
    field: str | None = None

    def __init__(
        self,
        code: grpc.StatusCode,
        reason: str,
        message: str,
        retry_after: float | None = None,
        remedies: Sequence[str] = (),
        problem: str = "",
        row: int | None = None,
    ) -> None:
        super().__init__(code, reason, message)
        self.code = code
        self.reason = reason
        self.message = message
        self.retry_after = retry_after
        self.remedies = tuple(remedies)
        self.problem = problem or message
        self.row = row

    def __str__(self) -> str:
        return f"{self.reason or self.code.name}: {self.message}"

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed later."""
        return self.code is grpc.StatusCode.UNAVAILABLE or self.reason == "OVERLOADED"


def is_too_large(error: TensorwireError) -> bool:
    """Whether smaller messages might do. The channel's own limit gives no reason."""
    reasons = ("REQUEST_TOO_LARGE", "REPLY_TOO_LARGE", "MEMORY_LIMIT", "")
    return error.code is grpc.StatusCode.RESOURCE_EXHAUSTED and error.reason in reasons


def is_about_input(error: TensorwireError) -> bool:
    """Whether the tensor is at fault, and not the server or the connection."""
    codes = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)
    return error.code in codes and not error.retryable


def unsupported(message: str) -> TensorwireError:
    return TensorwireError(grpc.StatusCode.INVALID_ARGUMENT, "UNSUPPORTED_INPUT", message)


def missing(index: Sequence[object]) -> TensorwireError:
    """`index` has a position or a label for each level of the value, and none for all of it."""
    if not index:
        return unsupported("the tensor is missing; leave it out, or give one in its place")
    return unsupported(
        f"at index {index[0] if len(index) == 1 else tuple(index)!r}: the value is missing, which "
        "no cell can be; choose a number for it, as with filled(), fillna() or fill_null()"
    )


class reading:
    """Turns whatever a caller's object raises into one of ours, which has it as its cause.

    A class, since `contextmanager` would take a noticeable part of a small call.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, MemoryError):
            raise no_memory(error) from error
        if isinstance(error, Exception) and not isinstance(error, TensorwireError):
            cause = f"{type(error).__name__}: {error}"
            raise unsupported(f"the value cannot be read: {cause}") from error


def reworded(error: TensorwireError, message: str, row: int | None) -> TensorwireError:
    new = TensorwireError(
        error.code, error.reason, message, error.retry_after, error.remedies, error.problem, row
    )
    new.id, new.field, new.__cause__ = error.id, error.field, error.__cause__
    return new


def in_row(error: TensorwireError, row: int) -> TensorwireError:
    return reworded(error, f"row {row}: {error.message}", row)


def no_memory(need: int | MemoryError) -> TensorwireError:
    found = f"another {need} bytes" if isinstance(need, int) else str(need) or "an allocation"
    message = f"the call needs more memory than is free ({found}); give it less at a time"
    return TensorwireError(grpc.StatusCode.RESOURCE_EXHAUSTED, "MEMORY_LIMIT", message)


def mapping_changed(name: str, digest: str, wanted: str) -> TensorwireError:
    message = f"the mapping {name!r} has the digest {digest}, and not {wanted}"
    return TensorwireError(grpc.StatusCode.FAILED_PRECONDITION, "MAPPING_CHANGED", message)


def closed() -> TensorwireError:
    return TensorwireError(grpc.StatusCode.CANCELLED, "", "the client is closed")


def deadline_exceeded() -> TensorwireError:
    return TensorwireError(grpc.StatusCode.DEADLINE_EXCEEDED, "", "Deadline Exceeded")


def from_item(item: pb.ItemError) -> TensorwireError:
    code = _CODES[item.code]
    return TensorwireError(code, item.reason, item.message, None, item.remedies, item.problem)


def from_rpc(error: Any, address: str) -> TensorwireError:
    """Reads a grpc.RpcError of either API; the two share methods but no base that has them."""
    info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
    for key, value in error.trailing_metadata() or ():
        if key == "grpc-status-details-bin":
            for detail in status_pb2.Status.FromString(value).details:
                # Each of these takes only a detail of its own type.
                detail.Unpack(info)
                detail.Unpack(retry)
    delay = retry.retry_delay.ToNanoseconds() / 1e9 if retry.HasField("retry_delay") else None
    remedies = [name for name in info.metadata.get("remedies", "").split(",") if name]
    problem = info.metadata.get("problem", "")
    code, message = error.code(), error.details() or ""
    if not info.reason and code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
        message = f"no answer from {address}: {message}"
    found = TensorwireError(code, info.reason, message, delay, remedies, problem)
    row, found.id, found.field = map(info.metadata.get, ("row", "id", "field"))
    found.row = None if row is None else int(row)
    return found
