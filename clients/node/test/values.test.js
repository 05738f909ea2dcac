// What people hold, and what Vespa's tools take.
import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { status, TensorwireError } from "tensorwire";
import { fails, startServer } from "./support.js";

const client = (await startServer(file)).connect();

/** A tensor's JSON without its type. */
async function content(tensor, type, options) {
  const text = await client.encode(tensor, { type, format: "json", ...options });
  return text.slice(text.indexOf(')",') + 3, -1);
}

// biome-ignore-start lint/suspicious/noSparseArray: holes are among the inputs

test("keys are labels", async () => {
  const map = (...entries) => new Map(entries);
  for (const [tensor, expected] of [
    [{ red: 1.5, fox: 0.2 }, '{"red":1.5,"fox":0.2}'],
    [{ data: 1, shape: 2, length: 3 }, '{"data":1.0,"shape":2.0,"length":3.0}'],
    [JSON.parse('{"__proto__": 1}'), '{"__proto__":1.0}'],
    [Object.assign(Object.create(null), { a: 1 }), '{"a":1.0}'],
    [runInNewContext("({ a: 1 })"), '{"a":1.0}'],
    [map([9, 1], [2n ** 64n + 1n, 2]), '{"9":1.0,"18446744073709551617":2.0}'],
    [{ data: [1, 2], labels: Uint32Array.of(9, 4) }, '{"9":1.0,"4":2.0}'],
    [{}, "{}"],
  ]) {
    assert.equal(await content(tensor, "tensor<float>(t{})"), `"cells":${expected}`);
  }
  const mixed = "tensor<int8>(t{},x[2])";
  assert.equal(await content({ b: [1, 2], a: [3, 4] }, mixed), '"blocks":{"b":[1,2],"a":[3,4]}');
  assert.equal(await content(map(["data", Int8Array.of(1, 2)]), mixed), '"blocks":{"data":[1,2]}');
  assert.equal(await content(map(), mixed), '"blocks":{}');
  for (const nested of [{ b: { a: 1 } }, map([["b", "a"], 1]), map(["b", { a: 1 }])]) {
    const cells = '"cells":[{"address":{"p":"a","q":"b"},"value":1}]';
    assert.equal(await content(nested, "tensor<int8>(q{},p{})"), cells);
  }
});

test("no label is dropped or changed", async () => {
  for (const [tensor, type, message] of [
    [{ a: 1, b: 2 }, undefined, /mapped dimension/],
    [{ a: 1, b: 2 }, "tensor(x[2])", /mapped dimension/],
    [{ a: { b: [1, 2] } }, "tensor(k{})", /one label for each/],
    [new Map([[["a", "b"], 1]]), "tensor(k{})", /one label for each/],
    [{ a: { b: 1 }, c: 2 }, "tensor(p{},q{})", /"c" holds a Number/],
    [{ data: [1], fox: [2] }, "tensor(k{},x[1])", /use a Map/],
    ...[0.5, 2 ** 53, null, {}, "\ud800", [, "a"]].map((key) => [
      new Map([[key, 1]]),
      "tensor(k{})",
      /a key is/,
    ]),
    [{ data: [1, 2], labels: [, "a"] }, "tensor(k{})", /labels\[0\]/],
  ]) {
    await fails(client.encode(tensor, { type }), "UNSUPPORTED_INPUT", message);
  }
  for (const [tensor, type] of [
    [{ data: [1], labels: ["a"] }, "tensor(x[1])"],
    [{ data: [1], dims: [1], labels: ["a"] }, "tensor(x[1])"],
    [{ "": 1 }, "tensor(k{})"],
  ]) {
    await assert.rejects(client.encode(tensor, { type }), { code: status.INVALID_ARGUMENT });
  }
});

test("a missing value is refused with its index", async () => {
  for (const missing of [null, undefined, "", "1", true, 2n ** 53n + 1n, {}]) {
    await fails(client.encode([1, missing]), "UNSUPPORTED_INPUT", /element 1 is no number/);
    await fails(client.encode([[1], [missing]]), "UNSUPPORTED_INPUT", /element 1, 0 is no number/);
    await fails(client.encode([[1], missing]), "UNSUPPORTED_INPUT", /element 1 is no array/);
    const labelled = client.encode({ a: 1, b: missing }, { type: "tensor(k{})" });
    await fails(labelled, "UNSUPPORTED_INPUT", /"b"/);
  }
  await fails(client.encode([[1, , 3]]), "UNSUPPORTED_INPUT", /element 0, 1 is no number/);
  await fails(client.encode({ data: [1], shape: [1, , 1] }), "UNSUPPORTED_INPUT", /whole numbers/);
  await fails(client.encode({ data: [1], shape: [1n] }), "UNSUPPORTED_INPUT", /whole numbers/);
});

test("nested arrays keep their shape and their element type", async () => {
  const literal = (tensor) => client.encode(tensor, { format: "literal" });
  assert.equal(
    await literal([[[1, 2]], [[3, 4]]]),
    await literal({ data: [1, 2, 3, 4], shape: [2, 1, 2] }),
  );
  const rows = [Int8Array.of(0, 1, 2).subarray(1), Int8Array.of(3, 4)];
  assert.equal(await literal(rows), "tensor<int8>(d0[2],d1[2]):[[1, 2], [3, 4]]");
  await fails(literal([BigInt64Array.of(2n ** 53n + 1n)]), "VALUE_INEXACT");
  const endless = [];
  endless.push(endless);
  for (const [tensor, message] of [
    [[[1, 2], [3], [4, 5, 6]], /element 1 has length 1/],
    [[Int8Array.of(1), [300]], /element 1 holds float64/],
    [[Int8Array.of(1), Uint8Array.of(200)], /element 1 holds uint8/],
    [[Buffer.of(1)], /is a Buffer/],
    [{ data: [[1, 2]], shape: [2, 1] }, /not the shape given/],
    [endless, /too deep/],
  ]) {
    await fails(literal(tensor), "UNSUPPORTED_INPUT", message);
  }
});

