from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CellType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CELL_TYPE_UNSPECIFIED: _ClassVar[CellType]
    CELL_TYPE_DOUBLE: _ClassVar[CellType]
    CELL_TYPE_FLOAT: _ClassVar[CellType]
    CELL_TYPE_BFLOAT16: _ClassVar[CellType]
    CELL_TYPE_INT8: _ClassVar[CellType]

class ElementType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ELEMENT_TYPE_UNSPECIFIED: _ClassVar[ElementType]
    ELEMENT_TYPE_FLOAT64: _ClassVar[ElementType]
    ELEMENT_TYPE_FLOAT32: _ClassVar[ElementType]
    ELEMENT_TYPE_FLOAT16: _ClassVar[ElementType]
    ELEMENT_TYPE_BFLOAT16: _ClassVar[ElementType]
    ELEMENT_TYPE_INT8: _ClassVar[ElementType]
    ELEMENT_TYPE_INT16: _ClassVar[ElementType]
    ELEMENT_TYPE_INT32: _ClassVar[ElementType]
    ELEMENT_TYPE_INT64: _ClassVar[ElementType]
    ELEMENT_TYPE_UINT8: _ClassVar[ElementType]
    ELEMENT_TYPE_UINT16: _ClassVar[ElementType]
    ELEMENT_TYPE_UINT32: _ClassVar[ElementType]
    ELEMENT_TYPE_UINT64: _ClassVar[ElementType]
    ELEMENT_TYPE_BOOL: _ClassVar[ElementType]

class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FORMAT_UNSPECIFIED: _ClassVar[Format]
    FORMAT_BINARY: _ClassVar[Format]
    FORMAT_HEX: _ClassVar[Format]
    FORMAT_JSON: _ClassVar[Format]
    FORMAT_JSON_HEX: _ClassVar[Format]
    FORMAT_LITERAL: _ClassVar[Format]

class Rounding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROUNDING_UNSPECIFIED: _ClassVar[Rounding]
    ROUNDING_NEAREST_EVEN: _ClassVar[Rounding]
    ROUNDING_TOWARD_ZERO: _ClassVar[Rounding]
    ROUNDING_EXACT: _ClassVar[Rounding]

class Normalize(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NORMALIZE_UNSPECIFIED: _ClassVar[Normalize]
    NORMALIZE_L2: _ClassVar[Normalize]
    NORMALIZE_MAX: _ClassVar[Normalize]
CELL_TYPE_UNSPECIFIED: CellType
CELL_TYPE_DOUBLE: CellType
CELL_TYPE_FLOAT: CellType
CELL_TYPE_BFLOAT16: CellType
CELL_TYPE_INT8: CellType
ELEMENT_TYPE_UNSPECIFIED: ElementType
ELEMENT_TYPE_FLOAT64: ElementType
ELEMENT_TYPE_FLOAT32: ElementType
ELEMENT_TYPE_FLOAT16: ElementType
ELEMENT_TYPE_BFLOAT16: ElementType
ELEMENT_TYPE_INT8: ElementType
ELEMENT_TYPE_INT16: ElementType
ELEMENT_TYPE_INT32: ElementType
ELEMENT_TYPE_INT64: ElementType
ELEMENT_TYPE_UINT8: ElementType
ELEMENT_TYPE_UINT16: ElementType
ELEMENT_TYPE_UINT32: ElementType
ELEMENT_TYPE_UINT64: ElementType
ELEMENT_TYPE_BOOL: ElementType
FORMAT_UNSPECIFIED: Format
FORMAT_BINARY: Format
FORMAT_HEX: Format
FORMAT_JSON: Format
FORMAT_JSON_HEX: Format
FORMAT_LITERAL: Format
ROUNDING_UNSPECIFIED: Rounding
ROUNDING_NEAREST_EVEN: Rounding
ROUNDING_TOWARD_ZERO: Rounding
ROUNDING_EXACT: Rounding
NORMALIZE_UNSPECIFIED: Normalize
NORMALIZE_L2: Normalize
NORMALIZE_MAX: Normalize

class Conversion(_message.Message):
    __slots__ = ("rounding", "saturate", "scale", "reject_non_finite", "reinterpret", "truncate", "normalize", "drop_zeros")
    ROUNDING_FIELD_NUMBER: _ClassVar[int]
    SATURATE_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    REJECT_NON_FINITE_FIELD_NUMBER: _ClassVar[int]
    REINTERPRET_FIELD_NUMBER: _ClassVar[int]
    TRUNCATE_FIELD_NUMBER: _ClassVar[int]
    NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    DROP_ZEROS_FIELD_NUMBER: _ClassVar[int]
    rounding: Rounding
    saturate: bool
    scale: float
    reject_non_finite: bool
    reinterpret: bool
    truncate: bool
    normalize: Normalize
    drop_zeros: bool
    def __init__(self, rounding: _Optional[_Union[Rounding, str]] = ..., saturate: bool = ..., scale: _Optional[float] = ..., reject_non_finite: bool = ..., reinterpret: bool = ..., truncate: bool = ..., normalize: _Optional[_Union[Normalize, str]] = ..., drop_zeros: bool = ...) -> None: ...

class Tensor(_message.Message):
    __slots__ = ("shape", "element_type", "data", "values", "indexed_dimensions", "mapped_dimensions", "labels", "byte_offset", "byte_strides")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    INDEXED_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    MAPPED_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    BYTE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    BYTE_STRIDES_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    element_type: ElementType
    data: bytes
    values: _containers.RepeatedScalarFieldContainer[float]
    indexed_dimensions: _containers.RepeatedScalarFieldContainer[str]
    mapped_dimensions: _containers.RepeatedScalarFieldContainer[str]
    labels: _containers.RepeatedScalarFieldContainer[str]
    byte_offset: int
    byte_strides: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., element_type: _Optional[_Union[ElementType, str]] = ..., data: _Optional[bytes] = ..., values: _Optional[_Iterable[float]] = ..., indexed_dimensions: _Optional[_Iterable[str]] = ..., mapped_dimensions: _Optional[_Iterable[str]] = ..., labels: _Optional[_Iterable[str]] = ..., byte_offset: _Optional[int] = ..., byte_strides: _Optional[_Iterable[int]] = ...) -> None: ...

