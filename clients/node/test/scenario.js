// The scenario that clients/test compares between languages. Usage: scenario.js ADDRESS OUTDIR INDIR
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createWriteStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, TensorwireError } from "tensorwire";
import { assertSame } from "./support.js";

const [address, out, inputs] = process.argv.slice(2);
const save = (name, text) => writeFileSync(join(out, name), text);
const floats = (length, value) => new Float32Array(length).map((_, i) => value(i));
const client = new Client(address);

const embedding = floats(384, (i) => (i - 192) / 256);
const hex = await client.encode(embedding, { type: "tensor<bfloat16>(x[384])", format: "hex" });
save("embedding.hex", hex);

const labels = ["a", "two words", "東京"];
const mixed = { data: floats(12, (i) => i * 0.5 - 2), shape: [3, 4], labels };
const json = await client.encode(mixed, { type: "tensor<float>(token{},x[4])", format: "json" });
save("mixed.json", json);
const back = await client.decode(json, { format: "json" });
assert.deepEqual({ data: back.data, shape: back.shape, labels: back.labels }, mixed);
assert.deepEqual([back.mappedDimensions, back.indexedDimensions], [["token"], ["x"]]);

const large = { data: floats(4096 * 4096, (i) => (i % 65521) - 32760), shape: [4096, 4096] };
const encoded = await client.encode(large, { type: "float" });
save("large.sha256", createHash("sha256").update(encoded).digest("hex"));
const decoded = await client.decode(encoded);
assert.deepEqual(decoded.shape, large.shape);
assertSame(decoded.data, large.data);

const rows = [Float32Array.of(1, 2), Float32Array.of(300, 0), Float32Array.of(-3, 4)];
const results = await client.encodeBatch(rows, { type: "tensor<int8>(x[2])", format: "hex" });
const lines = results.map((item) => `${item instanceof TensorwireError ? item.reason : item}\n`);
save("batch.txt", lines.join(""));

const refusal = await client.encode(Float32Array.of(0.7), { type: "int8" }).catch((error) => error);
assert.ok(refusal instanceof TensorwireError);
save("refused.txt", refusal.reason);

const input = (name) => readFileSync(join(inputs, name));
const saveJson = (name, value) => save(name, JSON.stringify(value));

/** A list of numbers at any depth as a Float32Array. */
function withFloats(key, value) {
  if (key === "created_at") return new Date(value);
  if (key === "thumbnail") return Buffer.from(value, "base64");
  const isVector = key !== "indices" && Array.isArray(value) && typeof value[0] === "number";
  return isVector ? Float32Array.from(value) : value;
}
const texts = `${input("rows.jsonl")}`.trimEnd().split("\n");
const records = texts.map((text) => JSON.parse(text, withFloats));

const puts = await client.encodeDocuments(records, "items", { rejects: true });
save("documents.jsonl", puts.lines);
const updates = createWriteStream(join(out, "updates.jsonl"));
await client.writeDocuments(records.values(), updates, "items", { update: true, rejects: true });
const requests = Array.from(puts, ({ id, method, path, body }) => ({ id, method, path, body }));
save("requests.jsonl", requests.map((request) => `${JSON.stringify(request)}\n`).join(""));
saveJson(
  "rejects.json",
  puts.rejects.map(({ row, id, field, reason }) => [row, id, field, reason]),
);

saveJson(
  "query.json",
  await client.encodeQuery(JSON.parse(input("query.json"), withFloats), "items"),
);

function described({ rows, missing }) {
  return missing.map((isMissing, n) => {
    if (isMissing) return null;
    if (Array.isArray(rows))
      return { shape: rows[n].shape, labels: rows[n].labels, cells: [...rows[n].data] };
    const size = rows.data.length / missing.length;
    return {
      shape: rows.shape.slice(1),
      labels: [],
      cells: [...rows.data.subarray(n * size, (n + 1) * size)],
    };
  });
}
const { ids, relevance, fields, tensors } = await client.decodeDocuments(
  input("result.json"),
  "items",
);
const columns = Object.entries(tensors).map(([name, field]) => [name, described(field)]);
saveJson("hits.json", { ids, relevance, fields, tensors: Object.fromEntries(columns) });

client.close();
