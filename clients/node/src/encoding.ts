// The jobs that end in an encoded tensor.
import { ARRAYS } from "./arrays.js";
import { Copies } from "./copies.js";
import { type CheckedEncoded, encodedBytes, encodedChecker, encodedField } from "./encoded.js";
import { badReply } from "./errors.js";
import { batchOutcomes, type Job, type ListJob, rowOutcomes } from "./jobs.js";
import { PackedLabels } from "./labels.js";
import * as messages from "./messages.js";
import { delimited, type Piece, sendPieces, splitBytes, splitText } from "./packing.js";
import { convertStream, encodeStream, type Receive } from "./streams.js";
import { type CheckedTensor, checkedTensor, fillsShape, mappedCount, sameList } from "./tensors.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";
import { bytesTag, service } from "./wire.js";

export interface Written {
  value: api.Encoded<api.OutputFormat>;
  type: string;
}

export function encodeJob(
  options: api.EncodeOptions<api.OutputFormat>,
): ListJob<CheckedTensor, Written> {
  const { format = "binary", type } = options;
  const copies = new Copies();
  const settings = messages.encodeSettings(options, messages.writtenAs(format));
  const headerOf = (tensor: CheckedTensor) => messages.encodeRequest(settings, tensor, tensor.type);
  const requestOf = (tensor: CheckedTensor) =>
    messages.encodeRequest(settings, tensor, tensor.type, tensor.bytes);
  return {
    check: (input) => checkedTensor(input, type, copies),
    fitsRow,
    alike,
    async unary(call, tensor) {
      return fromReply(await call.unary(service.Encode, requestOf(tensor)), format);
    },
    streamed: (call, tensor) =>
      encodeStream(call, [tensor.bytes], headerOf(tensor), tensor, gathering(format, tensor.size)),
    async batch(call, tensors) {
      const reply = await call.unary(service.EncodeBatch, { requests: tensors.map(requestOf) });
      return batchOutcomes(call, reply.results, (item) => fromReply(item, format));
    },
    async rows(call, tensors) {
      const reply = await sendPieces(call, service.EncodeRows, rowsRequest(tensors, headerOf));
      const rows = (format === "binary" ? splitBytes : splitText)(reply.data, reply.lengths);
      if (rows.length !== tensors.length) {
        throw badReply(`${rows.length} lengths came for ${tensors.length} rows`);
      }
      return rowOutcomes(call, rows.length, reply.errors, (row) =>
        written(rows[row] as Buffer | string, reply.type, format),
      );
    },
  };
}

export function convertJob(
  options: api.ConvertOptions<api.OutputFormat>,
): Job<CheckedEncoded, Written> {
  const { toFormat = "binary" } = options;
  const header = messages.convertHeader(options, messages.writtenAs(toFormat));
  const headerOf = ({ format }: CheckedEncoded) => ({
    ...header,
    format: messages.wireFormat(format),
  });
  return {
    check: encodedChecker(options),
    async unary(call, item) {
      const request = { ...headerOf(item), ...encodedField(item) };
      return fromReply(await call.unary(service.Convert, request), toFormat);
    },
    streamed: (call, item) =>
      convertStream(call, [encodedBytes(item)], headerOf(item), gathering(toFormat, item.size)),
  };
}

function written(encoded: Buffer | string, type: string, format: api.OutputFormat): Written {
  return { value: format === "object" ? JSON.parse(encoded as string) : encoded, type };
}

function fromReply(reply: wire.EncodeResponse, format: api.OutputFormat): Written {
  return written(format === "binary" ? reply.encoded : reply.text, reply.type, format);
}

function gathering(format: api.OutputFormat, inputSize: number): Receive<Written> {
  return async (replies) => {
    let [type, start, filled] = ["", Buffer.alloc(0), 0];
    const rest: Buffer[] = [];
    for await (const reply of replies) {
      // The total is the input's own claim, so only so much is allocated before it arrives.
      if (!type) start = Buffer.allocUnsafe(Math.min(reply.totalBytes ?? 0, 4 * inputSize));
      type ||= reply.type;
      const copied = reply.chunk.copy(start, filled);
      filled += copied;
      if (copied < reply.chunk.length) rest.push(reply.chunk.subarray(copied));
    }
    // Text is decoded whole, since a chunk may end inside a character.
    const head = start.subarray(0, filled);
    const encoded = rest.length > 0 ? Buffer.concat([head, ...rest]) : head;
    return written(format === "binary" ? encoded : encoded.toString(), type, format);
  };
}

/** The elements of a dense row, or those along the last axis of a mixed one that has any. */
export function rowLength(tensor: CheckedTensor): number | undefined {
  const { bytes, shape, elementType } = tensor;
  if (mappedIn(tensor) === 0) return bytes.length / ARRAYS[elementType].BYTES_PER_ELEMENT;
  return isMixed(tensor) && shape.length > 1 && bytes.length > 0 ? shape.at(-1) : undefined;
}

const isMixed = (tensor: CheckedTensor) =>
  tensor.indexedDimensions.length > 0 || tensor.type?.includes("[");

const mappedIn = (tensor: CheckedTensor) => mappedCount(tensor.type, tensor.mappedDimensions);

/** Rows have no lengths of their own, so elements or labels too many would pass for the next row's. */
function fitsRow(tensor: CheckedTensor): boolean {
  const { shape, labels } = tensor;
  const mapped = mappedIn(tensor);
  if (mapped === 0) return labels.length === 0 && (shape.length === 0 || fillsShape(tensor));
  // Without its axis 0, a shape of one axis would count as left out.
  if (shape.length < (isMixed(tensor) ? 2 : 1) || !fillsShape(tensor)) return false;
  return labels.length === 0 || labels.length === (shape[0] as number) * mapped;
}

function alike(a: CheckedTensor, b: CheckedTensor): boolean {
  if (
    a.type !== b.type ||
    a.elementType !== b.elementType ||
    !sameList(a.indexedDimensions, b.indexedDimensions) ||
    !sameList(a.mappedDimensions, b.mappedDimensions)
  ) {
    return false;
  }
  if (mappedIn(a) === 0) return a.size === b.size && sameList(a.shape, b.shape);
  return (
    sameList(a.shape.slice(1), b.shape.slice(1)) &&
    (a.shape[0] === 0 || b.shape[0] === 0 || (a.labels.length === 0) === (b.labels.length === 0))
  );
}

function rowsRequest(
  tensors: readonly CheckedTensor[],
  headerOf: (tensor: CheckedTensor) => wire.EncodeRequest,
): Piece[] {
  const { requestSerialize, requestType } = service.EncodeRows;
  const first = tensors[0] as CheckedTensor;
  const rowCount = tensors.length;
  const data = delimited(
    bytesTag(requestType, "data"),
    tensors.map(({ bytes }) => bytes),
  );
  if (mappedIn(first) === 0)
    return [requestSerialize({ rowCount, header: headerOf(first) }), ...data];
  const labels = new PackedLabels();
  for (const tensor of tensors) labels.add(tensor.joinedLabels);
  const header = headerOf({ ...first, shape: first.shape.slice(1) });
  return [
    requestSerialize({
      rowCount,
      header,
      blockCounts: tensors.map(({ shape }) => shape[0] as number),
    }),
    ...delimited(bytesTag(requestType, "labelText"), [labels.text.cut()]),
    ...delimited(bytesTag(requestType, "labelLengths"), [labels.lengths.cut()]),
    ...data,
  ];
}
