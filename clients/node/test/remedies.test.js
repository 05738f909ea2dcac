// Each piece of advice, followed, gives what the user meant.
import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { refusal, startScripted } from "./scripted.js";
import { startServer } from "./support.js";

const server = await startServer(file);
const client = server.connect();

async function advises(promise, remedy, words) {
  const error = await promise.then(
    () => assert.fail("nothing was refused"),
    (caught) => caught,
  );
  assert.ok(error.remedies.includes(remedy), `${error.remedies}: ${error.message}`);
  assert.ok(error.problem && error.message.startsWith(`${error.problem}; `), error.message);
  assert.ok(error.message.slice(error.problem.length).includes(words), error.message);
  return error;
}

const INT8 = { type: "int8", format: "hex" };
const BFLOAT16 = { type: "bfloat16", format: "hex" };
const MIXED = "tensor<int8>(k{},x[1])";
const BLOCK = { "'\"": [7] };
const blocks = (value) => JSON.stringify({ type: MIXED, blocks: { "'\"": value } });

for (const [remedy, tensor, options, words, change, expected] of [
  ["REINTERPRET", Uint8Array.of(0xb5, 1), INT8, "reinterpret: true", { reinterpret: true }, "B501"],
  ["REINTERPRET", [128, 255, 1], INT8, "reinterpret: true", { reinterpret: true }, "80FF01"],
  ["REINTERPRET", Uint16Array.of(0x3dcd), BFLOAT16, "reinterpret", { reinterpret: true }, "3DCD"],
  ["SATURATE", [300, -300], INT8, "saturate: true", { saturate: true }, "7F80"],
  ["ROUND", [2.5, 3.7], INT8, 'rounding: "nearest_even"', { rounding: "nearest_even" }, "0204"],
  ["QUANTIZE", [0.6, -0.8], INT8, "scale (127", { scale: 127, rounding: "nearest_even" }, "4C9A"],
  ["WIDEN", [300], INT8, "option type", { type: "float" }, "43960000"],
  [
    "USE_JSON_HEX",
    BLOCK,
    { type: MIXED, format: "hex" },
    'format: "json_hex"',
    { format: "json_hex" },
    blocks("07"),
  ],
  [
    "USE_JSON",
    BLOCK,
    { type: MIXED, format: "literal" },
    'format: "json"',
    { format: "json" },
    blocks([7]),
  ],
]) {
  test(`${remedy} gives ${expected}`, async () => {
    const alone = await advises(client.encode(tensor, options), remedy, words);
    const inRows = await client.encodeRows([tensor, tensor], options).catch((error) => error);
    assert.deepEqual(
      [inRows.message, inRows.remedies, inRows.problem],
      [`row 0: ${alone.message}`, alone.remedies, alone.problem],
    );
    assert.equal(await client.encode(tensor, { ...options, ...change }), expected);
  });
}

test("advice names the options of the call that failed", async () => {
  await advises(client.decode("B501", { format: "hex" }), "GIVE_TYPE", "set type");
  const packed = { format: "hex", type: "tensor<int8>(x[2])" };
  assert.deepEqual((await client.decode("B501", packed)).data, Int8Array.of(-75, 1));

  const unsigned = { ...packed, elementType: "uint8" };
  await advises(client.decode("B501", unsigned), "REINTERPRET", "reinterpret: true");
  for (const options of [unsigned, packed]) {
    const { data } = await client.decode("B501", { ...options, reinterpret: true });
    assert.deepEqual(data, Uint8Array.of(0xb5, 1));
  }
  const bits = { format: "hex", type: "tensor<bfloat16>(x[1])", reinterpret: true };
  assert.deepEqual((await client.decode("3DCD", bits)).data, Uint16Array.of(0x3dcd));

  const large = { type: "tensor(x[1])", values: [300] };
  await advises(client.decode(large, { elementType: "int8" }), "WIDEN", "elementType");
  assert.deepEqual((await client.decode(large, { elementType: "int16" })).data, Int16Array.of(300));
  await advises(client.convert(large, { toCellType: "int8" }), "WIDEN", "toCellType");
  assert.equal(await client.convert(large, { toCellType: "float", toFormat: "hex" }), "43960000");
  const mixed = JSON.parse(blocks([7]));
  await advises(client.convert(mixed, { toFormat: "hex" }), "USE_JSON_HEX", "toFormat");
  assert.equal(await client.convert(mixed, { toFormat: "json_hex" }), blocks("07"));
});

test("advice is worded only if all remedies are known", async (t) => {
  for (const [remedies, message] of [
    ["SATURATE,USE_JSON", 'too big; to clamp, set saturate: true; or set format: "json"'],
    ["SATURATE,constructor", "scripted"],
  ]) {
    const answer = () => refusal("VALUE_INEXACT", { info: { remedies, problem: "too big" } });
    const { client } = await startScripted(t, server, answer);
    const expected = { message, problem: "too big", remedies: remedies.split(",") };
    await assert.rejects(client.encode([1]), expected);
  }
});
