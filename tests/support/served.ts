// `slotwise serve` and the other commands, before a mock API server.
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { serve } from "./browser.js";
import { CLI, CLUSTER, type Running, start } from "./common.js";
import { MockApi } from "./mock-api.js";

const directory = mkdtempSync(join(tmpdir(), "slotwise-"));
process.on("exit", () => rmSync(directory, { recursive: true }));

export function saved(name: string, content: string): string {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

/** Links the binary under the name that kubectl looks for. Call it once in a test file. */
export function linkAsPlugin(): string {
  const link = join(directory, "kubectl-slotwise");
  symlinkSync(CLI, link);
  return link;
}

/** A kubeconfig with a context for each cluster. The first is the current one. */
export function kubeconfig(clusters: Record<string, object>, user: object = {}): string {
  const names = Object.keys(clusters);
  const config = {
    "current-context": names[0],
    contexts: names.map((name) => ({ name, context: { cluster: name, user: "user" } })),
    clusters: names.map((name) => ({ name, cluster: clusters[name] })),
    users: [{ name: "user", user }],
  };
  return saved(`kubeconfig-${crypto.randomUUID()}`, JSON.stringify(config));
}

/** The example cluster, for as long as the test runs. */
export async function mockCluster(context: TestContext): Promise<{ api: MockApi; server: string }> {
  const api = Object.assign(new MockApi(), { objects: JSON.parse(CLUSTER).items });
  const { url, close } = await serve("", (_, response, url) => api.answer(response, url));
  context.after(close);
  return { api, server: url };
}

export async function startServe(context: TestContext, args: string[], env: object = {}): Promise<Running> {
  const served = await start(CLI, ["serve", ...(args.includes("--port") ? [] : ["--port", "0"]), ...args], env);
  context.after(() => served.stop());
  return served;
}
