// From the arrays that people hold to checked bytes with their layout.
import { isTypedArray } from "node:util/types";
import { ARRAYS, checked, ELEMENT_TYPES, elementCount } from "./arrays.js";
import { Copies } from "./copies.js";
import { kindOf, unsupported } from "./errors.js";
import { type JoinedLabels, joined, LABEL_RULE, labelText } from "./labels.js";
import {
  fill,
  isLabelMap,
  isPlainObject,
  labelledNest,
  type Nest,
  nestBytes,
  nestOf,
} from "./nested.js";
import { KNOWN_KEYS } from "./options.js";
import type * as api from "./types.js";

export interface CheckedLayout extends Required<api.Layout> {
  labels: readonly string[];
}

/** An array that can be sent without changing what it says. */
export interface CheckedTensor extends CheckedLayout {
  bytes: Uint8Array;
  joinedLabels: JoinedLabels;
  /** The call's, or else the tensor's own. */
  type: string | undefined;
  /** The bytes of the elements and of the labels' text. */
  size: number;
}

const NONE: readonly string[] = Object.freeze([]);

/** With no `copies`, it may lie in the caller's memory. */
export function checkedTensor(
  input: unknown,
  callType: string | undefined,
  copies?: Copies,
): CheckedTensor {
  const isDescribed = hasData(input);
  const fields: api.TensorInput = isDescribed ? fieldsOf(input) : { data: input as api.Elements };
  const type = callType ?? fields.type ?? fields.cellType;
  let { data, shape } = fields as { data: unknown; shape?: readonly number[] };
  let nest: Nest | undefined;
  let ownLabels: string[] | undefined;
  if (!isDescribed && isLabelMap(input)) {
    [nest, ownLabels] = labelledNest(input, mappedCount(type, NONE));
  } else if (Array.isArray(data)) {
    nest = nestOf(data);
  }
  if (nest) {
    if (shape && nest.shape.length > 1 && !sameList(shape, nest.shape)) {
      throw unsupported(`the arrays are nested as [${nest.shape}], which is not the shape given`);
    }
    if (nest.shape.length > 1) shape = nest.shape;
    data = fill(nest, (copies ?? new Copies()).room(nestBytes(nest)));
  }
  const { bytes, elementType } = checked(data, fields.elementType ?? nest?.elementType);
  const count = Math.ceil(bytes.length / ARRAYS[elementType].BYTES_PER_ELEMENT);
  // With no block to show the size of one, the shape of a mixed tensor is left to its type.
  shape ??= count === 0 && type?.includes("{") && type.includes("[") ? [] : [count];
  // Spreading `fields` would take longer than all the rest.
  const { indexedDimensions, mappedDimensions, labels } = fields;
  const layout = checkedLayout({ shape, elementType, indexedDimensions, mappedDimensions, labels });
  if (ownLabels) layout.labels = ownLabels;
  return tensorOf(layout, nest || !copies ? bytes : copies.of(bytes), type);
}

function tensorOf(layout: CheckedLayout, bytes: Uint8Array, type?: string): CheckedTensor {
  const { shape, elementType, indexedDimensions, mappedDimensions, labels } = layout;
  const joinedLabels = joined(labels);
  const size = bytes.length + joinedLabels.size;
  return {
    shape,
    elementType,
    indexedDimensions,
    mappedDimensions,
    labels,
    joinedLabels,
    bytes,
    type,
    size,
  };
}

/** A row for each step along axis 0, in the same memory. */
export function* unstacked(stacked: CheckedTensor): Generator<CheckedTensor> {
  const { bytes, labels, type, elementType, indexedDimensions, mappedDimensions } = stacked;
  const [count, ...shape] = stacked.shape;
  if (count === undefined || !fillsShape(stacked)) {
    const problem = `${bytes.length} bytes of ${elementType} do not fill the shape`;
    throw unsupported(`${problem} [${stacked.shape}], whose axis 0 must count the rows`);
  }
  if (labels.length > 0 && labels.length % count !== 0) {
    throw unsupported(`${labels.length} labels cannot be shared equally among ${count} rows`);
  }
  const [rowBytes, rowLabels] = [bytes.length / count, labels.length / count];
  const { buffer, byteOffset } = bytes;
  for (let row = 0; row < count; row++) {
    const own = rowLabels > 0 ? labels.slice(row * rowLabels, (row + 1) * rowLabels) : NONE;
    const layout = { shape, elementType, indexedDimensions, mappedDimensions, labels: own };
    yield tensorOf(layout, new Uint8Array(buffer, byteOffset + row * rowBytes, rowBytes), type);
  }
}

