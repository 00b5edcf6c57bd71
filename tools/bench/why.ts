// `slotwise why` for one running workload beside `slotwise pools`, against a mock API server on loopback.
import { execFile, execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { serve } from "../../tests/support/browser.js";
import type { Json } from "../../tests/support/common.js";
import { kubeconfig } from "../../tests/support/served.js";
import { node, pod, type Size, times } from "./generate.js";

const PAGE_SIZE = 2000;
const RUNS = 5;

/** SLOTWISE_BINARY names another binary to measure, such as an earlier release. */
export function releaseBuild(): string {
  if (process.env.SLOTWISE_BINARY) return process.env.SLOTWISE_BINARY;
  execFileSync("cargo", ["build", "--locked", "--release", "--package", "slotwise"], { stdio: "inherit" });
  return resolve(process.env.CARGO_TARGET_DIR ?? "target", "release/slotwise");
}

export function pages(kind: string, objects: Json[]): Buffer[] {
  const count = Math.ceil(objects.length / PAGE_SIZE);
  return times(count, (page) => {
    const metadata = { resourceVersion: "1", continue: page + 1 < count ? String(page + 1) : undefined };
    return Buffer.from(JSON.stringify({ kind: `${kind}List`, metadata, items: objects.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE) }));
  });
}

/** Every reply is made in advance, so that the figures leave the mock's own work out. */
export async function whyBesidePools(size: Size, binary: string = releaseBuild()): Promise<Record<string, string>> {
  const nodes: Json[] = times(size.nodes, node);
  const pods: Json[] = times(size.pods, (index) => pod(index, size.nodes));
  const { name, namespace } = pods.find((each) => each.status.phase === "Running").metadata;
  const neighbours = pods.filter((each) => each.metadata.namespace === namespace);
  const replies = new Map<string, Buffer[]>([
    ["/api/v1/nodes", pages("Node", nodes)],
    ["/api/v1/pods", pages("Pod", pods)],
    [`/api/v1/namespaces/${namespace}/pods`, pages("Pod", neighbours)],
    ...nodes.map((each): [string, Buffer[]] => [`/api/v1/nodes/${each.metadata.name}`, [Buffer.from(JSON.stringify(each))]]),
  ]);
  const empty = Buffer.from(JSON.stringify({ kind: "List", metadata: { resourceVersion: "1" }, items: [] }));
  let bytes = 0;
  const api = await serve("", (_, response, url) => {
    const reply = replies.get(url.pathname)?.[Number(url.searchParams.get("continue") ?? 0)] ?? empty;
    bytes += reply.length;
    response.end(reply);
    return true;
  });
  const env = { KUBECONFIG: kubeconfig({ large: { server: api.url } }) };
  const measure = async (...args: string[]): Promise<{ time: number; figure: string }> => {
    const runs: number[] = [];
    while (runs.length < RUNS) {
      bytes = 0;
      const began = performance.now();
      // Any exit status but 0 throws, so `why` has found the workload running.
      await promisify(execFile)(binary, args, { env, maxBuffer: 1 << 28 });
      runs.push(performance.now() - began);
    }
    const time = runs.sort((a, b) => a - b)[RUNS >> 1] ?? Number.NaN;
    return { time, figure: `${time.toFixed(0)} ms, reading ${(bytes / 1e6).toFixed(1)} MB` };
  };
  try {
    const [pools, why] = [await measure("pools"), await measure("why", `pod/${name}`, "-n", namespace)];
    return {
      pools: pools.figure,
      [`why, in a namespace of ${neighbours.length} pods`]: `${why.figure}, ${(pools.time / why.time).toFixed(1)}x faster`,
    };
  } finally {
    api.close();
  }
}
