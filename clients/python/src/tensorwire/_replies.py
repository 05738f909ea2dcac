"""From reply messages to results."""

from collections.abc import Sequence
from typing import Any, get_args

import grpc
import numpy as np

from . import _elements, _wire
from ._engine import RowResults
from ._errors import TensorwireError, from_item, unsupported
from ._inputs.columns import ColumnRows
from ._options import CellType
from ._results import DecodedRows, Inspection, TensorHeader, array_of, tensor_of
from ._settings import Settings
from ._streams import Download, ElementDownload
from ._work import Rows, split, split_text
from .v1 import codec_pb2 as pb

_CELL_TYPES = {pb.CellType.Value(f"CELL_TYPE_{name.upper()}"): name for name in get_args(CellType)}


def one(settings: Settings, data: bytes) -> Any:
    return _result(settings, getattr(pb, f"{settings.method}Response").FromString(data))


def batch(settings: Settings, data: bytes) -> list[Any]:
    return [
        _result(settings, result.response)
        if result.HasField("response")
        else from_item(result.error)
        for result in getattr(pb, f"{settings.method}BatchResponse").FromString(data).results
    ]


def _result(settings: Settings, reply: Any) -> Any:
    if settings.method != "Decode":
        return reply.encoded if settings.output == "binary" else reply.text
    described = header(reply, list(reply.tensor.labels))
    return tensor_of(described, array_of(described, bytearray(reply.tensor.data)), described.labels)


def downloaded(settings: Settings, download: Download) -> Any:
    if isinstance(download, ElementDownload):
        described = header(download.first.header, download.labels)
        return tensor_of(described, array_of(described, download.elements), download.labels)
    # Text is decoded whole, since a chunk may end inside a character.
    encoded = download.buffer.getvalue()
    return encoded if settings.output == "binary" else encoded.decode()


def rows(given: Rows | ColumnRows, data: bytes) -> RowResults:
    settings, count = given.settings, len(given)
    reply, view = _wire.with_view(getattr(pb, f"{settings.method}RowsResponse"), data, "data")
    errors = {failed.row: from_item(failed.error) for failed in reply.errors}
    if isinstance(given, ColumnRows):
        _take_runs(given, reply.runs, errors)

    def of_good(numbers: Sequence[int]) -> Sequence[int]:
        return [n for row, n in enumerate(numbers) if row not in errors] if errors else numbers[:]

    if len(errors) == count:
        return RowResults([], errors)
    if settings.method == "Encode":
        lengths = of_good(reply.lengths)
        if settings.output == "binary":
            return RowResults(split(bytes(view), lengths), errors)
        return RowResults(split_text(view, lengths), errors)
    counts = of_good(reply.block_counts)
    labels = split_text(reply.label_text, reply.label_lengths[:])
    described = header(reply.header, labels, sum(counts) if counts else count - len(errors))
    return RowResults(DecodedRows(described, array_of(described, view), counts), errors)


def _take_runs(given: ColumnRows, runs: Sequence[Any], errors: dict[int, TensorwireError]) -> None:
    """A row in no run could not be read, which is the client's own refusal for any other container."""
    was_read = np.zeros(len(given), bool)
    for run in runs:
        was_read[run.first_row : run.first_row + run.row_count] = True
        if given.saw:
            given.saw(given.slice.first_row + run.first_row, run.shape)
    for row, error in errors.items():
        if not was_read[row] and error.code is grpc.StatusCode.INVALID_ARGUMENT:
            errors[row] = unsupported(error.problem)


def header(reply: pb.DecodeResponse, labels: Sequence[str], *leading: int) -> TensorHeader:
    return TensorHeader(
        shape=(*leading, *reply.tensor.shape),
        dtype=_elements.BY_NUMBER[reply.tensor.element_type],
        type=reply.type,
        indexed_dimensions=tuple(reply.tensor.indexed_dimensions),
        mapped_dimensions=tuple(reply.tensor.mapped_dimensions),
        labels=labels,
        cell_type=_CELL_TYPES[reply.cell_type],
    )


def inspection(reply: pb.InspectResponse) -> Inspection:
    return Inspection(
        type=reply.type,
        cell_count=reply.cell_count,
        block_count=reply.block_count,
        nan_count=reply.nan_count,
        infinite_count=reply.infinite_count,
        zero_count=reply.zero_count,
        min=reply.min if reply.HasField("min") else None,
        max=reply.max if reply.HasField("max") else None,
        sum=reply.sum if reply.HasField("sum") else None,
        trace=reply.trace if reply.HasField("trace") else None,
    )
