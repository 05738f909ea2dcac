// Documents, queries and hits: the cases that all clients run, and how a call takes its input.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import * as file from "node:test";
import { test } from "node:test";
import { field, refusal, startScripted } from "./scripted.js";
import { Collector, fails, fed, scratchFolder, startServer, startServerAt } from "./support.js";

const app = process.env.TENSORWIRE_APP;
const backend = await startServer(file, "--mappings", app);
const client = backend.connect();
const itemsMapping = async (from) =>
  (await from.listMappings()).find(({ name }) => name === "items");

// The same mappings, with another digest and another namespace.
const copy = scratchFolder(file);
cpSync(app, copy, { recursive: true });
writeFileSync(
  join(copy, "items.toml"),
  readFileSync(join(app, "items.toml"), "utf8").replace("shop", "mall"),
);
const changed = await startServer(file, "--mappings", copy);

async function makeCall(client, { call, input_bytes: size = 0, rows = 0, once, script }) {
  const text = "a".repeat(Math.max(0, size - 40));
  const records = Array.from({ length: rows }, (_, sku) => ({ sku, part: 0, text }));
  const linesIn = (namespace) =>
    records
      .map(({ sku }) => `{"put":"id:${namespace}:doc::${sku}#0","fields":{"text":"${text}"}}\n`)
      .join("");
  const hasChanged = script.includes("CHANGED");
  if (call === "encode_query") {
    const inputs = await client.encodeQuery({ q_short: [3, 4] }, "items");
    return assert.deepEqual(inputs, { "input.query(q_short)": "3F19999A3F4CCCCD" });
  }
  if (once) return client.writeDocuments(records.values(), new Collector(), "items");
  let result;
  if (call === "encode_documents") {
    result = await client.encodeDocuments(records, "items");
    assert.ok(`${result.lines}` === linesIn(hasChanged ? "mall" : "shop"));
  } else {
    assert.equal(call, "decode_documents");
    result = await client.decodeDocuments(linesIn("shop"), "items");
    assert.deepEqual(
      result.ids,
      records.map(({ sku }) => `id:shop:doc::${sku}#0`),
    );
    assert.ok(result.fields.every((fields) => fields.text === text));
  }
  assert.equal(
    result.digest,
    (await itemsMapping((hasChanged ? changed : backend).connect())).digest,
  );
}

const { documents: cases } = JSON.parse(readFileSync(process.env.TENSORWIRE_CASES, "utf8"));
assert.ok(cases.length > 0);
for (const entry of cases) {
  test(entry.name, async (t) => {
    const answer = (n) => {
      if (entry.script.slice(0, n + 1).includes("CHANGED")) return changed;
      return (entry.script[n] ?? "OK") === "OK" ? undefined : refusal(entry.script[n]);
    };
    const { client, rpcs } = await startScripted(t, backend, answer);
    const done = makeCall(client, entry);
    await (entry.outcome === "OK" ? done : fails(done, entry.outcome));
    if (entry.rpcs) assert.deepEqual(rpcs, entry.rpcs);
  });
}

/** Each array is in some rows only, so that columns have gaps. */
const itemsOf = (length) =>
  Array.from({ length }, (_, n) => ({
    sku: n,
    part: 0,
    text: "é".repeat(500),
    vector: n % 2 ? null : Array(8).fill((n % 100) + 1),
    terms: [
      { [`東京${n}`]: n, b: 1 },
      { indices: [n], values: [1] },
    ][n % 3],
    tokens: n % 5 ? undefined : Array((n % 4) + 1).fill([n % 100, 1]),
    stray: true,
  }));

test("any cut gives the command's lines", async (t) => {
  const items = itemsOf(3000);
  const optional = ["name", "created_at", "html"].flatMap((name) => ["--optional", name]);
  const expected = fed(join(app, "items.toml"), items, ...optional);
  const halving = await startScripted(t, backend, (n) =>
    n < 7 ? refusal("REPLY_TOO_LARGE") : undefined,
  );
  for (const each of [client, halving.client]) {
    const { lines, warnings, count } = await each.encodeDocuments(items, "items");
    assert.ok(`${lines}` === expected);
    assert.deepEqual([warnings.length, count], [1, 3000]);
  }
});

test("a source may fill its buffers again, and is read only a few messages ahead", async (t) => {
  const script = { 0: "OVERLOADED", 4: "REPLY_TOO_LARGE", 6: "UNAVAILABLE" };
  const { client } = await startScripted(t, backend, (n) => script[n] && refusal(script[n]));
  let read = 0;
  function* refilled() {
    const one = { part: 0, text: "a".repeat(1000), vector: new Float32Array(8), stray: 1 };
    for (read = 0; read < 6000; read++) {
      one.vector[0] = (read % 100) + 1;
      yield Object.assign(one, { sku: read });
    }
  }
  async function* later() {
    yield* refilled();
  }
  const copies = Array.from(refilled(), (one) => structuredClone(one));
  const written = new Collector();
  const report = await client.writeDocuments(later(), written, "items");
  const { lines, ...expected } = await client.encodeDocuments(copies, "items");
  assert.deepEqual(report, expected);
  assert.ok(written.bytes.equals(lines) && written.writableEnded);
  for (const source of [refilled(), later()]) {
    const parts = [];
    let given = 0;
    for await (const part of client.streamDocuments(source, "items")) {
      // A message has about 900 of them.
      assert.ok(read - given < 3000);
      given += part.count;
      parts.push(part);
    }
    assert.ok(Buffer.concat(parts.map((part) => part.lines)).equals(lines));
    assert.equal(parts.flatMap((part) => part.warnings).length, 1);
  }
});

