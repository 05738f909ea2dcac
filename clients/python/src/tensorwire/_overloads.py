"""For type checkers: the calls whose results depend on the format."""

from collections.abc import Coroutine
from typing import Any, Literal, Protocol, TypeVar, Unpack, overload

from ._errors import TensorwireError
from ._options import ConvertOptions, Encoded, EncodeOptions, Format, TextFormat

# What a call returns for bytes, for text, and for parsed JSON.
B_co = TypeVar("B_co", covariant=True)
S_co = TypeVar("S_co", covariant=True)
D_co = TypeVar("D_co", covariant=True)
T = TypeVar("T")

Object = dict[str, Any]
Batch = list[T | TensorwireError]
Later = Coroutine[Any, Any, T]


class Encodes(Protocol[B_co, S_co, D_co]):
    @overload
    def __call__(
        self,
        value: Any,
        /,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> B_co: ...
    @overload
    def __call__(
        self,
        value: Any,
        /,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> S_co: ...
    @overload
    def __call__(
        self,
        value: Any,
        /,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> D_co: ...
    @overload
    def __call__(
        self,
        value: Any,
        /,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> B_co | S_co | D_co: ...


class Converts(Protocol[B_co, S_co, D_co]):
    @overload
    def __call__(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Literal["binary"] = ...,
        **options: Unpack[ConvertOptions],
    ) -> B_co: ...
    @overload
    def __call__(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: TextFormat,
        **options: Unpack[ConvertOptions],
    ) -> S_co: ...
    @overload
    def __call__(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Literal["object"],
        **options: Unpack[ConvertOptions],
    ) -> D_co: ...
    @overload
    def __call__(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Format,
        **options: Unpack[ConvertOptions],
    ) -> B_co | S_co | D_co: ...


def overloaded(method: Any) -> Any:
    """A decorator keeps only one signature, so the method's own annotation gives them all."""
    return method