/** Whether `data` holds this object's elements. In a map from labels, it is only one of them. */
export function hasData(input: unknown): input is api.TensorInput {
  if (typeof input !== "object" || input === null || !("data" in input)) return false;
  return typeof input.data !== "number" && !isLabelMap(input.data);
}

function fieldsOf(input: api.TensorInput): api.TensorInput {
  const { data, dims, shape, type, cellType, labels, indexedDimensions, mappedDimensions } = input;
  // The tensor classes of onnxruntime and transformers.js have private fields of their own.
  const keys = dims === undefined || isPlainObject(input) ? Object.keys(input) : [];
  const unknown = keys.find((key) => !KNOWN_KEYS.tensor.includes(key));
  if (unknown !== undefined) {
    const known = KNOWN_KEYS.tensor.join(", ");
    throw unsupported(`a tensor has no "${unknown}"; it has ${known}. If it is a label, use a Map`);
  }
  if (dims !== undefined && shape !== undefined) throw unsupported("give shape or dims, not both");
  if (typeof (type ?? cellType ?? "") !== "string") throw unsupported("a type must be a string");
  // Beside `dims`, a type that is not Vespa's is onnxruntime's name for the elements.
  const namesElements = dims !== undefined && type != null && !type.includes("tensor");
  const elementType = input.elementType ?? (namesElements ? (type as api.ElementType) : undefined);
  if (elementType !== undefined && !ELEMENT_TYPES.includes(elementType)) {
    throw unsupported(`the element type "${elementType}" is none of ${ELEMENT_TYPES.join(", ")}`);
  }
  return {
    data,
    shape: shape ?? dims,
    labels,
    indexedDimensions,
    mappedDimensions,
    elementType,
    cellType,
    type: namesElements ? undefined : type,
  };
}

/** A copy, which the caller cannot change under a call. */
export function checkedLayout(layout: api.Layout): CheckedLayout {
  const { shape, elementType, indexedDimensions, mappedDimensions, labels } = layout;
  const isSize = (size: number) => Number.isInteger(size) && size >= 0 && size < 2 ** 32;
  // Spreading turns a hole, which `every` would pass over, into undefined.
  const sizes = Array.isArray(shape) ? [...shape] : undefined;
  if (!sizes?.every(isSize)) {
    throw unsupported("the shape must be an array of whole numbers below 2^32");
  }
  return {
    shape: sizes,
    elementType,
    indexedDimensions: texts("indexedDimensions", indexedDimensions),
    mappedDimensions: texts("mappedDimensions", mappedDimensions),
    labels: texts("labels", labels),
  };
}

function texts(field: string, given: unknown): readonly string[] {
  if (given === undefined) return NONE;
  if (!Array.isArray(given) && !isTypedArray(given)) {
    throw unsupported(`${field} must be an array of strings, not ${kindOf(given)}`);
  }
  return Array.from(given as ArrayLike<unknown>, (value, i) => {
    const text = labelText(value);
    if (text === undefined) throw unsupported(`${field}[${i}] is not ${LABEL_RULE}`);
    return text;
  });
}

export function fillsShape({ bytes, shape, elementType }: CheckedTensor): boolean {
  return bytes.length === elementCount(shape) * ARRAYS[elementType].BYTES_PER_ELEMENT;
}

/** In a type, only mapped dimensions have braces. */
export function mappedCount(type: string | undefined, names: readonly string[]): number {
  return names.length || (type?.includes("{") ? type.split("{").length - 1 : 0);
}

export function sameList<T>(a: readonly T[], b: readonly T[]): boolean {
  return a === b || (a.length === b.length && a.every((item, i) => item === b[i]));
}
