import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { TensorwireError } from "tensorwire";
import { field, startScripted } from "./scripted.js";
import { assertSame, fails, ramp, startServer } from "./support.js";

const server = await startServer(file);
const client = server.connect();
const counting = (t) => startScripted(t, server, () => undefined);

async function failsAt(promise, row, reason) {
  const error = await fails(promise, reason, new RegExp(`^row ${row}: `));
  assert.equal(error.row, row);
}

for (const format of ["binary", "hex", "json", "json_hex", "literal", "object"]) {
  test(`dense rows go both ways as ${format}`, async () => {
    const [data, shape, type] = [ramp(3000 * 384), [3000, 24, 16], "tensor<bfloat16>(y[24],x[16])"];
    const rows = await client.encodeRows({ data, shape }, { type, format });
    for (const n of [0, 341, 2999]) {
      const row = { data: data.subarray(n * 384, (n + 1) * 384), shape: [24, 16] };
      assert.deepEqual(rows[n], await client.encode(row, { type, format }));
    }
    const options = { type, format: format === "object" ? undefined : format };
    for (const items of [rows, rows.values()]) {
      const stacked = await client.decodeRows(items, options);
      assert.deepEqual([stacked.shape, stacked.indexedDimensions], [shape, ["y", "x"]]);
      assertSame(stacked.data, data);
    }
  });
}

test("rows may be arrays, an iterator that fills one again, or a decoded stack", async () => {
  const options = { type: "tensor<int8>(x[2])", format: "hex" };
  function* refilled() {
    const row = new Float32Array(2);
    for (const n of [1, 2, 3]) yield row.fill(n);
  }
  const hex = ["0101", "0202", "0303"];
  const nested = [1, 2, 3].map((n) => [n, n]);
  const model = { data: Float32Array.from(nested.flat()), dims: [3, 2], type: "float32" };
  for (const rows of [nested, refilled(), model, await client.decodeRows(hex, options)]) {
    assert.deepEqual(await client.encodeRows(rows, options), hex);
  }
});

test("mapped rows may be ragged or empty", async (t) => {
  const { client, rpcs } = await counting(t);
  const type = "tensor<float>(q{},p{},x[2])";
  const tensors = [0, 2, 0, 0, 1, 3, 0].map((blocks, n) => ({
    data: ramp(2 * blocks).fill(n, 0, 1),
    shape: [blocks, 2],
    labels: Array.from({ length: 2 * blocks }, (_, i) => `\ufeff東京${n}${i}`),
  }));
  for (const format of ["binary", "json", "json_hex", "literal"]) {
    const rows = await client.encodeRows(tensors, { type, format });
    const decoded = await client.decodeRows(rows, { type, format });
    assert.deepEqual(
      decoded.map(({ data, shape, labels }) => ({ data, shape, labels })),
      tensors,
    );
    assert.deepEqual(rpcs.splice(0), ["EncodeRows", "DecodeRows"]);
  }
  const cellsOf = async (rows) =>
    (await client.encodeRows(rows, { type: "tensor<int8>(k{})", format: "object" })).map(
      (row) => row.cells,
    );
  assert.deepEqual(await cellsOf([{ a: 1 }, {}, new Map([[7, 2]])]), [{ a: 1 }, {}, { 7: 2 }]);
  const stacked = { data: [1, 2], shape: [2, 1], labels: ["a", "b"] };
  assert.deepEqual(await cellsOf(stacked), [{ a: 1 }, { b: 2 }]);
  const pages = await client.encodeRows([[[1, 2]], []], {
    type: "tensor<int8>(k{},x[2])",
    format: "object",
  });
  assert.deepEqual(
    pages.map((page) => page.blocks),
    [{ 0: "0102" }, {}],
  );
});

test("there may be no rows", async () => {
  assert.deepEqual(await client.encodeRows([]), []);
  assert.deepEqual(await client.encodeRows({ data: new Float32Array(), shape: [0, 4] }), []);
  assert.deepEqual(await client.decodeRows([], { type: "tensor(k{})" }), []);
  const dense = await client.decodeRows([], { type: "tensor<bfloat16>(y[3],x[2])", format: "hex" });
  assert.deepEqual([dense.shape, dense.data], [[0, 3, 2], new Float32Array()]);
  assert.deepEqual((await client.decodeRows([])).shape, [0]);
});

