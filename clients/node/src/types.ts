import type { ChannelCredentials, ChannelOptions } from "@grpc/grpc-js";
import type { TensorwireError } from "./errors.js";

/** How Vespa stores a cell. */
export type CellType = "double" | "float" | "bfloat16" | "int8";
export type Format = "binary" | "hex" | "json" | "json_hex" | "literal";
/** "object" is "json_hex", parsed: a value for a feed or a query's body. */
export type OutputFormat = Format | "object";
export type Normalize = "l2" | "max";
export type Rounding = "nearest_even" | "toward_zero" | "exact";

/** The array that holds each element type. The 16-bit floats are held as their bits. */
export interface ArrayOf {
  float64: Float64Array;
  float32: Float32Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
}
export type ElementType = keyof ArrayOf;
/** What `decode` gives when it is not told: bfloat16 cells come as float32, which is exact. */
export type DefaultElementType = "float64" | "float32" | "int8";

/** The element type that a decoding call gives: the one asked for, or else the default. */
export type Chosen<E extends ElementType, Reinterpret extends boolean> = [E] extends [never]
  ? Reinterpret extends true
    ? "uint8" | "uint16"
    : DefaultElementType
  : E;

/** Elements in row-major order. Each level of nesting is an axis. */
export type Elements =
  ArrayOf[ElementType] | Uint8ClampedArray | readonly number[] | readonly Elements[];

/** An integer is written in decimal. */
export type Label = string | number | bigint;

/** Each level of nesting, or each part of a key that is an array, is a mapped dimension. */
export type Labelled =
  | ReadonlyMap<Label | readonly Label[], number | Elements | Labelled>
  | { readonly [label: string]: number | Elements | Labelled };

/** All that `encode` takes. */
export type Encodable = Elements | TensorInput | ModelTensor | Labelled;

/** Vespa's JSON for a tensor, parsed. */
export interface TensorJson {
  type: string;
  values?: string | number[];
  cells?: object;
  blocks?: object;
}

/** All that `decode` takes: bytes, text, or parsed JSON as a hit has it. */
export type Decodable = Uint8Array | string | number | object | null;

/** A Buffer for the binary format, an object for "object", and a string for the others. */
export type Encoded<F extends OutputFormat> = F extends "binary"
  ? Buffer
  : F extends "object"
    ? TensorJson
    : string;

/**
 * Bytes to stream: a Readable, or any iterable of Uint8Arrays. A function, which opens the
 * bytes anew for each attempt, lets a call be retried even after the first 4 MiB.
 */
export type Source = Chunks | (() => Chunks);
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface Layout {
  /** Outermost axis first, and empty for a scalar. With mapped dimensions, axis 0 counts blocks. */
  shape: readonly number[];
  elementType: ElementType;
  /** A name for each axis, after the axis of blocks if there is one. */
  indexedDimensions?: readonly string[];
  mappedDimensions?: readonly string[];
  /** Block after block, one label per mapped dimension. */
  labels?: ArrayLike<Label>;
}

/**
 * Elements with their layout. `shape` is one axis by default, and `elementType` is that of the
 * array. With an `elementType`, a Buffer or Uint8Array is taken as raw little-endian bytes.
 */
export interface TensorInput extends Partial<Layout> {
  data: Elements;
  /** `shape`, as onnxruntime calls it. */
  dims?: readonly number[];
  /** Used when the call names no type. Beside `dims` it may name the elements, as "float16" does. */
  type?: string;
  /** Used when neither the call nor the tensor names a type. */
  cellType?: CellType;
}

/** A tensor as onnxruntime declares it. Its type allows strings, which are refused. */
export interface ModelTensor {
  readonly data: ArrayLike<unknown>;
  readonly dims: readonly number[];
}

export interface TensorHeader<E extends ElementType = ElementType> {
  shape: number[];
  elementType: E;
  indexedDimensions: string[];
  mappedDimensions: string[];
  labels: string[];
  /** The Vespa type, such as "tensor<float>(token{},x[4])". */
  type: string;
  cellType: CellType;
}

/** What `decode` returns, and `encode` also takes. */
export interface Tensor<E extends ElementType = DefaultElementType> extends TensorHeader<E> {
  data: ArrayOf[E];
}

/** For a dense type one tensor, whose axis 0 counts the rows. For a mapped type one for each row. */
export type DecodedRows<E extends ElementType, Type extends string> = string extends Type
  ? Tensor<E> | Tensor<E>[]
  : Type extends `${string}{${string}`
    ? Tensor<E>[]
    : Tensor<E>;

export interface Inspection {
  type: string;
  cellCount: number;
  blockCount: number;
  nanCount: number;
  infiniteCount: number;
  zeroCount: number;
  /** Over the finite cells, like `max` and `sum`. Absent if there are none. */
  min?: number;
  max?: number;
  sum?: number;
  /** Absent unless the tensor is a square dense matrix. */
  trace?: number;
}

/** How often a request is sent to a server that is unavailable or overloaded. */
export interface Retry {
  /**
   * Tries in all; 1 turns retries off. By default an unavailable server gets seven in a row, and an
   * overloaded one is retried until the deadline, or for five minutes if there is none.
   */
  attempts?: number;
  /** The pause before the second try. It doubles from there, and has jitter. Default: 100. */
  backoffMs: number;
  /** The longest pause, unless the server asks for a longer one. Default: 2000. */
  maxBackoffMs: number;
}

export type Metadata = Readonly<Record<string, string | Buffer>>;

