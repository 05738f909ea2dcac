// A record's values as JSON. JSON.stringify would write null for NaN, a hole or a bad Date, {} for
// a Map, and rounded digits for a large number, and a put would store that.
import { isDate, isMap, isSet, isTypedArray } from "node:util/types";
import { kindOf, unsupported } from "./errors.js";
import { labelOf } from "./labels.js";
import { isPlainObject, keysAndValues } from "./nested.js";

/** The most levels that the server takes. It also ends a cycle. */
const MAX_DEPTH = 64;

/** What `toJSON` gives, if the value has one. That of a Buffer or a Date would lose something. */
export function asItSays(value: unknown): unknown {
  const says = typeof value === "object" && (value as { toJSON?: unknown } | null)?.toJSON;
  if (typeof says !== "function" || isTypedArray(value) || isDate(value)) return value;
  return says.call(value);
}

/** The names and values of a Map or an object. An instance of a class has its own enumerable ones. */
export function membersOf(value: unknown): [names: string[], values: unknown[]] {
  const isPlain = isPlainObject(value);
  if (!isPlain && !isMap(value) && kindOf(value) !== "an Object") {
    throw unsupported(`it is ${kindOf(value)}`);
  }
  const [keys, values] = keysAndValues(value as object);
  if (isPlain) return [keys as string[], values];
  const names = keys.map(labelOf);
  if (!isMap(value) && names.length === 0) {
    throw unsupported("it is an instance with no members of its own, and no toJSON");
  }
  if (keys.some((key) => typeof key !== "string") && new Set(names).size < names.length) {
    throw unsupported("two of its keys are written alike");
  }
  return [names, values];
}

/** The value has been through `asItSays`. */
export function recordJson(value: unknown, depth = 1): string {
  switch (typeof value) {
    case "string":
      return stringJson(value);
    case "number":
      return numberJson(value);
    case "bigint":
    case "boolean":
      return `${value}`;
  }
  if (value === null) return "null";
  if (depth > MAX_DEPTH) throw unsupported(`it has more than ${MAX_DEPTH} levels, or holds itself`);
  if (Buffer.isBuffer(value)) return `"${value.toString("base64")}"`;
  if (isDate(value)) return `"${value.toISOString()}"`;
  const inner = (item: unknown) => recordJson(asItSays(item), depth + 1);
  if (Array.isArray(value) || isTypedArray(value) || isSet(value)) {
    return `[${Array.from(value as Iterable<unknown>, inner)}]`;
  }
  const [names, values] = membersOf(value);
  const texts: string[] = [];
  for (const [n, name] of names.entries()) {
    if (values[n] !== undefined) texts.push(`${stringJson(name)}:${inner(values[n])}`);
  }
  return `{${texts}}`;
}

const NOT_PLAIN = /[^ !#-[\]-\ud7ff]/;

export function stringJson(text: string): string {
  // The search takes a fraction of the time that JSON.stringify does.
  if (!NOT_PLAIN.test(text)) return `"${text}"`;
  if (!text.isWellFormed()) throw unsupported("its text has half of a surrogate pair");
  return JSON.stringify(text);
}

function numberJson(value: number): string {
  if (!Number.isFinite(value)) throw unsupported("JSON cannot hold NaN or infinity");
  // With no exponent, its rounded digits would pass for those of an exact integer.
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
  return Object.is(value, -0) ? "-0.0" : `${value}`;
}
