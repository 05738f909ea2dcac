// Nested arrays, and maps from label to number or vector, as flat elements.
import { isMap, isTypedArray } from "node:util/types";
import { ARRAYS, elementCount, ownElementType } from "./arrays.js";
import { kindOf, unsupported } from "./errors.js";

/** More than any tensor has. It ends the descent into an array that holds itself. */
const MAX_AXES = 256;

export interface Flat {
  data: NodeJS.TypedArray;
  shape: number[];
}

/** Also true for one from another realm, or with no prototype. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isLabelMap(value: unknown): value is object {
  return isMap(value) || isPlainObject(value);
}

/** `nameOf` gives a place on axis 0 as a message shows it. */
export function flatten(nested: readonly unknown[], nameOf: (i: number) => string = String): Flat {
  const shape: number[] = [];
  let first: unknown = nested;
  for (; Array.isArray(first); first = first[0]) {
    if (shape.push(first.length) > MAX_AXES) throw unsupported("the arrays are nested too deep");
  }
  if (isTypedArray(first)) shape.push(first.length);
  const elementType = isTypedArray(first) ? ownElementType(first) : "float64";
  const data = new ARRAYS[elementType](elementCount(shape));
  let filled = 0;

  const refuse = ([top, ...rest]: number[], problem: string) =>
    unsupported(`element ${[nameOf(top as number), ...rest].join(", ")} ${problem}`);

  function fill(value: unknown, place: number[]): void {
    const size = shape[place.length] as number;
    if (!Array.isArray(value) && !isTypedArray(value)) {
      throw refuse(place, `is no array but ${kindOf(value)}`);
    }
    if (value.length !== size) {
      throw refuse(place, `has length ${value.length}, but the first has ${size}`);
    }
    if (place.length < shape.length - 1) {
      for (let i = 0; i < size; i++) fill(value[i], [...place, i]);
      return;
    }
    if (Buffer.isBuffer(value)) throw refuse(place, "is a Buffer; give a typed array");
    const own = Array.isArray(value) ? "float64" : ownElementType(value);
    if (own !== elementType) throw refuse(place, `holds ${own}, but the first ${elementType}`);
    if (Array.isArray(value)) {
      // Float64Array would turn null into 0, a hole into NaN and a string into its number.
      for (let i = 0; i < size; i++) {
        const element = value[i];
        if (typeof element !== "number") throw refuse([...place, i], noNumber(element));
        data[filled + i] = element;
      }
    } else {
      const target = new Uint8Array(data.buffer, filled * data.BYTES_PER_ELEMENT);
      target.set(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    }
    filled += size;
  }

  fill(nested, []);
  return { data, shape };
}

function noNumber(value: unknown): string {
  const wayOut = typeof value === "bigint" ? "; a BigInt64Array keeps those exact" : "";
  return `is no number but ${kindOf(value)}${wayOut}`;
}

/** Each level of nesting, or each part of a key that is an array, is one mapped dimension. */
export function flattenLabelled(map: object, mapped: number): Flat & { labels: string[] } {
  if (mapped === 0) {
    throw unsupported('keys are labels, which need a type with a mapped dimension, such as "k{}"');
  }
  const labels: string[] = [];
  const blocks: unknown[] = [];

  function gather(level: object, outer: string[]): void {
    for (const [key, value] of isMap(level) ? level : Object.entries(level)) {
      const address = [...outer, ...Array.from(Array.isArray(key) ? key : [key], labelOf)];
      if (address.length < mapped && isLabelMap(value)) {
        gather(value, address);
      } else if (address.length === mapped && !isLabelMap(value)) {
        labels.push(...address);
        blocks.push(value);
      } else {
        const problem = `a block needs one label for each of the ${mapped} mapped dimensions`;
        throw unsupported(`${quoted(address)} holds ${kindOf(value)}, but ${problem}`);
      }
    }
  }

  gather(map, []);
  return { ...flatten(blocks, (i) => quoted(labels.slice(i * mapped, (i + 1) * mapped))), labels };
}

const quoted = (address: string[]) => address.map((label) => JSON.stringify(label)).join(", ");

function labelOf(key: unknown): string {
  const label = labelText(key);
  if (label === undefined) throw unsupported(`a key is ${kindOf(key)}, which is not ${LABEL_RULE}`);
  return label;
}

export const LABEL_RULE = "a string of valid Unicode, a safe integer or a BigInt";

export function labelText(label: unknown): string | undefined {
  // UTF-8 has no form for half of a surrogate pair, and Node would send U+FFFD in its place.
  if (typeof label === "string") return label.isWellFormed() ? label : undefined;
  return Number.isSafeInteger(label) || typeof label === "bigint" ? `${label}` : undefined;
}
