// The calls on one tensor, and their choice between a unary RPC and a stream.
import { ARRAYS, allocate, bytesOf, checked, elementCount, widenBfloat16 } from "./arrays.js";
import type { Call, Write } from "./call.js";
import { isTooLarge, unsupported } from "./errors.js";
import { framed, framedWithLabels, labelBytes } from "./framing.js";
import * as messages from "./messages.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";
import { service } from "./wire.js";

/** Half of what gRPC lets a message be by default, as weights are only estimates. */
export const UNARY_BYTES = 2 * 1024 * 1024;

/** The most that one cell takes in each format, with its separator. */
const CELL_BYTES = { binary: 8, hex: 16, json_hex: 16, json: 26, literal: 26 };

const ELEMENT_OF_CELL = {
  double: "float64",
  float: "float32",
  bfloat16: "bfloat16",
  int8: "int8",
} as const;

type AnyTensor = api.Tensor<api.ElementType>;

/** Work on a tensor in memory, which either kind of RPC can do. */
export interface Job<Request, Reply, T> {
  /** The larger of request and reply, roughly. */
  weight: number;
  /** From here on the job has its own copy of the input, which the caller may fill again. */
  request(): Request;
  unary(call: Call, request: Request): Promise<Reply>;
  result(reply: Reply): T;
  streamed(call: Call): Promise<T>;
}

export async function run<Request, Reply, T>(call: Call, job: Job<Request, Reply, T>): Promise<T> {
  if (job.weight <= UNARY_BYTES) {
    try {
      return job.result(await job.unary(call, job.request()));
    } catch (error) {
      if (!isTooLarge(error)) throw error;
    }
  }
  return job.streamed(call);
}

export function encodeJob(
  input: api.Elements | api.TensorInput,
  options: api.EncodeOptions,
): Job<wire.EncodeRequest, wire.EncodeResponse, Buffer | string> {
  const tensor = asTensor(input);
  let { bytes, elementType } = checked(tensor.data, tensor.elementType);
  const width = ARRAYS[elementType].BYTES_PER_ELEMENT;
  const count = Math.ceil(bytes.length / width);
  const layout = { ...tensor, elementType, shape: tensor.shape ?? [count] };
  const type = options.type ?? tensor.type ?? tensor.cellType;
  const header = messages.encodeHeader(layout, { ...options, type });
  const { format = "binary" } = options;
  const labelWeight = layout.labels?.reduce((sum, label) => sum + labelBytes(label) + 12, 0) ?? 0;
  return {
    weight: count * CELL_BYTES[format] + labelWeight,
    request() {
      bytes = Buffer.from(bytes);
      const labels = [...(layout.labels ?? [])];
      layout.labels = labels;
      return { ...header, tensor: { ...header.tensor, data: bytes, labels } };
    },
    unary: (call, request) => call.unary(service.Encode, request),
    result: (reply) => (format === "binary" ? reply.encoded : reply.text),
    streamed: (call) => encodeToMemory(call, bytes, header, layout),
  };
}

function asTensor(input: api.Elements | api.TensorInput): api.TensorInput {
  if (typeof input !== "object" || input === null || !("data" in input)) return { data: input };
  messages.checkKeys(input, "tensor");
  if (input.elementType !== undefined) messages.wireElementType(input.elementType);
  return input;
}

export function decodeJob(
  data: Uint8Array | string,
  options: api.DecodeOptions,
): Job<wire.DecodeRequest, wire.DecodeResponse, AnyTensor> {
  const header = messages.decodeHeader(options);
  let bytes = messages.encodedBytes(data, options.format);
  // JavaScript has no array for bfloat16, and its bits would pass for numbers.
  const natural = (tensor: AnyTensor): AnyTensor =>
    tensor.elementType === "bfloat16" && !options.elementType
      ? { ...tensor, elementType: "float32", data: widenBfloat16(tensor.data as Uint16Array) }
      : tensor;
  // A guess. The reply's size has no bound, since JSON may leave out any number of zeros.
  const growth = options.elementType || header.format !== "FORMAT_BINARY" ? 4 : 1;
  return {
    weight: bytes.length * growth * (options.unpackBits ? 8 : 1),
    request() {
      bytes = Buffer.from(bytes);
      return { ...header, ...messages.encodedField(bytes, options.format) };
    },
    unary: (call, request) => call.unary(service.Decode, request),
    result(reply) {
      const { labels, data } = reply.tensor as NonNullable<typeof reply.tensor>;
      const tensor = blank(messages.tensorHeader(reply, labels));
      bytesOf(tensor.data).set(data);
      return natural(tensor);
    },
    streamed: async (call) => natural(await decodeToMemory(call, bytes, header)),
  };
}

