"""Turns arrays into Vespa tensors and back, through a tensorwire server or in the process."""

from ._async_client import AsyncClient
from ._client import Client
from ._documents import Documents
from ._embedded import Embedded
from ._errors import TensorwireError
from ._hits import Hits
from ._options import CellType, Format, Normalize, Retry, Rounding
from ._results import Inspection, MappingInfo, Target, Tensor, TensorHeader

__all__ = [
    "AsyncClient",
    "CellType",
    "Client",
    "Documents",
    "Embedded",
    "Format",
    "Hits",
    "Inspection",
    "MappingInfo",
    "Normalize",
    "Retry",
    "Rounding",
    "Target",
    "Tensor",
    "TensorHeader",
    "TensorwireError",
]
