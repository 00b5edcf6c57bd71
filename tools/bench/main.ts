// Prints the figures of docs/performance.md for what is in dist/. Arguments pick parts by name.
import { execFileSync } from "node:child_process";
import { cpus, totalmem } from "node:os";
import { inBrowser } from "./browser.js";
import { besidePeer } from "./peer.js";
import type { PolicyTimes } from "./policy.js";
import { downloads } from "./sizes.js";

type Figures = Record<string, string>;

function timePolicy(nodes: number, pods: number): PolicyTimes {
  const args = ["--expose-gc", "--import", "tsx", "tools/bench/policy.ts", String(nodes), String(pods)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

function policy(): Figures {
  const [full, tenth] = [timePolicy(5000, 30_000), timePolicy(500, 3000)];
  const growth = (key: keyof PolicyTimes): string => `${(full[key] / tenth[key]).toFixed(1)}x that of a tenth`;
  const timed = (key: keyof PolicyTimes): string =>
    `${full[key].toFixed(1)} ms, ${(full.parse / full[key]).toFixed(1)}x faster than the parse, ${growth(key)}`;
  return {
    [`JSON.parse of ${full.megabytes.toFixed(0)} MB`]: `${full.parse.toFixed(0)} ms`,
    load: timed("load"),
    "first load": timed("firstLoad"),
    "count after a config edit": timed("count"),
    "check a task that fits": timed("check"),
    "check a task that waits": timed("checkWaiting"),
    "events a second": `${full.eventsPerSecond.toFixed(0)}, ${growth("eventsPerSecond")}`,
    "wasm memory": `${full.memory.toFixed(0)} MB, ${growth("memory")}`,
  };
}

function sizes(): Figures {
  return Object.fromEntries(Object.entries(downloads()).map(([name, bytes]) => [name, `${(bytes / 1000).toFixed(0)} kB of gzip`]));
}

const PARTS: Record<string, () => Figures | Promise<Figures>> = { policy, browser: inBrowser, peer: besidePeer, sizes };
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB, Node ${process.version}`);
for (const name of wanted) {
  const part = PARTS[name];
  if (!part) throw new Error(`There is no part ${name}. The parts are ${Object.keys(PARTS).join(", ")}.`);
  console.log(`\n${name}`);
  for (const [what, figure] of Object.entries(await part())) console.log(`  ${what.padEnd(44)} ${figure}`);
}