test("a tensor may come as onnxruntime gives it", async () => {
  class Tensor {
    dataLocation = "cpu";
    constructor(type, cpuData, dims) {
      Object.assign(this, { type, cpuData, dims, size: cpuData.length });
    }
    get data() {
      return this.cpuData;
    }
  }
  const hex = (tensor, type) => client.encode(tensor, { type, format: "hex" });
  const type = "tensor<bfloat16>(x[2])";
  assert.equal(await hex(new Tensor("float32", Float32Array.of(1, -2), [1, 2]), type), "3F80C000");
  assert.equal(await hex(new Tensor("float16", Uint16Array.of(0x3c00, 0), [2]), type), "3F800000");
  assert.equal(await hex(new Tensor("bool", Uint8Array.of(1, 0), [2])), "0100");
  assert.equal(await hex({ data: Float32Array.of(1, -2), dims: [2] }, type), "3F80C000");
  await fails(hex(new Tensor("int4", Int8Array.of(0x12), [1]), type), "UNSUPPORTED_INPUT", /int4/);
});

test("only a list is taken for a list of items", async () => {
  const pairs = [[1, 2]];
  const keyed = [new Map(pairs), { 1: [2] }, new URLSearchParams("a=1"), { length: 1, 0: [1] }];
  for (const items of [...keyed, "0102", Object("0102"), Int8Array.of(1), null, undefined, 7]) {
    for (const call of ["encodeBatch", "encodeRows", "decodeBatch", "decodeRows"]) {
      await fails(client[call](items, { format: "hex" }), "UNSUPPORTED_INPUT", /iterable/);
    }
  }
  const values = new Map([["a", Int8Array.of(1)]]).values();
  assert.deepEqual(await client.encodeBatch(values, { format: "hex" }), ["01"]);
});

test("an item that throws, or is missing, fails alone", async () => {
  const cause = new RangeError("disposed");
  const throwing = {
    get data() {
      throw cause;
    },
  };
  const { proxy, revoke } = Proxy.revocable([], {});
  revoke();
  const bad = [throwing, proxy, , null, { data: [1], shpae: [1] }, { data: [1], elementType: "f" }];
  const encoded = await client.encodeBatch([[1]].concat(bad, [[2]]), {
    type: "int8",
    format: "hex",
  });
  assert.deepEqual(
    encoded.map((item) => (item instanceof TensorwireError ? item.reason : item)),
    ["01", ...Array(bad.length).fill("UNSUPPORTED_INPUT"), "02"],
  );
  assert.equal(encoded[1].cause, cause);
  const decoded = await client.decodeBatch([throwing, , null, [3]], { type: "tensor(x[1])" });
  assert.deepEqual(
    decoded.map((item) => item.reason ?? item.data[0]),
    [...Array(3).fill("UNSUPPORTED_INPUT"), 3],
  );
  function* broken() {
    yield [1];
    throw cause;
  }
  await assert.rejects(client.encodeBatch(broken()), (error) => error === cause);
});

test("parsed JSON is decoded as its text would be", async () => {
  const hit = JSON.parse('{"type": "tensor<int8>(k{},x[1])", "blocks": {"__proto__": "FE"}}');
  const { labels, data } = await client.decode(hit);
  assert.deepEqual([labels, data], [["__proto__"], Int8Array.of(-2)]);
  assert.deepEqual(await client.convert(hit, { toFormat: "object" }), hit);
  assert.equal((await client.inspect(hit)).sum, -2);
  assert.deepEqual((await client.decode(0.25)).data, Float64Array.of(0.25));
  const values = [Infinity, -Infinity, NaN, -0, 1e21];
  const type = "tensor(x[5])";
  assert.deepEqual((await client.decode(values, { type })).data, Float64Array.from(values));
  for (const parsed of [[1, , 3], { values: undefined }, [1n], { cells: new Map() }, new Map()]) {
    await fails(client.decode(parsed, { type }), "UNSUPPORTED_INPUT");
  }
  await fails(client.decode(hit, { format: "hex" }), "UNSUPPORTED_INPUT", /parsed JSON/);
});

// biome-ignore-end lint/suspicious/noSparseArray: holes are among the inputs

test("an object drops into a feed as a value", async () => {
  for (const length of [2, 300_000]) {
    const type = `tensor<int8>(x[${length}])`;
    const embedding = await client.encode(new Float32Array(length), { type, format: "object" });
    const value = `{"type":"${type}","values":"${"00".repeat(length)}"}`;
    assert.equal(JSON.stringify({ embedding }), `{"embedding":${value}}`);
  }
});

test("a model's output becomes a field", async () => {
  const output = [[3, -4, 12]];
  const unit = { truncate: true, normalize: "l2" };
  assert.equal(await content(output, "tensor<float>(x[2])", unit), '"values":[0.6,-0.8]');
  const full = { truncate: true, normalize: "max", scale: 127, rounding: "nearest_even" };
  assert.equal(await content(output, "tensor<int8>(x[2])", full), '"values":[95,-127]');
  assert.equal(
    await content([0, 2, 0], "tensor<int8>(t{})", { dropZeros: true }),
    '"cells":{"1":2}',
  );
  for (const repeats of [1, 30_000]) {
    const floats = await client.encode(Array(repeats).fill([1, -1, 1, 0, 0, 0, 0, 3]));
    const packed = await client.convert(floats, { toFormat: "hex", packBits: true });
    assert.equal(packed, "A1".repeat(repeats));
  }
});
