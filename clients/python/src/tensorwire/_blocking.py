"""The calls that `Client` and `Embedded` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack, overload

from numpy.typing import DTypeLike

from . import _calls
from ._engine import Engine
from ._errors import TensorwireError
from ._options import (
    CallOptions,
    ConvertOptions,
    DecodeOptions,
    Encoded,
    EncodeOptions,
    Encoding,
    Format,
    TextFormat,
    Value,
    Values,
)
from ._results import Inspection, Tensor, TensorHeader
from ._steps import Plan
from ._streams import Reader, Writer, write_all

P = ParamSpec("P")
T = TypeVar("T")


def blocking(
    call: Callable[Concatenate[Any, P], Plan[T]],
) -> Callable[Concatenate["Blocking", P], T]:
    """The method that runs a call's plan, with that call's signature and words."""

    def method(client: "Blocking", /, *given: P.args, **options: P.kwargs) -> T:
        return client._run(call(client._engine(options), *given, **options))

    return wraps(call)(method)


class Blocking(ABC):
    @abstractmethod
    def _engine(self, options: _calls.Options) -> Engine:
        """Begins a call."""

    @abstractmethod
    def _run(self, plan: Plan[T]) -> T: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _encode(
        self, array: Value, type: str | None, format: Format, options: _calls.Options
    ) -> Any:
        return self._run(_calls.encode(self._engine(options), array, type, format, options))

    @overload
    def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> bytes: ...
    @overload
    def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> str: ...
    @overload
    def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> dict[str, Any]: ...
    @overload
    def encode(
        self,
        array: Value,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> Encoding: ...
    def encode(
        self,
        array: Value,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """Encodes a tensor of any size, as bytes, as text or as parsed JSON.

        `type` is a Vespa type such as "tensor<bfloat16>(x[384])", or only a cell type such as
        "bfloat16". Without it, the cell type is the one that suits the array.
        """
        return self._encode(array, type, format, options)

    def decode(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> Tensor:
        """Decodes a tensor of any size.

        `type` is checked, sets the order of the axes, and is needed for text that has none.
        """
        return self._run(_calls.decode(self._engine(options), data, type, format, options))

    @overload
    def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes]: ...
    @overload
    def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> list[str]: ...
    @overload
    def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> list[dict[str, Any]]: ...
    @overload
    def encode_rows(
        self,
        rows: Values,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> list[Encoding]: ...
    def encode_rows(
        self,
        rows: Values,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """Encodes each row of a matrix, a column or an iterable, of any number.

        The first bad row raises its error, with its number in `row`.
        """
        engine = self._engine(options)
        return self._run(_calls.encode_many(engine, rows, type, format, options, rows=True))

    def decode_rows(
        self,
        items: Values,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> Any:
        """Decodes tensors of one type to one array, or for a mapped type to a list of `Tensor`.

        The first bad row raises its error, with its number in `row`.
        """
        return self._run(_calls.decode_rows(self._engine(options), items, type, format, options))

    @overload
    def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: Literal["binary"] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | TensorwireError]: ...
    @overload
    def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: TextFormat,
        **options: Unpack[EncodeOptions],
    ) -> list[str | TensorwireError]: ...
    @overload
    def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: Literal["object"],
        **options: Unpack[EncodeOptions],
    ) -> list[dict[str, Any] | TensorwireError]: ...
    @overload
    def encode_batch(
        self,
        arrays: Values,
        type: str | None = ...,
        *,
        format: Format,
        **options: Unpack[EncodeOptions],
    ) -> list[Encoding | TensorwireError]: ...
    def encode_batch(
        self,
        arrays: Values,
        type: str | None = None,
        *,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """Encodes many tensors in few calls. A bad item has its error in place of its result.

        An item that needs a type of its own is given as a `Tensor`.
        """
        engine = self._engine(options)
        return self._run(_calls.encode_many(engine, arrays, type, format, options, rows=False))

    def decode_batch(
        self,
        items: Values,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> list[Tensor | TensorwireError]:
        """Decodes many tensors in few calls. A bad item has its error in place of its result."""
        return self._run(_calls.decode_batch(self._engine(options), items, type, format, options))

    def encode_stream(
        self,
        reader: Reader,
        writer: Writer,
        type: str | None = None,
        *,
        shape: Sequence[int],
        dtype: DTypeLike,
        format: Format = "binary",
        **options: Unpack[EncodeOptions],
    ) -> str:
        """Encodes the raw little-endian elements in `reader` to `writer`, and returns the type.

        The tensor is never held. If this raises, discard what the writer was given.
        """
        engine, write = self._engine(options), partial(write_all, writer)
        return self._run(
            _calls.encode_stream(engine, reader, write, type, shape, dtype, format, options)
        )

    def decode_stream(
        self,
        reader: Reader,
        writer: Writer,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[DecodeOptions],
    ) -> TensorHeader:
        """Decodes the tensor in `reader`, and gives its raw little-endian elements to `writer`.

        Only the labels are held. If this raises, discard what the writer was given.
        """
        engine, write = self._engine(options), partial(write_all, writer)
        return self._run(_calls.decode_stream(engine, reader, write, type, format, options))

    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Literal["binary"] = ...,
        **options: Unpack[ConvertOptions],
    ) -> bytes: ...
    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: TextFormat,
        **options: Unpack[ConvertOptions],
    ) -> str: ...
    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Literal["object"],
        **options: Unpack[ConvertOptions],
    ) -> dict[str, Any]: ...
    @overload
    def convert(
        self,
        data: Encoded,
        type: str | None = ...,
        *,
        format: Format | None = ...,
        to_format: Format,
        **options: Unpack[ConvertOptions],
    ) -> Encoding: ...
    def convert(
        self,
        data: Encoded,
        type: str | None = None,
        *,
        format: Format | None = None,
        to_format: Format = "binary",
        **options: Unpack[ConvertOptions],
    ) -> Any:
        """Changes the format or the cells of an encoded tensor of any size."""
        return self._run(
            _calls.convert(self._engine(options), data, type, format, to_format, options)
        )

    def convert_stream(
        self,
        reader: Reader,
        writer: Writer,
        type: str | None = None,
        *,
        format: Format | None = None,
        to_format: Format = "binary",
        **options: Unpack[ConvertOptions],
    ) -> str:
        """Converts the tensor in `reader` to `writer`, and returns its new type.

        If this raises, discard what the writer was given.
        """
        engine, write = self._engine(options), partial(write_all, writer)
        return self._run(
            _calls.convert_stream(engine, reader, write, type, format, to_format, options)
        )

    def inspect(
        self,
        data: Encoded | Reader,
        type: str | None = None,
        *,
        format: Format | None = None,
        **options: Unpack[CallOptions],
    ) -> Inspection:
        """Validates and summarizes an encoded tensor, in memory or in a reader."""
        return self._run(_calls.inspect(self._engine(options), data, type, format, options))
