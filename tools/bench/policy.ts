// Times the npm package. One measure and one size for each process, so that the first call is a first call.
import { readFileSync } from "node:fs";
import type * as Package from "../../policy/js/index.js";
import { drainableObjects } from "./drainable.js";
import { equippedList, equippedPod, MANIFESTS } from "./equipment.js";
import { config, hubConfig, list, nodeName, pendingPod, podWithKeys, type Repelling, type Size, times } from "./generate.js";
import { median } from "./median.js";
import { job, queueObjects } from "./queues.js";

function time(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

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

function dump(size: Size, indented = false, repelling: Repelling = "none"): Buffer {
  return Buffer.concat(Array.from(equippedList(size, indented, repelling), (piece) => Buffer.from(piece)));
}

function loadPools(site: Package.Site, { nodes }: Size): void {
  site.loadConfig(config());
  if (site.pools().pools[0]?.slots?.total !== nodes * 0.8 * 8) throw new Error("the cluster did not load");
}

function loaded(size: Size, repelling: Repelling = "none"): Package.Site {
  const site = new Site();
  const [problem] = site.loadCluster(dump(size, false, repelling));
  if (problem) throw new Error(problem.message);
  loadPools(site, size);
  return site;
}

function timeParse(text: string): number {
  const parse = time(() => JSON.parse(text));
  globalThis.gc?.();
  return parse;
}

/** With the other kinds the parse would take longer, and ease the targets. */
function parseOfNodesAndPods(size: Size): number {
  const text = Array.from(list(size, false)).join("");
  return median(3, () => timeParse(text));
}

function load(size: Size, indented: boolean) {
  const bytes = dump(size, indented);
  globalThis.gc?.();
  const site = new Site();
  const first = time(() => site.loadCluster(bytes));
  loadPools(site, size);
  const used = memory?.buffer.byteLength ?? Number.NaN;

  const text = bytes.toString();
  const loads: number[] = [];
  // In turns, so that a busy spell of the machine slows both alike.
  const parse = median(7, () => {
    const other = new Site();
    loads.push(time(() => other.loadCluster(bytes)));
    other.free();
    return timeParse(text);
  });
  return { megabytes: bytes.length / 1e6, parse, first, later: median(7, (run) => loads[run] ?? 0), memory: used / 1e6 };
}

function answers(size: Size) {
  const site = loaded(size);
  const count = median(15, (run) => time(() => [site.loadConfig(config(1 + (run % 5))), site.pools()]));
  const check = (slots: number): number =>
    median(31, () =>
      time(() => site.check(`entrypoint: train\nsearcher: {name: single, metric: loss}\nresources: {slots_per_trial: ${slots}}`)),
    );
  const [fitting, waiting] = [check(4), check(size.nodes * 4)];
  return { count, fitting, waiting, parse: parseOfNodesAndPods(size) };
}

function manifests(size: Size) {
  const site = loaded(size);
  const check = (file: string, expected: string): number => {
    const { verdict, waitsFor, summary } = site.check(file);
    if ([verdict, ...waitsFor].join(" ") !== expected) throw new Error(`the verdict is not "${expected}": ${summary}`);
    return median(31, () => time(() => site.check(file)));
  };
  return {
    plain: check(MANIFESTS.plain, "fits"),
    preempting: check(MANIFESTS.preempting, "waits preemption"),
    volume: check(MANIFESTS.volume, "fits"),
    device: check(MANIFESTS.device, "fits"),
  };
}

/** Milliseconds for each event, with the counts read after it. Each pod is deleted and then added again. */
function events(size: Size, repelling: Repelling) {
  const site = loaded(size, repelling);
  const stream = Array.from({ length: 20_000 }, (_, index) => {
    const object = equippedPod(((index >> 1) * 5) % size.pods, size, repelling);
    return Buffer.from(JSON.stringify({ type: index % 2 ? "ADDED" : "DELETED", object }));
  });
  const start = performance.now();
  let applied = 0;
  for (const event of stream) {
    if (site.applyEvent(event).length > 0) throw new Error("an event was refused");
    site.counts();
    applied++;
    if (performance.now() - start > 5000) break;
  }
  return { each: (performance.now() - start) / applied };
}

/** As many Pending pods as nodes, of 200 shapes, and a drain of ten nodes, each beside the check of one such pod. */
function operations(size: Size) {
  const site = loaded(size);
  const waiting = times(size.nodes, (index) => pendingPod(index, 200));
  const check = median(31, (run) => time(() => site.check(JSON.stringify(waiting[run]))));
  const drain = median(7, () =>
    time(() => {
      if (site.plan({ drain: times(10, nodeName) }).displaced.length === 0) throw new Error("the drain moved no pod");
    }),
  );
  const [summary, pools] = [median(15, () => time(() => site.summary())), median(15, () => time(() => site.pools()))];
  site.loadCluster({ kind: "List", items: waiting });
  const pending = median(3, () =>
    time(() => {
      if (site.pending().length !== waiting.length) throw new Error("some Pending pods are missing");
    }),
  );
  return { parse: parseOfNodesAndPods(size), check, drain, pending, summary, pools, ...rollingPlan(size) };
}

/** A rolling plan for a tenth of the nodes, beside a drain of ten of them. */
function rollingPlan(size: Size) {
  const site = loaded(size);
  const nodes = times(size.nodes / 10, nodeName);
  site.loadCluster({ kind: "List", items: drainableObjects(size, nodes.length) });
  const drainOfServices = median(7, () => time(() => site.plan({ drain: nodes.slice(0, 10) })));
  const rolling = median(3, () =>
    time(() => {
      const { waves, summary } = site.plan({ drain: nodes, rolling: true });
      if (waves.length < 2 || waves.flat().length < nodes.length / 2) throw new Error(`the rolling plan was too easy: ${summary}`);
    }),
  );
  return { drainOfServices, rolling };
}

function queues(size: Size) {
  const site = loaded(size);
  site.loadCluster({ kind: "List", items: queueObjects(size) });
  const check = (file: string, expected: string): number => {
    const { verdict, waitsFor, summary } = site.check(file);
    if ([verdict, ...waitsFor].join(" ") !== expected) throw new Error(`the verdict is not "${expected}": ${summary}`);
    return median(31, () => time(() => site.check(file)));
  };
  return {
    plain: check(job(), "fits"),
    admitted: check(job(0), "fits"),
    queued: check(job(1), "waits queue"),
    inRack: check(job(3, { "kueue.x-k8s.io/podset-required-topology": "example.com/rack" }), "fits"),
    pools: median(15, () => time(() => site.pools())),
    queues: median(15, () => time(() => site.queues())),
  };
}

function hub(size: Size) {
  const site = loaded(size);
  const pools = median(3, (run) => {
    site.loadConfig(hubConfig(200, 1 + run));
    return time(() => {
      if (site.pools().pools.filter((pool) => pool.slots).length < 200) throw new Error("the profiles were not counted");
    });
  });
  return { pools };
}

/** Files of one size, which differ in where their 20,000 keys are. */
function keys(size: Size) {
  const site = loaded(size);
  const check = (file: string): number => median(3, () => time(() => site.check(file)));
  return {
    clean: check(podWithKeys(20_000, "annotations")),
    unknown: check(podWithKeys(20_000, "unknown")),
    selector: check(podWithKeys(20_000, "nodeSelector")),
  };
}

const MEASURES = {
  compactLoad: (size: Size) => load(size, false),
  indentedLoad: (size: Size) => load(size, true),
  answers,
  manifests,
  plainEvents: (size: Size) => events(size, "none"),
  peerEvents: (size: Size) => events(size, "peers"),
  poolEvents: (size: Size) => events(size, "pools"),
  operations,
  queues,
  hub,
  keys,
};
export type Measures = typeof MEASURES;

const [name, nodes, pods] = process.argv.slice(2);
console.log(JSON.stringify(MEASURES[name as keyof Measures]({ nodes: Number(nodes), pods: Number(pods) })));
