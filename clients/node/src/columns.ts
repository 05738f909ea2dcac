// The arrays that the records of a message have under one name, with one element type and shape.
import { Bytes, giveBack } from "./buffers.js";
import { PackedLabels } from "./labels.js";
import { wireElementType } from "./messages.js";
import { fill, nestBytes } from "./nested.js";
import { delimited, type Piece } from "./packing.js";
import type { RecordArray } from "./record-arrays.js";
import { bytesTag, column } from "./wire.js";

const [DATA, TEXT, LENGTHS, NUMBERS] = ["data", "labelText", "labelLengths", "labelNumbers"].map(
  (name) => bytesTag(column, name),
) as [number, number, number, number];

/** What the arrays of a column share, beside their name and their further axes. */
function kindOf({
  nest,
  isBinary,
  labels,
  indices,
}: RecordArray): [elementType: string, labelsPerItem: number] {
  return [
    isBinary ? "" : nest.elementType,
    indices ? -1 : labels ? labels.labels.length / (nest.shape[0] as number) : 0,
  ];
}

export class Column {
  readonly #name: string;
  readonly #model: RecordArray["nest"]["shape"];
  readonly #elementType;
  readonly #kind: ReturnType<typeof kindOf>;
  readonly #rows: number[] = [];
  readonly #lengths: number[] = [];
  readonly #data = new Bytes();
  readonly #labels = new PackedLabels();
  /** Where each array starts in the data, the labels' text and their lengths, and where all end. */
  readonly #starts: [data: number, text: number, lengths: number][] = [[0, 0, 0]];

  constructor(name: string, first: RecordArray) {
    this.#name = name;
    this.#model = first.nest.shape;
    this.#elementType = first.isBinary ? undefined : wireElementType(first.nest.elementType);
    this.#kind = kindOf(first);
  }

  takes(name: string, array: RecordArray): boolean {
    if (name !== this.#name) return false;
    const [{ shape }, kind] = [array.nest, kindOf(array)];
    return (
      kind[0] === this.#kind[0] &&
      kind[1] === this.#kind[1] &&
      shape.length === this.#model.length &&
      shape.every((size, axis) => axis === 0 || size === this.#model[axis])
    );
  }

  add(row: number, { nest, labels, indices }: RecordArray): void {
    const start = this.#data.extend(nestBytes(nest));
    fill(nest, this.#data.buffer, start);
    if (labels) this.#labels.add(labels);
    if (indices) this.#labels.lengths.addVarints(indices);
    this.#rows.push(row);
    this.#lengths.push(nest.shape[0] as number);
    this.#starts.push([this.#data.length, this.#labels.text.length, this.#labels.lengths.length]);
  }

  /** The message for the records from `start` up to `end`, or nothing if they have no array here. */
  cut(start: number, end: number): Piece[] {
    const [first, last] = [start, end].map(
      (row) => this.#rows.findLastIndex((own) => own < row) + 1,
    ) as [number, number];
    if (first === last) return [];
    const [from, to] = [this.#starts[first], this.#starts[last]] as [number[], number[]];
    const head = column.serialize({
      name: this.#name,
      elementType: this.#elementType,
      rows:
        last - first < end - start ? this.#rows.slice(first, last).map((row) => row - start) : [],
      lengths: this.#lengths.slice(first, last),
      shape: this.#model.slice(1),
    });
    return [
      head,
      ...delimited(DATA, [this.#data.cut(from[0], to[0])]),
      ...delimited(TEXT, [this.#labels.text.cut(from[1], to[1])]),
      ...delimited(this.#kind[1] < 0 ? NUMBERS : LENGTHS, [
        this.#labels.lengths.cut(from[2], to[2]),
      ]),
    ];
  }

  release(): void {
    for (const { buffer } of [this.#data, this.#labels.text, this.#labels.lengths])
      giveBack(buffer);
  }
}
