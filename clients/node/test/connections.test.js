// TLS, deadlines and retries.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttp2Server } from "node:http2";
import { createServer } from "node:net";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import * as file from "node:test";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, credentials, status, TensorwireError } from "tensorwire";
import {
  assertSame,
  bytesOf,
  Collector,
  denseFloats,
  fails,
  makeCertificates,
  ramp,
  startServer,
} from "./support.js";

const [SMALL, LARGE] = [ramp(3), ramp(1_000_000)];
const ONCE = { retry: { attempts: 1 } };
const PATIENT = { retry: { attempts: 500, maxBackoffMs: 100 } };
const { folder, tls, mutualTls } = makeCertificates(file);

function secure(...names) {
  return {
    credentials: credentials.createSsl(...names.map((name) => readFileSync(join(folder, name)))),
    channelOptions: { "grpc.ssl_target_name_override": "localhost" },
  };
}

test("TLS needs a trusted server", async (t) => {
  const server = await startServer(t, ...tls);
  assertSame(await server.connect(secure("ca.pem")).encode(LARGE), denseFloats(LARGE));
  for (const wrong of [{}, secure("other-ca.pem")]) {
    await fails(server.connect({ ...wrong, ...ONCE }).encode(SMALL), "UNAVAILABLE");
  }
});

test("mutual TLS needs a client certificate", async (t) => {
  const server = await startServer(t, ...mutualTls);
  const known = server.connect(secure("ca.pem", "client.key", "client.pem"));
  assertSame(await known.encode(SMALL), denseFloats(SMALL));
  await fails(server.connect({ ...secure("ca.pem"), ...ONCE }).encode(SMALL), "UNAVAILABLE");
});

test("a silent server meets the deadline", async (t) => {
  const silent = createServer((socket) => t.after(() => socket.destroy())).listen(0, "127.0.0.1");
  await once(silent, "listening");
  const client = new Client(`127.0.0.1:${silent.address().port}`, { timeoutMs: 200 });
  t.after(() => [client.close(), silent.close()]);
  for (const values of [SMALL, LARGE]) await fails(client.encode(values), "DEADLINE_EXCEEDED");
});

test("a call's timeout replaces the client's", async (t) => {
  const client = (await startServer(t)).connect({ timeoutMs: 0 });
  await fails(client.encode(LARGE), "DEADLINE_EXCEEDED");
  assertSame(await client.encode(LARGE, { timeoutMs: Infinity }), denseFloats(LARGE));
});

test("a restarted server is retried", async (t) => {
  const server = await startServer(t);
  const client = server.connect(PATIENT);
  for (const values of [SMALL, LARGE]) {
    await server.kill();
    const [encoded] = await Promise.all([client.encode(values), sleep(300).then(server.start)]);
    assertSame(encoded, denseFloats(values));
  }
});

test("only a source that can be opened again is replayed after its first 4 MiB", async (t) => {
  const server = await startServer(t);
  const client = server.connect(PATIENT);
  const values = ramp(2_000_000);
  const encoded = denseFloats(values);
  let restart;
  async function* interrupted() {
    yield encoded.subarray(0, 6_000_000);
    restart ??= server.restart();
    await restart;
    yield encoded.subarray(6_000_000);
  }
  assert.equal((await client.inspect(interrupted)).cellCount, values.length);
  restart = undefined;
  await fails(client.inspect(interrupted()), "UNAVAILABLE");
  await restart;
});

test("nothing is retried once the destination has bytes", async (t) => {
  const server = await startServer(t);
  const values = ramp(16_000_000);
  let restart;
  const out = new Collector(() => {
    restart ??= server.restart();
    return restart;
  });
  const layout = { shape: [values.length], elementType: "float32" };
  const call = server.connect(PATIENT).encodeStream(() => [bytesOf(values)], out, layout);
  await fails(call, "UNAVAILABLE");
  await restart;
  assertSame(out.bytes, denseFloats(values).subarray(0, out.bytes.length));
});

test("attempts are bounded, and so is their time", async (t) => {
  const server = await startServer(t);
  await server.kill();
  const open = t.mock.fn(() => []);
  await fails(
    server.connect({ retry: { attempts: 3, backoffMs: 0 } }).inspect(open),
    "UNAVAILABLE",
  );
  assert.equal(open.mock.callCount(), 3);
  const endless = server.connect({ retry: { attempts: Infinity, maxBackoffMs: 10 } });
  await assert.rejects(endless.encodeBatch([SMALL], { timeoutMs: 300 }), TensorwireError);
  const signal = AbortSignal.timeout(100);
  await assert.rejects(endless.encode(SMALL, { signal }), { name: "TimeoutError" });
});

test("bad input is not retried", async (t) => {
  const open = t.mock.fn(() => [denseFloats(SMALL).subarray(0, -1)]);
  await fails((await startServer(t)).connect().inspect(open), "TRUNCATED");
  assert.equal(open.mock.callCount(), 1);
});

test("an overloaded server is retried", async (t) => {
  // Each stream holds its window, and this budget has room for one.
  const server = await startServer(t, "--memory-budget", "32MiB", "--window-size", "16MiB");
  const client = server.connect(PATIENT);
  const floats = (length) => ({ shape: [length], elementType: "float32" });
  const [input, output] = [new PassThrough(), new PassThrough()];
  const held = client.encodeStream(input, output, floats(LARGE.length + 1));
  input.write(bytesOf(LARGE));
  await once(output, "data");
  const error = await fails(server.connect(ONCE).encode(LARGE), "OVERLOADED");
  assert.ok(error.retryable && error.retryAfterMs > 0);
  const out = new Collector();
  const retried = client.encodeStream(() => [bytesOf(LARGE)], out, floats(LARGE.length));
  await Promise.all([retried, held, sleep(300).then(() => input.end(Buffer.alloc(4)))]);
  assertSame(out.bytes, denseFloats(LARGE));
});

test("metadata is sent", async (t) => {
  const gateway = createHttp2Server().listen(0, "127.0.0.1");
  gateway.on("stream", (stream, { team, job }) => {
    const refusal = { "grpc-status": status.PERMISSION_DENIED, "grpc-message": `${team}-${job}` };
    stream
      .resume()
      .respond({ "content-type": "application/grpc", ...refusal }, { endStream: true });
  });
  await once(gateway, "listening");
  const client = new Client(`127.0.0.1:${gateway.address().port}`, {
    metadata: { team: "search" },
  });
  t.after(() => [client.close(), gateway.close()]);
  for (const values of [SMALL, LARGE]) {
    const call = client.encode(values, { metadata: { job: "feed" } });
    await fails(call, "PERMISSION_DENIED", /search-feed/);
  }
});
