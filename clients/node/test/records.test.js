// Each value of a record arrives as it is, or is its row's error.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as file from "node:test";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { fromBase64 } from "tensorwire";
import { fed, scratchFolder, startServer } from "./support.js";

const folder = scratchFolder(file);
const mapping = join(folder, "all.toml");
writeFileSync(mapping, 'skip = ["html"]\noptional = ["html"]');
writeFileSync(
  join(folder, "all.sd"),
  `schema all { document all {
    struct pair { field a type int {} field b type string {} field data type array<int> {} }
    field s type string {}  field t type string {}  field n type long {}  field d type double {}  field ok type bool {}
    field blob type raw {}  field at type position {}  field pair type pair {}  field pairs type array<pair> {}
    field longs type array<long> {}  field floats type array<float> {}  field flags type array<bool> {}
    field blobs type array<raw> {}  field texts type array<string> {}  field lists type array<array<int>> {}
    field counts type map<string,int> {}  field names type map<int,string> {}  field set type weightedset<string> {}
    field v type tensor<float>(x[2]) {}  field grid type tensor<float>(y[2],x[3]) {}  field bytes type tensor<int8>(x[2]) {}
    field cells type tensor<float>(k{}) {}  field blocks type tensor<float>(k{},x[2]) {}  field two type tensor<float>(p{},k{}) {}
  } }`,
);
const client = (await startServer(file, "--mappings", folder)).connect();

async function assertAsFed(records, plain, options = {}, ...flags) {
  const { lines } = await client.encodeDocuments(records, "all", options);
  assert.deepEqual(`${lines}`.split("\n"), fed(mapping, plain, ...flags).split("\n"));
}

test("what JSON can say gives the command's lines", async () => {
  const records = [
    {
      s: 'quotes " and \\ and\ttabs\n, <東京> 🦊 \u2028 \ufffd',
      t: "é",
      n: 2 ** 53 - 1,
      d: 1e-7,
      ok: false,
    },
    { longs: [1, -(2 ** 53) + 1], floats: [0.1, 1e20], flags: [true], texts: ["", "a"], d: 1e300 },
    { longs: [], counts: {}, cells: {}, blocks: [], blob: "" },
    { s: "nulls", v: null, longs: null, t: undefined, counts: { a: 1, b: undefined, c: null } },
    { lists: [[1], [], [2, 3]] },
    {
      lists: [
        [1, 2],
        [3, 4],
      ],
      grid: [
        [1, 2, 3],
        [4, 5, 6],
      ],
      bytes: [1, -2],
    },
    { at: { lat: 63.4, lng: 10.4 }, pair: { a: 1 }, pairs: [{ a: 1, b: null }] },
    { pair: { a: 1, data: [2] }, blocks: { data: [1, 2], fox: [3, 4] }, cells: { data: 1 } },
    { counts: { b: 2, "": 1, 東京: 3 }, names: { 10: "a", 9: "b" }, set: { a: -1 } },
    { counts: { size: 1, type: 2 }, v: { values: [1, 2] }, two: { a: { b: 1 } } },
    { cells: { indices: [2 ** 32 - 1, 0], values: [0.5, 1] }, v: "3F800000C0000000" },
    {
      cells: { indices: [2 ** 32], values: [1] },
      blocks: [
        [1, 2],
        [3, 4],
        [5, 6],
      ],
    },
    { cells: JSON.parse(`{"__proto__": 1, "${"a".repeat(300)}": 2}`) },
  ].map((members, id) => ({ id, ...members }));
  records.push({ put: "id:all:all::a", fields: { n: 1 } });
  await assertAsFed(records, records);
  await assertAsFed(records, records, { update: true }, "--update");
});