test("a call has copied its input and its options when it returns", async (t) => {
  const { client } = await startScripted(t, backend, (n) =>
    n < 5 ? refusal("OVERLOADED") : undefined,
  );
  const [vector, options] = [Float32Array.of(3, 4, 0, 0, 0, 0, 0, 0), { update: false }];
  const records = [{ sku: 1, part: 0, vector }];
  const { lines } = await backend.connect().encodeDocuments(records, "items");
  const [body, written] = [Buffer.from(lines), new Collector()];
  const stream = client.streamDocuments(records, "items", options);
  const calls = [
    client.encodeDocuments(records, "items", options).then((documents) => documents.lines),
    client.writeDocuments(records, written, "items", options).then(() => written.bytes),
    client.encodeQuery({ vector }, "items").then((inputs) => inputs["input.query(q_bits)"]),
    client.decodeDocuments(body, "items").then((decoded) => decoded.ids),
  ];
  options.update = true;
  for (const input of [vector, body, records]) input.fill(0);
  assert.deepEqual(await Promise.all(calls), [lines, lines, "C0", ["id:shop:doc::1#0"]]);
  assert.deepEqual((await stream.next()).value.lines, lines);
  await stream.return();
});

test("a stream ends with its loop, its source, its signal or its deadline", async () => {
  const source = Readable.from(itemsOf(5000));
  for await (const _ of client.streamDocuments(source, "items")) break;
  assert.ok(source.destroyed);

  const own = new Error("its own fault");
  async function* broken() {
    yield* itemsOf(1);
    throw own;
  }
  const destination = new Collector();
  await assert.rejects(client.writeDocuments(broken(), destination, "items"), own);
  assert.equal(destination.errored, own);

  const silent = () => new Readable({ objectMode: true, read() {} });
  await fails(
    client.streamDocuments(silent(), "items", { timeoutMs: 20 }).next(),
    "DEADLINE_EXCEEDED",
  );
  const controller = new AbortController();
  const waiting = client.streamDocuments(silent(), "items", { signal: controller.signal }).next();
  controller.abort(own);
  await assert.rejects(waiting, own);
});

test("bad rows are counted in the whole input", async () => {
  const items = itemsOf(3000);
  items[1500].tokens = [[300, 0]];
  items[2998].text = "\ud800";
  const documents = await client.encodeDocuments(items, "items", { rejects: true });
  assert.deepEqual(
    [documents.count, ...documents.rejects.map(({ row }) => row)],
    [2998, 1500, 2998],
  );
  for (const { row, id } of documents) assert.equal(id, `id:shop:doc::${row}#0`);

  const error = await fails(
    client.encodeDocuments(items, "items"),
    "VALUE_OUT_OF_RANGE",
    /saturate/,
  );
  assert.deepEqual([error.row, error.id, error.field], [1500, "1500#0", "tokens"]);
  assert.doesNotMatch(error.message, /set saturate: true/, "the advice must be for a mapping");
  const written = new Collector();
  await fails(client.writeDocuments(items, written, "items"), "VALUE_OUT_OF_RANGE");
  assert.deepEqual(
    written.bytes,
    Buffer.concat([...documents].slice(0, 1500).map(({ line }) => line)),
  );
});

test("a record that is too large for the server fails alone", async (t) => {
  const flags = ["--memory-budget=32MiB", "--max-message-size=2MiB"];
  const client = (await startServer(t, "--mappings", app, ...flags)).connect();
  const items = itemsOf(3).with(1, { sku: 1, part: 0, text: "a".repeat(20 * 2 ** 20) });
  const documents = await client.encodeDocuments(items, "items", { rejects: true });
  assert.deepEqual(
    documents.rejects.map(({ row, reason }) => [row, reason]),
    [[1, "MEMORY_LIMIT"]],
  );
  assert.deepEqual(
    Array.from(documents, ({ row }) => row),
    [0, 2],
  );
});

test("each document is a request", async () => {
  const operations = [
    { put: "id:shop:doc:n=7:a:b", fields: { year: 1 } },
    { update: "id:shop:doc:g=a b+c:%/?#東", fields: { year: { increment: 1 } } },
    { remove: 'id:shop:doc::"a"' },
    { remove: "id:shop:doc::a", condition: "doc.year == 1+1" },
  ];
  assert.deepEqual(
    Array.from(
      await client.encodeDocuments(operations, "items"),
      ({ method, path, body }) => `${method} ${path} ${body}`,
    ),
    [
      'POST /document/v1/shop/doc/number/7/a%3Ab {"fields":{"year":1}}',
      'PUT /document/v1/shop/doc/group/a%20b%2Bc/%25%2F%3F%23%E6%9D%B1 {"fields":{"year":{"increment":1}}}',
      "DELETE /document/v1/shop/doc/docid/%22a%22 {}",
      'DELETE /document/v1/shop/doc/docid/a?condition=doc.year%20%3D%3D%201%2B1 {"condition":"doc.year == 1+1"}',
    ],
  );
});

