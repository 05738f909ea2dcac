// The job that ends in elements.
import { ARRAYS, allocate, arrayOf, elementCount, widenBfloat16 } from "./arrays.js";
import type { Call, Write } from "./call.js";
import { type CheckedEncoded, encodedBytes, encodedChecker, encodedField } from "./encoded.js";
import { badReply } from "./errors.js";
import { batchOutcomes, type ListJob, type Outcome, rowOutcomes, type Sized } from "./jobs.js";
import { decodeHeader, tensorHeader, wireFormat } from "./messages.js";
import { delimited, sendPieces, splitBytes, splitText, sum } from "./packing.js";
import { decodeStream } from "./streams.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";
import { bytesTag, service } from "./wire.js";

/** A decoded tensor that may share its header and its memory with other rows. */
export interface Cells {
  header: api.TensorHeader;
  bytes: Uint8Array;
}

export type AnyTensor = api.Tensor<api.ElementType>;

export interface DecodeJob<Item extends Sized = CheckedEncoded> extends ListJob<Item, Cells> {
  /** A tensor that shares nothing with another. */
  tensorOf(cells: Cells): AnyTensor;
}

export function decodeJob(options: api.DecodeOptions): DecodeJob {
  const widens = !options.elementType;
  const header = decodeHeader(options);
  const headerOf = ({ format }: CheckedEncoded) => ({ ...header, format: wireFormat(format) });
  const requestOf = (item: CheckedEncoded) => ({ ...headerOf(item), ...encodedField(item) });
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
      const { requestSerialize, requestType } = service.DecodeRows;
      const pieces = items.map(({ data, size }) =>
        typeof data === "string" ? { text: data, length: size } : data,
      );
      const header = headerOf(items[0] as CheckedEncoded);
      const head = requestSerialize({ header, lengths: items.map((item) => item.size) });
      const request = [head, ...delimited(bytesTag(requestType, "data"), pieces)];
      return splitRows(call, await sendPieces(call, service.DecodeRows, request), items.length);
    },
  };
}

export function tensorOf({ header, bytes }: Cells, widens: boolean): AnyTensor {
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

export function byteCount({ shape, elementType }: api.TensorHeader): number {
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
  if (header.mappedDimensions.length === 0) {
    const blockBytes = byteCount(header);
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
  return rowOutcomes(call, count, reply.errors, mappedRows(reply, header, count));
}

/** Returns what gives the cells of a row. It must be asked for them in order. */
export function mappedRows(
  reply: wire.DecodeRowsResponse,
  header: api.TensorHeader,
  count: number,
): (row: number) => Cells {
  const [mapped, blockBytes] = [header.mappedDimensions.length, byteCount(header)];
  const { blockCounts } = reply;
  const labels = splitText(reply.labelText, reply.labelLengths);
  if (blockCounts.length !== count || labels.length !== sum(blockCounts) * mapped) {
    const found = `${blockCounts.length} block counts and ${labels.length} labels`;
    throw badReply(`${found} do not fit ${count} rows of ${header.type}`);
  }
  const lengths = blockCounts.map((blocks) => blocks * blockBytes);
  const rows = splitBytes(reply.data, lengths);
  let end = 0;
  return (row) => {
    const blocks = blockCounts[row] as number;
    end += blocks * mapped;
    const own = {
      shape: [blocks, ...header.shape],
      labels: labels.slice(end - blocks * mapped, end),
    };
    return { header: { ...header, ...own }, bytes: rows[row] as Buffer };
  };
}
