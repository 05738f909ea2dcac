"""A call's arguments, checked and gathered in one hashable value."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from . import _elements
from ._errors import unsupported
from ._options import (
    CallOptions,
    CellType,
    ConvertOptions,
    DecodeOptions,
    EncodeOptions,
    Format,
    Normalize,
    Rounding,
    check_call,
)

Method = Literal["Encode", "Decode", "Convert", "Inspect"]

_KNOWN = {
    "Encode": EncodeOptions.__optional_keys__,
    "Decode": DecodeOptions.__optional_keys__,
    "Convert": ConvertOptions.__optional_keys__,
    "Inspect": CallOptions.__optional_keys__,
}
_DIMENSION = re.compile(r"[(,]\s*([^\s,(){\[]+)\s*(?:(\{)|\[\s*([0-9]{0,10}))")


class Conversion(NamedTuple):
    rounding: Rounding | None
    saturate: bool
    scale: float | None
    reject_non_finite: bool
    reinterpret: bool
    truncate: bool
    normalize: Normalize | None
    drop_zeros: bool
    scale_sign: float
    """For caches, to which 0.0 and -0.0 would be one key. They give cells of different signs."""


class Settings(NamedTuple):
    """All that the codec is told, apart from the tensor itself."""

    method: Method
    type: str
    cell_type: CellType | None
    format: Format | None
    """The output of an encode, else the input. None until the input has shown which it is."""
    to_format: Format | None
    element_type: str | None
    """What a decode gives."""
    conversion: Conversion
    pack_bits: bool
    unpack_bits: bool
    indexed_dimensions: tuple[str, ...]
    mapped_dimensions: tuple[str, ...]

    @property
    def output(self) -> Format | None:
        return self.format if self.method == "Encode" else self.to_format

    @property
    def dimensions(self) -> "Dimensions":
        return _dimensions(self.type, self.mapped_dimensions, self.indexed_dimensions)

    def with_type(self, type: str | None) -> "Settings":
        if self.method == "Encode" and type in get_args(CellType):
            return self._replace(cell_type=_choice("type", type, CellType))
        return self._replace(type=type) if type else self


class Dimensions(NamedTuple):
    """What is needed to lay out a container, in the order written. The codec checks the type."""

    mapped: tuple[str, ...]
    indexed: tuple[str, ...]
    sizes: tuple[int | None, ...]
    complete: bool
    """Whether a type says that there are no other dimensions."""


def settings_of(
    method: Method,
    type: str | None,
    format: Format | None,
    options: Mapping[str, Any],
    to_format: Format | None = None,
) -> Settings:
    if not isinstance(type, str | None):
        raise TypeError(f'type must be a str such as "tensor<float>(x[4])", not {type!r}')
    if options or not isinstance(format, str | None) or not isinstance(to_format, str | None):
        return _checked(method, type, format, to_format, options)
    return _plain(method, type, format, to_format)


@lru_cache(maxsize=256)
def _plain(
    method: Method, type: str | None, format: Format | None, to_format: Format | None
) -> Settings:
    return _checked(method, type, format, to_format, {})


def _checked(
    method: Method,
    type: str | None,
    format: Format | None,
    to_format: Format | None,
    options: Mapping[str, Any],
) -> Settings:
    check_call(options, _KNOWN[method])
    option = options.get
    scale, dtype = option("scale"), option("dtype")
    if isinstance(scale, str | bytes):
        raise TypeError(f"scale must be a number, not {scale!r}")
    conversion = Conversion(
        rounding=_choice("rounding", option("rounding"), Rounding),
        saturate=_flag(options, "saturate"),
        scale=None if scale is None else float(scale),
        reject_non_finite=_flag(options, "reject_non_finite"),
        reinterpret=_flag(options, "reinterpret"),
        truncate=_flag(options, "truncate"),
        normalize=_choice("normalize", option("normalize"), Normalize),
        drop_zeros=_flag(options, "drop_zeros"),
        scale_sign=1 if scale is None else math.copysign(1, scale),
    )
    return Settings(
        method=method,
        type="",
        cell_type=_choice("to_cell_type", option("to_cell_type"), CellType),
        format=_choice("format", format or ("binary" if method == "Encode" else None), Format),
        to_format=_choice("to_format", to_format, Format),
        element_type=None if dtype is None else _elements.name_of_raw(dtype),
        conversion=conversion,
        pack_bits=_flag(options, "pack_bits"),
        unpack_bits=_flag(options, "unpack_bits"),
        indexed_dimensions=names("indexed_dimensions", option("indexed_dimensions", ())),
        mapped_dimensions=names("mapped_dimensions", option("mapped_dimensions", ())),
    ).with_type(type)


def names(field: str, given: Any) -> tuple[str, ...]:
    # A str is a sequence of its letters, and a set has no order to match the array's.
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray):
        raise unsupported(f"{field} must be a list of str, not a {type(given).__name__}")
    try:
        "".join(given).encode()
    except (TypeError, UnicodeEncodeError) as error:
        raise unsupported(f"{field} must be a flat list of valid str: {error}") from error
    return tuple(given)


def _choice(option: str, name: Any, choices: Any) -> Any:
    if name is not None and name not in choices.__args__:
        raise ValueError(f"{option} {name!r} is none of {', '.join(choices.__args__)}")
    return name


def _flag(options: Mapping[str, Any], name: str) -> bool:
    """Not merely true or false: truncate=256 would seem to have been obeyed."""
    value = options.get(name)
    if value not in (None, False, True):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


@lru_cache(maxsize=256)
def _dimensions(type: str, mapped: tuple[str, ...], indexed: tuple[str, ...]) -> Dimensions:
    found = _DIMENSION.findall(type)
    sizes = {name: int(size) if size else None for name, brace, size in found if not brace}
    indexed = indexed or tuple(sizes)
    mapped = mapped or tuple(name for name, brace, _ in found if brace)
    return Dimensions(mapped, indexed, tuple(map(sizes.get, indexed)), bool(type))
