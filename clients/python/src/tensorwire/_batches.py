"""Batches of any length, cut into messages that fit."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from . import _plans
from ._errors import TensorwireError, from_item, is_about_input, is_too_large, unsupported
from ._plans import UNARY_BYTES, Job
from ._results import Tensor
from ._steps import Call, Plan
from .v1 import codec_pb2 as pb

# Room for an item's type and names, or for the error that comes in its place.
_ITEM_BYTES = 512
_BATCH_REQUESTS = {"Encode": pb.EncodeBatchRequest, "Decode": pb.DecodeBatchRequest}

T = TypeVar("T")


class _Item(NamedTuple):
    place: int
    job: Job[Any]
    request: Any


def run(
    call: Call, values: Iterable[Any], job_for: Callable[[Any], Job[T]]
) -> Plan[list[T | TensorwireError]]:
    if isinstance(values, str | bytes | Tensor):
        raise unsupported(f"a batch takes a list of tensors, not one {type(values).__name__}")
    results: list[Any] = []
    group: list[_Item] = []
    weight = 0
    for place, value in enumerate(values):
        results.append(None)
        try:
            job = job_for(value)
            request = job.request() if job.weight <= UNARY_BYTES else None
        except TensorwireError as error:
            results[place] = error
            continue
        if request is None:
            results[place] = yield from _alone(job.streamed(call))
            continue
        if weight + job.weight > UNARY_BYTES:
            yield from _send(call, group, results)
            group, weight = [], 0
        group.append(_Item(place, job, request))
        weight += job.weight + _ITEM_BYTES
    yield from _send(call, group, results)
    return results


def _send(call: Call, group: list[_Item], results: list[Any]) -> Plan[None]:
    if not group:
        return
    method = group[0].job.method
    batch = _BATCH_REQUESTS[method](requests=[item.request for item in group])
    try:
        reply = yield from call.unary(f"{method}Batch", batch)
    except TensorwireError as error:
        if not is_too_large(error):
            raise
        if len(group) == 1:
            results[group[0].place] = yield from _alone(group[0].job.streamed(call))
        else:
            yield from _send(call, group[: len(group) // 2], results)
            yield from _send(call, group[len(group) // 2 :], results)
        return
    for item, result in zip(group, reply.results, strict=True):
        results[item.place] = yield from _alone(_outcome(call, item.job, result))


def _outcome(call: Call, job: Job[T], result: Any) -> Plan[T]:
    if result.HasField("response"):
        return job.result(result.response)
    error = from_item(result.error)
    # That may be the fault of the item's neighbours, so it gets a call of its own.
    if is_too_large(error):
        return (yield from _plans.run(call, job))
    raise error


def _alone(plan: Plan[T]) -> Plan[T | TensorwireError]:
    """A bad item fails alone. A lost server or a deadline fails the batch."""
    try:
        return (yield from plan)
    except TensorwireError as error:
        if is_about_input(error):
            return error
        raise
