// The release build of `slotwise serve`, on loopback: scrapes, and many viewers of a busy cluster.
import { execFileSync } from "node:child_process";
import { get, type IncomingMessage } from "node:http";
import { setTimeout } from "node:timers/promises";
import { serve } from "../../tests/support/browser.js";
import { pod, type Running, start, until } from "../../tests/support/common.js";
import { MockApi } from "../../tests/support/mock-api.js";
import { kubeconfig, saved } from "../../tests/support/served.js";
import { equippedList } from "./equipment.js";
import { config, type Size } from "./generate.js";
import { releaseBuild } from "./why.js";

type Figures = Record<string, string>;

const [VIEWERS, STALLED, EVENTS_A_SECOND, SECONDS] = [200, 20, 1000, 60];

export function startServe(args: string[], env: object = {}): Promise<Running> {
  return start(releaseBuild(), ["serve", "--port", "0", ...args], env);
}

export async function scrapes(size: Size): Promise<Figures> {
  const cluster = saved("cluster.json", Array.from(equippedList(size, false)).join(""));
  const served = await startServe(["--config", saved("master.yaml", config()), "--cluster", cluster]);
  const scrape = async (): Promise<number> => {
    const began = performance.now();
    if (!(await (await fetch(`${served.url}/metrics`)).text()).includes("pool-99")) throw new Error("the pools were not counted");
    return performance.now() - began;
  };
  const first = await scrape();
  const later: number[] = [];
  while (later.length < 15) later.push(await scrape());
  await served.stop();
  return { "the first scrape": `${first.toFixed(0)} ms`, "of an unchanged cluster": `${later.sort((a, b) => a - b)[7]?.toFixed(1)} ms` };
}

export const resident = ({ pid }: Running): string => (Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024).toFixed(0);

/** Each event carries the time at which it was sent, and a viewer is as far behind as the oldest one of a piece. */
export async function manyViewers(): Promise<Figures> {
  const api = new MockApi();
  const upstream = await serve("", (_, response, url) => api.answer(response, url));
  const served = await startServe(["--live"], { KUBECONFIG: kubeconfig({ busy: { server: upstream.url } }) });
  const pods = `${served.url}/clusters/default/api/v1/pods`;
  const version: string = await until(async () => (await (await fetch(pods)).json()).metadata.resourceVersion.toString());
  const open = (): Promise<IncomingMessage> => new Promise((resolve) => get(`${pods}?watch=1&resourceVersion=${version}`, resolve));
  const viewers = await Promise.all(Array.from({ length: VIEWERS }, open));
  let longestLag = 0;
  const finished = new Set<IncomingMessage>();
  for (const viewer of viewers.slice(STALLED)) {
    viewer.on("data", (piece: Buffer) => {
      const sentAt = /"sent":"(\d{13})"/.exec(piece.toString("latin1", 0, 1000))?.[1];
      if (sentAt) longestLag = Math.max(longestLag, Date.now() - Number(sentAt));
      if (piece.includes("the-last")) finished.add(viewer);
    });
  }
  const emit = (name: string): void => {
    const object = pod(name, "node", { cpu: 1 });
    api.emit("MODIFIED", { ...object, metadata: { ...object.metadata, labels: { sent: String(Date.now()) } } });
  };
  const [began, memory] = [Date.now(), [] as string[]];
  for (let sent = 0; sent < SECONDS * EVENTS_A_SECOND; await setTimeout(5)) {
    while (sent < ((Date.now() - began) * EVENTS_A_SECOND) / 1000) emit(`pod-${sent++ % 500}`);
    if (sent >= (memory.length + 1) * 15 * EVENTS_A_SECOND) memory.push(resident(served));
  }
  emit("the-last");
  await setTimeout(2000);
  for (const viewer of viewers) viewer.on("error", () => {}).destroy();
  await served.stop();
  upstream.close();
  return {
    "healthy viewers that got to the last event": `${finished.size} of ${VIEWERS - STALLED}`,
    "the furthest that one was behind": `${longestLag} ms`,
    "resident memory, every 15 s": `${memory.join(", ")} MB`,
  };
}
