// Prints the figures of docs/performance.md for what is in dist/. Arguments pick parts by name.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { inBrowser } from "./browser.js";
import { asGate } from "./gate.js";
import type { Size } from "./generate.js";
import { growthOfCommands } from "./growth.js";
import { besidePeer } from "./peer.js";
import type { Measures } from "./policy.js";
import { polling, serveMemory } from "./polling.js";
import { manyViewers, scrapes } from "./serve.js";
import { downloads } from "./sizes.js";
import { whyBesidePools } from "./why.js";

type Figures = Record<string, string>;

const FULL: Size = { nodes: 5000, pods: 30_000 };
const TENTH: Size = { nodes: 500, pods: 3000 };

function measure<Name extends keyof Measures>(name: Name, { nodes, pods }: Size): ReturnType<Measures[Name]> {
  const args = ["--expose-gc", "--import", "tsx", "tools/bench/policy.ts", name, String(nodes), String(pods)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

function growth(full: number, tenth: number): string {
  return `${(full / tenth).toFixed(1)}x that of a tenth`;
}

function timed(full: number, tenth: number, parse: number): string {
  return `${full.toFixed(1)} ms, ${(parse / full).toFixed(1)}x faster than the parse, ${growth(full, tenth)}`;
}

function load(name: "compactLoad" | "indentedLoad"): Figures {
  const [full, tenth] = [measure(name, FULL), measure(name, TENTH)];
  return {
    [`JSON.parse of ${full.megabytes.toFixed(0)} MB`]: `${full.parse.toFixed(0)} ms`,
    load: timed(full.later, tenth.later, full.parse),
    "first load": timed(full.first, tenth.first, full.parse),
    "wasm memory": `${full.memory.toFixed(0)} MB, ${growth(full.memory, tenth.memory)}`,
  };
}

function answers(): Figures {
  const [full, tenth] = [measure("answers", FULL), measure("answers", TENTH)];
  return {
    "JSON.parse of the nodes and pods": `${full.parse.toFixed(0)} ms`,
    "count after a config edit": timed(full.count, tenth.count, full.parse),
    "check a task that fits": timed(full.fitting, tenth.fitting, full.parse),
    "check a task that waits": timed(full.waiting, tenth.waiting, full.parse),
  };
}

function manifests(): Figures {
  const [full, tenth] = [measure("manifests", FULL), measure("manifests", TENTH)];
  const besidePlain = (name: keyof typeof full): string =>
    `${full[name].toFixed(1)} ms, ${(full[name] / full.plain).toFixed(1)}x the plain pod, ${growth(full[name], tenth[name])}`;
  return {
    "check a plain pod": `${full.plain.toFixed(1)} ms, ${growth(full.plain, tenth.plain)}`,
    "a pod that needs preemption": besidePlain("preempting"),
    "a pod with volumes": besidePlain("volume"),
    "a pod with a device claim": besidePlain("device"),
  };
}

function events(): Figures {
  const rate = (name: "plainEvents" | "peerEvents" | "poolEvents"): string => {
    const [full, tenth] = [measure(name, FULL), measure(name, TENTH)];
    return `${(1000 / full.each).toFixed(0)} a second, each at ${growth(full.each, tenth.each)}`;
  };
  return {
    "plain pods": rate("plainEvents"),
    "pods that repel their peers": rate("peerEvents"),
    "pods that repel the pools' pods": rate("poolEvents"),
  };
}

function operations(): Figures {
  const { parse, check, drain, pending, drainOfServices, rolling, summary, pools } = measure("operations", FULL);
  const inChecks = (time: number): string => `${time.toFixed(0)} ms, or ${(time / check).toFixed(0)} checks`;
  return {
    "check one pod": `${check.toFixed(1)} ms`,
    "explain 5,000 Pending pods of 200 shapes": inChecks(pending),
    "drain 10 nodes": `${inChecks(drain)}, ${(parse / drain).toFixed(1)}x faster than the parse`,
    "summary()": `${summary.toFixed(1)} ms, ${(summary / pools).toFixed(1)}x pools()`,
    "a rolling plan for 500 nodes": `${rolling.toFixed(0)} ms, or ${(rolling / drainOfServices).toFixed(0)} drains of 10`,
  };
}

function queues(): Figures {
  const { plain, admitted, queued, inRack, pools, queues } = measure("queues", FULL);
  const inChecks = (time: number): string => `${time.toFixed(1)} ms, ${(time / plain).toFixed(1)}x the plain Job`;
  return {
    "check a plain Job": `${plain.toFixed(1)} ms`,
    "a Job that Kueue admits": inChecks(admitted),
    "a Job that stays in its queue": inChecks(queued),
    "a Job that needs one rack": inChecks(inRack),
    "queues()": `${queues.toFixed(1)} ms, ${(queues / pools).toFixed(1)}x pools()`,
  };
}

function hub(): Figures {
  return { "count 200 profiles with 200 sizes": `${measure("hub", FULL).pools.toFixed(0)} ms` };
}

function keys(): Figures {
  const { clean, unknown, selector } = measure("keys", FULL);
  const besideClean = (time: number): string => `${time.toFixed(0)} ms, ${(time / clean).toFixed(1)}x the clean file`;
  return {
    "check a clean file of 20,000 keys": `${clean.toFixed(0)} ms`,
    "20,000 unknown keys on one line": besideClean(unknown),
    "20,000 selector keys": besideClean(selector),
  };
}

function sizes(): Figures {
  const gzipped = Object.entries(downloads()).map(([name, bytes]) => [name, `${(bytes / 1000).toFixed(0)} kB of gzip`]);
  return { ...Object.fromEntries(gzipped), "policy.wasm": `${(statSync("dist/policy.wasm.br").size / 1000).toFixed(0)} kB of brotli` };
}

const PARTS: Record<string, () => Figures | Promise<Figures>> = {
  load: () => load("compactLoad"),
  indented: () => load("indentedLoad"),
  answers,
  manifests,
  events,
  operations,
  queues,
  hub,
  keys,
  browser: inBrowser,
  gate: () => asGate(FULL),
  growth: () => growthOfCommands(FULL.nodes),
  scrape: () => scrapes(FULL),
  viewers: manyViewers,
  polling: () => polling(FULL),
  memory: () => serveMemory({ ...FULL, pods: 150_000 }),
  why: () => whyBesidePools(FULL),
  peer: besidePeer,
  sizes,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB, Node ${process.version}`);
for (const name of wanted) {
  const part = PARTS[name];
  if (!part) throw new Error(`There is no part ${name}. The parts are ${Object.keys(PARTS).join(", ")}.`);
  console.log(`\n${name}`);
  for (const [what, figure] of Object.entries(await part())) console.log(`  ${what.padEnd(44)} ${figure}`);
}
