// Cuts a source's bytes, and a tensor's labels, into stream messages.
import { isUint8Array } from "node:util/types";
import { ARRAYS, elementCount } from "./arrays.js";
import type { Chunks, Layout } from "./types.js";
import type { EncodeRequest, EncodeStreamRequest } from "./wire.js";

const CHUNK_BYTES = 256 * 1024;
// HTTP/2 servers take a flood of tiny frames for an attack, so short reads are gathered.
const MIN_CHUNK_BYTES = 16 * 1024;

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

export async function* framed<M>(first: M, source: Chunks) {
  yield first;
  for await (const chunk of evenChunks(source)) yield { chunk };
}

/** Sends each block's labels just ahead of it, so that the server need not queue them. */
export async function* framedWithLabels(
  header: EncodeRequest,
  { shape, elementType, labels = [] }: Layout,
  source: Chunks,
): AsyncGenerator<EncodeStreamRequest> {
  const perBlock = Math.ceil(labels.length / (shape[0] || 1));
  const blockBytes = elementCount(shape.slice(1)) * ARRAYS[elementType].BYTES_PER_ELEMENT || 1;
  let sentBytes = 0;
  let sentLabels = 0;
  yield { header };
  for await (const chunk of evenChunks(source)) {
    sentBytes += chunk.length;
    const due = Math.ceil(sentBytes / blockBytes) * perBlock;
    yield* labelMessages(labels.slice(sentLabels, due));
    sentLabels = due;
    yield { chunk };
  }
  yield* labelMessages(labels.slice(sentLabels));
}

function* labelMessages(all: readonly string[]): Generator<EncodeStreamRequest> {
  let labels: string[] = [];
  let size = 0;
  for (const label of all) {
    labels.push(label);
    size += labelBytes(label);
    if (size >= CHUNK_BYTES) {
      yield { labels };
      labels = [];
      size = 0;
    }
  }
  if (labels.length > 0) yield { labels };
}

/** At most three bytes for a UTF-16 unit, and four for the field's tag and length. */
export function labelBytes(label: string): number {
  return 3 * label.length + 4;
}