class EncodeRequest(_message.Message):
    __slots__ = ("tensor", "cell_type", "type", "format", "conversion", "pack_bits")
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    CELL_TYPE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    CONVERSION_FIELD_NUMBER: _ClassVar[int]
    PACK_BITS_FIELD_NUMBER: _ClassVar[int]
    tensor: Tensor
    cell_type: CellType
    type: str
    format: Format
    conversion: Conversion
    pack_bits: bool
    def __init__(self, tensor: _Optional[_Union[Tensor, _Mapping]] = ..., cell_type: _Optional[_Union[CellType, str]] = ..., type: _Optional[str] = ..., format: _Optional[_Union[Format, str]] = ..., conversion: _Optional[_Union[Conversion, _Mapping]] = ..., pack_bits: bool = ...) -> None: ...

class EncodeResponse(_message.Message):
    __slots__ = ("encoded", "text", "type")
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    encoded: bytes
    text: str
    type: str
    def __init__(self, encoded: _Optional[bytes] = ..., text: _Optional[str] = ..., type: _Optional[str] = ...) -> None: ...

class DecodeRequest(_message.Message):
    __slots__ = ("encoded", "text", "format", "type", "element_type", "as_values", "conversion", "unpack_bits")
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    AS_VALUES_FIELD_NUMBER: _ClassVar[int]
    CONVERSION_FIELD_NUMBER: _ClassVar[int]
    UNPACK_BITS_FIELD_NUMBER: _ClassVar[int]
    encoded: bytes
    text: str
    format: Format
    type: str
    element_type: ElementType
    as_values: bool
    conversion: Conversion
    unpack_bits: bool
    def __init__(self, encoded: _Optional[bytes] = ..., text: _Optional[str] = ..., format: _Optional[_Union[Format, str]] = ..., type: _Optional[str] = ..., element_type: _Optional[_Union[ElementType, str]] = ..., as_values: bool = ..., conversion: _Optional[_Union[Conversion, _Mapping]] = ..., unpack_bits: bool = ...) -> None: ...

class DecodeResponse(_message.Message):
    __slots__ = ("tensor", "cell_type", "type")
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    CELL_TYPE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    tensor: Tensor
    cell_type: CellType
    type: str
    def __init__(self, tensor: _Optional[_Union[Tensor, _Mapping]] = ..., cell_type: _Optional[_Union[CellType, str]] = ..., type: _Optional[str] = ...) -> None: ...

class EncodeStreamRequest(_message.Message):
    __slots__ = ("header", "chunk", "labels")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    header: EncodeRequest
    chunk: bytes
    labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, header: _Optional[_Union[EncodeRequest, _Mapping]] = ..., chunk: _Optional[bytes] = ..., labels: _Optional[_Iterable[str]] = ...) -> None: ...

