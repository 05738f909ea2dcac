import { endianness } from "node:os";
import type { Writable } from "node:stream";
import * as grpc from "@grpc/grpc-js";
import { runBatch } from "./batches.js";
import { Call, type Write } from "./call.js";
import { Connection } from "./connection.js";
import { decodeDocuments } from "./decode-documents.js";
import { decodeJob } from "./decoding.js";
import { addToReport, type Documents } from "./documents.js";
import { documentStream, encodeDocuments } from "./encode-documents.js";
import { encodedBytes, encodedChecker } from "./encoded.js";
import { convertJob, encodeJob } from "./encoding.js";
import type { TensorwireError } from "./errors.js";
import { checkedBy, run } from "./jobs.js";
import { listMappings } from "./mappings.js";
import * as messages from "./messages.js";
import { checkOptions } from "./options.js";
import { decodeListJob } from "./parsed-vectors.js";
import { encodeQuery } from "./queries.js";
import type { Purpose } from "./remedies.js";
import { retryPolicy } from "./retry.js";
import * as rows from "./rows.js";
import { holdErrors, isSource, release } from "./sources.js";
import * as streams from "./streams.js";
import { checkedLayout } from "./tensors.js";
import type * as api from "./types.js";

const PURPOSES = {
  encode: "encode",
  encodeStream: "encode",
  decode: "decode",
  decodeStream: "decode",
  convert: "convert",
  convertStream: "convert",
  inspect: "decode",
  encodeDocuments: "mapping",
  writeDocuments: "mapping",
  encodeQuery: "mapping",
  decodeDocuments: "mapping",
  listMappings: "mapping",
} satisfies Record<string, Purpose>;

const DEFAULT_CHANNEL: grpc.ChannelOptions = {
  // gRPC waits from one second to two minutes between reconnects, and fails calls meanwhile,
  // so every retry could be spent before it notices that a restarted server is back.
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  // Replies come at one window per round trip, and Node's own is 64 KiB. Calls share it, so it must
  // hold the replies to all messages of rows that are in flight.
  "grpc-node.flow_control_window": 4 * 1024 * 1024,
};

/**
 * A connection to a tensorwire server. Make one and share it. A call copies its input before it
 * returns its promise. Only a generator, or a stream's source, is read as the call goes.
 */
export class Client {
  readonly #connection: Connection;

  constructor(address = "127.0.0.1:50051", options: api.ClientOptions = {}) {
    if (endianness() !== "LE")
      throw new Error("typed arrays must be little-endian, as the wire is");
    checkOptions(options, "client");
    const { credentials = grpc.credentials.createInsecure(), timeoutMs = 300_000 } = options;
    checkOptions(options.retry ?? {}, "retry");
    const retry = retryPolicy(options.retry ?? {});
    const settings = { ...DEFAULT_CHANNEL, ...options.channelOptions };
    const client = new grpc.Client(address, credentials, settings);
    this.#connection = new Connection(client, address, timeoutMs, retry, options.metadata ?? {});
  }

  /** Refuses new calls, and closes the connection once those already made have ended. */
  close(): void {
    this.#connection.close();
  }

