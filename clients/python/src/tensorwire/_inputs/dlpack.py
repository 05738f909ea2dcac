"""torch tensors, and anything else with DLPack, as arrays that share their memory."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._elements import BFLOAT16
from .._errors import unsupported

# The CPU's own memory, and that pinned for CUDA and ROCm.
_HOST_DEVICES = (1, 3, 11)
_UNSIGNED, _BFLOAT = 1, 4

# Prototypes of our own, since other libraries set their types on those of ctypes.pythonapi.
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    """The start of DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class _Export:
    """Shows bfloat16 to numpy, which has no such type, as uint16."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self.is_bfloat16 = self.has_no_memory = False

    def __dlpack_device__(self) -> Any:
        return self._value.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._value.__dlpack__(**options)
        name = _name_of(capsule)
        address = _pointer_of(capsule, name)
        if name == b"dltensor":
            tensor = _Tensor.from_address(address)
        elif name == b"dltensor_versioned" and _Versioned.from_address(address).version[0] == 1:
            tensor = _Versioned.from_address(address).tensor
        else:
            return capsule
        self.has_no_memory = not tensor.data
        if (tensor.code, tensor.bits) == (_BFLOAT, 16):
            tensor.code, self.is_bfloat16 = _UNSIGNED, True
        return capsule


def array_of(value: Any) -> NDArray[Any]:
    if hasattr(value, "get_mask"):
        return np.ma.MaskedArray(array_of(value.get_data()), ~array_of(value.get_mask()))
    # torch exports nothing that has a gradient, and would forget a negation that it has put off.
    if getattr(value, "requires_grad", False):
        value = value.detach()
    if hasattr(value, "resolve_neg"):
        value = value.resolve_neg()
    export = _Export(value)
    try:
        if value.__dlpack_device__()[0] not in _HOST_DEVICES:
            raise unsupported("the tensor is not on the CPU; move it there, as with cpu()")
        array: NDArray[Any] = np.from_dlpack(export)
    except Exception:
        if not hasattr(value, "__array__"):
            raise
        # Some libraries copy from their device here, and the others say what to do.
        array = np.asanyarray(value)
    # numpy would give it fresh memory, with whatever was there before.
    if export.has_no_memory and array.size:
        raise unsupported("the tensor is lazy or fake, and has no memory; pass one with its values")
    if export.is_bfloat16:
        array = array.view(BFLOAT16)
    return array
