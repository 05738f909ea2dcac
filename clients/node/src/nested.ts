// Nested arrays, and maps from label to number or vector, as flat elements.
import { isMap, isTypedArray } from "node:util/types";
import { ARRAYS, elementCount, ownElementType } from "./arrays.js";
import { kindOf, unsupported } from "./errors.js";
import { labelOf } from "./labels.js";
import type { ElementType } from "./types.js";

/** More than any tensor has. It ends the descent into an array that holds itself. */
const MAX_AXES = 256;

/** Even arrays of numbers, which are yet to be copied. */
export interface Nest {
  elementType: ElementType;
  shape: readonly number[];
  /** Those of the last axis, in order. */
  vectors: (NodeJS.TypedArray | readonly number[])[];
}

/** Also true for one from another realm, or with no prototype. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isLabelMap(value: unknown): value is object {
  return isPlainObject(value) || (typeof value === "object" && isMap(value));
}

export function keysAndValues(map: object): [keys: unknown[], values: unknown[]] {
  if (isMap(map)) return [[...map.keys()], [...map.values()]];
  // Several times as fast as asking for each key, where no two objects have the same ones.
  const [keys, values] = [Object.keys(map), Object.values(map)];
  if (keys.length !== values.length) throw unsupported("an object changed while it was read");
  return [keys, values];
}

/** The place of the first item that is no number, or -1. A hole is none. */
export function firstNoNumber(items: readonly unknown[]): number {
  for (let i = 0; i < items.length; i++) if (typeof items[i] !== "number") return i;
  return -1;
}

/** `nameOf` gives a place on axis 0 as a message shows it. */
export function nestOf(nested: readonly unknown[], nameOf: (i: number) => string = String): Nest {
  const shape: number[] = [];
  let first: unknown = nested;
  for (; Array.isArray(first); first = first[0]) {
    if (shape.push(first.length) > MAX_AXES) throw unsupported("the arrays are nested too deep");
  }
  if (isTypedArray(first)) shape.push(first.length);
  const elementType = isTypedArray(first) ? ownElementType(first) : "float64";
  const vectors: Nest["vectors"] = [];
  const place: number[] = [];

  const refuse = (problem: string) =>
    unsupported(`element ${[nameOf(place[0] as number), ...place.slice(1)].join(", ")} ${problem}`);

  function gather(value: unknown): void {
    const size = shape[place.length] as number;
    if (!Array.isArray(value) && !(ArrayBuffer.isView(value) && "length" in value)) {
      throw refuse(`is no array but ${kindOf(value)}`);
    }
    if (value.length !== size)
      throw refuse(`has length ${value.length}, but the first has ${size}`);
    if (place.length < shape.length - 1) {
      for (let i = 0; i < size; i++) {
        place.push(i);
        gather((value as unknown[])[i]);
        place.pop();
      }
      return;
    }
    if (Buffer.isBuffer(value)) throw refuse("is a Buffer; give a typed array");
    const own = Array.isArray(value) ? "float64" : ownElementType(value);
    if (own !== elementType) throw refuse(`holds ${own}, but the first ${elementType}`);
    // Float64Array would turn null into 0, a hole into NaN and a string into its number.
    const odd = Array.isArray(value) ? firstNoNumber(value) : -1;
    if (odd >= 0) {
      place.push(odd);
      throw refuse(noNumber((value as unknown[])[odd]));
    }
    vectors.push(value as Nest["vectors"][number]);
  }

  gather(nested);
  return { elementType, shape, vectors };
}

function noNumber(value: unknown): string {
  const wayOut = typeof value === "bigint" ? "; a BigInt64Array keeps those exact" : "";
  return `is no number but ${kindOf(value)}${wayOut}`;
}

export function nestBytes({ elementType, shape }: Nest): number {
  return elementCount(shape) * ARRAYS[elementType].BYTES_PER_ELEMENT;
}

/** Copies the elements to a place that is aligned for them, and returns them there. */
export function fill(nest: Nest, target: Uint8Array, start = 0): NodeJS.TypedArray {
  const Elements = ARRAYS[nest.elementType] as Float64ArrayConstructor;
  const all = new Elements(target.buffer, target.byteOffset + start, elementCount(nest.shape));
  let end = 0;
  for (const vector of nest.vectors) {
    // Between arrays of different kinds, `set` would convert the numbers and not copy their bits.
    const isSame =
      Array.isArray(vector) || (vector as Uint8Array)[Symbol.toStringTag] === Elements.name;
    all.set(isSame ? (vector as number[]) : asKind(Elements, vector as Uint8Array), end);
    end += vector.length;
  }
  return all;
}

const asKind = (Elements: Float64ArrayConstructor, { buffer, byteOffset, length }: Uint8Array) =>
  new Elements(buffer, byteOffset, length);

/** Each level of nesting, or each part of a key that is an array, is one mapped dimension. */
export function labelledNest(map: object, mapped: number): [Nest, labels: string[]] {
  if (mapped === 0) {
    throw unsupported('keys are labels, which need a type with a mapped dimension, such as "k{}"');
  }
  let labels: string[] = [];
  let blocks: unknown[] = [];

  function gather(level: object, outer: string[]): void {
    const [keys, values] = keysAndValues(level);
    // The usual map needs no list for each address.
    if (mapped === 1 && keys.every((key) => typeof key === "string") && !values.some(isLabelMap)) {
      [labels, blocks] = [keys, values];
      return;
    }
    for (let n = 0; n < keys.length; n++) {
      const [key, value] = [keys[n], values[n]];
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
  return [nestOf(blocks, (i) => quoted(labels.slice(i * mapped, (i + 1) * mapped))), labels];
}

const quoted = (address: string[]) => address.map((label) => JSON.stringify(label)).join(", ");
