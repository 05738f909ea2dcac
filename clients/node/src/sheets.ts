// A copy of the records that travel in one message: their JSON, and their arrays by column.

import { Bytes, giveBack } from "./buffers.js";
import { Column } from "./columns.js";
import { type TensorwireError, unreadable, unsupported } from "./errors.js";
import { nestBytes } from "./nested.js";
import { delimited, type Piece } from "./packing.js";
import { arrayIn, type RecordArray } from "./record-arrays.js";
import { asItSays, membersOf, recordJson, stringJson } from "./record-json.js";
import { MESSAGE_BYTES, MESSAGE_ROWS } from "./sizes.js";
import { bytesTag } from "./wire.js";

/** A record as it travels: a line of JSON, with a null for each of its arrays. */
export interface Row {
  line: string;
  arrays: [name: string, RecordArray][];
  /** In bytes: of the line, and of all. */
  lineSize: number;
  size: number;
  /** The cause of each `standIn` in the line. */
  faults: TensorwireError[];
}

/**
 * A bare word in the place of a value that cannot be written. The server refuses it with the row's
 * id and field, which only it knows, and passes over it if the member fills no field.
 */
export const standIn = (n: number) => `value${n}unsendable`;

function faultOf(what: string, thrown: unknown): TensorwireError {
  const { message, cause } = unreadable(thrown);
  return unsupported(`${what} cannot be sent: ${message}`, cause);
}

export function rowOf(record: unknown): Row {
  const row: Row = { line: "", arrays: [], lineSize: 0, size: 0, faults: [] };
  try {
    const [names, values] = membersOf(asItSays(record));
    for (let n = 0; n < names.length; n++) {
      if (values[n] === undefined) continue;
      const name = names[n] as string;
      row.line += `${row.line ? "," : "{"}${stringJson(name)}:${memberJson(row, name, values[n])}`;
    }
    row.line += row.line ? "}\n" : "{}\n";
  } catch (thrown) {
    Object.assign(row, {
      line: `${standIn(0)}\n`,
      arrays: [],
      size: 0,
      faults: [faultOf("the record", thrown)],
    });
  }
  row.lineSize = Buffer.byteLength(row.line);
  row.size += row.lineSize;
  return row;
}

function memberJson(row: Row, name: string, given: unknown): string {
  try {
    const value = asItSays(given);
    const array = typeof value === "object" && value !== null ? arrayIn(value) : undefined;
    if (!array) return recordJson(value);
    const { nest, labels, indices } = array;
    // A label's length takes a byte or more.
    row.size +=
      nestBytes(nest) + (labels ? labels.size + labels.labels.length : 4 * (indices?.length ?? 0));
    row.arrays.push([name, array]);
    return "null";
  } catch (thrown) {
    const fault = faultOf(`the member ${JSON.stringify(name)}`, thrown);
    return standIn(row.faults.push(fault) - 1);
  }
}

export class Sheet {
  size = 0;
  /** Those of the records that have any, by their row. */
  readonly faults = new Map<number, TensorwireError[]>();
  readonly #lines = new Bytes();
  /** Where each line starts, and where all end. */
  readonly #starts = [0];
  readonly #columns: Column[] = [];

  constructor(readonly firstRow: number) {}

  get count(): number {
    return this.#starts.length - 1;
  }

  add({ line, lineSize, arrays, size, faults }: Row): this {
    if (faults.length > 0) this.faults.set(this.firstRow + this.count, faults);
    for (const [name, array] of arrays) {
      let column = this.#columns.find((each) => each.takes(name, array));
      if (!column) {
        column = new Column(name, array);
        this.#columns.push(column);
      }
      column.add(this.count, array);
    }
    this.#lines.addText(line, lineSize);
    this.#starts.push(this.#lines.length);
    this.size += size;
    return this;
  }

  /** The records from `start` up to `end`, as two fields of a request. */
  cut(start: number, end: number, request: { type: object }, linesField: string): Piece[] {
    return [
      ...delimited(bytesTag(request, linesField), [
        this.#lines.cut(this.#starts[start], this.#starts[end]),
      ]),
      ...this.#columns.flatMap((column) =>
        delimited(bytesTag(request, "columns"), column.cut(start, end)),
      ),
    ];
  }

  /** It cannot be sent after this. */
  release(): void {
    giveBack(this.#lines.buffer);
    for (const column of this.#columns) column.release();
  }
}

/** Cuts records into messages. There is always one, so that a wrong mapping is noticed. */
class SheetCutter {
  open = new Sheet(0);

  /** Returns the sheet that the record does not fit in, if it does not. */
  add(record: unknown): Sheet | undefined {
    const [row, last] = [rowOf(record), this.open];
    const isFull =
      last.count === MESSAGE_ROWS || (last.count > 0 && last.size + row.size > MESSAGE_BYTES);
    if (isFull) this.open = new Sheet(last.firstRow + last.count);
    this.open.add(row);
    return isFull ? last : undefined;
  }
}

export function* sheetsOf(records: Iterable<unknown>): Generator<Sheet> {
  const cutter = new SheetCutter();
  for (const record of records) {
    const full = cutter.add(record);
    if (full) yield full;
  }
  yield cutter.open;
}

/** Apart from `sheetsOf`, since a promise for each record would cost more than its JSON does. */
export async function* sheetsOfAsync(records: AsyncIterable<unknown>): AsyncGenerator<Sheet> {
  const cutter = new SheetCutter();
  for await (const record of records) {
    const full = cutter.add(record);
    if (full) yield full;
  }
  yield cutter.open;
}