class EncodeStreamResponse(_message.Message):
    __slots__ = ("type", "total_bytes", "chunk")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    type: str
    total_bytes: int
    chunk: bytes
    def __init__(self, type: _Optional[str] = ..., total_bytes: _Optional[int] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class DecodeStreamRequest(_message.Message):
    __slots__ = ("header", "chunk")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    header: DecodeRequest
    chunk: bytes
    def __init__(self, header: _Optional[_Union[DecodeRequest, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class DecodeStreamResponse(_message.Message):
    __slots__ = ("header", "chunk", "labels")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    header: DecodeResponse
    chunk: bytes
    labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, header: _Optional[_Union[DecodeResponse, _Mapping]] = ..., chunk: _Optional[bytes] = ..., labels: _Optional[_Iterable[str]] = ...) -> None: ...

class ItemError(_message.Message):
    __slots__ = ("code", "reason", "message", "remedies", "problem")
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REMEDIES_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    code: int
    reason: str
    message: str
    remedies: _containers.RepeatedScalarFieldContainer[str]
    problem: str
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., remedies: _Optional[_Iterable[str]] = ..., problem: _Optional[str] = ...) -> None: ...

class RowError(_message.Message):
    __slots__ = ("row", "error")
    ROW_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    row: int
    error: ItemError
    def __init__(self, row: _Optional[int] = ..., error: _Optional[_Union[ItemError, _Mapping]] = ...) -> None: ...

class EncodeRowsRequest(_message.Message):
    __slots__ = ("header", "row_count", "data", "block_counts", "label_text", "label_lengths", "label_numbers", "arrow")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    BLOCK_COUNTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_TEXT_FIELD_NUMBER: _ClassVar[int]
    LABEL_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    LABEL_NUMBERS_FIELD_NUMBER: _ClassVar[int]
    ARROW_FIELD_NUMBER: _ClassVar[int]
    header: EncodeRequest
    row_count: int
    data: bytes
    block_counts: _containers.RepeatedScalarFieldContainer[int]
    label_text: bytes
    label_lengths: _containers.RepeatedScalarFieldContainer[int]
    label_numbers: _containers.RepeatedScalarFieldContainer[int]
    arrow: bytes
    def __init__(self, header: _Optional[_Union[EncodeRequest, _Mapping]] = ..., row_count: _Optional[int] = ..., data: _Optional[bytes] = ..., block_counts: _Optional[_Iterable[int]] = ..., label_text: _Optional[bytes] = ..., label_lengths: _Optional[_Iterable[int]] = ..., label_numbers: _Optional[_Iterable[int]] = ..., arrow: _Optional[bytes] = ...) -> None: ...

class EncodeRowsResponse(_message.Message):
    __slots__ = ("data", "lengths", "errors", "type", "runs")
    class Run(_message.Message):
        __slots__ = ("first_row", "row_count", "shape", "type")
        FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
        ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        first_row: int
        row_count: int
        shape: _containers.RepeatedScalarFieldContainer[int]
        type: str
        def __init__(self, first_row: _Optional[int] = ..., row_count: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., type: _Optional[str] = ...) -> None: ...
    DATA_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    lengths: _containers.RepeatedScalarFieldContainer[int]
    errors: _containers.RepeatedCompositeFieldContainer[RowError]
    type: str
    runs: _containers.RepeatedCompositeFieldContainer[EncodeRowsResponse.Run]
    def __init__(self, data: _Optional[bytes] = ..., lengths: _Optional[_Iterable[int]] = ..., errors: _Optional[_Iterable[_Union[RowError, _Mapping]]] = ..., type: _Optional[str] = ..., runs: _Optional[_Iterable[_Union[EncodeRowsResponse.Run, _Mapping]]] = ...) -> None: ...

class DecodeRowsRequest(_message.Message):
    __slots__ = ("header", "data", "lengths")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    header: DecodeRequest
    data: bytes
    lengths: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, header: _Optional[_Union[DecodeRequest, _Mapping]] = ..., data: _Optional[bytes] = ..., lengths: _Optional[_Iterable[int]] = ...) -> None: ...

class DecodeRowsResponse(_message.Message):
    __slots__ = ("header", "data", "block_counts", "label_text", "label_lengths", "errors")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    BLOCK_COUNTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_TEXT_FIELD_NUMBER: _ClassVar[int]
    LABEL_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    header: DecodeResponse
    data: bytes
    block_counts: _containers.RepeatedScalarFieldContainer[int]
    label_text: bytes
    label_lengths: _containers.RepeatedScalarFieldContainer[int]
    errors: _containers.RepeatedCompositeFieldContainer[RowError]
    def __init__(self, header: _Optional[_Union[DecodeResponse, _Mapping]] = ..., data: _Optional[bytes] = ..., block_counts: _Optional[_Iterable[int]] = ..., label_text: _Optional[bytes] = ..., label_lengths: _Optional[_Iterable[int]] = ..., errors: _Optional[_Iterable[_Union[RowError, _Mapping]]] = ...) -> None: ...

class EncodeBatchRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[EncodeRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[EncodeRequest, _Mapping]]] = ...) -> None: ...

