// Rows, which all have one type, and end at the first bad one.
import { status } from "@grpc/grpc-js";
import { allocate } from "./arrays.js";
import type { Call } from "./call.js";
import type { AnyTensor, Cells } from "./decoding.js";
import type { CheckedEncoded } from "./encoded.js";
import { encodeJob, rowLength, type Written } from "./encoding.js";
import { inRow, TensorwireError } from "./errors.js";
import { checkedBy, type Job, type ListJob, type Outcome, run, type Sized } from "./jobs.js";
import { checkedItems, sendList, type Taker } from "./lists.js";
import { decodeListJob } from "./parsed-vectors.js";
import { type CheckedTensor, hasData, mappedCount, unstacked } from "./tensors.js";
import type * as api from "./types.js";

export async function encodeRows(
  call: Call,
  rows: unknown,
  options: api.EncodeOptions<api.OutputFormat>,
) {
  const job = encodeJob(options);
  const items = hasData(rows) ? unstacked(checkedBy(job, rows)) : checkedItems(job, rows);
  const values: Written["value"][] = [];
  const take = ofOneType<Written>(
    (row) => row.type,
    (row) => values.push(row.value),
  );
  await eachRow(call, job, ...ofOneLength(items, take));
  return values;
}

/** `packBits` pads and `truncate` cuts, so the server may take rows of several lengths. */
function ofOneLength<T>(rows: Iterable<Outcome<CheckedTensor>>, take: Taker<T>["take"]) {
  let odd: { place: number; error: TensorwireError } | undefined;
  function* measured() {
    let first: number | undefined;
    let place = 0;
    for (const row of rows) {
      const length = row instanceof TensorwireError ? undefined : rowLength(row);
      first ??= length;
      if (length !== undefined && length !== first) {
        odd ??= {
          place,
          error: unlike(`its length is ${length}, but the rows before it have ${first}`),
        };
      }
      place++;
      yield row;
    }
  }
  const takeEven: Taker<T>["take"] = (row, place) => {
    // The row's own error comes first.
    take(row, place);
    if (place === odd?.place) throw inRow(odd.error, place);
  };
  return [measured(), takeEven] as const;
}

export async function decodeRows(
  call: Call,
  rows: unknown,
  options: api.DecodeOptions,
): Promise<AnyTensor | AnyTensor[]> {
  const job = decodeListJob(options);
  const { type, elementType } = options;
  const items = checkedItems(job, rows);
  const tensors: AnyTensor[] = [];
  let stack: Stack | undefined;
  const typeOf = (row: Cells) => row.header.type;
  const take = ofOneType(typeOf, (row) => {
    if (row.header.mappedDimensions.length > 0) {
      tensors.push(job.tensorOf(row));
    } else {
      stack ??= new Stack(row.header, Array.isArray(items) ? items.length : 1);
      stack.push(row.bytes);
    }
  });
  await eachRow(call, job, items, take);
  if (stack) return job.tensorOf(stack.cells());
  if (tensors.length > 0 || mappedCount(type, []) > 0) return tensors;
  return job.tensorOf(
    new Stack(await headerForNoRows(call, job, { type, elementType }), 0).cells(),
  );
}

/** Learns the axes from a tensor with no cells listed, so that only the server reads types. */
async function headerForNoRows(
  call: Call,
  job: Omit<Job<CheckedEncoded, Cells>, "check">,
  { type = "", elementType = "float64" }: api.DecodeOptions,
): Promise<api.TensorHeader> {
  if (type === "" || type.includes("[]")) {
    const names = { indexedDimensions: [], mappedDimensions: [], labels: [] };
    return { ...names, shape: [], elementType, type, cellType: "double" };
  }
  const data = '{"cells":[]}';
  return (await run(call, job, { data, format: "json", size: data.length })).header;
}

async function eachRow<Item extends Sized, T>(
  call: Call,
  job: ListJob<Item, T>,
  items: Iterable<Outcome<Item>>,
  take: Taker<T>["take"],
): Promise<void> {
  // A row that cannot be sent is the first bad one only if all before it turn out good.
  let unsent: TensorwireError | undefined;
  await sendList(call, job, items, {
    take,
    refuse(error, place) {
      unsent = inRow(error, place);
      return false;
    },
  });
  if (unsent) throw unsent;
}

/** Throws at the first row that has failed, or is of another type than row 0. */
function ofOneType<T>(typeOf: (row: T) => string, take: (row: T) => void): Taker<T>["take"] {
  let firstType: string | undefined;
  return (row, place) => {
    if (row instanceof TensorwireError) throw inRow(row, place);
    firstType ??= typeOf(row);
    if (typeOf(row) !== firstType) {
      throw inRow(unlike(`found ${typeOf(row)}, but row 0 is ${firstType}`), place);
    }
    take(row);
  };
}

function unlike(problem: string): TensorwireError {
  const message = `${problem}; tensors that differ go in a batch`;
  return new TensorwireError(status.INVALID_ARGUMENT, "TYPE_MISMATCH", message);
}

/** Dense rows of one type, one after the other. */
class Stack {
  readonly #header: api.TensorHeader;
  readonly #expectedRows: number;
  #bytes = allocate(0);
  #filled = 0;
  #rows = 0;

  constructor(header: api.TensorHeader, expectedRows: number) {
    this.#header = header;
    this.#expectedRows = expectedRows;
  }

  push(row: Uint8Array): void {
    if (this.#filled + row.length > this.#bytes.length) {
      const larger = allocate(Math.max(this.#expectedRows, 2 * this.#rows) * row.length);
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    this.#bytes.set(row, this.#filled);
    this.#filled += row.length;
    this.#rows++;
  }

  cells(): Cells {
    const header = { ...this.#header, shape: [this.#rows, ...this.#header.shape] };
    return { header, bytes: this.#bytes.subarray(0, this.#filled) };
  }
}
