// Between typed arrays and the wire's bytes.
import { unsupported } from "./errors.js";
import type { ArrayOf, Elements, ElementType } from "./types.js";

// An array's own element type is the first that it holds here.
export const ARRAYS = {
  float64: Float64Array,
  float32: Float32Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  bool: Uint8Array,
} as const;

export const ELEMENT_TYPES = Object.keys(ARRAYS) as ElementType[];

export function bytesOf(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

/** The bytes of the elements, unless sending them would change what they say. */
export function checked(
  data: Elements,
  stated: ElementType | undefined,
): { bytes: Buffer; elementType: ElementType } {
  const view = Array.isArray(data) ? fromNumbers(data) : data;
  const own = ownElementType(view);
  if (stated === undefined && Buffer.isBuffer(view)) {
    throw unsupported("a Buffer needs an elementType that says what its bytes are");
  }
  if (stated !== undefined && own !== "uint8" && ARRAYS[stated] !== ARRAYS[own]) {
    throw unsupported(`the data holds ${own}, not ${stated}; to convert it, name a cell type`);
  }
  return { bytes: bytesOf(view as ArrayBufferView), elementType: stated ?? own };
}

function ownElementType(view: unknown): ElementType {
  // By name, since an array from another realm, such as a test runner's, fails instanceof.
  const name = Object.prototype.toString.call(view).slice("[object ".length, -1);
  const plain = name === "Uint8ClampedArray" ? "Uint8Array" : name;
  const own = ELEMENT_TYPES.find((type) => ARRAYS[type].name === plain);
  if (own === undefined) {
    throw unsupported(`the data is a ${name}; give a typed array, or a Buffer and an elementType`);
  }
  return own;
}

function fromNumbers(numbers: readonly unknown[]): Float64Array {
  // Float64Array would turn null into 0, and a hole or a nested array into NaN.
  const bad = numbers.findIndex((value) => typeof value !== "number");
  if (bad >= 0) {
    throw unsupported(`element ${bad} is no number; give a flat array of numbers, and a shape`);
  }
  return Float64Array.from(numbers as readonly number[]);
}

/** A new array is aligned, which a slice of a reply is not. */
export function allocate(elementType: ElementType, shape: readonly number[]): ArrayOf[ElementType] {
  return new ARRAYS[elementType](elementCount(shape));
}

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((count, size) => count * size, 1);
}

/** A bfloat16 is the upper half of a float32. */
export function widenBfloat16(bits: Uint16Array): Float32Array {
  const wide = new Uint32Array(bits);
  for (let i = 0; i < wide.length; i++) wide[i] = (wide[i] as number) << 16;
  return new Float32Array(wide.buffer);
}
