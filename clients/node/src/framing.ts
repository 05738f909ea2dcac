// Puts a source's chunks, and a tensor's labels, into stream messages.
import { ARRAYS, elementCount } from "./arrays.js";
import { CHUNK_BYTES } from "./sizes.js";
import type { CheckedLayout } from "./tensors.js";
import type { EncodeRequest, EncodeStreamRequest } from "./wire.js";

export async function* framed<M>(first: M, chunks: AsyncIterable<Uint8Array>) {
  yield first;
  for await (const chunk of chunks) yield { chunk };
}

/** Sends each block's labels just ahead of it, so that the server need not queue them. */
export async function* framedWithLabels(
  header: EncodeRequest,
  { shape, elementType, labels }: CheckedLayout,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<EncodeStreamRequest> {
  const perBlock = Math.ceil(labels.length / (shape[0] || 1));
  const blockBytes = elementCount(shape.slice(1)) * ARRAYS[elementType].BYTES_PER_ELEMENT || 1;
  let sentBytes = 0;
  let sentLabels = 0;
  yield { header };
  for await (const chunk of chunks) {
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
    // At most three bytes for a UTF-16 unit, and four for the field's tag and length.
    size += 3 * label.length + 4;
    if (size >= CHUNK_BYTES) {
      yield { labels };
      labels = [];
      size = 0;
    }
  }
  if (labels.length > 0) yield { labels };
}
