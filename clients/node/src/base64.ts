import { ARRAYS, arrayOf, ELEMENT_TYPES } from "./arrays.js";
import { kindOf, unsupported } from "./errors.js";
import type { ArrayOf, ElementType } from "./types.js";

/** A vector from base64 of little-endian elements, as embedding APIs give it. */
export function fromBase64<E extends ElementType = "float32">(
  text: string,
  elementType: E = "float32" as E,
): { data: ArrayOf[E]; elementType: E } {
  if (!ELEMENT_TYPES.includes(elementType)) {
    throw new TypeError(`the element type "${elementType}" is none of ${ELEMENT_TYPES.join(", ")}`);
  }
  if (typeof text !== "string") throw unsupported(`base64 is a string, not ${kindOf(text)}`);
  const bytes = Buffer.from(text, "base64");
  // Buffer passes over what is not base64, and stops at the first padding.
  const again = bytes.toString("base64");
  if (text !== again && text !== again.replaceAll("=", "")) {
    throw unsupported("the text is not base64");
  }
  if (bytes.length % ARRAYS[elementType].BYTES_PER_ELEMENT !== 0) {
    throw unsupported(`the base64 holds ${bytes.length} bytes, which are not whole ${elementType}`);
  }
  return { data: arrayOf(elementType, bytes) as ArrayOf[E], elementType };
}
