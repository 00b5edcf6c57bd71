// Kubernetes' largest cluster, as kubectl prints it, in every view of the standalone page and in both elements.
import { createWriteStream, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Browser, Page } from "playwright-core";
import { type Handler, launch, serve, withPage } from "../../tests/support/browser.js";
import { equippedList } from "./equipment.js";
import { config, nodeName, pendingPod, times } from "./generate.js";

type Figures = Record<string, string>;
type Steps = Record<string, () => Promise<unknown>>;

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  /** Microseconds by the clock, and of the thread's CPU time. */
  dur?: number;
  tdur?: number;
  args: { name?: string };
}

/** On a busy machine, only the CPU time says what the page did. */
async function longestTask(browser: Browser, page: Page, work: () => Promise<unknown>): Promise<string> {
  await browser.startTracing(page, { categories: ["-*", "disabled-by-default-devtools.timeline"] });
  const start = performance.now();
  await work();
  const seconds = (performance.now() - start) / 1000;
  await page.waitForTimeout(500);
  const events: TraceEvent[] = JSON.parse((await browser.stopTracing()).toString()).traceEvents;
  const thread = ({ pid, tid }: TraceEvent): string => `${pid}/${tid}`;
  const mainThreads = new Set(events.filter(({ name, args }) => name === "thread_name" && args.name === "CrRendererMain").map(thread));
  const tasks = events.filter((event) => event.name === "RunTask" && mainThreads.has(thread(event)));
  if (tasks.length === 0) throw new Error("The trace has no task of the page's.");
  const longest = (key: "dur" | "tdur"): string => (tasks.reduce((most, task) => Math.max(most, task[key] ?? 0), 0) / 1000).toFixed(0);
  return `${seconds.toFixed(1)} s, longest task ${longest("tdur")} ms of CPU, ${longest("dur")} ms by the clock`;
}

async function measure(browser: Browser, page: Page, steps: Steps): Promise<Figures> {
  const figures: Figures = {};
  for (const [name, step] of Object.entries(steps)) figures[name] = await longestTask(browser, page, step);
  return figures;
}

// These use plain selectors, since Playwright's search by text or role is itself a long task.
function appears(page: Page, selector: string, text = "", host?: string): Promise<unknown> {
  const isThere = ([selector, text, host]: readonly [string, string, string | undefined]): boolean => {
    const root = host ? document.querySelector(host)?.shadowRoot : document;
    return Array.from(root?.querySelectorAll(selector) ?? []).some((each) => each.textContent?.includes(text));
  };
  return page.waitForFunction(isThere, [selector, text, host] as const, { polling: 100, timeout: 300_000 });
}

function click(page: Page, selector: string, text = ""): Promise<void> {
  const press = ([selector, text]: readonly [string, string]): void => {
    const found = Array.from(document.querySelectorAll<HTMLElement>(selector)).find((each) => each.textContent?.includes(text));
    if (!found) throw new Error(`There is no ${selector} with "${text}".`);
    found.focus();
    found.click();
  };
  return page.evaluate(press, [selector, text] as const);
}

async function visit(page: Page, hash: string, selector: string, text = ""): Promise<void> {
  await page.evaluate((hash) => location.assign(hash), hash);
  await appears(page, selector, text);
}

