// No size of tensor, reply or batch needs the caller's attention.
import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { status, TensorwireError } from "tensorwire";
import { assertSame, denseFloats, ramp, startServer } from "./support.js";

const client = (await startServer(file)).connect();
const count = (length, make) => Array.from({ length }, (_, n) => make(n));

test("a small request with a large reply falls back on a stream", async (t) => {
  const server = await startServer(t);
  const own = server.connect();
  const values = new Float32Array(250_000).map((_, i) => Math.sin(i) * 1e-12);
  const text = await own.encode(values, { type: "double", format: "json" });
  assert.ok(text.length > 4 * 2 ** 20);
  assertSame(Float32Array.from(JSON.parse(text).values), values);
  await own.encode(values);
  assert.deepEqual(await server.calls(), { Encode: 2, EncodeStream: 1 });
});

test("a reply too large for the channel, or for the server, is streamed", async () => {
  const text = JSON.stringify({ cells: [{ address: { x: "7" }, value: 2 }] });
  for (const cells of [1_000_000, 3_000_000]) {
    const { data } = await client.decode(text, { type: `tensor(x[${cells}])`, format: "json" });
    assertSame(data, new Float64Array(cells).fill(2, 7, 8));
  }
});

test("a server with a low message limit gets streams", async (t) => {
  const own = (await startServer(t, "--max-message-size", "1MiB")).connect();
  const values = ramp(131_072, Float64Array);
  assertSame(await own.encode(values, { type: "float" }), denseFloats(values));
  const [large, small] = await own.encodeBatch([values, [1]], { type: "float" });
  assertSame(large, denseFloats(values));
  assertSame(small, denseFloats([1]));
});

test("a million labels", async () => {
  const labels = count(1_000_000, (n) => `語${n}`);
  const data = ramp(labels.length);
  const tensor = await client.decode(
    await client.encode({ data, labels, mappedDimensions: ["k"] }),
  );
  assert.ok(tensor.labels.join() === labels.join());
  assertSame(tensor.data, data);
});

test("long labels in two dimensions survive text", async () => {
  const labels = count(600, (n) => `${n}${"東".repeat(5000)}`);
  const input = { data: ramp(1500), shape: [300, 5], labels, type: "tensor<float>(a{},b{},x[5])" };
  const text = await client.encode(input, { format: "json" });
  const tensor = await client.decode(text, { format: "json" });
  assert.ok(tensor.labels.join() === labels.join());
  assertSame(tensor.data, input.data);
});

test("a stream with the wrong number of labels fails", async () => {
  for (const length of [999, 1001]) {
    const input = { data: ramp(1_000_000), shape: [1000, 1000], labels: count(length, String) };
    const expected = { code: status.INVALID_ARGUMENT, message: /labels/ };
    await assert.rejects(client.encode(input, { type: "tensor(k{},x[1000])" }), expected);
  }
});

for (const blocks of [3, 3000]) {
  test(`converting ${blocks} blocks equals encoding afresh`, async () => {
    const data = new Float32Array(blocks * 200).map((_, i) => Math.sin(i));
    const type = "tensor<float>(k{},y[20],x[10])";
    const input = { data, shape: [blocks, 20, 10], labels: count(blocks, (n) => `é${n}`) };
    const encoded = await client.encode(input, { type });
    const text = await client.convert(encoded, { type, toFormat: "json" });
    assert.ok(text === (await client.encode(input, { type, format: "json" })));
    assertSame(await client.convert(text, { format: "json" }), encoded);
    const quantize = { scale: 127, rounding: "nearest_even" };
    assertSame(
      await client.convert(encoded, { toCellType: "int8", ...quantize }),
      await client.encode(input, { type: type.replace("float", "int8"), ...quantize }),
    );
  });
}

test("converting rounds text alike at any size", async () => {
  for (const padding of ["", " ".repeat(1 << 20)]) {
    const convert = (text, options) =>
      client.convert(text + padding, { format: "literal", toFormat: "hex", ...options });
    const nearest = { rounding: "nearest_even" };
    assert.equal(await convert("tensor<bfloat16>(x[1]):[0.1]", nearest), "3DCD");
    assert.equal(await convert("tensor():{0.1}", { toCellType: "float" }), "3FB999999999999A");
  }
});

test("bad items fail alone", async () => {
  const own = { data: [7], mappedDimensions: ["k"], labels: ["a"] };
  const late = ramp(1_000_000).fill(0.5, -1);
  const results = await client.encodeBatch([[1, 2], [300], [null], late, own], { type: "int8" });
  assert.deepEqual(
    results.map((result) => result.reason ?? result.toString("hex")),
    [
      "060301026430020102",
      "VALUE_OUT_OF_RANGE",
      "UNSUPPORTED_INPUT",
      "VALUE_INEXACT",
      "050301016b01016107",
    ],
  );
  const hex = { type: "tensor<int8>(x[1])", format: "hex" };
  const [cut, good] = await client.decodeBatch(["0", "01"], hex);
  assert.ok(cut instanceof TensorwireError);
  assert.deepEqual(good.data, Int8Array.of(1));
  assert.deepEqual(await client.encodeBatch([]), []);
});

test("a batch beyond the message limit takes few calls", async (t) => {
  const server = await startServer(t);
  const own = server.connect();
  const rows = count(5000, (n) => ramp(1000).fill(n, 0, 1));
  const encoded = await own.encodeBatch(rows);
  const decoded = await own.decodeBatch(encoded);
  for (const [n, row] of rows.entries()) {
    assertSame(encoded[n], denseFloats(row));
    assertSame(decoded[n].data, row);
  }
  const { EncodeRows, DecodeRows, ...others } = await server.calls();
  assert.ok(EncodeRows + DecodeRows < 100);
  assert.deepEqual(others, {});
});

test("a batch whose reply is too large is split", async () => {
  const sizes = [...count(8, () => 300_000), 1, 3_000_000, 2];
  const texts = sizes.map((size) => JSON.stringify({ type: `tensor(x[${size}])`, cells: [] }));
  const tensors = await client.decodeBatch(texts, { format: "json" });
  assert.deepEqual(
    tensors.map((tensor) => tensor.data.length),
    sizes,
  );
});

test("an iterator may fill one array again", async () => {
  function* rows() {
    const row = new Int8Array(1);
    for (let n = 0; n < 3; n++) yield row.fill(n);
  }
  assert.deepEqual(await client.encodeBatch(rows(), { format: "hex" }), ["00", "01", "02"]);
});