test("the first bad row is named", async () => {
  const options = { type: "tensor<int8>(x[64])", format: "hex" };
  const good = Array(12_000).fill(new Float32Array(64));
  const hex = await client.encodeRows(good, options);
  for (const row of [0, 2047, 2048, 9000]) {
    for (const [reason, bad] of [
      ["VALUE_OUT_OF_RANGE", new Float32Array(64).fill(300, 63)],
      ["TYPE_MISMATCH", new Float32Array(63)],
      ["UNSUPPORTED_INPUT", undefined],
    ]) {
      const rows = good.with(row, bad).with(row + 2500, null);
      await failsAt(client.encodeRows(rows, options), row, reason);
    }
    const rows = hex.with(row, "00").with(row + 1, null);
    await failsAt(client.decodeRows(rows, options), row, "COUNT_MISMATCH");
  }
  await failsAt(client.encodeRows(good, { type: "tensor(x[64" }), 0, "INVALID_TYPE");
});

test("a matrix ends as the list of its rows does", async (t) => {
  const { client, rpcs } = await counting(t);
  const [count, cells] = [9001, 64];
  const data = new Float32Array(1 + count * cells).map((_, i) => (i % 97) + 1 / 3).subarray(1);
  data[8000 * cells + 5] = 300;
  const list = Array.from({ length: count }, (_, n) => data.subarray(n * cells, (n + 1) * cells));
  const outcome = (rows, options) =>
    client.encodeRows(rows, options).catch(({ row, reason, message }) => [row, reason, message]);
  for (const options of [
    { type: "tensor(x[64])", format: "json" },
    { type: "tensor<float>(k{})", format: "literal" },
    { type: "tensor<int8>(x[64])", rounding: "nearest_even" },
    { type: "tensor(x[63])" },
    { type: "tensor(x[64" },
  ]) {
    const expected = await outcome(list, options);
    const calls = rpcs.splice(0).sort();
    assert.deepEqual(await outcome({ data, shape: [count, cells] }, options), expected);
    if (expected.length === count) assert.deepEqual(rpcs.splice(0).sort(), calls);
  }
  const int8 = { type: "int8", rounding: "nearest_even" };
  await failsAt(
    client.encodeRows({ data, shape: [count, cells] }, int8),
    8000,
    "VALUE_OUT_OF_RANGE",
  );
});

test("rows must have one type", async () => {
  // A message takes 8,192 rows, so the type changes inside one, and between two.
  for (const change of [1, 8191, 8192, 8193]) {
    const rows = Array(change + 3).fill("tensor(x[1]):[1]");
    rows.fill("tensor(y[1]):[1]", change);
    await failsAt(client.decodeRows(rows, { format: "literal" }), change, "TYPE_MISMATCH");
  }
  await failsAt(client.encodeRows([[1], [2], [3, 4]]), 2, "TYPE_MISMATCH");
  await failsAt(client.encodeRows([[1], Float32Array.of(2)]), 1, "TYPE_MISMATCH");
});

test("a stack that cannot be cut is refused", async () => {
  for (const [stacked, message] of [
    [{ data: [1], shape: [] }, /count the rows/],
    [{ data: [1, 2, 3, 4, 5], shape: [2, 2] }, /do not fill/],
    [{ data: [1, 2], shape: [2, 1], labels: ["a", "b", "c"] }, /shared equally/],
    [{ data: [], shape: [0, 1], labels: ["a"] }, /shared equally/],
  ]) {
    await fails(client.encodeRows(stacked, { type: "tensor(k{})" }), "UNSUPPORTED_INPUT", message);
  }
});

/** Each place twice in a row, and then beside every other. */
function pairings(count) {
  const places = [...Array(count).keys()];
  return [
    ...places.flatMap((a) => [a, a]),
    ...places.flatMap((a) => places.slice(a).flatMap((b) => [a, b])),
  ];
}

async function assertAsAlone(items, alone, batch) {
  const plain = (result) =>
    result instanceof TensorwireError ? [result.reason, result.message, result.remedies] : result;
  const expected = await Promise.all(items.map((item) => alone(item).catch(plain)));
  const order = pairings(items.length);
  const results = await batch(order.map((place) => items[place]));
  for (const [n, place] of order.entries()) {
    assert.deepEqual([items[place], plain(results[n])], [items[place], expected[place]]);
  }
}

