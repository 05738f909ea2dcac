"""The steps that calls are made of, and their retries.

A call is a plan: a generator that yields steps and is sent each one's outcome. Plans do no I/O,
so the blocking client and the asyncio client run the same ones.
"""

import math
import random
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from google.protobuf.message import Message

from ._errors import TensorwireError
from ._options import Metadata, Retry
from ._streams import Download, Source, Upload


@dataclass(frozen=True)
class Unary:
    """Its outcome is the reply or a TensorwireError."""

    method: str
    request: Message


@dataclass(frozen=True)
class Stream:
    """Its outcome is None or a TensorwireError. What a reader or writer raises ends the plan."""

    method: str
    source: Source
    upload: Upload
    download: Download

    @property
    def has_one_reply(self) -> bool:
        return self.method == "Inspect"


@dataclass(frozen=True)
class Pause:
    seconds: float


T = TypeVar("T")
Step = Unary | Stream | Pause
Plan = Generator[Step, Any, T]


@dataclass(frozen=True)
class Call:
    """What all the steps of one call share."""

    deadline: float
    metadata: tuple[tuple[str, str | bytes], ...]
    retry: Retry

    def remaining(self) -> float | None:
        return None if self.deadline == math.inf else max(self.deadline - time.monotonic(), 0)

    def unary(self, method: str, request: Message) -> Plan[Any]:
        pauses = self._pauses()
        while isinstance(outcome := (yield Unary(method, request)), TensorwireError):
            yield self._pause_or_raise(outcome, pauses)
        return outcome

    def stream(
        self,
        method: str,
        source: Source,
        upload: Callable[[], Upload],
        write: Callable[[bytes], Any] | None = None,
    ) -> Plan[Download]:
        pauses = self._pauses()
        while True:
            download = Download(write)
            error = yield Stream(method, source, upload(), download)
            if error is None:
                return download
            pause = self._pause_or_raise(error, pauses)
            if download.written or not source.rewind():
                raise error
            yield pause

    def _pauses(self) -> Generator[float, None, None]:
        backoff = self.retry.backoff
        for _ in range(self.retry.attempts - 1):
            backoff = min(backoff, self.retry.max_backoff)
            yield backoff * random.uniform(0.5, 1)
            backoff *= 2

    def _pause_or_raise(
        self, error: TensorwireError, pauses: Generator[float, None, None]
    ) -> Pause:
        backoff = next(pauses, None)
        if backoff is None or not error.retryable:
            raise error
        seconds = max(backoff, error.retry_after or 0)
        # The cause tells the caller more than a deadline error would after one last wait.
        if time.monotonic() + seconds >= self.deadline:
            raise error
        return Pause(seconds)


@dataclass(frozen=True)
class Defaults:
    """What a client gives to each of its calls."""

    timeout: float
    metadata: Metadata
    retry: Retry

    def begin(self, options: Mapping[str, Any], known: Any) -> Call:
        """`known` is the TypedDict of the options: a misspelt one must not pass unnoticed."""
        if unknown := options.keys() - known.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        deadline = time.monotonic() + options.get("timeout", self.timeout)
        return Call(deadline, (*self.metadata, *options.get("metadata", ())), self.retry)
