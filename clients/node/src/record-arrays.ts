// The members of a record that travel as bytes, so that no number need be printed.
import { isTypedArray } from "node:util/types";
import { ARRAYS, elementCount, ownElementType } from "./arrays.js";
import { TensorwireError, unsupported } from "./errors.js";
import { type JoinedLabels, joined } from "./labels.js";
import { firstNoNumber, isLabelMap, isPlainObject, type Nest, nestOf } from "./nested.js";
import { KNOWN_KEYS } from "./options.js";
import { membersOf } from "./record-json.js";
import { checkedTensor, hasData, mappedCount } from "./tensors.js";
import type { TensorInput } from "./types.js";

/** It lies in the caller's memory. */
export interface RecordArray {
  nest: Nest;
  /** Its uint8 elements are binary data. */
  isBinary?: boolean;
  /** The items of axis 0 have labels, or indices, or neither. */
  labels?: JoinedLabels;
  indices?: ArrayLike<number>;
}

/** A map with only these keys may be one of Vespa's forms. */
const KEYS_OF_FORMS = ["type", "values", "cells", "blocks", "indices", "size"];

/** Gives nothing for a value that stays in the JSON, where its field's type says what it means. */
export function arrayIn(value: object): RecordArray | undefined {
  if (Buffer.isBuffer(value)) return { nest: vectorOf(value), isBinary: true };
  if (Array.isArray(value) || isTypedArray(value)) {
    const nest = evenNest(value);
    return nest && { nest };
  }
  if (describesTensor(value)) return tensorIn(value);
  if (!isLabelMap(value)) return undefined;
  const [labels, values] = membersOf(value);
  if (labels.every((label) => KEYS_OF_FORMS.includes(label))) return sparseIn(labels, values);
  const nest = evenNest(values);
  return nest && { nest, labels: joined(labels) };
}

function vectorOf(vector: NodeJS.TypedArray): Nest {
  return { elementType: ownElementType(vector), shape: [vector.length], vectors: [vector] };
}

/** Nothing for a list that is empty or ragged, or holds anything but numbers. */
function evenNest(list: unknown): Nest | undefined {
  if (isTypedArray(list)) return list.length > 0 ? vectorOf(list) : undefined;
  if (!Array.isArray(list)) return undefined;
  // A refusal is slow, so the usual ones are foreseen.
  const isFlat = typeof list[0] === "number";
  if (isFlat ? firstNoNumber(list) >= 0 : !(Array.isArray(list[0]) || isTypedArray(list[0])))
    return undefined;
  if (isFlat) return { elementType: "float64", shape: [list.length], vectors: [list] };
  try {
    const nest = nestOf(list);
    return nest.shape.includes(0) ? undefined : nest;
  } catch (error) {
    if (error instanceof TensorwireError) return undefined;
    throw error;
  }
}

function sparseIn(names: string[], members: unknown[]): RecordArray | undefined {
  const [indices, values] = ["indices", "values"].map((name) => members[names.indexOf(name)]);
  const nest = names.length === 2 && !Buffer.isBuffer(values) ? evenNest(values) : undefined;
  const isList = Array.isArray(indices) || (isTypedArray(indices) && !Buffer.isBuffer(indices));
  if (nest?.shape.length !== 1 || !isList || indices.length !== nest.shape[0]) return undefined;
  for (const index of indices)
    if (typeof index !== "number" || index >>> 0 !== index) return undefined;
  return { nest, indices: indices as ArrayLike<number> };
}

/** An object that has other members beside `data` is a struct or a map. */
function describesTensor(value: object): value is TensorInput {
  if (!hasData(value) || !(Array.isArray(value.data) || isTypedArray(value.data))) return false;
  if (!isPlainObject(value)) return "dims" in value || "shape" in value;
  return Object.keys(value).every((key) => KNOWN_KEYS.tensor.includes(key));
}

function tensorIn(input: TensorInput): RecordArray {
  const tensor = checkedTensor(input, undefined);
  const { bytes, elementType, labels, type, indexedDimensions, mappedDimensions } = tensor;
  const Elements = ARRAYS[elementType] as Float64ArrayConstructor;
  const count = bytes.length / Elements.BYTES_PER_ELEMENT;
  const shape = tensor.shape.length > 0 ? tensor.shape : [count];
  if (!Number.isInteger(count) || elementCount(shape) !== count) {
    throw unsupported(`${bytes.length} bytes of ${elementType} do not fill the shape [${shape}]`);
  }
  if (labels.length > 0 && labels.length % (shape[0] as number) !== 0) {
    throw unsupported(`${labels.length} labels cannot be shared equally among ${shape[0]} blocks`);
  }
  // The names do not travel, so the server could not tell that their order is another.
  const indexed = indexedDimensions.length || (type ?? "").split("[").length - 1;
  if (indexed > 1 || mappedCount(type, mappedDimensions) > 1) {
    throw unsupported(
      "its dimensions must come in the order of the field's type, with no names or type",
    );
  }
  const { buffer, byteOffset } =
    bytes.byteOffset % Elements.BYTES_PER_ELEMENT === 0 ? bytes : new Uint8Array(bytes);
  const nest = { elementType, shape, vectors: [new Elements(buffer, byteOffset, count)] };
  return labels.length > 0 ? { nest, labels: tensor.joinedLabels } : { nest };
}
