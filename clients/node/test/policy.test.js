// The table of cases that all clients run, and the rules that take too long for a table.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import * as file from "node:test";
import { test } from "node:test";
import { refusal, startScripted } from "./scripted.js";
import {
  assertSame,
  bytesOf,
  Collector,
  denseFloats,
  fails,
  ramp,
  startServer,
} from "./support.js";

const backend = await startServer(file);
const { calls, retries } = JSON.parse(readFileSync(process.env.TENSORWIRE_CASES, "utf8"));
assert.ok(calls.length > 0 && retries.length > 0);

/** Makes a case's call on tensors whose cells are all 1, and checks the result. */
async function makeCall(client, { call, input_bytes: size, rows = 1 }) {
  const many = (item) => Array(rows).fill(item);
  const [array, encoded] = [new Float32Array(size / 4).fill(1), "3F800000".repeat(size / 4)];
  const [hex, cells] = ["01".repeat(size / 2), new Int8Array(size / 2).fill(1)];
  const toHex = { format: "hex" };
  const fromHex = { format: "hex", type: `tensor<int8>(x[${cells.length}])` };
  const dataOf = (tensor) => tensor.data;
  const [result, expected] = {
    encode: () => [client.encode(array, toHex), encoded],
    decode: () => [client.decode(hex, fromHex).then(dataOf), cells],
    convert: () => [client.convert(hex, { ...fromHex, toFormat: "hex" }), hex],
    encode_rows: () => [client.encodeRows(many(array), toHex), many(encoded)],
    encode_batch: () => [client.encodeBatch(many(array), toHex), many(encoded)],
    decode_rows: () => [
      client.decodeRows(many(hex), fromHex).then(dataOf),
      new Int8Array(rows * cells.length).fill(1),
    ],
    decode_batch: () => [
      client.decodeBatch(many(hex), fromHex).then((tensors) => tensors.map(dataOf)),
      many(cells),
    ],
  }[call]();
  assert.deepEqual(await result, expected);
}

async function encodeFromReader(client, size) {
  const values = ramp(size / 4);
  function* refilled() {
    const piece = Buffer.alloc(100_000);
    for (let start = 0; start < size; start += piece.length) {
      yield piece.subarray(0, bytesOf(values).copy(piece, 0, start));
    }
  }
  const out = new Collector();
  await client.encodeStream(refilled(), out, { shape: [values.length], elementType: "float32" });
  assertSame(out.bytes, denseFloats(values));
}

async function play(t, entry, work) {
  const script = entry.script.map((name) => refusal(name, { retryDelayMs: entry.retry_delay_ms }));
  const { client, rpcs } = await startScripted(t, backend, (n) => script[n], {
    refuseAfter: entry.refuse_after_bytes,
    timeoutMs: entry.timeout_ms,
    retry: { attempts: entry.max_attempts },
  });
  await (entry.outcome === "OK" ? work(client) : fails(work(client), entry.outcome));
  return rpcs;
}

for (const entry of calls) {
  test(entry.name, async (t) => {
    assert.deepEqual(await play(t, entry, (client) => makeCall(client, entry)), entry.rpcs);
  });
}

for (const entry of retries) {
  test(entry.name, async (t) => {
    const rpcs = await play(t, entry, (client) =>
      entry.reader_bytes
        ? encodeFromReader(client, entry.reader_bytes)
        : makeCall(client, { call: "encode", input_bytes: 16 }),
    );
    assert.equal(rpcs.length, entry.attempts);
  });
}

for (const [name, options, minutes] of [
  ["five minutes with no deadline", { timeoutMs: Infinity }, 5],
  ["longer with a later deadline", { timeoutMs: 20.5 * 60_000 }, 20],
  ["as often as a limit says", { timeoutMs: Infinity, retry: { attempts: 10 } }, 9],
]) {
  test(`overload is retried ${name}`, async (t) => {
    // Each attempt takes a minute by the clock that the client reads.
    const realNow = Date.now;
    let attempts = 0;
    t.mock.method(Date, "now", () => realNow() + attempts * 60_000);
    const overloaded = () => {
      attempts++;
      return refusal("OVERLOADED");
    };
    const { client } = await startScripted(t, backend, overloaded, options);
    await fails(client.encode([1]), "OVERLOADED");
    assert.equal(attempts, minutes + 1);
  });
}

test("a retry takes over a read that is under way", async (t) => {
  const encoded = denseFloats(ramp(50_000));
  const source = new Readable({ read() {} });
  source.push(encoded.subarray(0, 100_000));
  const answer = (n) => {
    if (n < 2) return refusal("OVERLOADED");
    source.push(encoded.subarray(100_000));
    source.push(null);
  };
  const { client, rpcs } = await startScripted(t, backend, answer, { refuseAfter: 100_000 });
  assert.equal((await client.inspect(source)).cellCount, 50_000);
  assert.equal(rpcs.length, 3);
});

test("a burst beyond the budget finishes", async (t) => {
  const flags = ["--memory-budget=32MiB", "--max-message-size=2MiB", "--spill-budget=0"];
  const server = await startServer(t, ...flags);
  const client = server.connect();
  const data = ramp(2 * 2 ** 20);
  // A transpose holds its 8 MiB, so only a few fit at once.
  const tensor = { data, shape: [2, data.length / 2], indexedDimensions: ["y", "x"] };
  const layout = { shape: [data.length], elementType: "float32" };
  const expected = denseFloats(data);
  const fromMemory = async () => assert.equal((await client.encode(tensor)).length, 2 ** 23 + 12);
  const fromReader = async () => {
    const out = new Collector();
    await client.encodeStream(Readable.from([bytesOf(data)]), out, layout);
    assertSame(out.bytes, expected);
  };
  await Promise.all(Array.from({ length: 24 }).flatMap(() => [fromMemory(), fromReader()]));
  assert.ok((await server.calls()).EncodeStream > 48, "no call was refused");
});
