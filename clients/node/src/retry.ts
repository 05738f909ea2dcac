// Whether, and when, a request is sent again.
import { status } from "@grpc/grpc-js";
import { TensorwireError } from "./errors.js";
import type { Retry } from "./types.js";

/** Enough to outlast a restart, and few enough that an absent server fails within seconds. */
const UNAVAILABLE_ATTEMPTS = 7;
/** For a call with no deadline. An overloaded server is working, so its queue will move. */
const OVERLOAD_PATIENCE_MS = 5 * 60_000;

export function retryPolicy({ attempts, backoffMs = 100, maxBackoffMs = 2000 }: Partial<Retry>) {
  if (!((attempts ?? 1) >= 1 && backoffMs >= 0 && maxBackoffMs >= 0)) {
    throw new RangeError("retry needs one attempt or more, and no negative pause");
  }
  return { attempts: attempts ?? undefined, backoffMs, maxBackoffMs };
}

/** The failed attempts of one request. */
export class Attempts {
  readonly #policy: Retry;
  #giveUpAt: number;
  #backoffMs: number;
  #failed = 0;
  #unavailableInARow = 0;

  constructor(policy: Retry, deadline: number) {
    this.#policy = policy;
    this.#giveUpAt = deadline;
    this.#backoffMs = policy.backoffMs;
  }

  /** The milliseconds until the next attempt, or undefined if this failure is the last. */
  pauseAfter(error: unknown): number | undefined {
    if (!(error instanceof TensorwireError && error.retryable)) return undefined;
    const { attempts, maxBackoffMs } = this.#policy;
    this.#failed++;
    this.#unavailableInARow = error.code === status.UNAVAILABLE ? this.#unavailableInARow + 1 : 0;
    if (attempts === undefined) {
      if (this.#unavailableInARow >= UNAVAILABLE_ATTEMPTS) return undefined;
      if (this.#giveUpAt === Infinity) this.#giveUpAt = Date.now() + OVERLOAD_PATIENCE_MS;
    } else if (this.#failed >= attempts) {
      return undefined;
    }
    const backoffMs = Math.min(this.#backoffMs, maxBackoffMs);
    this.#backoffMs = 2 * backoffMs;
    // The jitter keeps clients that were refused together from coming back together.
    const pause = Math.max(backoffMs, error.retryAfterMs ?? 0) * (1 + Math.random() / 2);
    // The cause tells the caller more than a deadline error would after one last wait.
    return Date.now() + pause < this.#giveUpAt ? pause : undefined;
  }
}
