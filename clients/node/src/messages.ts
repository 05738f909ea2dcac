// From a call's arguments to the headers of requests, and from a reply's header to a result's.
import { ELEMENT_TYPES } from "./arrays.js";
import type { CheckedLayout } from "./tensors.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";

const CELL_TYPES: readonly api.CellType[] = ["double", "float", "bfloat16", "int8"];
const FORMATS: readonly api.Format[] = ["binary", "hex", "json", "json_hex", "literal"];
const ROUNDINGS: readonly api.Rounding[] = ["nearest_even", "toward_zero", "exact"];
const NORMS: readonly api.Normalize[] = ["l2", "max"];

/** The proto's name for a choice. protobufjs would drop one that it does not know. */
function wireName<P extends string, N extends string>(prefix: P, name: N, choices: readonly N[]) {
  if (!choices.includes(name)) {
    throw new TypeError(`${prefix.toLowerCase()} "${name}" is none of ${choices.join(", ")}`);
  }
  return `${prefix}_${name.toUpperCase()}` as `${P}_${Uppercase<N>}`;
}

export const wireFormat = (name: api.Format = "binary") => wireName("FORMAT", name, FORMATS);
const wireCellType = (name: api.CellType) => wireName("CELL_TYPE", name, CELL_TYPES);
export const wireElementType = (name: api.ElementType) =>
  wireName("ELEMENT_TYPE", name, ELEMENT_TYPES);

/** The format that the server writes for a result in memory. */
export function writtenAs(format: api.OutputFormat = "binary"): api.Format {
  return format === "object" ? "json_hex" : format;
}

function conversion(options: api.ConversionOptions): wire.Conversion {
  const { saturate, scale, rejectNonFinite, reinterpret, truncate, dropZeros } = options;
  return {
    rounding: options.rounding && wireName("ROUNDING", options.rounding, ROUNDINGS),
    normalize: options.normalize && wireName("NORMALIZE", options.normalize, NORMS),
    saturate,
    scale,
    rejectNonFinite,
    reinterpret,
    truncate,
    dropZeros,
  };
}

/** What the options say, which all tensors of a call share. */
export function encodeSettings(options: api.EncodeOptions<api.OutputFormat>, format?: api.Format) {
  const { packBits } = options;
  return { format: wireFormat(format), conversion: conversion(options), packBits };
}

/** With no `data` it is a header, which has no labels either. */
export function encodeRequest(
  { format, conversion, packBits }: wire.EncodeRequest,
  layout: CheckedLayout,
  type: string | undefined,
  data?: Uint8Array,
): wire.EncodeRequest {
  const cellType = CELL_TYPES.find((name) => name === type);
  return {
    format,
    conversion,
    packBits,
    cellType: cellType && wireCellType(cellType),
    type: cellType ? undefined : type,
    tensor: {
      data,
      labels: data && [...layout.labels],
      shape: [...layout.shape],
      elementType: wireElementType(layout.elementType),
      indexedDimensions: [...layout.indexedDimensions],
      mappedDimensions: [...layout.mappedDimensions],
    },
  };
}

export function decodeHeader(options: api.DecodeOptions): wire.DecodeRequest {
  return {
    format: wireFormat(options.format),
    type: options.type,
    elementType: options.elementType && wireElementType(options.elementType),
    conversion: conversion(options),
    unpackBits: options.unpackBits,
  };
}

export function convertHeader(
  options: api.ConvertOptions<api.OutputFormat>,
  toFormat?: api.Format,
) {
  return {
    format: wireFormat(options.format),
    type: options.type,
    toFormat: wireFormat(toFormat),
    toCellType: options.toCellType && wireCellType(options.toCellType),
    conversion: conversion(options),
    packBits: options.packBits,
  } satisfies wire.ConvertRequest;
}

export function tensorHeader(reply: wire.DecodeResponse, labels: string[]): api.TensorHeader {
  const tensor = reply.tensor as NonNullable<typeof reply.tensor>;
  return {
    shape: tensor.shape,
    elementType: tensor.elementType.slice("ELEMENT_TYPE_".length).toLowerCase() as api.ElementType,
    indexedDimensions: tensor.indexedDimensions,
    mappedDimensions: tensor.mappedDimensions,
    labels,
    type: reply.type,
    cellType: reply.cellType.slice("CELL_TYPE_".length).toLowerCase() as api.CellType,
  };
}
