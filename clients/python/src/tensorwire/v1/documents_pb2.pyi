from tensorwire.v1 import codec_pb2 as _codec_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Column(_message.Message):
    __slots__ = ("name", "element_type", "rows", "lengths", "shape", "data", "label_text", "label_lengths", "label_numbers")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    LABEL_TEXT_FIELD_NUMBER: _ClassVar[int]
    LABEL_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    LABEL_NUMBERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    element_type: _codec_pb2.ElementType
    rows: _containers.RepeatedScalarFieldContainer[int]
    lengths: _containers.RepeatedScalarFieldContainer[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    label_text: bytes
    label_lengths: _containers.RepeatedScalarFieldContainer[int]
    label_numbers: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., element_type: _Optional[_Union[_codec_pb2.ElementType, str]] = ..., rows: _Optional[_Iterable[int]] = ..., lengths: _Optional[_Iterable[int]] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ..., label_text: _Optional[bytes] = ..., label_lengths: _Optional[_Iterable[int]] = ..., label_numbers: _Optional[_Iterable[int]] = ...) -> None: ...

class EncodeDocumentsRequest(_message.Message):
    __slots__ = ("mapping", "digest", "update", "first_row", "records", "columns", "arrow")
    MAPPING_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ARROW_FIELD_NUMBER: _ClassVar[int]
    mapping: str
    digest: str
    update: bool
    first_row: int
    records: bytes
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    arrow: bytes
    def __init__(self, mapping: _Optional[str] = ..., digest: _Optional[str] = ..., update: bool = ..., first_row: _Optional[int] = ..., records: _Optional[bytes] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., arrow: _Optional[bytes] = ...) -> None: ...

class BadRow(_message.Message):
    __slots__ = ("row", "error", "id", "field")
    ROW_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    row: int
    error: _codec_pb2.ItemError
    id: str
    field: str
    def __init__(self, row: _Optional[int] = ..., error: _Optional[_Union[_codec_pb2.ItemError, _Mapping]] = ..., id: _Optional[str] = ..., field: _Optional[str] = ...) -> None: ...

class EncodeDocumentsResponse(_message.Message):
    __slots__ = ("digest", "lines", "line_lengths", "body_starts", "id_text", "id_lengths", "errors", "warnings", "document_type", "namespace", "update")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    LINE_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    BODY_STARTS_FIELD_NUMBER: _ClassVar[int]
    ID_TEXT_FIELD_NUMBER: _ClassVar[int]
    ID_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    digest: str
    lines: bytes
    line_lengths: _containers.RepeatedScalarFieldContainer[int]
    body_starts: _containers.RepeatedScalarFieldContainer[int]
    id_text: bytes
    id_lengths: _containers.RepeatedScalarFieldContainer[int]
    errors: _containers.RepeatedCompositeFieldContainer[BadRow]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    document_type: str
    namespace: str
    update: bool
    def __init__(self, digest: _Optional[str] = ..., lines: _Optional[bytes] = ..., line_lengths: _Optional[_Iterable[int]] = ..., body_starts: _Optional[_Iterable[int]] = ..., id_text: _Optional[bytes] = ..., id_lengths: _Optional[_Iterable[int]] = ..., errors: _Optional[_Iterable[_Union[BadRow, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., document_type: _Optional[str] = ..., namespace: _Optional[str] = ..., update: bool = ...) -> None: ...

class EncodeQueryRequest(_message.Message):
    __slots__ = ("mapping", "digest", "values", "columns")
    MAPPING_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    mapping: str
    digest: str
    values: bytes
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    def __init__(self, mapping: _Optional[str] = ..., digest: _Optional[str] = ..., values: _Optional[bytes] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ...) -> None: ...

class EncodeQueryResponse(_message.Message):
    __slots__ = ("digest", "inputs")
    class Input(_message.Message):
        __slots__ = ("name", "hex", "json")
        NAME_FIELD_NUMBER: _ClassVar[int]
        HEX_FIELD_NUMBER: _ClassVar[int]
        JSON_FIELD_NUMBER: _ClassVar[int]
        name: str
        hex: str
        json: str
        def __init__(self, name: _Optional[str] = ..., hex: _Optional[str] = ..., json: _Optional[str] = ...) -> None: ...
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    inputs: _containers.RepeatedCompositeFieldContainer[EncodeQueryResponse.Input]
    def __init__(self, digest: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[EncodeQueryResponse.Input, _Mapping]]] = ...) -> None: ...

class DecodeDocumentsRequest(_message.Message):
    __slots__ = ("mapping", "digest", "first_row", "body", "arrow", "labelled")
    MAPPING_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    ARROW_FIELD_NUMBER: _ClassVar[int]
    LABELLED_FIELD_NUMBER: _ClassVar[int]
    mapping: str
    digest: str
    first_row: int
    body: bytes
    arrow: bool
    labelled: bool
    def __init__(self, mapping: _Optional[str] = ..., digest: _Optional[str] = ..., first_row: _Optional[int] = ..., body: _Optional[bytes] = ..., arrow: bool = ..., labelled: bool = ...) -> None: ...

class TensorField(_message.Message):
    __slots__ = ("name", "rows", "missing")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    name: str
    rows: _codec_pb2.DecodeRowsResponse
    missing: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., rows: _Optional[_Union[_codec_pb2.DecodeRowsResponse, _Mapping]] = ..., missing: _Optional[_Iterable[int]] = ...) -> None: ...

