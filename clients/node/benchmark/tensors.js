// Times rows of float32 to and from bfloat16 hex, beside the same elements as one large array,
// and single calls beside bare stubs.
// Usage: node benchmark/tensors.js ADDRESS
import assert from "node:assert/strict";
import { once } from "node:events";
import * as grpc from "@grpc/grpc-js";
import { Client } from "tensorwire";
import { service } from "../dist/wire.js";

const ELEMENTS = 16 * 2 ** 20;
const CHUNK = 256 * 1024;
const SMALL_CALLS = 1000;
const ROUNDS = 13;
// The compiler needs a few rounds. A forced collection would throw its work away, so there is none.
const WARM_UP = 4;

/** Prints the median seconds of both, from interleaved rounds after a warm-up. */
async function compare(name, cells, ...works) {
  const seconds = works.map(() => []);
  const results = [];
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const [n, work] of works.entries()) {
      // So that it pays for its own garbage, and not for the other's.
      results[n] = undefined;
      await work();
      const start = performance.now();
      results[n] = await work();
      if (round >= 0) seconds[n].push((performance.now() - start) / 1000);
    }
  }
  const medians = seconds.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(6));
  console.log(name, `${cells}`, ...medians);
  return results;
}

const client = new Client(process.argv[2]);
const hex = (size) => ({ type: `tensor<bfloat16>(x[${size}])`, format: "hex" });

for (const cells of [384, 768]) {
  const count = Math.floor(ELEMENTS / cells);
  const data = new Float32Array(count * cells).map((_, i) => Math.sin(i));
  const [rows, large] = await compare(
    "rows encode",
    cells,
    () => client.encodeRows({ data, shape: [count, cells] }, hex(cells)),
    () => client.encode(data, hex(data.length)),
  );
  assert.ok(rows.join("") === large, "the rows differ from the large array");
  const decoded = await compare(
    "rows decode",
    cells,
    () => client.decodeRows(rows, { ...hex(cells), elementType: "float32" }),
    () => client.decode(large, { ...hex(data.length), elementType: "float32" }),
  );
  const [stacked, whole] = decoded.map((tensor) => Buffer.from(tensor.data.buffer));
  assert.ok(stacked.equals(whole), "the decoded rows differ from the large array");
}

const Stub = grpc.makeClientConstructor(service, "CodecService");
const settings = { "grpc-node.flow_control_window": 4 * 1024 * 1024 };
const stub = new Stub(process.argv[2], grpc.credentials.createInsecure(), settings);

/** Sends `input` while it gathers a result of about that size. */
async function exchange(rpc, first, input) {
  const result = Buffer.allocUnsafe(input.length + 64);
  let filled = 0;
  rpc.on("data", ({ chunk }) => {
    filled += chunk.copy(result, filled);
  });
  rpc.write(first);
  for (let start = 0; start < input.length; start += CHUNK) {
    rpc.write({ chunk: input.subarray(start, start + CHUNK) });
  }
  await once(rpc.end(), "end");
  return result.subarray(0, filled);
}

const repeated = (work) => async () => {
  for (let n = 1; n < SMALL_CALLS; n++) await work();
  return work();
};

const data = new Float32Array(ELEMENTS).map((_, i) => Math.sin(i));
const header = (size, bytes) => ({
  type: `tensor<float>(x[${size}])`,
  tensor: { elementType: "ELEMENT_TYPE_FLOAT32", data: bytes },
});
const [encoded, streamed] = await compare(
  "large encode",
  ELEMENTS,
  () => client.encode(data, { type: header(ELEMENTS).type }),
  () => exchange(stub.EncodeStream(), { header: header(ELEMENTS) }, Buffer.from(data.buffer)),
);
assert.ok(encoded.equals(streamed));
const [tensor, elements] = await compare(
  "large decode",
  ELEMENTS,
  () => client.decode(encoded),
  () => exchange(stub.DecodeStream(), {}, encoded),
);
assert.ok(elements.equals(Buffer.from(tensor.data.buffer)));

const vector = data.slice(0, 768);
const request = header(vector.length, Buffer.from(vector.buffer));
const bare = () =>
  new Promise((resolve, reject) => {
    const answer = (error, reply) => (error ? reject(error) : resolve(reply.encoded));
    stub.Encode(request, { deadline: Date.now() + 300_000 }, answer);
  });
const own = () => client.encode(vector, { type: request.type });
assert.deepEqual(...(await compare("small encode", vector.length, repeated(own), repeated(bare))));
stub.close();
client.close();
