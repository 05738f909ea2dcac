// From a call's arguments to request messages, and from replies to results.
import { isUtf8 } from "node:buffer";
import { isUint8Array } from "node:util/types";
import { bytesOf, ELEMENT_TYPES } from "./arrays.js";
import { unsupported } from "./errors.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";

const CELL_TYPES: readonly api.CellType[] = ["double", "float", "bfloat16", "int8"];
const FORMATS: readonly api.Format[] = ["binary", "hex", "json", "json_hex", "literal"];
const ROUNDINGS: readonly api.Rounding[] = ["nearest_even", "toward_zero", "exact"];

const CALL = ["timeoutMs", "signal", "metadata"];
const INSPECT = [...CALL, "type", "format"];
const CONVERTING = [...INSPECT, "rounding", "saturate", "scale", "rejectNonFinite"];
const LAYOUT = ["shape", "elementType", "indexedDimensions", "mappedDimensions", "labels"];

export const KNOWN_KEYS = {
  client: ["credentials", "timeoutMs", "retry", "metadata", "channelOptions"],
  retry: ["attempts", "backoffMs", "maxBackoffMs"],
  tensor: [...LAYOUT, "data", "type", "cellType"],
  encode: [...CONVERTING, "packBits"],
  encodeStream: [...CONVERTING, "packBits", ...LAYOUT, "end"],
  decode: [...CONVERTING, "elementType", "unpackBits"],
  decodeStream: [...CONVERTING, "elementType", "unpackBits", "end"],
  convert: [...CONVERTING, "toFormat", "toCellType"],
  inspect: INSPECT,
};

/** A misspelt or misplaced `scale` or `labels` would otherwise give a wrong tensor in silence. */
export function checkKeys(given: object, kind: keyof typeof KNOWN_KEYS): void {
  const known = KNOWN_KEYS[kind];
  if (typeof given !== "object") {
    throw new TypeError(`${kind} takes its options as an object, with ${known.join(", ")}`);
  }
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TypeError(`${kind} has no "${unknown}"; it has ${known.join(", ")}`);
  }
}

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

function conversion(options: api.ConversionOptions): wire.Conversion {
  const { rounding, saturate, scale, rejectNonFinite } = options;
  const wireRounding = rounding && wireName("ROUNDING", rounding, ROUNDINGS);
  return { rounding: wireRounding, saturate, scale, rejectNonFinite };
}

/** The request without its elements and labels. */
export function encodeHeader(layout: api.Layout, options: api.EncodeOptions): wire.EncodeRequest {
  const { shape, indexedDimensions = [], mappedDimensions = [], labels = [] } = layout;
  if (!Array.isArray(shape) || !shape.every((size) => size >>> 0 === size)) {
    throw unsupported(`the shape must be an array of whole numbers below 2^32, not ${shape}`);
  }
  checkStrings("indexedDimensions", indexedDimensions);
  checkStrings("mappedDimensions", mappedDimensions);
  checkStrings("labels", labels);
  const cellType = CELL_TYPES.find((name) => name === options.type);
  return {
    tensor: {
      shape: [...shape],
      elementType: wireElementType(layout.elementType),
      indexedDimensions: [...indexedDimensions],
      mappedDimensions: [...mappedDimensions],
    },
    ...(cellType ? { cellType: wireCellType(cellType) } : { type: options.type }),
    format: wireFormat(options.format),
    conversion: conversion(options),
    packBits: options.packBits,
  };
}

function checkStrings(field: string, strings: readonly string[]): void {
  if (!Array.isArray(strings)) throw unsupported(`${field} must be an array of strings`);
  // UTF-8 has no form for half of a surrogate pair, and Node would send U+FFFD in its place.
  const bad = strings.findIndex((text) => typeof text !== "string" || !text.isWellFormed());
  if (bad >= 0) throw unsupported(`${field}[${bad}] is not a string of valid Unicode`);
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

export function convertHeader(options: api.ConvertOptions): wire.ConvertRequest {
  return {
    format: wireFormat(options.format),
    type: options.type,
    toFormat: wireFormat(options.toFormat),
    toCellType: options.toCellType && wireCellType(options.toCellType),
    conversion: conversion(options),
  };
}

export function encodedBytes(data: Uint8Array | string, format: api.Format = "binary"): Buffer {
  if (isUint8Array(data)) return bytesOf(data);
  if (typeof data !== "string") throw unsupported("an encoded tensor is a Uint8Array or a string");
  if (format === "binary") throw unsupported('text needs a format: "hex", "json" or "literal"');
  if (!data.isWellFormed()) throw unsupported("the text is not valid Unicode");
  return Buffer.from(data);
}

/** The field of a unary request that an encoded tensor travels in. */
export function encodedField(bytes: Buffer, format: api.Format = "binary") {
  if (format === "binary") return { encoded: bytes };
  if (!isUtf8(bytes)) throw unsupported("the text is not UTF-8");
  return { text: bytes.toString() };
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