  /** Turns any number of records into documents, by one of the server's mappings. */
  encodeDocuments(
    records: Iterable<object>,
    mapping: string,
    options: api.DocumentOptions = {},
  ): Promise<Documents> {
    return this.#run("encodeDocuments", options, (call) =>
      encodeDocuments(call, records, mapping, options),
    );
  }

  /**
   * As `encodeDocuments`, for more records than memory holds: it gives the documents of one message
   * at a time, in order. It begins with the loop. A bad row throws after the documents before it.
   */
  streamDocuments(
    records: api.Records,
    mapping: string,
    options: api.DocumentOptions = {},
  ): AsyncGenerator<Documents, void, undefined> {
    checkOptions(options, "streamDocuments");
    holdErrors(records);
    return Call.each(
      this.#connection,
      "mapping",
      { ...options },
      documentStream(records, mapping, options),
    );
  }

  /** Writes the lines of `streamDocuments` to the destination. */
  writeDocuments(
    records: api.Records,
    destination: Writable,
    mapping: string,
    options: api.DocumentOptions & api.DestinationOptions = {},
  ): Promise<api.Report> {
    return this.#pipe("writeDocuments", records, destination, options, async (call, _, pass) => {
      const report: api.Report = { count: 0, rejects: [], warnings: [], digest: "" };
      for await (const part of documentStream(records, mapping, options)(call)) {
        await pass(part.lines);
        addToReport(report, part);
      }
      return report;
    });
  }

  /** Turns values into the inputs of a query. One that fills no input is an error. */
  encodeQuery(
    values: object,
    mapping: string,
    options: api.MappingOptions = {},
  ): Promise<api.QueryInputs> {
    return this.#run("encodeQuery", options, (call) => encodeQuery(call, values, mapping, options));
  }

  /** Decodes a body of any size as Vespa sent it: a result, pages, or the lines of a visit. */
  decodeDocuments(
    body: Uint8Array | ArrayBuffer | string,
    mapping: string,
    options: api.MappingOptions = {},
  ): Promise<api.DecodedDocuments> {
    return this.#run("decodeDocuments", options, (call) =>
      decodeDocuments(call, body, mapping, options),
    );
  }

  /** The server's mappings, in the order of their names. */
  listMappings(options: api.CallOptions = {}): Promise<api.Mapping[]> {
    return this.#run("listMappings", options, listMappings);
  }

  /** Encodes a tensor of any size. */
  encode<F extends api.OutputFormat = "binary">(
    tensor: api.Encodable,
    options: api.EncodeOptions<F> = {},
  ): Promise<api.Encoded<F>> {
    return this.#run("encode", options, async (call) => {
      const job = encodeJob(options);
      return (await run(call, job, checkedBy(job, tensor))).value as api.Encoded<F>;
    });
  }

  /** Decodes a tensor of any size. Text may also come as UTF-8 bytes. */
  decode<E extends api.ElementType = never, R extends boolean = false>(
    data: api.Decodable,
    options: api.DecodeOptions<E> & { reinterpret?: R } = {},
  ): Promise<api.Tensor<api.Chosen<E, R>>> {
    return this.#run("decode", options, async (call) => {
      const job = decodeJob(options);
      const cells = await run(call, job, checkedBy(job, data));
      return job.tensorOf(cells) as api.Tensor<api.Chosen<E, R>>;
    });
  }

  /**
   * Encodes any number of rows as tensors of one type, and is the fast way through a corpus. The
   * rows are a list, or axis 0 of one tensor. The first bad one rejects the call, with its `row`.
   */
  encodeRows<F extends api.OutputFormat = "binary">(
    matrix: Iterable<api.Encodable> | api.TensorInput | api.ModelTensor,
    options: api.EncodeOptions<F> = {},
  ): Promise<api.Encoded<F>[]> {
    const encode = (call: Call) => rows.encodeRows(call, matrix, options);
    return this.#run("encode", options, encode) as Promise<api.Encoded<F>[]>;
  }

  /** Decodes any number of tensors of one type, and stacks them if it is dense. */
  decodeRows<
    E extends api.ElementType = never,
    R extends boolean = false,
    T extends string = string,
  >(
    items: Iterable<api.Decodable>,
    options: api.DecodeOptions<E> & { reinterpret?: R; type?: T } = {},
  ): Promise<api.DecodedRows<api.Chosen<E, R>, T>> {
    const decode = (call: Call) => rows.decodeRows(call, items, options);
    return this.#run("decode", options, decode) as Promise<api.DecodedRows<api.Chosen<E, R>, T>>;
  }

  /** Encodes many tensors in few calls. A bad item has its error in place of its result. */
  encodeBatch<F extends api.OutputFormat = "binary">(
    tensors: Iterable<api.Encodable>,
    options: api.EncodeOptions<F> = {},
  ): Promise<(api.Encoded<F> | TensorwireError)[]> {
    return this.#run("encode", options, (call) =>
      runBatch(call, encodeJob(options), tensors, ({ value }) => value as api.Encoded<F>),
    );
  }

  /** Decodes many tensors in few calls. A bad item has its error in place of its result. */
  decodeBatch<E extends api.ElementType = never, R extends boolean = false>(
    items: Iterable<api.Decodable>,
    options: api.DecodeOptions<E> & { reinterpret?: R } = {},
  ): Promise<(api.Tensor<api.Chosen<E, R>> | TensorwireError)[]> {
    type Result = api.Tensor<api.Chosen<E, R>>;
    return this.#run("decode", options, (call) => {
      const job = decodeListJob(options);
      return runBatch(call, job, items, (cells) => job.tensorOf(cells) as Result);
    });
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
    return this.#pipe("encodeStream", source, destination, options, (call, write) => {
      const layout = checkedLayout(options);
      const settings = messages.encodeSettings(options, options.format);
      const header = messages.encodeRequest(settings, layout, options.type);
      return streams.encodeStream(call, source, header, layout, streams.writingTo(write));
    });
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
      streams.decodeStream(call, source, messages.decodeHeader(options), (found) => [found, write]),
    );
  }

  /** Changes the format or the cell type of an encoded tensor of any size. */
  convert<F extends api.OutputFormat = "binary">(
    data: api.Decodable,
    options: api.ConvertOptions<F>,
  ): Promise<api.Encoded<F>> {
    return this.#run("convert", options, async (call) => {
      const job = convertJob(options);
      return (await run(call, job, checkedBy(job, data))).value as api.Encoded<F>;
    });
  }

  /**
   * Converts the source's tensor to the destination, and resolves to the new type.
   * If this rejects, discard what the destination was given.
   */
  convertStream(
    source: api.Source,
    destination: Writable,
    options: api.ConvertOptions & api.DestinationOptions,
  ): Promise<string> {
    return this.#pipe("convertStream", source, destination, options, (call, write) => {
      const header = messages.convertHeader(options, options.toFormat);
      return streams.convertStream(call, source, header, streams.writingTo(write));
    });
  }

  /** Validates and summarizes an encoded tensor, in memory or in a source. */
  inspect(
    data: api.Decodable | api.Source,
    options: api.InspectOptions = {},
  ): Promise<api.Inspection> {
    holdErrors(data);
    return this.#run("inspect", options, (call) => {
      if (isSource(data)) return streams.inspect(call, data, options);
      const encoded = checkedBy({ check: encodedChecker(options) }, data);
      return streams.inspect(call, [encodedBytes(encoded)], { ...options, format: encoded.format });
    }).finally(() => release(data));
  }

  async #run<T>(
    kind: keyof typeof PURPOSES,
    options: api.CallOptions,
    work: (call: Call) => Promise<T>,
  ): Promise<T> {
    checkOptions(options, kind);
    return Call.run(this.#connection, PURPOSES[kind], options, work);
  }

  async #pipe<T>(
    kind: keyof typeof PURPOSES,
    source: api.Source | api.Records,
    destination: Writable,
    options: api.CallOptions & api.DestinationOptions,
    work: (call: Call, write: Write, pass: Write) => Promise<T>,
  ): Promise<T> {
    const end = options?.end ?? true;
    holdErrors(source);
    try {
      return await this.#run(kind, options, (call) =>
        call.writing(destination, end, (write, pass) => work(call, write, pass)),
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
