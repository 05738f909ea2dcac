// Sends the parts of a list, so that each item ends as its own call would.
import { isGeneratorObject } from "node:util/types";
import type { Call } from "./call.js";
import {
  badReply,
  isAboutInput,
  isTooLarge,
  kindOf,
  TensorwireError,
  unsupported,
} from "./errors.js";
import { halving, inOrder } from "./flights.js";
import { checkedBy, type Job, type ListJob, type Outcome, run, type Sized } from "./jobs.js";
import { Cutter, type Part } from "./parts.js";

/**
 * Each input as an item, or as the reason why it cannot be one. A list is read at once, since its
 * caller may go on to empty it or fill it again. A generator may stand for more than memory holds.
 */
export function checkedItems<Item extends Sized>(
  job: Job<Item, unknown>,
  inputs: unknown,
): Iterable<Outcome<Item>> {
  if (!isList(inputs)) {
    throw unsupported(`give an array or another iterable of tensors, not ${kindOf(inputs)}`);
  }
  function itemOf(input: unknown): Outcome<Item> {
    try {
      return checkedBy(job, input);
    } catch (error) {
      if (!isAboutInput(error)) throw error;
      return error;
    }
  }
  function* each(list: Iterable<unknown>) {
    for (const input of list) yield itemOf(input);
  }
  return isGeneratorObject(inputs) ? each(inputs) : Array.from(inputs, itemOf);
}

/** A string iterates over characters, a typed array over numbers, and a map over its keys too. */
export function isList(inputs: unknown): inputs is Iterable<unknown> {
  if (typeof inputs !== "object" || inputs === null || !(Symbol.iterator in inputs)) return false;
  const isKeyed = "get" in inputs && "has" in inputs;
  return !isKeyed && !("codePointAt" in inputs) && !ArrayBuffer.isView(inputs);
}

/** Where the outcomes of a list go. What either method throws ends the call. */
export interface Taker<T> {
  /** Gets the outcome of each item that was sent, in order. */
  take(outcome: Outcome<T>, place: number): void;
  /** Hears at once of an input that cannot be sent, and says whether to go on to the next. */
  refuse(error: TensorwireError, place: number): boolean;
}

/** It rejects at an error that is no item's fault. */
export async function sendList<Item extends Sized, T>(
  call: Call,
  job: ListJob<Item, T>,
  items: Iterable<Outcome<Item>>,
  taker: Taker<T>,
): Promise<void> {
  const places: number[] = [];
  function* parts(): Generator<Part<Item>> {
    const cutter = new Cutter(job);
    let place = 0;
    for (const item of items) {
      if (item instanceof TensorwireError) {
        if (!taker.refuse(item, place++)) break;
      } else {
        places.push(place++);
        cutter.add(item);
        if (cutter.ready.length > 0) yield* cutter.ready.splice(0);
      }
    }
    cutter.end();
    yield* cutter.ready;
  }
  let taken = 0;
  for await (const outcomes of inOrder(parts(), (part) => send(call, job, part))) {
    for (const outcome of outcomes) taker.take(outcome, places[taken++] as number);
  }
}

async function send<Item extends Sized, T>(
  call: Call,
  job: ListJob<Item, T>,
  { way, items }: Part<Item>,
): Promise<Outcome<T>[]> {
  const alone = (place: number): Promise<Outcome<T>> =>
    run(call, job, items[place] as Item).catch((error) => {
      if (!isAboutInput(error)) throw error;
      return error;
    });
  if (way === "alone") return [await alone(0)];
  return halving(0, items.length, alone, (start, end) =>
    together(call, job, way, items.slice(start, end)),
  );
}

async function together<Item extends Sized, T>(
  call: Call,
  job: ListJob<Item, T>,
  way: "rows" | "batch",
  items: Item[],
): Promise<Outcome<T>[]> {
  const resend = (way: Part<Item>["way"], items: Item[]) => send(call, job, { way, items });
  let outcomes: Outcome<T>[];
  try {
    outcomes = await job[way](call, items);
  } catch (error) {
    // The header is at fault. In a batch each item learns what that means for it.
    if (way === "rows" && isAboutInput(error) && !isTooLarge(error)) return resend("batch", items);
    throw error;
  }
  if (outcomes.length !== items.length) {
    throw badReply(`${outcomes.length} results came for ${items.length} requests`);
  }

  async function redo(way: Part<Item>["way"], places: number[]): Promise<void> {
    const again = places.map((place) => items[place] as Item);
    const results = again.length > 0 ? await resend(way, again) : [];
    for (const [n, place] of places.entries()) outcomes[place] = results[n] as Outcome<T>;
  }

  const unlike: number[] = [];
  for (let place = 0; place < outcomes.length; place++) {
    const error = outcomes[place];
    if (!(error instanceof TensorwireError)) continue;
    // Either may be the fault of the item's neighbours.
    if (isTooLarge(error) || error.retryable) await redo("alone", [place]);
    else if (way === "rows" && error.reason === "TYPE_MISMATCH") unlike.push(place);
  }
  await redo("batch", unlike);
  return outcomes;
}
