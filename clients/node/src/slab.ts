// The rows of one tensor, which lie side by side and need no object each to be sent.
import { unsupported } from "./errors.js";
import type { Items } from "./jobs.js";
import type { Part } from "./parts.js";
import { MESSAGE_BYTES, MESSAGE_ROWS } from "./sizes.js";
import { type CheckedTensor, fillsShape, tensorOf } from "./tensors.js";

export class Slab implements Items<CheckedTensor> {
  readonly length: number;
  /** Those of all rows. */
  readonly bytes: Uint8Array;
  readonly #stacked: CheckedTensor;
  readonly #rowShape: readonly number[];

  /** A row is each step along axis 0. */
  constructor(stacked: CheckedTensor) {
    const { bytes, labels } = stacked;
    const [count, ...shape] = stacked.shape;
    if (count === undefined || !fillsShape(stacked)) {
      const problem = `${bytes.length} bytes of ${stacked.elementType} do not fill the shape`;
      throw unsupported(`${problem} [${stacked.shape}], whose axis 0 must count the rows`);
    }
    if (labels.length > 0 && labels.length % count !== 0) {
      throw unsupported(`${labels.length} labels cannot be shared equally among ${count} rows`);
    }
    this.length = count;
    this.bytes = bytes;
    this.#stacked = stacked;
    this.#rowShape = shape;
  }

  at(row: number): CheckedTensor {
    return this.#cut(row, row + 1, this.#rowShape);
  }

  slice(start: number, end = this.length): Slab {
    return new Slab(this.#cut(start, end, [end - start, ...this.#rowShape]));
  }

  map<U>(change: (row: CheckedTensor) => U): U[] {
    return Array.from(this, change);
  }

  *[Symbol.iterator](): Generator<CheckedTensor> {
    for (let row = 0; row < this.length; row++) yield this.at(row);
  }

  /** Whether its rows are all of one size, and can share messages. */
  get isEven(): boolean {
    return this.length > 1 && this.#stacked.labels.length === 0 && this.at(0).size <= MESSAGE_BYTES;
  }

  /** The messages of one that is even. */
  *parts(): Generator<Part<CheckedTensor>> {
    const rows = Math.min(Math.floor(MESSAGE_BYTES / this.at(0).size), MESSAGE_ROWS);
    for (let start = 0; start < this.length; start += rows) {
      yield { way: "rows", items: this.slice(start, Math.min(start + rows, this.length)) };
    }
  }

  #cut(start: number, end: number, shape: readonly number[]): CheckedTensor {
    const { bytes, labels, type, elementType, indexedDimensions, mappedDimensions } = this.#stacked;
    const [rowBytes, rowLabels] = [bytes.length / this.length, labels.length / this.length];
    const own = labels.slice(start * rowLabels, end * rowLabels);
    return tensorOf(
      { shape, elementType, indexedDimensions, mappedDimensions, labels: own },
      bytes.subarray(start * rowBytes, end * rowBytes),
      type,
    );
  }
}
