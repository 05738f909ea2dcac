// The streaming RPCs. What takes their output starts afresh with each attempt.
import type { Call, Write } from "./call.js";
import { framed, framedWithLabels } from "./framing.js";
import { tensorHeader, wireFormat } from "./messages.js";
import type { CheckedLayout } from "./tensors.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";
import { service } from "./wire.js";

type Chunks = AsyncIterable<Uint8Array>;

/** Takes the replies of EncodeStream or ConvertStream. */
export type Receive<T> = (
  replies: AsyncIterable<{ type: string; totalBytes?: number; chunk: Buffer }>,
) => Promise<T>;

/** Writes an encoded tensor, and resolves to its type. */
export function writingTo(write: Write): Receive<string> {
  return async (replies) => {
    let type = "";
    for await (const reply of replies) {
      type ||= reply.type;
      if (reply.chunk.length > 0) await write(reply.chunk);
    }
    return type;
  };
}

export function encodeStream<T>(
  call: Call,
  source: api.Source,
  header: wire.EncodeRequest,
  layout: CheckedLayout,
  receive: Receive<T>,
): Promise<T> {
  const frame = (chunks: Chunks) => framedWithLabels(header, layout, chunks);
  return call.stream(service.EncodeStream, source, frame, receive);
}

export function convertStream<T>(
  call: Call,
  source: api.Source,
  header: wire.ConvertRequest,
  receive: Receive<T>,
): Promise<T> {
  const frame = (chunks: Chunks) => framed({ header }, chunks);
  return call.stream(service.ConvertStream, source, frame, receive);
}

/** `begin` gets the header, whose labels are yet to come, and says where the elements go. */
export function decodeStream<T>(
  call: Call,
  source: api.Source,
  header: wire.DecodeRequest,
  begin: (header: api.TensorHeader) => [T, Write],
): Promise<T> {
  const frame = (chunks: Chunks) => framed({ header }, chunks);
  return call.stream(service.DecodeStream, source, frame, async (replies) => {
    const labels: string[] = [];
    let result: T | undefined;
    let write: Write | undefined;
    for await (const reply of replies) {
      if (reply.header) [result, write] = begin(tensorHeader(reply.header, labels));
      for (const label of reply.labels) labels.push(label);
      if (reply.chunk.length > 0) await (write as Write)(reply.chunk);
    }
    return result as T;
  });
}

export function inspect(
  call: Call,
  source: api.Source,
  { type, format }: api.InspectOptions,
): Promise<api.Inspection> {
  const first = { type, format: wireFormat(format) };
  const frame = (chunks: Chunks) => framed(first, chunks);
  return call.stream(service.Inspect, source, frame, async (replies) => {
    let inspection: api.Inspection | undefined;
    for await (const reply of replies) inspection = reply;
    return inspection as api.Inspection;
  });
}
