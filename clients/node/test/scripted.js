// A server that fails one RPC for each entry of a script, and passes the rest on to a real one.
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { Client, status } from "tensorwire";

const METHODS = ["Encode", "Decode"]
  .flatMap((name) => [name, `${name}Stream`, `${name}Rows`, `${name}Batch`])
  .concat("Convert", "ConvertStream", "Inspect");
const DOCUMENT_METHODS = [
  "EncodeDocuments",
  "EncodeQuery",
  "DecodeDocuments",
  "ListMappings",
  "CallInPieces",
];

const CODES = {
  UNAVAILABLE: status.UNAVAILABLE,
  STALLED: status.DEADLINE_EXCEEDED,
  VALUE_INEXACT: status.INVALID_ARGUMENT,
  CHANNEL_LIMIT: status.RESOURCE_EXHAUSTED,
  OVERLOADED: status.RESOURCE_EXHAUSTED,
  REQUEST_TOO_LARGE: status.RESOURCE_EXHAUSTED,
  REPLY_TOO_LARGE: status.RESOURCE_EXHAUSTED,
  MEMORY_LIMIT: status.RESOURCE_EXHAUSTED,
  LIMIT_EXCEEDED: status.RESOURCE_EXHAUSTED,
};

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

/** A protobuf field that holds a number, or else the given strings and fields. */
export function field(number, ...content) {
  if (typeof content[0] === "number") return Buffer.of(number * 8, ...varint(content[0]));
  const bytes = Buffer.concat(content.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.of(number * 8 + 2, ...varint(bytes.length)), bytes]);
}

/** An entry of a script in cases.json as a status. */
export function refusal(entry, { retryDelayMs = 1, info = {} } = {}) {
  if (!(entry in CODES)) throw new Error(`no status is known for ${entry}`);
  const detail = (name, ...fields) =>
    field(3, field(1, `type.googleapis.com/google.rpc.${name}`), field(2, ...fields));
  const pairs = Object.entries(info).map(([key, text]) => field(3, field(1, key), field(2, text)));
  const details = [detail("ErrorInfo", field(1, entry), ...pairs)];
  if (entry === "OVERLOADED") {
    const [seconds, nanos] = [Math.floor(retryDelayMs / 1000), (retryDelayMs % 1000) * 1e6];
    details.push(detail("RetryInfo", field(1, field(1, seconds), field(2, nanos))));
  }
  const metadata = new grpc.Metadata();
  if (entry !== "UNAVAILABLE" && entry !== "CHANNEL_LIMIT") {
    metadata.set("grpc-status-details-bin", Buffer.concat(details));
  }
  return { code: CODES[entry], details: "scripted", metadata };
}

/**
 * `answer` gets an RPC's number. It gives a refusal, a forged reply, or nothing to pass the RPC on.
 * Or it gives another server, to pass the RPC on to that one.
 * Resolves to a client, and to the list of the RPCs that it makes.
 */
export async function startScripted(t, backend, answer, { refuseAfter = 0, ...options } = {}) {
  const same = (bytes) => bytes;
  const backs = new Map();
  const back = ({ address }) => {
    if (!backs.has(address))
      backs.set(address, new grpc.Client(address, grpc.credentials.createInsecure()));
    return backs.get(address);
  };
  const front = new grpc.Server();
  const rpcs = [];
  for (const name of [...METHODS, ...DOCUMENT_METHODS]) {
    const path = `/tensorwire.v1.${METHODS.includes(name) ? "Codec" : "Document"}Service/${name}`;
    const handle = (rpc) => {
      const scripted = answer(rpcs.push(name) - 1);
      if (Buffer.isBuffer(scripted)) return rpc.resume().write(scripted, () => rpc.end());
      if (scripted?.code) return refuse(rpc, scripted, refuseAfter);
      const passed = back(scripted ?? backend).makeBidiStreamRequest(path, same, same);
      rpc.on("cancelled", () => passed.cancel()).pipe(passed);
      passed.on("error", (error) => rpc.emit("error", error)).pipe(rpc, { end: false });
      const ended = new Promise((resolve) => passed.on("end", resolve));
      passed.on("status", ({ code }) => code === status.OK && ended.then(() => rpc.end()));
    };
    front.register(path, handle, same, same, "bidi");
  }
  const bind = promisify(front.bindAsync.bind(front));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  const retry = { backoffMs: 1, maxBackoffMs: 1, ...options.retry };
  const client = new Client(`127.0.0.1:${port}`, { ...options, retry });
  t.after(() => [
    client.close(),
    front.forceShutdown(),
    ...Array.from(backs.values(), (each) => each.close()),
  ]);
  return { client, rpcs };
}

function refuse(rpc, error, afterBytes) {
  let taken = 0;
  const take = (message) => {
    taken += message.length;
    if (taken >= afterBytes) rpc.off("data", take).pause().emit("error", error);
  };
  rpc.on("data", take);
}
