// The npm package against V8's JSON.parse. One size for each process, so that the first call is a first call.
import { readFileSync } from "node:fs";
import type * as Package from "../../policy/js/index.js";
import { config, list, pod } from "./generate.js";
import { median } from "./median.js";

export interface PolicyTimes {
  megabytes: number;
  parse: number;
  firstLoad: number;
  load: number;
  count: number;
  check: number;
  checkWaiting: number;
  eventsPerSecond: number;
  memory: number;
}

function time(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

const [nodes = 0, pods = 0] = process.argv.slice(2).map(Number);
const bytes = Buffer.concat(Array.from(list({ nodes, pods }, false), (piece) => Buffer.from(piece)));

let memory: WebAssembly.Memory | undefined;
const instantiate = WebAssembly.instantiate as (
  bytes: BufferSource,
  imports: WebAssembly.Imports,
) => Promise<WebAssembly.WebAssemblyInstantiatedSource>;
Reflect.set(WebAssembly, "instantiate", async (module: BufferSource, imports: WebAssembly.Imports) => {
  const result = await instantiate(module, imports);
  // Node has modules of its own, which it instantiates in another way.
  if (result.instance) memory = result.instance.exports.memory as WebAssembly.Memory;
  return result;
});
const { init, Site }: typeof Package = await import(new URL("../../dist/index.js", import.meta.url).href);
await init(readFileSync("dist/policy.wasm"));

globalThis.gc?.();
const site = new Site();
const firstLoad = time(() => site.loadCluster(bytes));
site.loadConfig(config());
if (site.pools().pools[0]?.slots?.total !== nodes * 0.8 * 8) throw new Error("the cluster did not load");
const used = memory?.buffer.byteLength ?? Number.NaN;

const text = bytes.toString();
// In turns, so that a busy spell of the machine slows both alike.
const rounds = Array.from({ length: 7 }, () => {
  const other = new Site();
  const load = time(() => other.loadCluster(bytes));
  other.free();
  const parse = time(() => JSON.parse(text));
  globalThis.gc?.();
  return { load, parse };
});
const [load, parse] = (["load", "parse"] as const).map((key) => median(7, (run) => rounds[run]?.[key] ?? 0)) as [number, number];
const count = median(15, (run) => time(() => [site.loadConfig(config(1 + (run % 5))), site.pools()]));
const check = (slots: number): number =>
  median(31, () => time(() => site.check(`searcher: {name: single, metric: loss}\nresources: {slots_per_trial: ${slots}}`)));
const [fitting, checkWaiting] = [check(4), check(nodes * 4)];

const events = Array.from({ length: 20_000 }, (_, index) =>
  Buffer.from(JSON.stringify({ type: index % 2 ? "ADDED" : "DELETED", object: pod((index >> 1) % pods, nodes) })),
);
const eventTime = time(() => {
  for (const event of events) {
    site.applyEvent(event);
    site.counts();
  }
});

const times: PolicyTimes = {
  megabytes: bytes.length / 1e6,
  parse,
  firstLoad,
  load,
  count,
  check: fitting,
  checkWaiting,
  eventsPerSecond: (1000 * events.length) / eventTime,
  memory: used / 1e6,
};
console.log(JSON.stringify(times));