async function replaceText(page: Page, text: string): Promise<void> {
  await click(page, ".cm-content");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

/** Does `work`, and waits until the first row of the page's last table is another. */
async function rearranges(page: Page, work: () => Promise<unknown>): Promise<void> {
  const firstRow = '[...document.querySelectorAll("tbody")].at(-1).firstElementChild?.textContent';
  const before = await page.evaluate(firstRow);
  await work();
  await page.waitForFunction(`${firstRow} !== ${JSON.stringify(before)}`, null, { polling: 100 });
}

async function saves(page: Page, selector: string, text: string): Promise<void> {
  await Promise.all([page.waitForEvent("download", { timeout: 300_000 }), click(page, selector, text)]);
}

async function scrollMap(): Promise<void> {
  const map = document.querySelector(".map");
  while (map && map.scrollTop + map.clientHeight < map.scrollHeight - 1) {
    map.scrollBy(0, 120);
    await new Promise(requestAnimationFrame);
  }
}

const task = (slots: number): string =>
  `entrypoint: train\nsearcher: {name: single, metric: loss}\nresources: {slots_per_trial: ${slots}}\n`;

const PENDING = JSON.stringify({ kind: "List", items: times(5000, (index) => pendingPod(index, 200)) });

function pageSteps(page: Page, files: string[], pending: string): Steps {
  return {
    "load, up to the counts": async () => {
      await page.setInputFiles("input[type=file]", files);
      await appears(page, ".total", "150,000 pods");
      await appears(page, ".card h2", "pool-99");
    },
    "open a pool of 4,000 nodes": () => visit(page, "#/pools/default/default", ".tile"),
    "scroll its map": () => page.evaluate(scrollMap),
    "sort its pods": () => rearranges(page, () => click(page, "[aria-label='By pod'] th button", "Namespace")),
    "open a node": async () => {
      await click(page, ".tile a");
      await appears(page, "[aria-label=Pods] td");
    },
    "open the validator": () => visit(page, "#/validator", ".cm-content"),
    "check a task that fits": async () => {
      await replaceText(page, task(4));
      await appears(page, ".verdict", "Fits");
    },
    "check a task that waits": async () => {
      await replaceText(page, task(20_000));
      await appears(page, ".verdict", "Waits");
    },
    "open Overlap": () => visit(page, "#/overlap", "[aria-label^=Own] td"),
    "open Waste": () => visit(page, "#/waste", ".panel :is(p, td)"),
    "load 5,000 Pending pods, and open them": async () => {
      await visit(page, "#/data", ".muted", "Loaded now");
      await page.setInputFiles("input[type=file]", pending);
      await appears(page, ".total", "155,000 pods");
      await visit(page, "#/pending", "[aria-label^=Pending] td");
    },
    "open Teams": () => visit(page, "#/teams", "[aria-label^=GPUs] td"),
    "plan a drain of 10 nodes": () => visit(page, `#/plan?drain=${times(10, nodeName)}`, "[aria-label^=Pods] td"),
    "open CPU work": () => visit(page, "#/cpu-work", "[aria-label^=Pods] td"),
    "sort its pods by namespace": () => rearranges(page, () => click(page, "[aria-label^=Pods] th button", "Namespace")),
    "search them": () =>
      rearranges(page, async () => {
        await click(page, "[aria-label^='Search Pods']");
        await page.keyboard.insertText("team-");
        await page.keyboard.insertText("7");
      }),
    "preview the cure": async () => {
      await click(page, "[role=switch]");
      await appears(page, ".columns:not([hidden]) .snippet");
    },
    "save its table": () => saves(page, ".page > .panel button", "CSV"),
    "open What if": async () => {
      await visit(page, "#/what-if", "[aria-label^=Before] td");
      await appears(page, ".cm-content", "resource_pools");
    },
    "edit the config": async () => {
      await replaceText(page, config(24));
      await appears(page, "[aria-label^=Before] td", "→");
    },
    "open Data, and save a snapshot": async () => {
      await visit(page, "#/data", ".muted", "Loaded now");
      await saves(page, "button", "Save a snapshot");
    },
    "open Pools again": () => visit(page, "#/pools", ".card h2", "pool-99"),
  };
}

function elementSteps(page: Page, dump: string): Steps {
  return {
    "load both elements": async () => {
      await page.setInputFiles("input", dump);
      await page.evaluate(`import("/elements.js").then(({ SlotwiseSource }) => {
        const source = new SlotwiseSource({ config: ${JSON.stringify(config())}, cluster: document.querySelector("input").files[0] });
        for (const element of document.querySelectorAll("body > :not(input)")) Object.assign(element, { source, value: ${JSON.stringify(task(4))} });
      })`);
      await appears(page, ".card h2", "pool-99", "slotwise-pools");
      await appears(page, ".verdict", "Fits", "slotwise-validator");
    },
  };
}

/** Keeps the memory of the module that a page or a worker starts in `memory`. */
const MEMORY_PROBE = `for (const name of ["instantiate", "instantiateStreaming"]) {
  const real = WebAssembly[name];
  WebAssembly[name] = (...args) => real(...args).then((made) => (globalThis.memory = (made.instance ?? made).exports.memory) && made);
}`;
const HOST = "<!doctype html><input type=file><slotwise-validator></slotwise-validator><slotwise-pools></slotwise-pools>";

const extras: Handler = (_, response, { pathname }) => {
  if (pathname === "/host") return response.writeHead(200, { "content-type": "text/html" }).end(HOST);
  if (pathname !== "/worker.js") return false;
  return response.writeHead(200, { "content-type": "text/javascript" }).end(MEMORY_PROBE + readFileSync("dist/worker.js", "utf8"));
};

async function memoryOf(scope: { evaluate(script: string): Promise<unknown> } | undefined): Promise<string> {
  return `${(Number(await scope?.evaluate("memory.buffer.byteLength")) / 1e6).toFixed(0)} MB`;
}

export async function inBrowser(): Promise<Figures> {
  const directory = mkdtempSync(join(tmpdir(), "slotwise-"));
  const [master, dump] = [join(directory, "master.yaml"), join(directory, "cluster.json")];
  const pending = join(directory, "pending.json");
  const [browser, server] = await Promise.all([launch(), serve("dist", extras)]);
  try {
    writeFileSync(master, config());
    writeFileSync(pending, PENDING);
    await pipeline(equippedList({ nodes: 5000, pods: 150_000 }, true), createWriteStream(dump));
    const standalone = await withPage(browser, "about:blank", async (page) => {
      await page.addInitScript(MEMORY_PROBE);
      await page.goto(`${server.url}/#/data`);
      await appears(page, ".banner:not([hidden])", "made up");
      return {
        ...(await measure(browser, page, pageSteps(page, [master, dump], pending))),
        "the policy's memory, after all that": await memoryOf(page.workers()[0]),
        "the dashboard's memory": await memoryOf(page),
      };
    });
    const embedded = await withPage(browser, `${server.url}/host`, (page) => measure(browser, page, elementSteps(page, dump)));
    return { "file of 150,000 pods": `${(statSync(dump).size / 1e6).toFixed(0)} MB`, ...standalone, ...embedded };
  } finally {
    server.close();
    await browser.close();
    rmSync(directory, { recursive: true });
  }
}
