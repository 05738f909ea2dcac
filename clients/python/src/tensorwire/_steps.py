"""The steps that calls are made of.

A call is a plan: a generator that yields steps and is sent each one's outcome. Plans do no I/O,
so the blocking client and the asyncio client run the same ones.
"""

import math
import time
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from ._streams import Download, Source, Upload


@dataclass(frozen=True)
class Call:
    """What all the steps of one call share."""

    deadline: float
    metadata: tuple[tuple[str, str | bytes], ...]

    def remaining(self) -> float | None:
        return None if self.deadline == math.inf else max(self.deadline - time.monotonic(), 0)


@dataclass(frozen=True)
class Unary:
    """Sends a serialized request. Its outcome is the serialized reply, or a TensorwireError."""

    call: Call
    method: str
    request: bytes


@dataclass(frozen=True)
class Start:
    """Its outcome comes at once, and is what `Finish` takes."""

    unary: Unary


@dataclass(frozen=True)
class Finish:
    """Its outcome is that of the `Unary`."""

    started: Any


@dataclass(frozen=True)
class Stream:
    """Its outcome is None or a TensorwireError. What a reader or writer raises ends the plan."""

    call: Call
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


@dataclass(frozen=True)
class Give:
    """Hands a part of the result to the caller. The plan goes on when the next is asked for."""

    part: Any


T = TypeVar("T")
Step = Unary | Start | Finish | Stream | Pause | Give
Plan = Generator[Step, Any, T]


class Window:
    """Messages in flight, as the plans that finish them. They are finished in order."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._plans: deque[Plan[None]] = deque()

    def add(self, plan: Plan[None]) -> Plan[None]:
        """Ends when there is room for another."""
        self._plans.append(plan)
        if len(self._plans) >= self._most:
            yield from self._plans.popleft()

    def drain(self) -> Plan[None]:
        while self._plans:
            yield from self._plans.popleft()
