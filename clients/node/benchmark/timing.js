// Seconds by the clock, and of the caller's and the server's CPU.
import { readdirSync, readFileSync } from "node:fs";

const ROUNDS = 7;
// The compiler needs a few rounds. A forced collection would throw its work away, so there is none.
const WARM_UP = 2;

export const median = (all) => all.toSorted((a, b) => a - b)[all.length >> 1];

/** From schedstat, since stat counts only hundredths of a second. */
function serverSeconds(pid) {
  let nanos = 0;
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    try {
      nanos += Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
    } catch (error) {
      // A thread may have ended since.
      if (error.code !== "ENOENT" && error.code !== "ESRCH") throw error;
    }
  }
  return nanos / 1e9;
}

/** For each work, the medians of interleaved rounds, for one of the `count` things that it does. */
export async function costs(pid, count, ...works) {
  const samples = works.map(() => ({ wall: [], caller: [], server: [] }));
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const [n, work] of works.entries()) {
      const [server, usage, start] = [serverSeconds(pid), process.cpuUsage(), performance.now()];
      await work();
      // All threads count, and so the garbage collector.
      const [wall, { user, system }] = [performance.now() - start, process.cpuUsage(usage)];
      if (round < 0) continue;
      samples[n].wall.push(wall / 1e3 / count);
      samples[n].caller.push((user + system) / 1e6 / count);
      samples[n].server.push((serverSeconds(pid) - server) / count);
    }
  }
  return samples.map(({ wall, caller, server }) => ({
    wall: median(wall),
    caller: median(caller),
    server: median(server),
  }));
}
