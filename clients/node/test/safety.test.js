// The shared cases on what a call is given, on closing, and on a server that is not there.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import * as file from "node:test";
import { test } from "node:test";
import { Client, fromBase64 } from "tensorwire";
import { refusal, startScripted } from "./scripted.js";
import { bytesOf, Collector, denseFloats, fails, ramp, startServer } from "./support.js";

const backend = await startServer(file);
const client = backend.connect();
const table = JSON.parse(readFileSync(process.env.TENSORWIRE_CASES, "utf8"));

function each(kind, check) {
  assert.ok(table[kind].length > 0);
  for (const entry of table[kind]) test(`${kind}: ${entry.name}`, (t) => check(entry, t));
}

const playing = (t, script) => startScripted(t, backend, (n) => script[n] && refusal(script[n]));

/** The case's call, what it is given for each row, and a check of what it gives. */
async function numbered({ call, script, rows = 3, input_bytes: size }, t) {
  const { client } = await playing(t, script);
  const arrays = Array.from({ length: rows }, (_, n) => new Float32Array(size / 4).fill(n));
  const encoded = arrays.map(denseFloats);
  const [given, expected] = call.startsWith("encode") ? [arrays, encoded] : [encoded, arrays];
  const joined = (results) => Buffer.concat([results].flat().map((r) => bytesOf(r.data ?? r)));
  const name = call.replace(/_(.)/, (_, letter) => letter.toUpperCase());
  const check = (results) => assert.ok(joined(results).equals(joined(expected)), "rows differ");
  return [client[name].bind(client), given, check];
}

each("reuse", async (entry, t) => {
  const [call, given, check] = await numbered(entry, t);
  const options = {};
  const onScratch = (item) => {
    given[0].set(item);
    return call(given[0], options);
  };
  const results = entry.rows ? call(given, options) : Promise.all(given.map(onScratch));
  for (const item of given) item.fill(7);
  given.length = 0;
  Object.assign(options, { type: "tensor(k{})", format: "hex" });
  check(await results);
});

for (const entry of table.reuse.filter(({ rows }) => rows)) {
  test(`a generator may fill one array again: ${entry.name}`, async (t) => {
    const [call, given, check] = await numbered(entry, t);
    function* refilled() {
      for (const item of given) {
        given[0].set(item);
        yield given[0];
      }
    }
    check(await call(refilled()));
  });
}

test("every kind of list is taken as it was", async () => {
  const [count, width] = [1000, 2048];
  for (const wrap of [
    (rows) => new Set(rows),
    (rows) => rows.values(),
    (rows) => ({ [Symbol.iterator]: () => rows.values() }),
    (_, data) => ({ data, shape: [count, width] }),
  ]) {
    const data = ramp(count * width);
    const rows = Array.from({ length: count }, (_, n) => data.subarray(n * width, (n + 1) * width));
    const expected = Buffer.concat(rows.map(denseFloats));
    const results = client.encodeRows(wrap(rows, data));
    data.fill(7);
    rows.length = 0;
    assert.ok(Buffer.concat(await results).equals(expected));
  }
});

test("so is a stream's list of chunks", async () => {
  const [chunks, out] = [[bytesOf(ramp(3))], new Collector()];
  const ended = client.encodeStream(chunks, out, { shape: [3], elementType: "float32" });
  chunks[0] = Buffer.alloc(12);
  await ended;
  assert.deepEqual(out.bytes, denseFloats(ramp(3)));
});

each("closing", async ({ script, rpcs: expected }, t) => {
  const { client, rpcs } = await playing(t, script);
  const made = client.encode(ramp(3));
  client.close();
  await fails(client.encode(ramp(3)), "CANCELLED", /closed/);
  assert.deepEqual(await made, denseFloats(ramp(3)));
  assert.deepEqual(rpcs, expected);
});

each(
  "lengths",
  async ({ shapes, type, pack_bits: packBits, truncate, outcome, row, says = "." }) => {
    const ones = (shape) => new Float32Array(shape.reduce((a, b) => a * b)).fill(1);
    const rows = shapes.map((shape) => ({ data: ones(shape), shape }));
    const results = client.encodeRows(rows, { type, packBits, truncate });
    if (outcome === "OK") return assert.equal((await results).length, rows.length);
    assert.equal((await fails(results, outcome, RegExp(says))).row, row);
  },
);

each("hits", async ({ json, type, cells }) => {
  const [value, options] = [JSON.parse(json), { type: type || undefined, elementType: "float64" }];
  if (!cells) return fails(client.decode(value, options), "UNSUPPORTED_INPUT", /missing/);
  const batch = await client.decodeBatch([value, value], options);
  for (const { data } of [await client.decode(value, options), ...batch]) {
    assert.deepEqual([...data], cells.map(Number));
  }
});

test("a field that a hit lacks is no feature", () =>
  fails(client.decode(undefined), "UNSUPPORTED_INPUT", /missing/));

each("base64", async ({ text, element_type: elementType, hex }) => {
  const encode = async () => client.encode(fromBase64(text, elementType), { format: "hex" });
  if (hex) assert.equal(await encode(), hex);
  else await fails(encode(), "UNSUPPORTED_INPUT");
});

each("unreachable", async ({ listens, timeout_ms: timeoutMs, input_bytes: size, code }, t) => {
  const port = createServer((socket) => t.after(() => socket.destroy())).listen(0, "127.0.0.1");
  await once(port, "listening");
  const address = `localhost:${port.address().port}`;
  if (listens) t.after(() => port.close());
  else await once(port.close(), "close");
  const client = new Client(address, { timeoutMs, retry: { backoffMs: 1, maxBackoffMs: 1 } });
  t.after(() => client.close());
  await fails(client.encode(ramp(size / 4)), code, RegExp(`no answer from ${address}: `));
});
