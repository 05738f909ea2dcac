// Times documents, hits and queries beside what a backend would write by hand.
// Usage: node benchmark/documents.js ADDRESS PID
import assert from "node:assert/strict";
import { Writable } from "node:stream";
import * as grpc from "@grpc/grpc-js";
import { Client } from "tensorwire";
import { service } from "../dist/wire.js";
import { inHex, inNumbers, packedHex, withTerms, withTokens, writing } from "./by-hand.js";
import { costs, median } from "./timing.js";

const MAPPING = "passages";
const [address, pid] = process.argv.slice(2);
const client = new Client(address);
const report = (kind, ours, theirs) => console.log(kind, ours.toFixed(9), theirs.toFixed(9));

let seed = 1;
function random() {
  seed = (seed * 48271) % (2 ** 31 - 1);
  return seed / 2 ** 31;
}
const below = (limit) => Math.floor(random() * limit);
const floats = (length) => new Float32Array(length).map(() => (random() - 0.5) / 8);
const word = () =>
  String.fromCharCode(...Array.from({ length: 3 + below(6) }, () => 97 + below(26)));
const words = (size) =>
  Buffer.from(Array.from({ length: size / 4 }, word).join(" ")).toString("latin1", 0, size);
const passages = (length, more) =>
  Array.from({ length }, (_, i) => ({
    id: `p-${i}`,
    title: words(40),
    text: words(500),
    year: 1990 + (i % 35),
    ...more(),
  }));

const sink = (take = () => {}) =>
  new Writable({
    write(chunk, _, done) {
      take(chunk);
      done();
    },
  });

/** The same for any spelling of the same documents. */
async function meaning(write, some) {
  const chunks = [];
  await write(
    some,
    sink((chunk) => chunks.push(Buffer.from(chunk))),
  );
  const { ids, fields, tensors } = await client.decodeDocuments(Buffer.concat(chunks), MAPPING);
  return { ids, fields, rows: Object.values(tensors).map(({ rows }) => rows) };
}

/** Our cost and then each peer's, for lines that go to a stream. */
async function documents(all, ...peers) {
  const writers = [
    (some, destination) => client.writeDocuments(some.values(), destination, MAPPING),
    ...peers.map(writing),
  ];
  const some = all.slice(0, 50);
  for (const write of writers.slice(1))
    assert.deepEqual(await meaning(write, some), await meaning(writers[0], some));
  return costs(pid, all.length, ...writers.map((write) => () => write(all, sink())));
}

const vectors = passages(8000, () => ({ vector: floats(768) }));
const [ours, hex] = await documents(vectors, inHex);
report("caller", ours.caller, hex.caller);
report("both", ours.caller + ours.server, hex.caller);
const [again, numbers] = await documents(vectors.slice(0, 4000), inNumbers);
report("numbers", again.caller, numbers.caller);

function tokens() {
  const count = 32 + below(97);
  return { token_vectors: { data: floats(count * 128), shape: [count, 128] } };
}
report(
  "colbert",
  ...(await documents(passages(2000, tokens), withTokens)).map((cost) => cost.caller),
);

const vocabulary = Array.from({ length: 30_000 }, word);
function weights() {
  const terms = new Map();
  while (terms.size < 120)
    terms.set(vocabulary[below(vocabulary.length)], Math.fround(3 * random()));
  return { terms: Object.fromEntries(terms) };
}
report(
  "sparse",
  ...(await documents(passages(4000, weights), withTerms)).map((cost) => cost.caller),
);

/** Both sides go from the body's bytes to the ids, the other fields and a Float32Array for each hit. */
async function hits(found) {
  const RESULTS = 20;
  // Vespa prints each bfloat16 cell as a double.
  const cut = (vector) => [
    ...new Float32Array(new Uint32Array(vector.buffer).map((bits) => bits & ~0xffff).buffer),
  ];
  const children = found.map(({ id, vector, ...fields }, i) => ({
    id: `id:docs:passage::${id}`,
    relevance: 1 / (i + 1),
    fields: { ...fields, embedding: { type: "tensor<bfloat16>(x[768])", values: cut(vector) } },
  }));
  const body = Buffer.from(JSON.stringify({ root: { children } }));
  async function decoded() {
    const { ids, relevance, fields, tensors } = await client.decodeDocuments(body, MAPPING);
    const { data } = tensors.embedding.rows;
    return ids.map((id, n) => [
      id,
      relevance[n],
      fields[n].text,
      data.subarray(768 * n, 768 * n + 768),
    ]);
  }
  const parsed = () =>
    JSON.parse(body.toString()).root.children.map(({ id, relevance, fields }) => [
      id,
      relevance,
      fields.text,
      new Float32Array(fields.embedding.values),
    ]);
  assert.deepEqual(await decoded(), parsed());
  const repeated = (work) => async () => {
    for (let n = 0; n < RESULTS; n++) await work();
  };
  report(
    "hits",
    ...(await costs(pid, RESULTS, repeated(decoded), repeated(parsed))).map((cost) => cost.wall),
  );
}
await hits(vectors.slice(0, 100));

/** The median of single calls, which take turns. */
async function query({ vector }) {
  const Stub = grpc.makeClientConstructor(service, "CodecService");
  const stub = new Stub(address, grpc.credentials.createInsecure());
  const tensor = { elementType: "ELEMENT_TYPE_FLOAT32", data: Buffer.from(vector.buffer) };
  const request = { type: "tensor<float>(x[768])", format: "FORMAT_HEX", tensor };
  const bare = () =>
    new Promise((resolve, reject) => {
      const answer = (error, reply) => (error ? reject(error) : resolve(reply.text));
      stub.Encode(request, { deadline: Date.now() + 300_000 }, answer);
    });
  const own = () => client.encodeQuery({ vector }, MAPPING);
  assert.deepEqual(await own(), {
    "input.query(q)": await bare(),
    "input.query(q_bits)": packedHex(vector).toUpperCase(),
  });
  const seconds = [[], []];
  for (let call = 0; call < 5000; call++) {
    for (const [n, work] of [own, bare].entries()) {
      const start = performance.now();
      await work();
      seconds[n].push((performance.now() - start) / 1000);
    }
  }
  // The first calls of each are the compiler's.
  report("query", ...seconds.map((all) => median(all.slice(2000))));
  stub.close();
}
await query(vectors[0]);
client.close();
