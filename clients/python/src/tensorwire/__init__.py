"""Turns numpy arrays into Vespa tensors and back, through a tensorwire server."""

from ._async_client import AsyncClient
from ._client import Client
from ._errors import TensorwireError
from ._options import CellType, Format, Retry, Rounding
from ._results import Inspection, Tensor, TensorHeader

__all__ = [
    "AsyncClient",
    "CellType",
    "Client",
    "Format",
    "Inspection",
    "Retry",
    "Rounding",
    "Tensor",
    "TensorHeader",
    "TensorwireError",
]
