// `slotwise pools` beside the time that the server takes to send the lists, and beside kubectl-view-allocations, on one real API server.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onPath } from "../../tests/support/browser.js";
import type { Json } from "../../tests/support/common.js";
import { ControlPlane, skip } from "../../tests/support/control-plane.js";
import { config, node, pod } from "./generate.js";
import { median } from "./median.js";
import { releaseBuild } from "./why.js";

const [NODES, PODS, PEER] = [1000, 10_000, "kubectl-view-allocations"];
// The least work that counts every GPU. By default it leaves tainted nodes out, and prints a line for each pod.
const PEER_FLAGS = ["--ignore-taints", "--resource-name", "gpu", "--group-by", "resource"];

async function each(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 8 }, worker));
}

async function fill(plane: ControlPlane): Promise<void> {
  await each(40, (index) => plane.create({ kind: "Namespace", metadata: { name: `team-${index}` } }));
  await each(NODES, (index) => plane.create(node(index)));
  await each(PODS, async (index) => {
    const { metadata, status, ...rest }: Json = pod(index, NODES);
    await plane.create({ metadata, ...rest });
    await plane.call("PATCH", `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/status`, { status });
  });
}

/** The path of each page of a list. */
async function pagesOf(plane: ControlPlane, list: string): Promise<string[]> {
  const paths: string[] = [];
  for (let token = ""; paths.length === 0 || token; ) {
    const path = `${list}?limit=2000&continue=${encodeURIComponent(token)}`;
    paths.push(path);
    token = (await plane.call("GET", path)).metadata.continue ?? "";
  }
  return paths;
}

async function secondsToSend(plane: ControlPlane, lists: string[][]): Promise<number> {
  const began = performance.now();
  const receive = async (pages: string[]): Promise<void> => {
    for (const page of pages) await plane.discard(page);
  };
  await Promise.all(lists.map(receive));
  return (performance.now() - began) / 1000;
}

export async function besidePeer(): Promise<Record<string, string>> {
  const [peer, time] = [onPath(PEER), onPath("gtime", "time")];
  if (skip || !time) return { "slotwise pools": skip || "NOT RUN: GNU time must be on PATH" };
  const binary = releaseBuild();
  const plane = await ControlPlane.start(false);
  try {
    await fill(plane);
    const [master, usage] = [join(plane.directory, "master.yaml"), join(plane.directory, "usage")];
    writeFileSync(master, config());
    const measure = (command: string[], gpus: RegExp): number[] => {
      const env = { ...process.env, KUBECONFIG: plane.kubeconfig };
      const said = execFileSync(time, ["-f", "%e %M", "-o", usage, ...command], { env, encoding: "utf8", maxBuffer: 1 << 28 });
      if (!gpus.test(said)) throw new Error(`${command[0]} did not count the cluster's GPUs: ${said.slice(0, 2000)}`);
      return readFileSync(usage, "utf8").split(" ").map(Number);
    };
    const lists = [await pagesOf(plane, "/api/v1/nodes"), await pagesOf(plane, "/api/v1/pods")];
    const runs: number[][][] = [];
    // In turns, so that a busy spell of the machine slows all alike.
    while (runs.length < 7) {
      runs.push([
        [await secondsToSend(plane, lists)],
        measure([binary, "pools", "--config", master, "--context", "test"], /default +800 +6,?400/),
        peer ? measure([peer, "--context", "test", ...PEER_FLAGS], /nvidia.com\/gpu .*6\.4k/) : [],
      ]);
    }
    const of = (tool: number, figure: number): number => median(runs.length, (run) => runs[run]?.[tool]?.[figure] ?? Number.NaN);
    const result = (tool: number): string => `${of(tool, 0).toFixed(2)} s, ${((of(tool, 1) * 1024) / 1e6).toFixed(0)} MB`;
    return {
      "the server sends the nodes and pods": `${of(0, 0).toFixed(2)} s`,
      "slotwise pools": result(1),
      [PEER]: peer ? result(2) : "NOT RUN: it is not on PATH",
    };
  } finally {
    plane.stop();
  }
}
