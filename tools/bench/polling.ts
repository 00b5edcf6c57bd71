// Many clients poll the JSON routes of `slotwise serve` on loopback, while its cluster is busy.
import { Agent, get } from "node:http";
import { setTimeout } from "node:timers/promises";
import { serve } from "../../tests/support/browser.js";
import { type Json, type Running, until } from "../../tests/support/common.js";
import { MockApi } from "../../tests/support/mock-api.js";
import { kubeconfig, saved } from "../../tests/support/served.js";
import { MANIFESTS } from "./equipment.js";
import { config, node, pod, type Size, times } from "./generate.js";
import { resident, startServe } from "./serve.js";
import { pages } from "./why.js";

const [CLIENTS, EVENTS_A_SECOND, SECONDS, SAMPLE_EVERY] = [200, 1000, 60, 15];
/** The pods that end and start again. */
const CHURNING = 2000;

const quantile = (times: number[], share: number): number => times.sort((a, b) => a - b)[Math.floor(times.length * share)] ?? Number.NaN;

/** `slotwise serve --live` on a mock API server, whose pages are made in advance. */
async function serveLive(size: Size, pods: Json[]): Promise<{ api: MockApi; served: Running; stop: () => Promise<void> }> {
  const lists = new Map([
    ["/api/v1/nodes", pages("Node", times(size.nodes, node))],
    ["/api/v1/pods", pages("Pod", pods)],
  ]);
  const api = new MockApi();
  api.interfere = (response, url) => {
    const page = url.searchParams.has("watch") ? undefined : lists.get(url.pathname)?.[Number(url.searchParams.get("continue") ?? 0)];
    return page && response.end(page);
  };
  const upstream = await serve("", (_, response, url) => api.answer(response, url));
  const env = { KUBECONFIG: kubeconfig({ busy: { server: upstream.url } }) };
  const served = await startServe(["--live", "--config", saved("master.yaml", config())], env);
  const stop = async (): Promise<void> => {
    await served.stop();
    upstream.close();
  };
  return { api, served, stop };
}

/** The memory of a server that follows the largest cluster, and has answered a scrape and a check. */
export async function serveMemory(size: Size): Promise<Record<string, string>> {
  const pods: Json[] = times(size.pods, (index) => pod(index, size.nodes));
  const { served, stop } = await serveLive(size, pods);
  const ask = async (route: string, request?: RequestInit): Promise<string> => {
    const response = await fetch(`${served.url}${route}`, request);
    if (!response.ok) throw new Error(`${route} answered ${response.status}`);
    await response.arrayBuffer();
    return `${resident(served)} MB`;
  };
  const figures = {
    "with the cluster listed": await until(() => ask("/clusters/default/api/v1/pods?limit=1"), 300),
    "after a count": await until(() => ask("/api/v1/pools"), 60),
    "after a scrape": await ask("/metrics"),
    "after a check": await ask("/api/v1/check", { method: "POST", body: MANIFESTS.plain }),
  };
  await stop();
  return figures;
}

export async function polling(size: Size): Promise<Record<string, string>> {
  const pods: Json[] = times(size.pods, (index) => pod(index, size.nodes));
  const { api, served, stop } = await serveLive(size, pods);
  const agent = new Agent({ keepAlive: true });
  const timeOf = (route: string): Promise<number> =>
    new Promise((resolve, reject) => {
      const began = performance.now();
      get(`${served.url}/api/v1/${route}`, { agent, headers: { "accept-encoding": "gzip" } }, (response) => {
        if (response.statusCode !== 200) reject(new Error(`${route} answered ${response.statusCode}`));
        response.on("end", () => resolve(performance.now() - began)).resume();
      }).on("error", reject);
    });

  await until(() => timeOf("pools"), 120);
  // A changed config makes the server count every pool again. The slowest answer in the next seconds is that count.
  const counts: number[] = [];
  for (let cores = 5; cores < 10; cores++) {
    saved("master.yaml", config(cores));
    let slowest = 0;
    for (const end = Date.now() + 3000; Date.now() < end; ) slowest = Math.max(slowest, await timeOf("pools"));
    counts.push(slowest);
  }
  let sent = 0;
  const emit = (): string => api.emit(Math.floor(sent / CHURNING) % 2 ? "ADDED" : "DELETED", pods[sent++ % CHURNING]);
  const [began, memory, waits] = [Date.now(), [] as string[], [] as number[]];
  const poll = async (client: number): Promise<void> => {
    for (let second = 0; second < SECONDS; second++) {
      await setTimeout(began + (second + client / CLIENTS) * 1000 - Date.now());
      waits.push(...(await Promise.all([timeOf("availability"), timeOf("pools")])));
    }
  };
  const clients = Promise.all(times(CLIENTS, poll));
  for (; sent < SECONDS * EVENTS_A_SECOND; await setTimeout(5)) {
    while (sent < ((Date.now() - began) * EVENTS_A_SECOND) / 1000) emit();
    if (sent >= (memory.length + 1) * SAMPLE_EVERY * EVENTS_A_SECOND) memory.push(resident(served));
  }
  await clients;
  agent.destroy();
  await stop();
  const [count, slow] = [quantile(counts, 0.5), quantile(waits, 0.99)];
  return {
    "a fresh count": `${count.toFixed(0)} ms`,
    [`the median of ${waits.length} answers`]: `${quantile(waits, 0.5).toFixed(0)} ms`,
    "99% of them take less than": `${slow.toFixed(0)} ms, or ${(slow / count).toFixed(1)} fresh counts`,
    "resident memory, every 15 s": `${memory.join(", ")} MB`,
  };
}
