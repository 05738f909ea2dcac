"""Turns arrays into Vespa tensors and back, through a tensorwire server or in the process."""

from ._async_client import AsyncClient
from ._client import Client
from ._embedded import Embedded
from ._errors import TensorwireError
from ._options import CellType, Format, Normalize, Retry, Rounding
from ._results import Inspection, Tensor, TensorHeader

__all__ = [
    "AsyncClient",
    "CellType",
    "Client",
    "Embedded",
    "Format",
    "Inspection",
    "Normalize",
    "Retry",
    "Rounding",
    "Tensor",
    "TensorHeader",
    "TensorwireError",
]
