import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { makeCertificates, startServer } from "./support.js";

test("the manual's examples compile as TypeScript, and print what their comments say", async (t) => {
  const { folder, mutualTls } = makeCertificates(t);
  const [plain, secure] = [
    await startServer(t, "--mappings", process.env.TENSORWIRE_APP),
    await startServer(t, ...mutualTls),
  ];
  const page = readFileSync(process.env.TENSORWIRE_NODE_MANUAL, "utf8");
  const code = [...page.matchAll(/```js\n(.*?)```/gs)]
    .map((block) => block[1])
    .join("\n")
    .replaceAll("127.0.0.1:50051", plain.address)
    .replaceAll("localhost:50443", secure.address.replace("127.0.0.1", "localhost"));
  const expected = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map((match) => match[1]);

  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "manual.mts"), code);
  const run = (command, ...args) => execFileSync(command, args, { cwd: folder, encoding: "utf8" });
  run("tsc", "--strict", "--module", "nodenext", "--types", "node", "manual.mts");
  assert.ok(expected.length > 0);
  assert.deepEqual(run(process.execPath, "manual.mjs").trimEnd().split("\n"), expected);
});