test("JavaScript's own values mean what their plain forms do", async () => {
  class Entity {
    a = 1;
  }
  class ModelOutput {
    dims = [1, 2];
    type = "float32";
    get data() {
      return Float32Array.of(1, -2);
    }
  }
  const unaligned = Buffer.from("000000803f000000c0", "hex").subarray(1);
  const pairs = [
    ["n", 2n ** 63n - 1n, "9223372036854775807"],
    ["longs", [2n ** 53n + 1n, 1], "[9007199254740993,1]"],
    ["longs", BigInt64Array.of(-(2n ** 63n)), "[-9223372036854775808]"],
    ["d", -0, "-0.0"],
    ["floats", [Number.NaN, -0], '["NaN",-0.0]'],
    ["floats", Float32Array.of(0.1), "[0.1]"],
    ["floats", new Float32Array(), "[]"],
    ["t", new Date(0), '"1970-01-01T00:00:00.000Z"'],
    ["t", new URL("http://a/"), '"http://a/"'],
    ["blob", Buffer.of(0, 255), '"AP8="'],
    ["blob", Buffer.of(), '""'],
    ["blobs", [Buffer.of(1), Buffer.of(2)], '["AQ==","Ag=="]'],
    ["bytes", Buffer.of(1, 255), "[1,-1]"],
    ["texts", new Set(["a", "b"]), '["a","b"]'],
    [
      "names",
      new Map([
        [10, "a"],
        [9n, "b"],
      ]),
      '{"10":"a","9":"b"}',
    ],
    ["pair", new Entity(), '{"a":1}'],
    ["lists", [Int8Array.of(1), Int32Array.of(2, 3)], "[[1],[2,3]]"],
    ["v", Uint8ClampedArray.of(1, 2), "[1,2]"],
    ["v", runInNewContext("Float32Array.of(1, 2)"), "[1,2]"],
    ["v", fromBase64("AACAPwAAAMA="), "[1,-2]"],
    ["v", { data: Uint16Array.of(0x3c00, 0xc000), elementType: "float16" }, "[1,-2]"],
    ["v", { data: unaligned, elementType: "float32" }, "[1,-2]"],
    ["v", new ModelOutput(), "[1,-2]"],
    ["v", await client.decode("3F800000C0000000", { type: "tensor<float>(x[2])" }), "[1,-2]"],
    ["grid", { data: Int8Array.of(1, 2, 3, 4, 5, 6), shape: [2, 3] }, "[[1,2,3],[4,5,6]]"],
    [
      "cells",
      new Map([
        [7, 0.5],
        ["東京", 1],
      ]),
      '{"7":0.5,"東京":1}',
    ],
    ["cells", { indices: Uint32Array.of(300), values: Float32Array.of(1) }, '{"300":1}'],
    ["blocks", new Map([["b", Float32Array.of(1, 2)]]), '{"b":[1,2]}'],
    ["blocks", [Float32Array.of(1, 2), Float32Array.of(3, 4)], "[[1,2],[3,4]]"],
    ["blocks", { data: new Float32Array(), shape: [0, 2] }, "[]"],
    ["blocks", { data: [] }, "[]"],
    ["two", { data: [1, 2], labels: ["a", "b", "a", "c"] }, '{"a":{"b":1,"c":2}}'],
  ];
  const plain = pairs.map(([name, , json]) => `{"id":1,"s":"","${name}":${json}}`);
  const records = pairs.map(([name, value]) => ({ id: 1, s: "", [name]: value }));
  await assertAsFed(records, plain);
  await assertAsFed(
    records.map((record) => new Map(Object.entries(record))),
    plain,
  );
});

test("what would change on its way is its row's error, unless it fills no field", async () => {
  const cycle = {};
  cycle.a = cycle;
  class Hidden {
    #a = 1;
    get a() {
      return this.#a;
    }
  }
  const refuse = () => assert.fail("its own fault");
  for (const [field, value, says] of [
    ["s", "a\ud800", /surrogate/],
    ["texts", ["\udc00"], /surrogate/],
    ["cells", { "\ud83e": 1, "\udd8a": 2 }, /valid Unicode/],
    ["d", Number.NaN, /NaN/],
    ["pair", { a: Infinity, b: "" }, /NaN/],
    ["n", 2 ** 60, /too large/],
    ["longs", [2 ** 60], /too large/],
    ["n", 2n ** 64n, /./],
    ["t", new Date(Number.NaN), /time/],
    ["s", Symbol(), /Symbol/],
    ["s", () => {}, /Function/],
    ["s", Promise.resolve(), /Promise/],
    ["s", { toJSON: refuse }, /its own fault/],
    ["blob", new ArrayBuffer(1), /ArrayBuffer/],
    ["pair", cycle, /holds itself/],
    ["pair", new Hidden(), /no members/],
    ["floats", Object.assign(Array(3), { 0: 1, 2: 3 }), /undefined/],
    ["v", [1, null], /null/],
    [
      "counts",
      new Map([
        [1, 1],
        ["1", 2],
      ]),
      /alike/,
    ],
    ["grid", [Float32Array.of(1, 2, 3, 4), Float32Array.of(5, 6)], /3/],
    ["grid", { data: new Float32Array(6), shape: [2, 3], indexedDimensions: ["x", "y"] }, /order/],
    ["grid", { data: new Float32Array(6), shape: [2, 3], type: "tensor(x[2],y[3])" }, /order/],
    ["v", { data: new Float32Array(3), shape: [2] }, /do not fill/],
    ["cells", { data: [1, 2], labels: ["a", "b", "c"] }, /shared equally/],
    ["cells", { indices: [1, 2], values: [1] }, /2/],
  ]) {
    const good = { id: "good", v: [1, 2], html: value };
    const records = [good, { id: "bad", v: [3, 4], [field]: value }, good];
    const { lines, rejects } = await client.encodeDocuments(records, "all", { rejects: true });
    const line =
      '{"put":"id:all:all::good","fields":{"v":{"type":"tensor<float>(x[2])","values":"3F80000040000000"}}}\n';
    assert.equal(`${lines}`, line + line);
    assert.deepEqual([rejects[0].row, rejects[0].id, rejects[0].field], [1, "bad", field]);
    assert.match(rejects[0].message, /^row 1, id "bad"/);
    assert.match(rejects[0].message, says);
  }
  const withGetter = Object.defineProperty({ id: 1 }, "s", { enumerable: true, get: refuse });
  const others = [null, undefined, 1, "{}", [1], new Date(), { id: 1, "\ud800": 1 }, withGetter];
  const { rejects } = await client.encodeDocuments(others, "all", { rejects: true });
  assert.deepEqual(
    rejects.map(({ row, reason }) => [row, reason]),
    others.map((_, row) => [row, "UNSUPPORTED_INPUT"]),
  );
});
