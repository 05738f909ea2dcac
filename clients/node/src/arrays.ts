// Between typed arrays and the wire's bytes.
import { kindOf, unsupported } from "./errors.js";
import type { ArrayOf, ElementType } from "./types.js";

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
  data: unknown,
  stated: ElementType | undefined,
): { bytes: Buffer; elementType: ElementType } {
  const own = ownElementType(data);
  if (stated === undefined && Buffer.isBuffer(data)) {
    throw unsupported("a Buffer needs an elementType that says what its bytes are");
  }
  if (stated !== undefined && own !== "uint8" && ARRAYS[stated] !== ARRAYS[own]) {
    throw unsupported(`the data holds ${own}, not ${stated}; to convert it, name a cell type`);
  }
  return { bytes: bytesOf(data as ArrayBufferView), elementType: stated ?? own };
}

// By name, since an array from another realm, such as a test runner's, fails instanceof.
const OWN_TYPES = new Map<string, ElementType>([
  ...ELEMENT_TYPES.toReversed().map((type) => [ARRAYS[type].name, type] as const),
  ["Uint8ClampedArray", "uint8"],
  ["Float16Array", "float16"],
]);

export function ownElementType(data: unknown): ElementType {
  const own = ArrayBuffer.isView(data) && OWN_TYPES.get((data as Uint8Array)[Symbol.toStringTag]);
  if (own) return own;
  const kinds = "a typed array, an array, a map from labels, or a Buffer and an elementType";
  throw unsupported(`the data is ${kindOf(data)}; give ${kinds}`);
}

/** Memory for elements. It is aligned, which a slice of a reply is not. */
export function allocate(size: number): Uint8Array<ArrayBuffer> {
  try {
    return new Uint8Array(size);
  } catch (error) {
    throw unsupported(`no array holds ${size} bytes (${error}); use decodeStream`);
  }
}

/** The elements in `bytes`: in the same memory if they have it to themselves, or else a copy. */
export function arrayOf(elementType: ElementType, bytes: Uint8Array): ArrayOf[ElementType] {
  const { buffer } = bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  return new ARRAYS[elementType](buffer as ArrayBuffer);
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
