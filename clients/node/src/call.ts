// One call of the client: its RPCs, and the deadline, cancellation and retries that they share.
import { type Writable, finished as watch } from "node:stream";
import { finished } from "node:stream/promises";
import * as grpc from "@grpc/grpc-js";
import { Abort } from "./abort.js";
import type { Connection } from "./connection.js";
import { fromStatus, TensorwireError } from "./errors.js";
import type { Purpose } from "./remedies.js";
import { Attempts } from "./retry.js";
import { HELD_BYTES } from "./sizes.js";
import { inputOf } from "./sources.js";
import type { CallOptions, Source } from "./types.js";

// A longer timer would fire at once.
const MAX_TIMER_MS = 2 ** 31 - 1;

const ENDED = new TensorwireError(grpc.status.CANCELLED, "", "the call has ended");

export interface Method<Request, Reply> {
  path: string;
  requestSerialize(request: Request): Buffer;
  responseDeserialize(bytes: Buffer): Reply;
}

export type Write = (chunk: Buffer) => Promise<void>;

export class Call {
  readonly purpose: Purpose;
  readonly #connection: Connection;
  readonly #deadline: number;
  readonly #metadata = new grpc.Metadata();
  readonly #abort = new Abort();
  #held: Buffer[] = [];
  #heldBytes = 0;
  #written = false;

  private constructor(connection: Connection, purpose: Purpose, options: CallOptions) {
    const timeoutMs = options.timeoutMs ?? connection.timeoutMs;
    if (typeof timeoutMs !== "number" || Number.isNaN(timeoutMs)) {
      throw new TypeError(`timeoutMs must be a number, not ${timeoutMs}`);
    }
    this.purpose = purpose;
    this.#connection = connection;
    this.#deadline = timeoutMs > MAX_TIMER_MS ? Infinity : Date.now() + Math.max(timeoutMs, 0);
    for (const [key, value] of Object.entries({ ...connection.metadata, ...options.metadata })) {
      this.#metadata.set(key, value);
    }
  }

  static async run<T>(
    connection: Connection,
    purpose: Purpose,
    options: CallOptions,
    work: (call: Call) => Promise<T>,
  ): Promise<T> {
    const call = new Call(connection, purpose, options);
    const leave = call.#enter(options.signal);
    try {
      return await work(call);
    } finally {
      leave();
    }
  }

  /** A call that gives its results one by one. It begins when the first is asked for. */
  static async *each<T>(
    connection: Connection,
    purpose: Purpose,
    options: CallOptions,
    work: (call: Call) => AsyncIterable<T>,
  ): AsyncGenerator<T, void, undefined> {
    const call = new Call(connection, purpose, options);
    const leave = call.#enter(options.signal);
    try {
      for await (const result of work(call)) {
        yield result;
        call.#abort.throwIfAborted();
      }
    } finally {
      leave();
    }
  }

