import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";

// biome-ignore lint/suspicious/noExplicitAny: tests reach freely into Kubernetes objects.
export type Json = any;

// A command without a source reads the current context, and no test may reach the developer's own cluster.
export const NO_KUBECONFIG = "/no-such-folder/kubeconfig";
process.env.KUBECONFIG = NO_KUBECONFIG;

export const CLI = resolve(process.env.CARGO_TARGET_DIR ?? "target", "debug/slotwise");
export const fixture = (name: string): string => readFileSync(join("tests/fixtures", name), "utf8");
export const CONFIG = readFileSync("examples/site/master.yaml", "utf8");
export const CLUSTER = readFileSync("examples/site/cluster.json", "utf8");
export const experiment = (resources: string): string =>
  `searcher: {name: single, metric: loss}\nresources: {${resources}}\nentrypoint: train\n`;

/** Tries until it does not throw. The limit only ends a test that has failed. */
export async function until<T>(attempt: () => T | Promise<T>, seconds = 60): Promise<T> {
  for (const end = Date.now() + seconds * 1000; ; await setTimeout(40)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export function node(name: string, gpus: number, labels: object = {}, cpu = 32): Json {
  const allocatable = { cpu: String(cpu), memory: `${cpu * 4}Gi`, pods: "110", "nvidia.com/gpu": String(gpus) };
  return { kind: "Node", metadata: { name, labels }, spec: {}, status: { allocatable, capacity: allocatable } };
}

export function pod(name: string, nodeName: string, limits: object, container: object = {}): Json {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace: "default" },
    spec: { nodeName, containers: [{ name: "main", image: "app", resources: { limits }, ...container }] },
  };
}

export interface Running {
  url: string;
  pid: number | undefined;
  /** Resolves to the exit status. */
  stop(): Promise<number | null>;
}

/** Starts a server that prints its address. */
export async function start(command: string, args: string[], env: object = {}, cwd?: string): Promise<Running> {
  const child = spawn(command, args, { cwd, env: { ...process.env, KUBERNETES_SERVICE_HOST: undefined, NO_COLOR: "1", ...env } });
  const exited = once(child, "exit");
  process.on("exit", () => child.kill());
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (said += chunk));
  const address = await until(() => {
    const found = /(?:at http:\/\/|serve on |Local: +http:\/\/)(127\.0\.0\.1:\d+)/.exec(said)?.[1];
    if (!found) throw new Error(`${command} gave no address: ${said}`);
    return found;
  });
  const stop = async (): Promise<number | null> => {
    child.kill();
    return (await exited)[0];
  };
  return { url: `http://${address}`, pid: child.pid, stop };
}

/** A pod that a controller would make again. */
export function owned(name: string, nodeName: string, gpus: number): Json {
  const made = pod(name, nodeName, { "nvidia.com/gpu": gpus });
  made.metadata.ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid: name, controller: true }];
  return made;
}

export const dump = (...items: object[]): string => JSON.stringify({ kind: "List", items });