class DecodeDocumentsResponse(_message.Message):
    __slots__ = ("digest", "ids", "relevance", "fields", "tensors", "degraded", "continues", "warnings", "arrow")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DEGRADED_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    ARROW_FIELD_NUMBER: _ClassVar[int]
    digest: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    relevance: _containers.RepeatedScalarFieldContainer[float]
    fields: bytes
    tensors: _containers.RepeatedCompositeFieldContainer[TensorField]
    degraded: bool
    continues: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    arrow: bytes
    def __init__(self, digest: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., relevance: _Optional[_Iterable[float]] = ..., fields: _Optional[bytes] = ..., tensors: _Optional[_Iterable[_Union[TensorField, _Mapping]]] = ..., degraded: bool = ..., continues: bool = ..., warnings: _Optional[_Iterable[str]] = ..., arrow: _Optional[bytes] = ...) -> None: ...

class ListMappingsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListMappingsResponse(_message.Message):
    __slots__ = ("mappings",)
    MAPPINGS_FIELD_NUMBER: _ClassVar[int]
    mappings: _containers.RepeatedCompositeFieldContainer[Mapping]
    def __init__(self, mappings: _Optional[_Iterable[_Union[Mapping, _Mapping]]] = ...) -> None: ...

class Mapping(_message.Message):
    __slots__ = ("name", "digest", "document_type", "namespace", "update", "fields", "inputs")
    class Target(_message.Message):
        __slots__ = ("name", "type", "column")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        name: str
        type: str
        column: str
        def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., column: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    digest: str
    document_type: str
    namespace: str
    update: bool
    fields: _containers.RepeatedCompositeFieldContainer[Mapping.Target]
    inputs: _containers.RepeatedCompositeFieldContainer[Mapping.Target]
    def __init__(self, name: _Optional[str] = ..., digest: _Optional[str] = ..., document_type: _Optional[str] = ..., namespace: _Optional[str] = ..., update: bool = ..., fields: _Optional[_Iterable[_Union[Mapping.Target, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[Mapping.Target, _Mapping]]] = ...) -> None: ...

class CallInPiecesRequest(_message.Message):
    __slots__ = ("call", "total_bytes", "chunk")
    class Call(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CALL_UNSPECIFIED: _ClassVar[CallInPiecesRequest.Call]
        CALL_ENCODE_DOCUMENTS: _ClassVar[CallInPiecesRequest.Call]
        CALL_ENCODE_QUERY: _ClassVar[CallInPiecesRequest.Call]
        CALL_DECODE_DOCUMENTS: _ClassVar[CallInPiecesRequest.Call]
    CALL_UNSPECIFIED: CallInPiecesRequest.Call
    CALL_ENCODE_DOCUMENTS: CallInPiecesRequest.Call
    CALL_ENCODE_QUERY: CallInPiecesRequest.Call
    CALL_DECODE_DOCUMENTS: CallInPiecesRequest.Call
    CALL_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    call: CallInPiecesRequest.Call
    total_bytes: int
    chunk: bytes
    def __init__(self, call: _Optional[_Union[CallInPiecesRequest.Call, str]] = ..., total_bytes: _Optional[int] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class CallInPiecesResponse(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    def __init__(self, chunk: _Optional[bytes] = ...) -> None: ...
