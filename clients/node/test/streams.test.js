import assert from "node:assert/strict";
import { createReadStream, createWriteStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import * as file from "node:test";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import {
  assertSame,
  bytesOf,
  Collector,
  denseFloats,
  fails,
  ramp,
  scratchFolder,
  startServer,
} from "./support.js";

const client = (await startServer(file)).connect();
const VALUES = ramp(1_000_000);
const BYTES = bytesOf(VALUES);
const floats = (length) => ({ shape: [length], elementType: "float32" });
const LAYOUT = floats(VALUES.length);
const never = () => new Promise(() => {});

test("files go both ways", async (t) => {
  const folder = scratchFolder(t);
  const [raw, tbf] = [join(folder, "raw"), join(folder, "tbf")];
  writeFileSync(raw, BYTES);
  const type = await client.encodeStream(createReadStream(raw), createWriteStream(tbf), LAYOUT);
  assert.equal(type, "tensor<float>(d0[1000000])");
  assertSame(readFileSync(tbf), denseFloats(VALUES));
  const hex = new Collector();
  const toHex = { toFormat: "hex", toCellType: "int8" };
  const converted = await client.convertStream(createReadStream(tbf), hex, toHex);
  assert.equal(converted, "tensor<int8>(d0[1000000])");
  assertSame(Buffer.from(hex.bytes.toString(), "hex"), bytesOf(Int8Array.from(VALUES)));
  const back = new Collector();
  const header = await client.decodeStream(() => createReadStream(tbf), back, {
    elementType: "float64",
  });
  assert.deepEqual([header.shape, header.elementType], [LAYOUT.shape, "float64"]);
  assertSame(back.bytes, bytesOf(Float64Array.from(VALUES)));
});

test("labels go both ways, and a destination can be left open", async () => {
  const [text, back] = [new Collector(), new Collector()];
  const labels = ["a", "東京"];
  const layout = { shape: [2], elementType: "int8", mappedDimensions: ["k"], labels };
  await client.encodeStream([Buffer.of(1, 2)], text, { ...layout, format: "literal", end: false });
  assert.deepEqual([text.writable, text.listenerCount("error")], [true, 0]);
  const header = await client.decodeStream(text.chunks, back, { format: "literal" });
  assert.deepEqual([header.labels, back.bytes], [labels, Buffer.of(1, 2)]);
  assert.ok(back.writableFinished);
});

for (const step of [7, 20_000]) {
  test(`a source may fill one buffer of ${step} bytes again`, async () => {
    const values = ramp(50_000);
    function* pieces() {
      const piece = Buffer.alloc(step);
      for (let start = 0; start < values.byteLength; start += step) {
        yield piece.subarray(0, bytesOf(values).copy(piece, 0, start));
      }
    }
    const out = new Collector();
    await client.encodeStream(pieces(), out, floats(values.length));
    assertSame(out.bytes, denseFloats(values));
  });
}

test("reading keeps pace with a slow destination", async () => {
  const size = 256 * 2 ** 20;
  let [read, written, lead] = [0, 0, 0];
  function* zeros() {
    const piece = Buffer.alloc(2 ** 18);
    for (; read < size; read += piece.length) yield piece;
  }
  const slow = new Writable({
    write(chunk, _, done) {
      written += chunk.length;
      lead = Math.max(lead, read - written);
      setTimeout(done, 1);
    },
  });
  await client.encodeStream(zeros(), slow, floats(size / 4));
  assert.equal(written, size + 10);
  assert.ok(lead < size / 4, `${lead} bytes were on their way at once`);
});

test("the source's error is thrown as it is, and destroys the destination", async () => {
  for (const good of [0, 1_000_000, BYTES.length]) {
    const error = new Error("disk");
    async function* failing() {
      yield BYTES.subarray(0, good);
      throw error;
    }
    const out = new Collector();
    await assert.rejects(client.encodeStream(failing(), out, LAYOUT), (caught) => caught === error);
    assert.deepEqual([out.errored, out.writableFinished], [error, false]);
  }
});

test("files that cannot be opened or written reject the call", async (t) => {
  const missing = join(scratchFolder(t), "no/such");
  const cases = [
    [() => client.encodeStream(createReadStream(missing), new Collector(), LAYOUT), "ENOENT"],
    [() => client.inspect(createReadStream(missing)), "ENOENT"],
    [() => client.encodeStream([BYTES], createWriteStream(missing), LAYOUT), "ENOENT"],
    [() => client.encodeStream([BYTES], createWriteStream("/dev/full"), LAYOUT), "ENOSPC"],
    [
      () => client.encodeStream([BYTES], new Collector().end(), LAYOUT),
      "ERR_STREAM_WRITE_AFTER_END",
    ],
  ];
  for (const [call, code] of cases) await assert.rejects(call, { code });
});

test("the destination's error stops the source", async () => {
  let stopped = false;
  function* endless() {
    try {
      for (;;) yield BYTES;
    } finally {
      stopped = true;
    }
  }
  const full = new Collector(() => Promise.reject(new Error("full")));
  await assert.rejects(client.encodeStream(endless(), full, floats(2 ** 30)), /full/);
  for (let turns = 0; turns < 1000 && !stopped; turns++) await turn();
  assert.ok(stopped);
});

test("a destination that is closed in the middle of a write rejects the call", async () => {
  const closing = new Collector(() => {
    closing.destroy();
    return never();
  });
  await assert.rejects(client.encodeStream([BYTES], closing, LAYOUT), {
    code: "ERR_STREAM_PREMATURE_CLOSE",
  });
});

test("a source of strings, or of the wrong length, fails", async () => {
  await assert.rejects(client.decodeStream(["[1]"], new Collector()), /gave a string/);
  for (const source of [[BYTES.subarray(4)], [BYTES, Buffer.alloc(4)]]) {
    await fails(client.encodeStream(source, new Collector(), LAYOUT), "COUNT_MISMATCH");
  }
});

test("the reason survives a refusal in the middle of sending", async () => {
  const values = new Float32Array(4_000_000).fill(0.5, 300_000);
  for (let n = 0; n < 50; n++) {
    await fails(client.encode(values, { type: "int8" }), "VALUE_INEXACT");
  }
});

test("the deadline covers a source or a destination that blocks", async () => {
  const options = { ...LAYOUT, timeoutMs: 200 };
  const silent = new PassThrough();
  await fails(client.encodeStream(silent, new Collector(), options), "DEADLINE_EXCEEDED");
  assert.ok(silent.destroyed);
  const tiny = { ...floats(1), timeoutMs: 200 };
  await fails(
    client.encodeStream([Buffer.alloc(4)], new Collector(never), tiny),
    "DEADLINE_EXCEEDED",
  );
});

test("a signal cancels a call with its reason", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const out = new Collector(async () => controller.abort(new Error("enough")));
  await assert.rejects(client.encodeStream([BYTES], out, { ...LAYOUT, signal }), /enough/);
  await assert.rejects(client.encode([1], { signal }), /enough/);
});
