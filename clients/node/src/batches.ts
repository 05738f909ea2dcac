// Batches of any length, cut into messages that fit.
import type { Call } from "./call.js";
import { isAboutInput, isTooLarge, TensorwireError, unsupported } from "./errors.js";
import { type Job, run, UNARY_BYTES } from "./jobs.js";
import type { ItemError } from "./wire.js";

/** Room for an item's type and names, or for the error that comes in its place. */
const ITEM_BYTES = 512;

interface Outcome<Reply> {
  response?: Reply | null;
  error?: ItemError | null;
}

export async function runBatch<Input, Request, Reply, T>(
  call: Call,
  inputs: Iterable<Input>,
  jobFor: (input: Input) => Job<Request, Reply, T>,
  rpc: (requests: Request[]) => Promise<{ results: Outcome<Reply>[] }>,
): Promise<(T | TensorwireError)[]> {
  if (typeof inputs === "string" || ArrayBuffer.isView(inputs)) {
    throw unsupported("a batch takes an array of tensors, not one tensor");
  }
  type Item = { place: number; job: Job<Request, Reply, T>; request: Request };
  const results: (T | TensorwireError)[] = [];

  /** A bad item fails alone. A lost server or a deadline fails the batch. */
  function fail(place: number, error: unknown): void {
    if (!isAboutInput(error)) throw error;
    results[place] = error;
  }

  async function settle(place: number, work: () => Promise<T>): Promise<void> {
    try {
      results[place] = await work();
    } catch (error) {
      fail(place, error);
    }
  }

  async function send(group: Item[]): Promise<void> {
    const [first, second] = group;
    if (!first) return;
    let outcomes: Outcome<Reply>[];
    try {
      outcomes = (await rpc(group.map((item) => item.request))).results;
    } catch (error) {
      if (!isTooLarge(error)) throw error;
      if (!second) return settle(first.place, () => first.job.streamed(call));
      await send(group.slice(0, group.length >> 1));
      return send(group.slice(group.length >> 1));
    }
    for (const [index, { place, job }] of group.entries()) {
      await settle(place, () => resultOf(call, job, outcomes[index] as Outcome<Reply>));
    }
  }

  let group: Item[] = [];
  let weight = 0;
  let count = 0;
  for (const input of inputs) {
    const place = count++;
    let job: Job<Request, Reply, T>;
    let request: Request | undefined;
    try {
      job = jobFor(input);
      request = job.weight <= UNARY_BYTES ? job.request() : undefined;
    } catch (error) {
      fail(place, error);
      continue;
    }
    if (request === undefined) {
      await settle(place, () => job.streamed(call));
      continue;
    }
    if (weight + job.weight > UNARY_BYTES) {
      await send(group);
      group = [];
      weight = 0;
    }
    group.push({ place, job, request });
    weight += job.weight + ITEM_BYTES;
  }
  await send(group);
  return results;
}

async function resultOf<Request, Reply, T>(
  call: Call,
  job: Job<Request, Reply, T>,
  outcome: Outcome<Reply>,
): Promise<T> {
  if (outcome.response) return job.result(outcome.response);
  const { code, reason, message } = outcome.error as ItemError;
  const error = new TensorwireError(code, reason, message);
  // That may be the fault of the item's neighbours, so it gets a call of its own.
  if (isTooLarge(error)) return run(call, job);
  throw error;
}
