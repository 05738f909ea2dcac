"""The pointer in a PyCapsule, which is how Arrow and DLPack hand over memory."""

import ctypes

# Prototypes of our own, since other libraries set their types on those of ctypes.pythonapi.
name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
