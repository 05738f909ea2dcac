// From the encoded tensors that people hold to text or bytes with their format.
import { isUtf8 } from "node:buffer";
import { isUint8Array } from "node:util/types";
import { bytesOf } from "./arrays.js";
import { Copies } from "./copies.js";
import { kindOf, unsupported } from "./errors.js";
import { isPlainObject } from "./nested.js";
import { stringJson } from "./record-json.js";
import type { Format, InspectOptions } from "./types.js";

export interface CheckedEncoded {
  data: Uint8Array | string;
  format: Format;
  /** In bytes. */
  size: number;
}

const NON_FINITE: readonly unknown[] = ["NaN", "Infinity", "-Infinity"];
const SCALAR = /^[^(]*(\(\s*\)\s*)?$/;
// No other form starts so, except a bare number in JSON.
const HEX = /^[0-9A-Fa-f]{2}/;

/** For one call's inputs, which may be fields and features as a hit has them. */
export function encodedChecker({
  format,
  type,
}: InspectOptions): (data: unknown) => CheckedEncoded {
  const copies = new Copies();
  const mayBeJson = format === undefined || format === "json" || format === "json_hex";
  return (data) => {
    // Vespa writes null for a feature that is not finite.
    if (mayBeJson && (data === null ? SCALAR.test(type ?? "") : NON_FINITE.includes(data))) {
      return checkedEncoded({ type: "tensor()", values: [data] }, "json");
    }
    if (data === null || data === undefined) {
      throw unsupported(`the tensor is missing: it is ${data}`);
    }
    const isHex = !format && type && typeof data === "string" && HEX.test(data);
    return checkedEncoded(isUint8Array(data) ? copies.of(data) : data, isHex ? "hex" : format);
  };
}

function checkedEncoded(data: unknown, format: Format | undefined): CheckedEncoded {
  if (isUint8Array(data)) {
    format ??= "binary";
    if (format !== "binary" && !isUtf8(data)) throw unsupported("the text is not UTF-8");
    return { data, format, size: data.length };
  }
  if (typeof data === "string") {
    if (format === undefined || format === "binary") {
      throw unsupported('text needs a format: "hex", "json" or "literal"');
    }
    const size = Buffer.byteLength(data);
    if (size > data.length && !data.isWellFormed()) {
      throw unsupported("the text is not valid Unicode");
    }
    return { data, format, size };
  }
  if (typeof data !== "number" && !Array.isArray(data) && !isPlainObject(data)) {
    const kinds = "a Uint8Array, a string or parsed JSON";
    throw unsupported(`an encoded tensor is ${kinds}, not ${kindOf(data)}`);
  }
  if (format !== undefined && format !== "json" && format !== "json_hex") {
    throw unsupported(`${kindOf(data)} is parsed JSON, but the format is "${format}"`);
  }
  return checkedEncoded(jsonText(data, []), "json");
}

const needsCare = (item: unknown) => !Number.isFinite(item) || Object.is(item, -0);

/** JSON.stringify would write null for a hole or an infinity, 0 for -0, and {} for a Map. */
function jsonText(value: unknown, path: (string | number)[]): string {
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return `"${value}"`;
    return Object.is(value, -0) ? "-0.0" : `${value}`;
  }
  if (value === null) return "null";
  if (typeof value === "string")
    return value.isWellFormed() ? stringJson(value) : JSON.stringify(value);
  const items = isPlainObject(value) ? Object.values(value) : value;
  if (Array.isArray(items) && items.findIndex(needsCare) < 0) return JSON.stringify(value);
  const inner = (item: unknown, key: string | number) => {
    path.push(key);
    const text = jsonText(item, path);
    path.pop();
    return text;
  };
  if (Array.isArray(value)) return `[${Array.from(value, inner)}]`;
  if (isPlainObject(value)) {
    const members = Object.entries(value);
    return `{${members.map(([key, item]) => `${JSON.stringify(key)}:${inner(item, key)}`)}}`;
  }
  throw unsupported(`${JSON.stringify(path)} is ${kindOf(value)}, which no tensor's JSON has`);
}

export function encodedBytes({ data }: CheckedEncoded): Buffer {
  return typeof data === "string" ? Buffer.from(data) : bytesOf(data);
}

/** The field of a unary request that an encoded tensor travels in. */
export function encodedField({ data, format }: CheckedEncoded) {
  if (typeof data === "string") return { text: data };
  return format === "binary" ? { encoded: data } : { text: bytesOf(data).toString() };
}
