// The work of one call on tensors in memory, and its choice between a unary RPC and a stream.
import type { Call } from "./call.js";
import { fromItem, isTooLarge, type TensorwireError, unreadable } from "./errors.js";
import { UNARY_BYTES } from "./sizes.js";
import type { ItemError, RowError } from "./wire.js";

export interface Sized {
  /** An item's input in bytes. */
  size: number;
}

export type Outcome<T> = T | TensorwireError;

export interface Job<Item extends Sized, T> {
  /** The item shares no memory with the input. Throws for what cannot be sent as it is. */
  check(input: unknown): Item;
  unary(call: Call, item: Item): Promise<T>;
  streamed(call: Call, item: Item): Promise<T>;
}

/** A job whose items can also travel together. */
export interface ListJob<Item extends Sized, T> extends Job<Item, T> {
  /** Whether a row would say all that the item's own request says. */
  fitsRow(item: Item): boolean;
  /** Whether two items that fit rows can have the same header. */
  alike(a: Item, b: Item): boolean;
  rows(call: Call, items: readonly Item[]): Promise<Outcome<T>[]>;
  batch(call: Call, items: readonly Item[]): Promise<Outcome<T>[]>;
}

/** Whatever the input throws while it is read is its own fault. */
export function checkedBy<Item extends Sized>(
  job: Pick<Job<Item, unknown>, "check">,
  input: unknown,
): Item {
  try {
    return job.check(input);
  } catch (thrown) {
    throw unreadable(thrown);
  }
}

export async function run<Item extends Sized, T>(
  call: Call,
  job: Omit<Job<Item, T>, "check">,
  item: Item,
): Promise<T> {
  if (item.size <= UNARY_BYTES) {
    try {
      return await job.unary(call, item);
    } catch (error) {
      if (!isTooLarge(error)) throw error;
    }
  }
  return job.streamed(call, item);
}

export function batchOutcomes<Reply, T>(
  call: Call,
  results: { response?: Reply | null; error?: ItemError | null }[],
  resultOf: (reply: Reply) => T,
): Outcome<T>[] {
  return results.map(({ response, error }) =>
    response ? resultOf(response) : fromItem(error as ItemError, call.purpose),
  );
}

/** `resultOf` gets the rows that did not fail, in order. */
export function rowOutcomes<T>(
  call: Call,
  count: number,
  errors: RowError[],
  resultOf: (row: number) => T,
): Outcome<T>[] {
  const failed = new Map(errors.map(({ row, error }) => [row, error]));
  const outcomes: Outcome<T>[] = [];
  for (let row = 0; row < count; row++) {
    const error = failed.get(row);
    outcomes.push(error ? fromItem(error, call.purpose) : resultOf(row));
  }
  return outcomes;
}