export interface ClientOptions {
  /** From `credentials.createSsl`, for TLS or mutual TLS. */
  credentials?: ChannelCredentials;
  /** For each call, retries included. Infinity sets no deadline. Default: five minutes. */
  timeoutMs?: number;
  retry?: Partial<Retry>;
  /** Headers for every call. */
  metadata?: Metadata;
  /** gRPC's own settings. */
  channelOptions?: ChannelOptions;
}

export interface CallOptions {
  /** For the whole call, retries included. Infinity sets no deadline. */
  timeoutMs?: number;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Headers to add to the client's own. */
  metadata?: Metadata;
}

export interface ConversionOptions extends CallOptions {
  /** By default floats round as in Vespa, and integers must be exact. */
  rounding?: Rounding;
  /** Clamp a value that is out of range, in place of refusing it. */
  saturate?: boolean;
  /** Multiply by this first. */
  scale?: number;
  /** Refuse NaN and infinity. */
  rejectNonFinite?: boolean;
  /** The numbers already are the cells' bits: uint8 for int8, and 16-bit integers for bfloat16. */
  reinterpret?: boolean;
  /** Keep the leading elements of the last axis, as many as `type` takes. */
  truncate?: boolean;
  /** Divide each vector by its length, or its greatest magnitude: after `truncate`, before `scale`. */
  normalize?: Normalize;
  /** Leave out the blocks whose cells all come out as zero. The others keep their labels. */
  dropZeros?: boolean;
}

export interface EncodeOptions<F extends OutputFormat = Format> extends ConversionOptions {
  /** A Vespa type such as "tensor<bfloat16>(x[384])", or only a cell type such as "bfloat16". */
  type?: string;
  /** Default: "binary". */
  format?: F;
  /** Keep one bit per element: 1 if it is above zero. */
  packBits?: boolean;
}

export interface InspectOptions extends CallOptions {
  /** Checked, and needed for text that has no type. In `decode` it sets the order of the axes. */
  type?: string;
  /** The format of the input. Default: "binary" for bytes, and otherwise that of a hit's field. */
  format?: Format;
}

export interface DecodeOptions<E extends ElementType = ElementType>
  extends InspectOptions,
    ConversionOptions {
  elementType?: E;
  /** Turn each int8 cell into eight elements of 0 or 1. */
  unpackBits?: boolean;
}

export interface ConvertOptions<F extends OutputFormat = Format>
  extends InspectOptions,
    ConversionOptions {
  /** Default: "binary". */
  toFormat?: F;
  /** By default the cell type stays. */
  toCellType?: CellType;
  /** Keep one bit per cell, 1 if above zero, along the last indexed dimension of `type`. */
  packBits?: boolean;
}

export interface DestinationOptions {
  /** As in `stream.pipeline`, the destination is ended, or destroyed on failure, unless false. */
  end?: boolean;
}

/** Objects or Maps, each with the columns of a row. */
export type Records = Iterable<object> | AsyncIterable<object>;

export interface MappingOptions extends CallOptions {
  /** Fail with MAPPING_CHANGED unless the mapping has this digest. */
  digest?: string;
}

export interface DocumentOptions extends MappingOptions {
  /** Make updates that assign each field, or else puts. Default: what the mapping says. */
  update?: boolean;
  /** List the bad rows in the result. Otherwise the first fails the call. */
  rejects?: boolean;
}

/** What became of some records. */
export interface Report {
  /** The number of documents. */
  count: number;
  /** The bad rows in order, each with its `row`, `id`, `field` and `reason`. */
  rejects: TensorwireError[];
  /** Each once, such as that of a member that fills no field. */
  warnings: string[];
  /** The mapping's. */
  digest: string;
}

/** One operation: a put, an update or a remove. */
export interface Document {
  /** That of its record, counted from 0 in the whole input. */
  row: number;
  /** The whole id, such as "id:shop:doc::a-1". */
  id: string;
  method: "POST" | "PUT" | "DELETE";
  /** Escaped, such as "/document/v1/shop/doc/docid/a-1". A remove has its condition as a query. */
  path: string;
  /** The operation without its id, as /document/v1 takes it. */
  body: string;
  /** Its part of the lines, with the line feed. */
  line: Buffer;
}

/** By their keys in a query's body, such as "input.query(q)": hex for a dense tensor. */
export type QueryInputs = Record<string, string | number | TensorJson>;

/** The hits of a result, or the documents of a page or a visit. */
export interface DecodedDocuments {
  /** Each document's id, or the hit's own where its summary has none. */
  ids: string[];
  /** NaN for a document that is no hit. */
  relevance: number[];
  /** Each one's fields that are no tensors, parsed when first read. A long beyond 2^53 is a BigInt. */
  readonly fields: Record<string, unknown>[];
  /** The tensor fields, and the features under names such as "matchfeatures.bm25(title)". */
  tensors: Record<string, TensorField>;
  /** A result's coverage is degraded, or the last page has a continuation token. */
  incomplete: boolean;
  warnings: string[];
  digest: string;
}

export interface TensorField {
  /** That of each row. */
  type: string;
  /** For each document, whether it lacks the field. Its row then has no blocks, or else NaN, or 0 for int8. */
  missing: boolean[];
  /** As from `decodeRows`: one tensor whose axis 0 counts the documents or, if mapped, one for each. */
  readonly rows: Tensor | Tensor[];
}

export interface Mapping {
  name: string;
  /** It changes with the mapping's file, its schemas and their profiles. */
  digest: string;
  documentType: string;
  namespace: string;
  /** Whether it makes updates where a call does not say. */
  update: boolean;
  fields: Target[];
  inputs: Target[];
}

/** A field or a query's input, with the member that fills it. */
export interface Target {
  name: string;
  type: string;
  column: string;
}
