// A channel, which stays open for the calls that were made before it was closed.
import { type Client, status } from "@grpc/grpc-js";
import { TensorwireError } from "./errors.js";
import type { Metadata, Retry } from "./types.js";

export class Connection {
  #calls = 0;
  #isClosed = false;

  constructor(
    readonly client: Client,
    readonly address: string,
    readonly timeoutMs: number,
    readonly retry: Retry,
    readonly metadata: Metadata,
  ) {}

  /** Begins a call, which `leave` must end. */
  enter(): void {
    if (this.#isClosed) throw new TensorwireError(status.CANCELLED, "", "the client is closed");
    this.#calls++;
  }

  leave(): void {
    if (--this.#calls === 0 && this.#isClosed) this.client.close();
  }

  close(): void {
    if (this.#calls === 0 && !this.#isClosed) this.client.close();
    this.#isClosed = true;
  }
}
