"""When a request is sent again, as docs/clients/policy.md has it."""

import math
import random
import time

from ._errors import TensorwireError
from ._options import Retry
from ._steps import Pause

_OVERLOAD_SECONDS = 300
_UNAVAILABLE_ATTEMPTS = 7


class Attempts:
    """Those of one request."""

    def __init__(self, retry: Retry, deadline: float) -> None:
        self._retry, self._deadline = retry, deadline
        self._began = time.monotonic()
        self._backoff = retry.backoff
        self._failed = self._unavailable = 0

    def pause_after(self, error: TensorwireError) -> Pause:
        """Raises the error if there is to be no other attempt."""
        overloaded = error.reason == "OVERLOADED"
        self._failed += 1
        self._unavailable = 0 if overloaded else self._unavailable + 1
        limit, end = self._retry.attempts, self._deadline
        if limit is not None:
            spent = self._failed >= limit
        else:
            spent = self._unavailable >= _UNAVAILABLE_ATTEMPTS
            if overloaded and end == math.inf:
                end = self._began + _OVERLOAD_SECONDS

        backoff = min(self._backoff, self._retry.max_backoff)
        self._backoff = 2 * backoff
        seconds = max(backoff, error.retry_after or 0) * random.uniform(1, 1.5)
        # The cause tells the caller more than a deadline error would after one last wait.
        if spent or not error.retryable or time.monotonic() + seconds >= end:
            raise error
        return Pause(seconds)