  /** Returns what ends the call. */
  #enter(signal: AbortSignal | undefined): () => void {
    signal?.throwIfAborted();
    const cancel = () => this.#abort.abort(signal?.reason);
    this.#connection.enter();
    signal?.addEventListener("abort", cancel);
    return () => {
      // Ends the messages that are still in flight, and whose replies nobody waits for.
      this.#abort.abort(ENDED);
      this.#connection.leave();
      signal?.removeEventListener("abort", cancel);
    };
  }

  /** Waits for the caller's own code, but not past a cancellation or the deadline. */
  async waitFor<T>(start: () => Promise<T>): Promise<T> {
    const timer = this.#expiring();
    try {
      return await this.#abort.unlessAborted((resolve, reject) => start().then(resolve, reject));
    } finally {
      clearTimeout(timer);
    }
  }

  /** Each RPC has the same deadline, but cannot end a wait for a source or a destination. */
  #expiring(): NodeJS.Timeout | undefined {
    const expire = () => {
      const message = `the deadline passed in a stream to ${this.#connection.address}`;
      this.#abort.abort(new TensorwireError(grpc.status.DEADLINE_EXCEEDED, "", message));
    };
    return this.#deadline === Infinity
      ? undefined
      : setTimeout(expire, this.#deadline - Date.now());
  }

  unary<Request, Reply>(method: Method<Request, Reply>, request: Request): Promise<Reply> {
    return this.#retrying(async () => {
      let rpc: grpc.ClientUnaryCall | undefined;
      try {
        return await this.#abort.unlessAborted<Reply>((resolve, reject) => {
          rpc = this.#connection.client.makeUnaryRequest(
            method.path,
            method.requestSerialize,
            method.responseDeserialize,
            request,
            this.#metadata,
            { deadline: this.#deadline },
            (error, reply) => (error ? reject(this.#failure(error)) : resolve(reply as Reply)),
          );
        });
      } finally {
        if (this.#abort.aborted) rpc?.cancel();
      }
    });
  }

  /** Sends while it receives. `receive` starts afresh with each attempt. */
  stream<Request, Reply, T>(
    method: Method<Request, Reply>,
    source: Source,
    frame: (chunks: AsyncIterable<Uint8Array>) => AsyncIterable<Request>,
    receive: (replies: AsyncIterable<Reply>) => Promise<T>,
  ): Promise<T> {
    const input = inputOf(source);
    const attempt = async () => {
      this.#abort.throwIfAborted();
      const [chunks, done] = input.open();
      const rpc = this.#connection.client.makeBidiStreamRequest(
        method.path,
        method.requestSerialize,
        method.responseDeserialize,
        this.#metadata,
        { deadline: this.#deadline },
      );
      try {
        return await this.#abort.unlessAborted<T>((resolve, reject) => {
          // Replies also end when the RPC fails, so only its status says that they are whole.
          const whole = new Promise((ok) => {
            rpc.on("status", (end) => end.code === grpc.status.OK && ok(end));
          });
          rpc.on("error", (error: Error | grpc.ServiceError) =>
            reject("metadata" in error ? this.#failure(error) : error),
          );
          send(frame(chunks), rpc).catch(reject);
          Promise.all([receive(rpc), whole]).then(([result]) => resolve(result), reject);
        });
      } finally {
        rpc.cancel();
        rpc.destroy();
        done();
      }
    };
    return this.#retrying(attempt, () => input.whole && !this.#written).finally(() =>
      input.close(),
    );
  }

  /**
   * Runs work that writes to a caller's stream. `write` is for the replies of a stream, which is not
   * retried once they are out. `pass` is for a whole result, which no retry will bring again.
   */
  async writing<T>(
    destination: Writable,
    end: boolean,
    work: (write: Write, pass: Write) => Promise<T>,
  ): Promise<T> {
    const unwatch = watch(destination, { readable: false }, (error) => {
      if (error) this.#abort.abort(error);
    });
    const timer = this.#expiring();
    const pass: Write = (chunk) =>
      this.#abort.unlessAborted((resolve, reject) => {
        destination.write(chunk, (error) => (error ? reject(error) : resolve()));
      });
    const flush = async () => {
      this.#written = true;
      for (const chunk of this.#held.splice(0)) await pass(chunk);
    };
    const write: Write = async (chunk) => {
      this.#held.push(chunk);
      this.#heldBytes += chunk.length;
      if (this.#heldBytes >= HELD_BYTES) await flush();
    };
    try {
      const result = await work(write, pass);
      await flush();
      if (end) {
        await this.#abort.unlessAborted((resolve, reject) => {
          finished(destination.end(), { readable: false }).then(resolve, reject);
        });
      }
      return result;
    } finally {
      clearTimeout(timer);
      // A stream that has failed may be yet to emit its error, which the caller now has.
      if (!destination.errored) unwatch();
    }
  }

  #failure(status: grpc.StatusObject): TensorwireError {
    return fromStatus(status, this.purpose, this.#connection.address);
  }

  async #retrying<T>(attempt: () => Promise<T>, canRepeat = () => true): Promise<T> {
    const attempts = new Attempts(this.#connection.retry, this.#deadline);
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const pause = attempts.pauseAfter(error);
        if (pause === undefined || !canRepeat()) throw error;
        await this.#abort.sleep(pause);
        // A reply that was already on its way may have been written during the pause.
        if (!canRepeat()) throw error;
        this.#held = [];
        this.#heldBytes = 0;
      }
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
