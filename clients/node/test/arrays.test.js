import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { status } from "tensorwire";
import { assertSame, bytesOf, denseFloats, fails, ramp, startServer } from "./support.js";

const client = (await startServer(file)).connect();

const ARRAYS = {
  float64: Float64Array.of(1.5, -2),
  float32: Float32Array.of(1.5, -2),
  int8: Int8Array.of(1, -128),
  int16: Int16Array.of(1, -32768),
  int32: Int32Array.of(1, -(2 ** 31)),
  int64: BigInt64Array.of(1n, -(2n ** 63n)),
  uint8: Uint8Array.of(1, 255),
  uint16: Uint16Array.of(1, 65535),
  uint32: Uint32Array.of(1, 2 ** 31),
  uint64: BigUint64Array.of(1n, 2n ** 63n),
};

for (const [elementType, array] of Object.entries(ARRAYS)) {
  test(`${elementType} goes both ways`, async () => {
    const encoded = await client.encode(array, { type: "float" });
    assert.deepEqual(encoded, denseFloats(array));
    assert.deepEqual((await client.decode(encoded, { elementType })).data, array);
  });
}

test("types that have no array of their own are named", async () => {
  const held = {
    float16: Uint16Array.of(0x3c00, 0),
    bfloat16: Uint16Array.of(0x3f80, 0),
    bool: Uint8Array.of(1, 0),
  };
  for (const [elementType, data] of Object.entries(held)) {
    const encoded = await client.encode({ data, elementType }, { type: "float" });
    assert.deepEqual(encoded, denseFloats([1, 0]));
    assert.deepEqual((await client.decode(encoded, { elementType })).data, data);
  }
});

test("numbers, clamped arrays, subarrays and other realms' arrays are taken", async () => {
  const foreign = runInNewContext("Float32Array.of(1, 2)");
  const part = Int16Array.of(0, 1, 2, 3).subarray(1, 3);
  for (const data of [[1, 2], Uint8ClampedArray.of(1, 2), part, foreign]) {
    assert.deepEqual(await client.encode(data, { type: "float" }), denseFloats([1, 2]));
  }
});

for (const length of [3, 3_000_000]) {
  test(`unaligned Buffers of ${length} elements go both ways`, async () => {
    const shifted = (bytes) => Buffer.concat([Buffer.alloc(1), bytes]).subarray(1);
    const values = ramp(length);
    const encoded = await client.encode({ data: shifted(bytesOf(values)), elementType: "float32" });
    assertSame(encoded, denseFloats(values));
    assertSame((await client.decode(shifted(encoded))).data, values);
  });

  test(`${length} bfloat16 cells come back as the numbers they are`, async () => {
    const tensor = await client.decode(await client.encode(ramp(length), { type: "bfloat16" }));
    assert.deepEqual([tensor.cellType, tensor.elementType], ["bfloat16", "float32"]);
    assertSame(tensor.data, ramp(length));
  });
}

test("a scalar keeps its rank", async () => {
  const encoded = await client.encode({ data: [2.5], shape: [] });
  assert.equal(encoded.toString("hex"), "02004004000000000000");
  const { data, shape } = await client.decode(encoded);
  assert.deepEqual([data, shape], [Float64Array.of(2.5), []]);
});

test("an int64 reaches the server whole", async () => {
  await fails(client.encode(BigInt64Array.of(2n ** 53n + 1n)), "VALUE_INEXACT");
});

test("what would lose data is refused with the way out", async () => {
  const labelled = (labels) => ({ data: [1], mappedDimensions: ["k"], labels });
  const cases = [
    [[1, null], /element 1 is no number/],
    [[1, 2n ** 60n], /element 1 is no number/],
    [new Array(2), /element 0 is no number/],
    ["12", /typed array/],
    [new ArrayBuffer(4), /typed array/],
    [Buffer.alloc(4), /needs an elementType/],
    [{ data: Float32Array.of(1), elementType: "int32" }, /holds float32/],
    [{ data: [1], shape: [1.5] }, /whole numbers/],
    [{ data: [1], shape: [2 ** 32 + 1] }, /whole numbers/],
    [labelled("a"), /array of strings/],
    [labelled([1.5]), /labels\[0\]/],
    [labelled(["\ud800"]), /valid Unicode/],
  ];
  for (const [input, message] of cases) {
    await fails(client.encode(input), "UNSUPPORTED_INPUT", message);
  }
  await fails(client.decode("3F80"), "UNSUPPORTED_INPUT", /needs a format/);
  await fails(client.decode(Buffer.of(255), { format: "json" }), "UNSUPPORTED_INPUT", /UTF-8/);
});

