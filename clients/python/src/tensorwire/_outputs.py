"""From the engine's outcomes to what calls return."""

import json
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from ._batches import Outcomes
from ._errors import TensorwireError, in_row
from ._remedies import worded
from ._results import DecodedRows, Tensor
from ._settings import Settings


def finished(outcome: Any, settings: Settings) -> Any:
    if isinstance(outcome, TensorwireError):
        return worded(outcome, settings)
    return json.loads(outcome) if settings.output == "object" else outcome


class Listed:
    """A result for each item. If `strict` the first error is raised, and else it takes its place."""

    def __init__(self, settings: Settings, strict: bool) -> None:
        self.results: list[Any] = []
        self._settings, self._strict = settings, strict

    def collect(self, outcomes: Outcomes, has_errors: bool) -> None:
        if has_errors:
            for outcome in outcomes:
                result = finished(outcome, self._settings)
                if self._strict and isinstance(result, TensorwireError):
                    raise in_row(result, len(self.results))
                self.results.append(result)
        elif self._settings.output == "object" and isinstance(outcomes, list):
            self.results += json.loads(f"[{','.join(outcomes)}]")
        else:
            self.results.extend(outcomes)


class Stacked:
    """Decoded rows of one type: one array of them, or for a mapped type a list of tensors."""

    def __init__(self, settings: Settings, expected: int) -> None:
        """`expected` is the number of rows if that is known, and else 0."""
        self.count = 0
        self._settings, self._expected = settings, expected
        self._first: tuple[Any, ...] | None = None
        self._tensors: list[Tensor] = []
        self._array: NDArray[Any] | None = None

    def collect(self, outcomes: Outcomes, has_errors: bool) -> None:
        if isinstance(outcomes, DecodedRows) and not outcomes.header.mapped_dimensions:
            self._check(outcomes.header.type, outcomes.array.dtype)
            self._append(outcomes.array)
            return
        for tensor in outcomes:
            if isinstance(tensor, TensorwireError):
                raise in_row(worded(tensor, self._settings), self.count)
            self._check(tensor.type, tensor.array.dtype)
            if tensor.mapped_dimensions:
                self._tensors.append(tensor)
                self.count += 1
            else:
                self._append(tensor.array[np.newaxis])

    def result(self) -> NDArray[Any] | list[Tensor]:
        if self._array is None:
            return self._tensors
        return self._array if len(self._array) == self.count else self._array[: self.count].copy()

    def _check(self, type: str, dtype: np.dtype[Any]) -> None:
        self._first = self._first or (type, dtype)
        if (type, dtype) != self._first:
            message = f"it is {type}, but the rows before it are {self._first[0]}; use decode_batch"
            error = TensorwireError(grpc.StatusCode.INVALID_ARGUMENT, "TYPE_MISMATCH", message)
            raise in_row(error, self.count)

    def _append(self, rows: NDArray[Any]) -> None:
        end = self.count + len(rows)
        if self._array is None and end == self._expected and rows.flags.writeable:
            self._array = rows
        else:
            if self._array is None or end > len(self._array):
                self._array = self._grown(rows, max(2 * end if self.count else end, self._expected))
            self._array[self.count : end] = rows
        self.count = end

    def _grown(self, like: NDArray[Any], rows: int) -> NDArray[Any]:
        array = np.empty((rows, *like.shape[1:]), like.dtype)
        if self._array is not None:
            array[: self.count] = self._array[: self.count]
        return array
