// A caller's source as chunks, for each attempt of a stream.
import { Readable } from "node:stream";
import { isUint8Array } from "node:util/types";
import { CHUNK_BYTES, KEPT_BYTES } from "./sizes.js";
import type { Chunks, Source } from "./types.js";

// HTTP/2 servers take a flood of tiny frames for an attack, so short reads are gathered.
const MIN_CHUNK_BYTES = 16 * 1024;

export interface Input {
  /** Whether `open` would give all bytes from the start. */
  readonly whole: boolean;
  /** The chunks for one attempt, and what to call when that is over. */
  open(): [chunks: AsyncIterable<Uint8Array>, done: () => void];
  close(): void;
}

export function inputOf(source: Source): Input {
  if (Array.isArray(source)) {
    const chunks = [...source];
    return inputOf(() => chunks);
  }
  if (typeof source !== "function") return new KeptInput(source);
  return {
    whole: true,
    open() {
      const chunks = source();
      holdErrors(chunks);
      return [evenChunks(chunks), () => release(chunks)];
    },
    close() {},
  };
}

/** Keeps the start of a source that can be read only once. */
class KeptInput implements Input {
  readonly #chunks: AsyncGenerator<Uint8Array>;
  /** All reads so far, until they are too many. A retry takes over one that is still under way. */
  #reads: Promise<Uint8Array | undefined>[] | undefined = [];
  #size = 0;

  constructor(source: Chunks) {
    this.#chunks = evenChunks(source);
  }

  get whole(): boolean {
    return this.#reads !== undefined;
  }

  open(): [AsyncIterable<Uint8Array>, () => void] {
    let over = false;
    const done = () => {
      over = true;
    };
    return [this.#replay(() => over), done];
  }

  close(): void {
    // Not awaited, since the source may block for ever. The call has its outcome already.
    this.#chunks.return(undefined).catch(() => {});
  }

  async *#replay(isOver: () => boolean): AsyncGenerator<Uint8Array> {
    for (let next = 0; ; next++) {
      // Thrown, not returned: half of an input must not pass for all of it.
      if (isOver()) throw new Error("the attempt is over");
      let read = this.#reads?.[next];
      if (read === undefined) {
        if (this.#size > KEPT_BYTES) this.#reads = undefined;
        read = this.#read();
        this.#reads?.push(read);
      }
      const chunk = await read;
      if (chunk === undefined) return;
      yield chunk;
    }
  }

  async #read(): Promise<Uint8Array | undefined> {
    try {
      const { done, value } = await this.#chunks.next();
      if (done) return undefined;
      this.#size += value.length;
      // The source may fill the same buffer again.
      return this.whole ? Buffer.from(value) : value;
    } catch (error) {
      this.#reads = undefined;
      throw error;
    }
  }
}

async function* evenChunks(source: Chunks): AsyncGenerator<Uint8Array> {
  let pending = Buffer.alloc(0);
  for await (const piece of source) {
    if (!isUint8Array(piece)) {
      throw new TypeError(
        `the source must give Buffers or Uint8Arrays, and gave a ${typeof piece}`,
      );
    }
    if (pending.length + piece.length < MIN_CHUNK_BYTES) {
      pending = Buffer.concat([pending, piece]);
      continue;
    }
    if (pending.length > 0) yield pending;
    pending = Buffer.alloc(0);
    for (let start = 0; start < piece.length; start += CHUNK_BYTES) {
      yield piece.subarray(start, start + CHUNK_BYTES);
    }
  }
  if (pending.length > 0) yield pending;
}

/** Whether this gives bytes, and is not itself an encoded tensor or its parsed JSON. */
export function isSource(data: unknown): data is Source {
  if (Array.isArray(data)) return data.length === 0 || isUint8Array(data[0]);
  if (typeof data !== "object" || data === null) return typeof data === "function";
  return !ArrayBuffer.isView(data) && (Symbol.iterator in data || Symbol.asyncIterator in data);
}

/** A Readable that fails before it is read would end the process. Reading it throws the same. */
export function holdErrors(source: unknown): void {
  if (source instanceof Readable) source.on("error", () => {});
}

export function release(source: unknown): void {
  if (source instanceof Readable) source.destroy();
}
