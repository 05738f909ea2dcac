// The scenario that clients/test compares between languages. Usage: scenario.js ADDRESS OUTDIR
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, TensorwireError } from "tensorwire";
import { assertSame } from "./support.js";

const [address, out] = process.argv.slice(2);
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

client.close();
