// `slotwise pools` beside kubectl-view-allocations, on one real API server.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { onPath } from "../../tests/support/browser.js";
import type { Json } from "../../tests/support/common.js";
import { ControlPlane, skip } from "../../tests/support/control-plane.js";
import { config, node, pod } from "./generate.js";
import { median } from "./median.js";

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

export async function besidePeer(): Promise<Record<string, string>> {
  const [peer, time] = [onPath(PEER), onPath("gtime", "time")];
  if (skip || !peer || !time) return { [PEER]: skip || `NOT RUN: ${PEER} and GNU time must be on PATH` };
  execFileSync("cargo", ["build", "--locked", "--release", "--package", "slotwise"], { stdio: "inherit" });
  const binary = resolve(process.env.CARGO_TARGET_DIR ?? "target", "release/slotwise");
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
    // In turns, so that a busy spell of the machine slows both alike.
    const runs = Array.from({ length: 7 }, () => [
      measure([binary, "pools", "--config", master, "--context", "test"], /default +800 +6,?400/),
      measure([peer, "--context", "test", ...PEER_FLAGS], /nvidia.com\/gpu .*6\.4k/),
    ]);
    const of = (tool: number, figure: number): number => median(runs.length, (run) => runs[run]?.[tool]?.[figure] ?? Number.NaN);
    const result = (tool: number): string => `${of(tool, 0).toFixed(2)} s, ${((of(tool, 1) * 1024) / 1e6).toFixed(0)} MB`;
    return { "slotwise pools": result(0), [PEER]: result(1) };
  } finally {
    plane.stop();
  }
}