test("a mistaken option is not ignored", async () => {
  await assert.rejects(client.encode([1], { scael: 127 }), /no "scael"/);
  await assert.rejects(client.encode([1], { labels: ["a"] }), /no "labels"/);
  await assert.rejects(client.encode([1], "float"), /as an object/);
  await assert.rejects(client.encode([1], new Map([["scale", 127]])), /as an object/);
  await assert.rejects(client.encode({ data: [1], size: [1] }), /no "size"/);
  await assert.rejects(client.encode([1], { scale: 2n ** 53n + 1n }), /must be a number/);
  await assert.rejects(client.encode([1], { saturate: "false" }), /must be a boolean/);
  await assert.rejects(client.encodeBatch([[1]], { normalize: "l1" }), TypeError);
  await assert.rejects(client.encode([1], { format: "yaml" }), /json_hex/);
  await assert.rejects(client.encode([1], { rounding: "up" }), /nearest_even/);
});

test("a decoded tensor encodes to the same bytes", async () => {
  const type = "tensor<float>(b{},a{},y[3],x[2])";
  const input = { data: ramp(12), shape: [2, 3, 2], labels: ["\ufeffmark", " ", "東京", "😀"] };
  const encoded = await client.encode(input, { type });
  const tensor = await client.decode(encoded, { type });
  assert.deepEqual(tensor, {
    ...input,
    elementType: "float32",
    mappedDimensions: ["b", "a"],
    indexedDimensions: ["y", "x"],
    type: "tensor<float>(a{},b{},x[2],y[3])",
    cellType: "float",
  });
  assert.deepEqual(await client.encode(tensor), encoded);
});

test("conversion options reach the server", async () => {
  const hex = (values, options) =>
    client.encode(values, { type: "int8", format: "hex", ...options });
  assert.equal(await hex([0.5, -1], { scale: 127, rounding: "nearest_even" }), "4081");
  assert.equal(await hex([0.5, -1], { scale: 127, rounding: "toward_zero" }), "3F81");
  assert.equal(await hex([3], { scale: 0 }), "00");
  assert.equal(await hex([300], { saturate: true }), "7F");
  assert.equal(await hex([1, -1, 0, 2, 0, 0, 0, 1], { packBits: true }), "91");
  await fails(hex([NaN], { type: "float", rejectNonFinite: true }), "VALUE_NOT_FINITE");
  const packed = { type: "tensor<int8>(x[1])", format: "hex", unpackBits: true };
  assert.deepEqual([...(await client.decode("91", packed)).data], [1, 0, 0, 1, 0, 0, 0, 1]);
});

test("an error has the server's words", async () => {
  const error = await fails(client.encode([1, 300], { type: "int8" }), "VALUE_OUT_OF_RANGE", /300/);
  assert.deepEqual([error.code, error.retryable], [status.INVALID_ARGUMENT, false]);
});

test("inspect takes bytes, text and sources", async () => {
  const encoded = await client.encode({ data: [1, NaN, 0, -3], shape: [2, 2] });
  const counts = { cellCount: 4, blockCount: 1, nanCount: 1, infiniteCount: 0, zeroCount: 1 };
  const expected = { type: "tensor(d0[2],d1[2])", ...counts, min: -3, max: 1, sum: -2, trace: -2 };
  assert.deepEqual(await client.inspect(encoded), expected);
  assert.deepEqual(await client.inspect([encoded.subarray(0, 3), encoded.subarray(3)]), expected);
  const nothing = await client.inspect('["NaN"]', { type: "tensor(x[1])", format: "json" });
  assert.deepEqual([nothing.nanCount, nothing.min, nothing.trace], [1, undefined, undefined]);
  await fails(client.inspect(encoded, { type: "tensor(x[4])" }), "TYPE_MISMATCH");
});
