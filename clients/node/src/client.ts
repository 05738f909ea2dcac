import { endianness } from "node:os";
import type { Writable } from "node:stream";
import * as grpc from "@grpc/grpc-js";
import { runBatch } from "./batches.js";
import { Call, type Connection, holdErrors, release, type Write } from "./call.js";
import type { TensorwireError } from "./errors.js";
import * as jobs from "./jobs.js";
import { checkKeys, type KNOWN_KEYS } from "./messages.js";
import type * as api from "./types.js";
import { service } from "./wire.js";

const DEFAULT_RETRY: api.Retry = { attempts: 8, backoffMs: 100, maxBackoffMs: 2000 };

const DEFAULT_CHANNEL: grpc.ChannelOptions = {
  // gRPC waits from one second to two minutes between reconnects, and fails calls meanwhile,
  // so every retry could be spent before it notices that a restarted server is back.
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  // Replies come at one window per round trip, and Node's own is 64 KiB.
  "grpc-node.flow_control_window": 1024 * 1024,
};

/** A connection to a tensorwire server. Make one and share it. */
export class Client {
  readonly #connection: Connection;

  constructor(address = "127.0.0.1:50051", options: api.ClientOptions = {}) {
    if (endianness() !== "LE")
      throw new Error("typed arrays must be little-endian, as the wire is");
    checkKeys(options, "client");
    const { credentials = grpc.credentials.createInsecure(), timeoutMs = 300_000 } = options;
    const retry = { ...DEFAULT_RETRY, ...options.retry };
    checkKeys(retry, "retry");
    if (!(retry.attempts >= 1 && retry.backoffMs >= 0 && retry.maxBackoffMs >= 0)) {
      throw new RangeError("retry needs one attempt or more, and no negative pause");
    }
    const settings = { ...DEFAULT_CHANNEL, ...options.channelOptions };
    const client = new grpc.Client(address, credentials, settings);
    this.#connection = { client, timeoutMs, retry, metadata: options.metadata ?? {} };
  }

  /** Closes the connection once the open RPCs have ended. */
  close(): void {
    this.#connection.client.close();
  }

  /** Encodes a tensor of any size. Leave its elements unchanged until this settles. */
  encode<F extends api.Format = "binary">(
    tensor: api.Elements | api.TensorInput,
    options: api.EncodeOptions<F> = {},
  ): Promise<api.Encoded<F>> {
    const encode = (call: Call) => jobs.run(call, jobs.encodeJob(tensor, options));
    return this.#run("encode", options, encode) as Promise<api.Encoded<F>>;
  }

  /** Decodes a tensor of any size. Text may also come as UTF-8 bytes. */
  decode<E extends api.ElementType = api.DefaultElementType>(
    data: Uint8Array | string,
    options: api.DecodeOptions<E> = {},
  ): Promise<api.Tensor<E>> {
    const decode = (call: Call) => jobs.run(call, jobs.decodeJob(data, options));
    return this.#run("decode", options, decode) as Promise<api.Tensor<E>>;
  }

  /** Encodes many tensors in few calls. A bad item has its error in place of its result. */
  encodeBatch<F extends api.Format = "binary">(
    tensors: Iterable<api.Elements | api.TensorInput>,
    options: api.EncodeOptions<F> = {},
  ): Promise<(api.Encoded<F> | TensorwireError)[]> {
    return this.#run("encode", options, (call) =>
      runBatch(
        call,
        tensors,
        (tensor) => jobs.encodeJob(tensor, options),
        (requests) => call.unary(service.EncodeBatch, { requests }),
      ),
    ) as Promise<(api.Encoded<F> | TensorwireError)[]>;
  }

  /** Decodes many tensors in few calls. A bad item has its error in place of its result. */
  decodeBatch<E extends api.ElementType = api.DefaultElementType>(
    items: Iterable<Uint8Array | string>,
    options: api.DecodeOptions<E> = {},
  ): Promise<(api.Tensor<E> | TensorwireError)[]> {
    return this.#run("decode", options, (call) =>
      runBatch(
        call,
        items,
        (data) => jobs.decodeJob(data, options),
        (requests) => call.unary(service.DecodeBatch, { requests }),
      ),
    ) as Promise<(api.Tensor<E> | TensorwireError)[]>;
  }

  /**
   * Encodes the source's raw little-endian elements to the destination, and resolves to the type.
   * The tensor is never held. If this rejects, discard what the destination was given.
   */
  encodeStream(
    source: api.Source,
    destination: Writable,
    options: api.EncodeOptions & api.Layout & api.DestinationOptions,
  ): Promise<string> {
    return this.#pipe("encodeStream", source, destination, options, (call, write) =>
      jobs.encodeStream(call, source, write, options),
    );
  }

  /**
   * Decodes the source's tensor, and gives its raw little-endian elements to the destination.
   * Only the labels are held. If this rejects, discard what the destination was given.
   */
  decodeStream(
    source: api.Source,
    destination: Writable,
    options: api.DecodeOptions & api.DestinationOptions = {},
  ): Promise<api.TensorHeader> {
    return this.#pipe("decodeStream", source, destination, options, (call, write) =>
      jobs.decodeStream(call, source, write, options),
    );
  }

  /** Changes the format or the cell type of an encoded tensor of any size. */
  convert<F extends api.Format = "binary">(
    data: Uint8Array | string,
    options: api.ConvertOptions<F>,
  ): Promise<api.Encoded<F>> {
    const convert = (call: Call) => jobs.run(call, jobs.convertJob(data, options));
    return this.#run("convert", options, convert) as Promise<api.Encoded<F>>;
  }

  /** Validates and summarizes an encoded tensor, in memory or in a source. */
  inspect(
    data: Uint8Array | string | api.Source,
    options: api.InspectOptions = {},
  ): Promise<api.Inspection> {
    holdErrors(data);
    const inspect = (call: Call) => jobs.inspect(call, data, options);
    return this.#run("inspect", options, inspect).finally(() => release(data));
  }

  async #run<T>(
    kind: keyof typeof KNOWN_KEYS,
    options: api.CallOptions,
    work: (call: Call) => Promise<T>,
  ): Promise<T> {
    checkKeys(options, kind);
    return Call.run(this.#connection, options, work);
  }

  async #pipe<T>(
    kind: keyof typeof KNOWN_KEYS,
    source: api.Source,
    destination: Writable,
    options: api.CallOptions & api.DestinationOptions,
    work: (call: Call, write: Write) => Promise<T>,
  ): Promise<T> {
    const end = options?.end ?? true;
    holdErrors(source);
    try {
      return await this.#run(kind, options, (call) =>
        call.writing(destination, end, (write) => work(call, write)),
      );
    } catch (error) {
      // With the error, so that whoever reads the other side does not take a part for the whole.
      if (end) destination.on("error", () => {}).destroy(error as Error);
      throw error;
    } finally {
      release(source);
    }
  }
}
