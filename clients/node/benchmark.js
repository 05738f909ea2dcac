// Times rows of float32 to and from bfloat16 hex, beside the same elements as one large array.
// Usage: node benchmark.js ADDRESS
import assert from "node:assert/strict";
import { Client } from "tensorwire";

const ELEMENTS = 16 * 2 ** 20;
const ROUNDS = 7;
// The compiler needs a few rounds. A forced collection would throw its work away, so there is none.
const WARM_UP = 3;

/** Prints the median seconds of both, from interleaved rounds after a warm-up. */
async function compare(direction, cells, ...works) {
  const seconds = works.map(() => []);
  const results = [];
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const [n, work] of works.entries()) {
      const start = performance.now();
      results[n] = await work();
      if (round >= 0) seconds[n].push((performance.now() - start) / 1000);
    }
  }
  const medians = seconds.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(4));
  console.log(direction, `${cells}`, ...medians);
  return results;
}

const client = new Client(process.argv[2]);
const hex = (size) => ({ type: `tensor<bfloat16>(x[${size}])`, format: "hex" });

for (const cells of [384, 768]) {
  const count = Math.floor(ELEMENTS / cells);
  const data = new Float32Array(count * cells).map((_, i) => Math.sin(i));
  const [rows, large] = await compare(
    "encode",
    cells,
    () => client.encodeRows({ data, shape: [count, cells] }, hex(cells)),
    () => client.encode(data, hex(data.length)),
  );
  assert.ok(rows.join("") === large, "the rows differ from the large array");
  const decoded = await compare(
    "decode",
    cells,
    () => client.decodeRows(rows, { ...hex(cells), elementType: "float32" }),
    () => client.decode(large, { ...hex(data.length), elementType: "float32" }),
  );
  const [stacked, whole] = decoded.map((tensor) => Buffer.from(tensor.data.buffer));
  assert.ok(stacked.equals(whole), "the decoded rows differ from the large array");
}
client.close();
