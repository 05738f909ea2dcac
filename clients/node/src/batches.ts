// Batches, in which a bad item fails alone.
import type { Call } from "./call.js";
import { TensorwireError } from "./errors.js";
import type { ListJob, Outcome, Sized } from "./jobs.js";
import { checkedItems, sendList } from "./lists.js";

export async function runBatch<Item extends Sized, T, Result>(
  call: Call,
  job: ListJob<Item, T>,
  inputs: unknown,
  resultOf: (value: T) => Result,
): Promise<Outcome<Result>[]> {
  const results: Outcome<Result>[] = [];
  await sendList(call, job, checkedItems(job, inputs), {
    take(outcome, place) {
      results[place] = outcome instanceof TensorwireError ? outcome : resultOf(outcome);
    },
    refuse(error, place) {
      results[place] = error;
      return true;
    },
  });
  return results;
}
