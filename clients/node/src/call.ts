// One call of the client: its RPCs, and the deadline, cancellation and retries that they share.
import { Readable, type Writable, finished as watch } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import * as grpc from "@grpc/grpc-js";
import { fromStatus, TensorwireError } from "./errors.js";
import type { CallOptions, Chunks, Metadata, Retry, Source } from "./types.js";

// A longer timer would fire at once.
const MAX_TIMER_MS = 2 ** 31 - 1;
// A busy server may refuse a stream after its first replies, and once a destination has those there
// can be no retry. So this much output is held back.
const HELD_BYTES = 1024 * 1024;

export interface Connection {
  client: grpc.Client;
  timeoutMs: number;
  retry: Retry;
  metadata: Metadata;
}

interface Method<Request, Reply> {
  path: string;
  requestSerialize(request: Request): Buffer;
  responseDeserialize(bytes: Buffer): Reply;
}

export type Write = (chunk: Buffer) => Promise<void>;

export class Call {
  readonly #connection: Connection;
  readonly #deadline: number;
  readonly #metadata = new grpc.Metadata();
  readonly #abort = new AbortController();
  #held: Buffer[] = [];
  #heldBytes = 0;
  #written = false;

  private constructor(connection: Connection, options: CallOptions) {
    const timeoutMs = options.timeoutMs ?? connection.timeoutMs;
    if (typeof timeoutMs !== "number" || Number.isNaN(timeoutMs)) {
      throw new TypeError(`timeoutMs must be a number, not ${timeoutMs}`);
    }
    this.#connection = connection;
    this.#deadline = timeoutMs > MAX_TIMER_MS ? Infinity : Date.now() + Math.max(timeoutMs, 0);
    for (const [key, value] of Object.entries({ ...connection.metadata, ...options.metadata })) {
      this.#metadata.set(key, value);
    }
  }

  static async run<T>(
    connection: Connection,
    options: CallOptions,
    work: (call: Call) => Promise<T>,
  ): Promise<T> {
    const { signal } = options;
    signal?.throwIfAborted();
    const call = new Call(connection, options);
    const cancel = () => call.#abort.abort(signal?.reason);
    signal?.addEventListener("abort", cancel);
    // Each RPC has the same deadline, but cannot end a wait for the destination.
    const expire = () =>
      call.#abort.abort(
        new TensorwireError(grpc.status.DEADLINE_EXCEEDED, "", "Deadline exceeded"),
      );
    const timer =
      call.#deadline === Infinity ? undefined : setTimeout(expire, call.#deadline - Date.now());
    try {
      return await work(call);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  }