test("mappings are listed and pinned, over a socket file", async (t) => {
  const server = await startServerAt(`unix:${join(scratchFolder(t), "s")}`, t, "--mappings", app);
  assert.match(server.address, /^unix:\//);
  const client = server.connect();
  const { digest, documentType, namespace, fields, inputs } = await itemsMapping(client);
  assert.deepEqual([documentType, namespace], ["doc", "shop"]);
  const named = (targets, name) => targets.find((target) => target.name === name);
  assert.deepEqual(named(fields, "bits"), {
    name: "bits",
    type: "tensor<int8>(x[1])",
    column: "vector",
  });
  assert.equal(named(inputs, "q_short").column, "vector");
  for (const call of [
    (...rest) => client.encodeDocuments(itemsOf(1), ...rest),
    (...rest) => client.encodeQuery({ alpha: 1 }, ...rest),
    (...rest) => client.decodeDocuments('{"documents":[]}', ...rest),
  ]) {
    await call("items", { digest });
    await fails(call("items", { digest: "another" }), "MAPPING_CHANGED");
    await fails(call("itmes"), "UNKNOWN_MAPPING", /items/);
    await assert.rejects(call({ digest }), TypeError);
    await assert.rejects(call("items", { reject: true }), TypeError);
  }
  await fails(client.encodeQuery({ alpha: Number.NaN }, "items"), "UNSUPPORTED_INPUT", /alpha/);
  await fails(client.encodeDocuments({ sku: 1 }, "items"), "UNSUPPORTED_INPUT");
  await fails(client.decodeDocuments({ root: {} }, "items"), "UNSUPPORTED_INPUT");
});

test("a reply that does not fit its records is refused", async (t) => {
  for (const reply of [field(1, "digest"), field(7, field(1, 1), field(2, field(1, 3)))]) {
    const { client } = await startScripted(t, backend, () => reply);
    await fails(client.encodeDocuments(itemsOf(1), "items", { rejects: true }), "INTERNAL");
  }
});

test("a long body is decoded as one", async (t) => {
  const { client, rpcs } = await startScripted(t, backend, () => undefined);
  // Each result is a part of its own, and only the middle ones have features.
  const text = `${"a".repeat(600_000)}":9007199254740993`;
  const results = [0, 1, 2, 3, 4, 5].map((n) => {
    const near = { type: "tensor<float>(k{})", cells: { b: n } };
    const some = n >> 1 === 1 && { short: [n, 1], terms: { a: n }, matchfeatures: { f: n, near } };
    const hit = {
      id: `hit${n}`,
      relevance: n,
      fields: { text, year: 7, created: "LONG", ...some },
    };
    return `${JSON.stringify({ root: { children: [hit] } }).replace('"LONG"', "-9007199254740993")}\n`;
  });
  const { relevance, fields, tensors } = await client.decodeDocuments(results.join(""), "items");
  assert.equal(rpcs.length, 6);
  assert.deepEqual(relevance, [0, 1, 2, 3, 4, 5]);
  assert.deepEqual(fields[5], { text, year: 7, created: -9007199254740993n });
  for (const name of ["short", "terms", "matchfeatures.f", "matchfeatures.near"]) {
    assert.deepEqual(tensors[name].missing, [true, true, false, false, true, true]);
  }
  assert.equal(`${tensors["matchfeatures.f"].rows.data}`, "NaN,NaN,2,3,NaN,NaN");
  assert.equal(`${tensors.short.rows.data.subarray(4, 10)}`, "2,1,3,1,NaN,NaN");
  const near = tensors["matchfeatures.near"].rows.map(
    ({ shape, labels, data }) => `${shape}:${labels}:${data}`,
  );
  assert.deepEqual(near, ["0::", "0::", "1:b:2", "1:b:3", "0::", "0::"]);

  const bad = '{"id":"id:shop:doc::x","fields":{"short":[1]}}';
  await fails(client.decodeDocuments(results.join("") + bad, "items"), "COUNT_MISMATCH", /^row 6/);
});

test("only the last page says whether more follows", async () => {
  const document = { id: "id:shop:doc::a", fields: { text: "a".repeat(600_000) } };
  const pages = `${JSON.stringify({ documents: [document], continuation: "x" })}\n`.repeat(6);
  for (const [body, incomplete] of [
    [pages, true],
    [`${pages}{"documents":[]}`, false],
    [
      new TextEncoder().encode('{"root":{"coverage":{"degraded":{"timeout":true}},"children":[]}}')
        .buffer,
      true,
    ],
  ]) {
    assert.equal((await client.decodeDocuments(body, "items")).incomplete, incomplete);
  }
});
