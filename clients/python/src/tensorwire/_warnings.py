"""What a mapping has to say beside its results."""

import logging
from collections.abc import Iterable

_LOG = logging.getLogger("tensorwire")
# Every record may bring a new column to name.
_MAX_WARNINGS = 1000


class Warnings:
    """Logs each of a client's warnings once."""

    def __init__(self) -> None:
        self._logged: set[str] = set()

    def log(self, mapping: str, notes: Iterable[str]) -> None:
        for warning in (f"mapping {mapping!r}: {note}" for note in notes):
            if warning not in self._logged and len(self._logged) < _MAX_WARNINGS:
                self._logged.add(warning)
                _LOG.warning("%s", warning)