  unary<Request, Reply>(method: Method<Request, Reply>, request: Request): Promise<Reply> {
    return this.#retrying(true, async () => {
      let rpc: grpc.ClientUnaryCall | undefined;
      try {
        return await this.#unlessAborted<Reply>((resolve, reject) => {
          rpc = this.#connection.client.makeUnaryRequest(
            method.path,
            method.requestSerialize,
            method.responseDeserialize,
            request,
            this.#metadata,
            { deadline: this.#deadline },
            (error, reply) => (error ? reject(fromStatus(error)) : resolve(reply as Reply)),
          );
        });
      } finally {
        if (this.#abort.signal.aborted) rpc?.cancel();
      }
    });
  }

  /** Sends while it receives. `receive` starts afresh with each attempt. */
  stream<Request, Reply, T>(
    method: Method<Request, Reply>,
    source: Source,
    frame: (chunks: Chunks) => AsyncIterable<Request>,
    receive: (replies: AsyncIterable<Reply>) => Promise<T>,
  ): Promise<T> {
    const replayable = typeof source === "function";
    return this.#retrying(replayable, async () => {
      this.#abort.signal.throwIfAborted();
      const chunks = replayable ? source() : source;
      holdErrors(chunks);
      const rpc = this.#connection.client.makeBidiStreamRequest(
        method.path,
        method.requestSerialize,
        method.responseDeserialize,
        this.#metadata,
        { deadline: this.#deadline },
      );
      try {
        return await this.#unlessAborted<T>((resolve, reject) => {
          // Replies also end when the RPC fails, so only its status says that they are whole.
          const whole = new Promise((ok) => {
            rpc.on("status", (end) => end.code === grpc.status.OK && ok(end));
          });
          rpc.on("error", (error: Error | grpc.ServiceError) =>
            reject("metadata" in error ? fromStatus(error) : error),
          );
          send(frame(chunks), rpc).catch(reject);
          Promise.all([receive(rpc), whole]).then(([result]) => resolve(result), reject);
        });
      } finally {
        rpc.cancel();
        rpc.destroy();
        release(chunks);
      }
    });
  }

  /** Runs work that writes to a caller's stream. After the first write nothing is retried. */
  async writing<T>(
    destination: Writable,
    end: boolean,
    work: (write: Write) => Promise<T>,
  ): Promise<T> {
    const unwatch = watch(destination, { readable: false }, (error) => {
      if (error) this.#abort.abort(error);
    });
    const flush = async () => {
      this.#written = true;
      for (const chunk of this.#held.splice(0)) {
        await this.#unlessAborted((resolve, reject) => {
          destination.write(chunk, (error) => (error ? reject(error) : resolve()));
        });
      }
    };
    try {
      const result = await work(async (chunk) => {
        this.#held.push(chunk);
        this.#heldBytes += chunk.length;
        if (this.#heldBytes >= HELD_BYTES) await flush();
      });
      await flush();
      if (end) {
        await this.#unlessAborted((resolve, reject) => {
          finished(destination.end(), { readable: false }).then(resolve, reject);
        });
      }
      return result;
    } finally {
      // A stream that has failed may be yet to emit its error, which the caller now has.
      if (!destination.errored) unwatch();
    }
  }

  async #retrying<T>(replayable: boolean, attempt: () => Promise<T>): Promise<T> {
    const { attempts, backoffMs, maxBackoffMs } = this.#connection.retry;
    const { signal } = this.#abort;
    for (let tried = 1; ; tried++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof TensorwireError && error.retryable)) throw error;
        if (tried >= attempts || !replayable || this.#written) throw error;
        const backoff = Math.min(backoffMs * 2 ** (tried - 1), maxBackoffMs);
        const pause = Math.max(backoff * (0.5 + Math.random() / 2), error.retryAfterMs ?? 0);
        // The cause tells the caller more than a deadline error would after one last wait.
        if (Date.now() + pause >= this.#deadline) throw error;
        await sleep(pause, undefined, { signal }).catch(() => signal.throwIfAborted());
        // A reply that was already on its way may have been written during the pause.
        if (this.#written) throw error;
        this.#held = [];
        this.#heldBytes = 0;
      }
    }
  }

  async #unlessAborted<T = void>(
    start: (resolve: (value: T) => void, reject: (error: unknown) => void) => void,
  ): Promise<T> {
    const { signal } = this.#abort;
    signal.throwIfAborted();
    let abort = () => {};
    try {
      return await new Promise<T>((resolve, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        start(resolve, reject);
      });
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }
}

/** One message at a time, which bounds memory and lets a source fill the same buffer again. */
async function send<Request>(requests: AsyncIterable<Request>, rpc: Writable): Promise<void> {
  for await (const request of requests) {
    const sent = await new Promise<boolean>((resolve) => {
      const closed = () => resolve(false);
      rpc.once("close", closed);
      rpc.write(request, (error) => {
        rpc.off("close", closed);
        resolve(!error);
      });
    });
    // The RPC is over, and its status says why.
    if (!sent) return;
  }
  rpc.end();
}

/** A Readable that fails before it is read would end the process. Reading it throws the same. */
export function holdErrors(source: unknown): void {
  if (source instanceof Readable) source.on("error", () => {});
}

export function release(source: unknown): void {
  if (source instanceof Readable) source.destroy();
}