export function convertJob(
  data: Uint8Array | string,
  options: api.ConvertOptions,
): Job<wire.ConvertRequest, wire.EncodeResponse, Buffer | string> {
  const header = messages.convertHeader(options);
  let bytes = messages.encodedBytes(data, options.format);
  return {
    weight: bytes.length * 4,
    request() {
      bytes = Buffer.from(bytes);
      return { ...header, ...messages.encodedField(bytes, options.format) };
    },
    unary: (call, request) => call.unary(service.Convert, request),
    result: (reply) => (header.toFormat === "FORMAT_BINARY" ? reply.encoded : reply.text),
    // Convert has no stream. Decoding does all the converting, so that a number in text is
    // rounded as Convert rounds it.
    async streamed(call) {
      const decode = (elementType: api.ElementType | undefined) =>
        decodeToMemory(call, bytes, messages.decodeHeader({ ...options, elementType }));
      let cells = await decode(options.toCellType && ELEMENT_OF_CELL[options.toCellType]);
      // A scalar is a double whatever was asked for.
      if (cells.shape.length === 0) cells = await decode("float64");
      const target = messages.encodeHeader(cells, { format: options.toFormat });
      return encodeToMemory(call, bytesOf(cells.data), target, cells);
    },
  };
}

/** Resolves to the tensor's type. */
export function encodeStream(
  call: Call,
  source: api.Source,
  write: Write,
  options: api.EncodeOptions & api.Layout,
): Promise<string> {
  const header = messages.encodeHeader(options, options);
  const frame = (chunks: api.Chunks) => framedWithLabels(header, options, chunks);
  return call.stream(service.EncodeStream, source, frame, async (replies) => {
    let type = "";
    for await (const reply of replies) {
      type ||= reply.type;
      if (reply.chunk.length > 0) await write(reply.chunk);
    }
    return type;
  });
}

export function decodeStream(
  call: Call,
  source: api.Source,
  write: Write,
  options: api.DecodeOptions,
): Promise<api.TensorHeader> {
  return decodeWith(call, source, messages.decodeHeader(options), (header) => [header, write]);
}

export function inspect(
  call: Call,
  data: Uint8Array | string | api.Source,
  { type, format }: api.InspectOptions,
): Promise<api.Inspection> {
  const first = { type, format: messages.wireFormat(format) };
  const inMemory = typeof data === "string" || ArrayBuffer.isView(data);
  const source = inMemory ? () => [messages.encodedBytes(data, format)] : data;
  const frame = (chunks: api.Chunks) => framed(first, chunks);
  return call.stream(service.Inspect, source, frame, async (replies) => {
    let inspection: api.Inspection | undefined;
    for await (const reply of replies) inspection = reply;
    return inspection as api.Inspection;
  });
}

function encodeToMemory(
  call: Call,
  bytes: Buffer,
  header: wire.EncodeRequest,
  layout: api.Layout,
): Promise<Buffer | string> {
  const frame = (chunks: api.Chunks) => framedWithLabels(header, layout, chunks);
  const source = () => [bytes];
  return call.stream(service.EncodeStream, source, frame, async (replies) => {
    const chunks: Buffer[] = [];
    for await (const reply of replies) chunks.push(reply.chunk);
    // Text is decoded whole, since a chunk may end inside a character.
    const encoded = Buffer.concat(chunks);
    return header.format === "FORMAT_BINARY" ? encoded : encoded.toString();
  });
}

function decodeToMemory(call: Call, bytes: Buffer, header: wire.DecodeRequest): Promise<AnyTensor> {
  const source = () => [bytes];
  return decodeWith(call, source, header, (described) => {
    const tensor = blank(described);
    const target = bytesOf(tensor.data);
    let filled = 0;
    const fill = async (chunk: Buffer) => {
      target.set(chunk, filled);
      filled += chunk.length;
    };
    return [tensor, fill];
  });
}

/** `begin` gets the header, whose labels are yet to come, and says where the elements go. */
function decodeWith<T>(
  call: Call,
  source: api.Source,
  header: wire.DecodeRequest,
  begin: (header: api.TensorHeader) => [T, Write],
): Promise<T> {
  const frame = (chunks: api.Chunks) => framed({ header }, chunks);
  return call.stream(service.DecodeStream, source, frame, async (replies) => {
    const labels: string[] = [];
    let result: T | undefined;
    let write: Write | undefined;
    for await (const reply of replies) {
      if (reply.header) [result, write] = begin(messages.tensorHeader(reply.header, labels));
      for (const label of reply.labels) labels.push(label);
      if (reply.chunk.length > 0) await (write as Write)(reply.chunk);
    }
    return result as T;
  });
}

function blank(header: api.TensorHeader): AnyTensor {
  try {
    return { ...header, data: allocate(header.elementType, header.shape) };
  } catch (error) {
    const count = elementCount(header.shape);
    throw unsupported(`no array holds ${count} elements (${error}); use decodeStream`);
  }
}