test("a batch item ends as its own call would", async () => {
  // Right for some types and wrong for others, in ways that a neighbour's surplus could hide.
  const four = (shape, rest) => ({ data: [1, 2, 3, 4], shape, ...rest });
  const two = (labels) => ({ data: [1, 2], labels });
  const tensors = [
    ...[[], [1, 2], [300, 0.5], Int8Array.of(1, 2), [[1, 2]], { a: [1, 2] }, [null]],
    ...[[1], [1, 2, 3]].flatMap((data) => [
      { data, shape: [2] },
      { data, shape: [] },
    ]),
    { data: [], shape: [0, 2] },
    { data: [1, 2], type: "tensor<float>(y[2])" },
    ...[four([2, 2]), four([1, 2, 2]), four([2, 1, 2]), four([2, 2], { labels: ["a", "b"] })],
    four([2, 2], { indexedDimensions: ["y", "x"] }),
    ...["a", "ab", "abc", "aa"].map((labels) => two([...labels])),
    two(["a", ""]),
  ];
  const mapped = ["k{}", "k{},x[1]", "k{},x[2]", "a{},b{},x[2]"].map((text) => `tensor(${text})`);
  for (const type of [undefined, "int8", "tensor(", "tensor(x[2])", "tensor(x[])", ...mapped]) {
    const options = { type, format: "json" };
    const alone = (tensor) => client.encode(tensor, options);
    await assertAsAlone(tensors, alone, (all) => client.encodeBatch(all, options));
  }
  const literals = ["(x[1]):[1]", "(x[2]):[1,2]", "<float>(x[2]):[3,4]", "(k{}):{é:1}", "(k{}):{}"]
    .map((rest) => `tensor${rest}`)
    .concat("[1,2]", "tensor(x[2]):[1", "", Buffer.from("[5,6]"), Buffer.of(255));
  for (const type of [undefined, "tensor(", "tensor(x[])", "tensor(x[2])", "tensor(k{})"]) {
    const options = { type, format: "literal" };
    const alone = (text) => client.decode(text, options);
    await assertAsAlone(literals, alone, (all) => client.decodeBatch(all, options));
  }
});

test("only runs of like items travel as rows", async (t) => {
  const { client, rpcs } = await counting(t);
  await client.encodeBatch([[1], [1, 2], [1], [1, 2], null, [1, 2], [1, 2], [1]]);
  assert.deepEqual(rpcs.splice(0).sort(), ["EncodeBatch", "EncodeBatch", "EncodeRows"]);

  const literals = ["x", "x", "y", "z"].map((name, n) => `tensor(${name}[1]):[${n}]`);
  const [first, second] = await client.decodeBatch(literals, { format: "literal" });
  assert.deepEqual(rpcs, ["DecodeRows", "DecodeBatch"]);
  for (const list of [first.shape, first.indexedDimensions, first.labels]) list.push("changed");
  assert.deepEqual([second.shape, second.indexedDimensions, second.labels], [[1], ["x"], []]);
  assert.deepEqual(new Float64Array(second.data.buffer), Float64Array.of(1));
});

test("a reply that contradicts itself is an error", async (t) => {
  const forged = async (...fields) =>
    (await startScripted(t, server, () => Buffer.concat(fields))).client;
  for (const lengths of [[2], [1, 2]]) {
    const own = await forged(field(1, "ab"), field(2, lengths));
    await fails(own.encodeRows([[1], [2]]), "INTERNAL");
  }
  const int8Scalar = field(1, field(1, field(2, 5)));
  for (const data of ["a", "abc"]) {
    const own = await forged(int8Scalar, field(2, data));
    await fails(own.decodeRows(["01", "02"], { format: "hex" }), "INTERNAL");
  }
});

test("parsed vectors are not printed, and end as their text would", async (t) => {
  const { client, rpcs } = await counting(t);
  const hit = (cell, ...values) => ({ type: `tensor<${cell}>(x[2])`, values });
  await client.decodeRows([hit("float", 1, 2), hit("float", 3, 4)]);
  assert.deepEqual(rpcs, ["EncodeRows", "DecodeRows"]);
  const items = [
    ...["double", "float", "bfloat16", "int8"].map((cell) =>
      hit(cell, 0.1, 1 + 2 ** -8 - 2 ** -40),
    ),
    hit("float", -0, Infinity),
    hit("float", 1e39, 0),
    hit("float", 1, null),
    hit("float", 1),
    hit("int8", -128, 3),
    [0.1, 2],
  ];
  for (const options of [
    {},
    { type: "tensor<float>(x[2])", elementType: "float64" },
    { rounding: "nearest_even" },
  ]) {
    await assertAsAlone(
      items,
      (item) => client.decode(item, options),
      (all) => client.decodeBatch(all, options),
    );
  }
});
