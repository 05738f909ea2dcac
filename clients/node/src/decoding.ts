// The job that ends in elements.
import { ARRAYS, allocate, arrayOf, elementCount, widenBfloat16 } from "./arrays.js";
import type { Call, Write } from "./call.js";
import { type CheckedEncoded, encodedBytes, encodedChecker, encodedField } from "./encoded.js";
import { badReply } from "./errors.js";
import { batchOutcomes, type ListJob, type Outcome, rowOutcomes } from "./jobs.js";
import { decodeHeader, tensorHeader, wireFormat } from "./messages.js";
import { RowSender, splitBytes, splitText, sum } from "./packing.js";
import { decodeStream } from "./streams.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";
import { service } from "./wire.js";

/** A decoded tensor that may share its header and its memory with other rows. */
export interface Cells {
  header: api.TensorHeader;
  bytes: Uint8Array;
}

export type AnyTensor = api.Tensor<api.ElementType>;

export interface DecodeJob extends ListJob<CheckedEncoded, Cells> {
  /** A tensor that shares nothing with another. */
  tensorOf(cells: Cells): AnyTensor;
}

export function decodeJob(options: api.DecodeOptions): DecodeJob {
  const widens = !options.elementType;
  const header = decodeHeader(options);
  const headerOf = ({ format }: CheckedEncoded) => ({ ...header, format: wireFormat(format) });
  const requestOf = (item: CheckedEncoded) => ({ ...headerOf(item), ...encodedField(item) });
  const sender = new RowSender(service.DecodeRows);
  return {
    check: encodedChecker(options),
    tensorOf: (cells) => tensorOf(cells, widens),
    fitsRow: () => true,
    alike: (a, b) => a.format === b.format,
    unary: async (call, item) => fromReply(await call.unary(service.Decode, requestOf(item))),
    streamed: (call, item) => decodeStream(call, [encodedBytes(item)], headerOf(item), filling),
    async batch(call, items) {
      const reply = await call.unary(service.DecodeBatch, { requests: items.map(requestOf) });
      return batchOutcomes(call, reply.results, fromReply);
    },
    async rows(call, items) {
      const pieces = items.map((item) => item.data);
      const lengths = items.map((item) => item.size);
      const header = headerOf(items.at(0) as CheckedEncoded);
      return splitRows(
        call,
        await sender.send(call, { header, lengths }, pieces, lengths),
        items.length,
      );
    },
  };
}

function tensorOf({ header, bytes }: Cells, widens: boolean): AnyTensor {
  const tensor = {
    ...header,
    shape: [...header.shape],
    indexedDimensions: [...header.indexedDimensions],
    mappedDimensions: [...header.mappedDimensions],
    labels: header.labels.length > 0 ? header.labels : [],
    data: arrayOf(header.elementType, bytes),
  };
  // JavaScript has no array for bfloat16, and its bits would pass for numbers.
  return tensor.elementType === "bfloat16" && widens
    ? { ...tensor, elementType: "float32", data: widenBfloat16(tensor.data as Uint16Array) }
    : tensor;
}

function byteCount({ shape, elementType }: api.TensorHeader): number {
  return elementCount(shape) * ARRAYS[elementType].BYTES_PER_ELEMENT;
}

function fromReply(reply: wire.DecodeResponse): Cells {
  const { labels, data } = reply.tensor as NonNullable<typeof reply.tensor>;
  return { header: tensorHeader(reply, labels), bytes: data };
}

function filling(header: api.TensorHeader): [Cells, Write] {
  const bytes = allocate(byteCount(header));
  let filled = 0;
  const fill = async (chunk: Buffer) => {
    bytes.set(chunk, filled);
    filled += chunk.length;
  };
  return [{ header, bytes }, fill];
}

function splitRows(call: Call, reply: wire.DecodeRowsResponse, count: number): Outcome<Cells>[] {
  if (!reply.header) {
    return rowOutcomes(call, count, reply.errors, (row) => {
      throw badReply(`row ${row} has neither a header nor an error`);
    });
  }
  const header = tensorHeader(reply.header, []);
  const [mapped, blockBytes] = [header.mappedDimensions.length, byteCount(header)];
  if (mapped === 0) {
    const { buffer, byteOffset, length } = reply.data;
    if (length !== (count - reply.errors.length) * blockBytes) {
      throw badReply(`${length} bytes came for ${count} rows of ${header.type}`);
    }
    let next = 0;
    return rowOutcomes(call, count, reply.errors, () => ({
      header,
      bytes: new Uint8Array(buffer, byteOffset + blockBytes * next++, blockBytes),
    }));
  }
  const { blockCounts } = reply;
  const labels = splitText(reply.labelText, reply.labelLengths);
  if (blockCounts.length !== count || labels.length !== sum(blockCounts) * mapped) {
    const found = `${blockCounts.length} block counts and ${labels.length} labels`;
    throw badReply(`${found} do not fit ${count} rows of ${header.type}`);
  }
  const lengths = blockCounts.map((blocks) => blocks * blockBytes);
  const rows = splitBytes(reply.data, lengths);
  let end = 0;
  return rowOutcomes(call, count, reply.errors, (row) => {
    const blocks = blockCounts[row] as number;
    end += blocks * mapped;
    const own = {
      shape: [blocks, ...header.shape],
      labels: labels.slice(end - blocks * mapped, end),
    };
    return { header: { ...header, ...own }, bytes: rows[row] as Buffer };
  });
}