class EncodeBatchResponse(_message.Message):
    __slots__ = ("results",)
    class Result(_message.Message):
        __slots__ = ("response", "error")
        RESPONSE_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        response: EncodeResponse
        error: ItemError
        def __init__(self, response: _Optional[_Union[EncodeResponse, _Mapping]] = ..., error: _Optional[_Union[ItemError, _Mapping]] = ...) -> None: ...
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[EncodeBatchResponse.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[EncodeBatchResponse.Result, _Mapping]]] = ...) -> None: ...

class DecodeBatchRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[DecodeRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[DecodeRequest, _Mapping]]] = ...) -> None: ...

class DecodeBatchResponse(_message.Message):
    __slots__ = ("results",)
    class Result(_message.Message):
        __slots__ = ("response", "error")
        RESPONSE_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        response: DecodeResponse
        error: ItemError
        def __init__(self, response: _Optional[_Union[DecodeResponse, _Mapping]] = ..., error: _Optional[_Union[ItemError, _Mapping]] = ...) -> None: ...
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[DecodeBatchResponse.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[DecodeBatchResponse.Result, _Mapping]]] = ...) -> None: ...

class ConvertRequest(_message.Message):
    __slots__ = ("encoded", "text", "format", "type", "to_format", "to_cell_type", "conversion", "pack_bits")
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    TO_FORMAT_FIELD_NUMBER: _ClassVar[int]
    TO_CELL_TYPE_FIELD_NUMBER: _ClassVar[int]
    CONVERSION_FIELD_NUMBER: _ClassVar[int]
    PACK_BITS_FIELD_NUMBER: _ClassVar[int]
    encoded: bytes
    text: str
    format: Format
    type: str
    to_format: Format
    to_cell_type: CellType
    conversion: Conversion
    pack_bits: bool
    def __init__(self, encoded: _Optional[bytes] = ..., text: _Optional[str] = ..., format: _Optional[_Union[Format, str]] = ..., type: _Optional[str] = ..., to_format: _Optional[_Union[Format, str]] = ..., to_cell_type: _Optional[_Union[CellType, str]] = ..., conversion: _Optional[_Union[Conversion, _Mapping]] = ..., pack_bits: bool = ...) -> None: ...

class ConvertResponse(_message.Message):
    __slots__ = ("encoded", "text", "type")
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    encoded: bytes
    text: str
    type: str
    def __init__(self, encoded: _Optional[bytes] = ..., text: _Optional[str] = ..., type: _Optional[str] = ...) -> None: ...

class ConvertStreamRequest(_message.Message):
    __slots__ = ("header", "chunk")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    header: ConvertRequest
    chunk: bytes
    def __init__(self, header: _Optional[_Union[ConvertRequest, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class ConvertStreamResponse(_message.Message):
    __slots__ = ("type", "total_bytes", "chunk")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    type: str
    total_bytes: int
    chunk: bytes
    def __init__(self, type: _Optional[str] = ..., total_bytes: _Optional[int] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class InspectRequest(_message.Message):
    __slots__ = ("chunk", "format", "type")
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    format: Format
    type: str
    def __init__(self, chunk: _Optional[bytes] = ..., format: _Optional[_Union[Format, str]] = ..., type: _Optional[str] = ...) -> None: ...

class InspectResponse(_message.Message):
    __slots__ = ("type", "cell_count", "block_count", "nan_count", "infinite_count", "zero_count", "min", "max", "sum", "trace")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CELL_COUNT_FIELD_NUMBER: _ClassVar[int]
    BLOCK_COUNT_FIELD_NUMBER: _ClassVar[int]
    NAN_COUNT_FIELD_NUMBER: _ClassVar[int]
    INFINITE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ZERO_COUNT_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    SUM_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    type: str
    cell_count: int
    block_count: int
    nan_count: int
    infinite_count: int
    zero_count: int
    min: float
    max: float
    sum: float
    trace: float
    def __init__(self, type: _Optional[str] = ..., cell_count: _Optional[int] = ..., block_count: _Optional[int] = ..., nan_count: _Optional[int] = ..., infinite_count: _Optional[int] = ..., zero_count: _Optional[int] = ..., min: _Optional[float] = ..., max: _Optional[float] = ..., sum: _Optional[float] = ..., trace: _Optional[float] = ...) -> None: ...
