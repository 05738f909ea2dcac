import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, status, TensorwireError } from "tensorwire";

/** The real binary, on free ports. `scope` is a test, or node:test itself for a whole file. */
export const startServer = (scope, ...flags) => startServerAt("127.0.0.1:0", scope, ...flags);

export async function startServerAt(address, scope, ...flags) {
  let child;
  let admin;
  const server = {
    address,
    async start() {
      const ports = ["--listen", server.address, "--admin-listen", "127.0.0.1:0"];
      const args = ["serve", "--log-format", "json", ...ports, ...flags];
      child = spawn(process.env.TENSORWIRE_BIN, args, { stdio: ["ignore", "ignore", "pipe"] });
      const [line] = await once(createInterface(child.stderr), "line");
      ({ grpc: server.address, admin } = JSON.parse(line));
    },
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    async restart() {
      await server.kill();
      await server.start();
    },
    connect(options) {
      const client = new Client(server.address, options);
      scope.after(() => client.close());
      return client;
    },
    metrics: async () => (await fetch(`http://${admin}/metrics`)).text(),
    /** How many calls of each method have ended. A call is counted after its reply is sent. */
    async calls() {
      while (/^tensorwire_calls_in_flight.* [1-9]\d*$/m.test(await server.metrics()))
        await sleep(10);
      const counts = {};
      const pattern = /^tensorwire_calls_total\{.*method="(\w+)".* (\d+)$/gm;
      for (const [, method, count] of (await server.metrics()).matchAll(pattern)) {
        if (count > 0) counts[method] = (counts[method] ?? 0) + Number(count);
      }
      return counts;
    },
  };
  await server.start();
  scope.after(server.kill);
  return server;
}

/** The lines that the command makes of these records. */
export function fed(mapping, records, ...flags) {
  const input = records
    .map((record) => (typeof record === "string" ? record : JSON.stringify(record)))
    .join("\n");
  const args = ["feed", "-", "--allow-repeats", "--mapping", mapping, ...flags];
  return execFileSync(process.env.TENSORWIRE_BIN, args, {
    input,
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 26,
  });
}

export function scratchFolder(scope) {
  const folder = mkdtempSync(join(tmpdir(), "tensorwire-"));
  scope.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function makeCertificates(scope) {
  const folder = scratchFolder(scope);
  const issue = (name, ...extra) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
    const files = ["-keyout", `${name}.key`, "-out", `${name}.pem`, "-subj", `/CN=${name}`];
    const args = ["req", "-x509", "-days", "2", ...key, ...files, ...extra];
    execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
  };
  const signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"];
  issue("ca");
  issue("other-ca");
  issue("server", ...signed, "-addext", "subjectAltName=DNS:localhost");
  issue("client", ...signed, "-addext", "extendedKeyUsage=clientAuth");
  const path = (name) => join(folder, name);
  const tls = ["--tls-cert", path("server.pem"), "--tls-key", path("server.key")];
  return { folder, tls, mutualTls: [...tls, "--tls-client-ca", path("ca.pem")] };
}

/** Expects a TensorwireError with this reason, or with this code if it has no reason. */
export async function fails(promise, cause, message = /./) {
  const error = await promise.then(
    () => assert.fail(`no ${cause} error`),
    (caught) => caught,
  );
  if (!(error instanceof TensorwireError)) throw error;
  // Either side may be the first to see a deadline pass, and only the server gives a reason.
  const reason = error.reason === "DEADLINE" ? "" : error.reason;
  assert.equal(reason || status[error.code], cause, error.message);
  assert.match(error.message, message);
  return error;
}

/** Values that every signed type holds exactly, and whose period divides no chunk size. */
export function ramp(length, Type = Float32Array) {
  return new Type(length).map((_, i) => (i % 251) - 125);
}

export const bytesOf = (view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

/** Vespa's binary form of a float vector with the default name. */
export function denseFloats(values) {
  const size = values.length < 128 ? Buffer.of(values.length) : Buffer.alloc(4);
  if (size.length === 4) size.writeUInt32BE(2 ** 31 + values.length);
  const cells = bytesOf(Float32Array.from(values, Number)).swap32();
  return Buffer.concat([Buffer.from("060101026430", "hex"), size, cells]);
}

/** A failing deepEqual would take minutes to describe two large arrays. */
export function assertSame(actual, expected) {
  assert.equal(actual.constructor, expected.constructor);
  assert.ok(bytesOf(actual).equals(bytesOf(expected)), "the bytes differ");
}

export class Collector extends Writable {
  chunks = [];

  constructor(onChunk = async () => {}) {
    super({
      write: (chunk, _, done) => {
        this.chunks.push(chunk);
        onChunk(chunk).then(() => done(), done);
      },
    });
  }

  get bytes() {
    return Buffer.concat(this.chunks);
  }
}
