// Every table of every view: each heading sorts it, and it fits on a phone and on a laptop.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import type { Locator, Page } from "playwright-core";
import { pageTests } from "../support/app.js";
import { drop, rows, shows } from "../support/browser.js";
import { dump, type Json, node, owned, pod } from "../support/common.js";

const test = pageTests();

const CONFIG = `
resource_manager: {type: kubernetes, max_slots_per_pod: 8}
task_container_defaults: {gpu_pod_spec: {spec: {containers: [{name: determined-container, resources: {requests: {cpu: 4, memory: 8Gi}}}]}}}
resource_pools: [{pool_name: default}, {pool_name: a-second-pool-that-has-a-very-long-name}]
`;
const nodeName = (number: number): string => `gke-prod-ml-us-central1-train-a3-highgpu-8f2c91ab-x7k${number}`;
const TEAMS = ["vision", "foundation-models-pretraining", "audio"];

function job(number: number, nodeName: string, gpus: number): Json {
  const made = owned(`llama-finetune-sweep-2026-12-30-worker-7d9f8b6c5d-${number}`, nodeName, gpus);
  made.metadata.namespace = TEAMS[number % 3];
  made.metadata.creationTimestamp = `2020-01-${10 + (number % 7)}T00:00:00Z`;
  made.metadata.labels = { "determined.ai/user": ["zoe", "Bob", "ann"][number % 3], team: number % 2 ? "odd" : "even" };
  made.spec.containers[0].resources.limits.memory = "8Gi";
  return made;
}

/** Long names, and at least two different rows for most tables. */
const CLUSTER = dump(
  ...[1, 2, 3, 10].map((number) =>
    node(nodeName(number), 8, { zone: number % 2 ? "b" : "a", "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3" }),
  ),
  ...[job(1, nodeName(1), 4), job(2, nodeName(1), 1), job(3, nodeName(1), 2), job(4, nodeName(2), 5), job(5, nodeName(3), 1)],
  ...[job(6, "", 8), job(7, "", 16), job(8, "", 8)],
  pod("etl", nodeName(2), { cpu: 31 }),
  pod("cache", nodeName(10), { memory: "124Gi" }),
);

/** Every view that the router knows, so that a new view is walked too. */
const VIEWS = Array.from(
  readFileSync("dashboard/src/route.rs", "utf8").matchAll(/view\(\s*Route::\w+,\s*"([\w-]+)"/g),
  (found) => found[1],
);

const number = (text: string): number => Number.parseFloat(text.replaceAll(",", ""));
const UNITS: Record<string, number> = { Mi: 2 ** 20, Gi: 2 ** 30, s: 1, min: 60, h: 3600, days: 86_400 };

/** The number that a cell shows. "4 → 2" is 2, and "3 used, 5 free" is 8. */
function value(text: string): number {
  if (text.startsWith("No quota")) return Number.MAX_VALUE;
  const parts = (text.split(" → ").at(-1) ?? "").split(", ");
  const sum = parts.reduce((sum, part) => sum + number(part) * (UNITS[part.split(" ")[1] ?? ""] ?? 1), 0);
  return Number.isNaN(sum) ? -1 : sum;
}

/** Compares text by its characters in lower case, and digits by their number. */
function compareText(a: string, b: string): number {
  const [own = "", other = ""] = [a, b].map((text) => text.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, "0")));
  return Number(own > other) - Number(own < other);
}

async function assertSorts(table: Locator, column: number, where: string): Promise<void> {
  const heading = table.locator("th").nth(column);
  const isNumber = await heading.evaluate((cell) => cell.classList.contains("number"));
  const compare = isNumber ? (a: string, b: string) => value(a) - value(b) : compareText;
  for (const direction of isNumber ? ["descending", "ascending"] : ["ascending", "descending"]) {
    // A real click waits for several frames, which is too slow for hundreds of clicks.
    await heading.getByRole("button").dispatchEvent("click");
    const outOfOrder = async (): Promise<string[]> => {
      if ((await heading.getAttribute("aria-sort")) !== direction) return [`${where} is not ${direction}`];
      const cells = await table.locator(`td:nth-child(${column + 1})`).allTextContents();
      const ascending = direction === "ascending" ? cells : cells.reverse();
      return ascending.every((cell, index) => compare(ascending[index - 1] ?? cell, cell) <= 0) ? [] : [where, direction, ...cells];
    };
    await shows(outOfOrder, []);
  }
}

/** The text of each heading and cell that is hidden or that reaches beyond its panel. */
function outOfView(page: Page): Promise<string[]> {
  return page.locator("table:visible :is(th, td)").evaluateAll((cells) => {
    const isOut = (cell: Element): boolean => {
      const [own, panel] = [cell, cell.closest(".panel") ?? cell].map((each) => each.getBoundingClientRect()) as [DOMRect, DOMRect];
      return own.width === 0 || own.right > Math.min(panel.right, innerWidth) || cell.scrollWidth > cell.clientWidth + 1;
    };
    return cells.filter((cell) => cell.textContent && isOut(cell)).map((cell) => cell.textContent);
  });
}

async function visit(page: Page, view: string): Promise<void> {
  await page.locator(".page > *").evaluateAll((all) => all.map((each) => each.setAttribute("data-old", "")));
  await page.evaluate((hash) => location.assign(hash), `#/${view}`);
  await page.locator("[data-old]").first().waitFor({ state: "detached" });
  await shows(() => page.getByText("Loading…").filter({ visible: true }).count(), 0);
}

test("every table of every view sorts by each heading, and fits at 390 px and at 1280 px", "/#/data", async (page) => {
  const walked = new Set<string>();
  const walk = async (view: string, awaited?: string): Promise<void> => {
    await visit(page, view);
    if (view === "cpu-work") await page.getByRole("switch").check();
    if (awaited) await page.getByRole("table", { name: awaited, exact: true }).waitFor();
    for (const width of [1280, 390]) {
      await page.setViewportSize({ width, height: 900 });
      assert.deepEqual(await outOfView(page), [], `${view} at ${width} px`);
    }
    for (const table of await page.locator("table:visible:has(th button)").all()) {
      const name = String(await table.getAttribute("aria-label"));
      if (walked.has(name)) continue;
      walked.add(name);
      for (const [column, title] of (await table.locator("th").allTextContents()).entries())
        await assertSorts(table, column, `${name}: ${title}`);
    }
  };
  await page.getByText("This site is made up").waitFor();
  await walk("pools/lab/desks", "By task");
  await walk("pools", "Queues");
  await page.getByRole("button", { name: "JupyterHub demo" }).click();
  await visit(page, "pools");
  await page.locator(".card table").first().waitFor();
  assert.deepEqual(await outOfView(page), []);
  walked.delete("Nodes");

  await drop(page, { "master.yaml": CONFIG, "cluster.json": CLUSTER });
  await page.getByRole("heading", { name: "a-second-pool" }).waitFor();
  await walk("pools/default/default?by=zone", "By pod");
  walked.delete("Pending pods");
  await walk(`nodes/default/${nodeName(1)}`, "Pods");
  await walk(`plan?drain=${nodeName(1)}&add=2:${nodeName(1)}`, "Pending pods that start");
  await walk("plan?rolling=true", "Nodes in no wave");
  assert.ok(VIEWS.includes("attention") && VIEWS.includes("data"));
  for (const view of VIEWS.filter((view) => view !== "plan"))
    await walk(String(view), view === "cpu-work" ? "Where a task without GPUs goes" : undefined);

  const sources = readdirSync("dashboard/src", { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".rs"))
    .map((path) => readFileSync(`dashboard/src/${path}`, "utf8"));
  const names = Array.from(sources.join().matchAll(/<Table\s+name="([^"]+)"/g), (found) => String(found[1]));
  assert.deepEqual(
    names.filter((name) => !walked.has(name)),
    [],
    "each table of the source is walked",
  );
});

test("a table stays sorted when its rows change, and has its own order without a sort", "/#/teams", async (page) => {
  const held = async (): Promise<string[]> => (await rows(page, "GPUs by team")).map((row) => row.split("|", 2).join(" "));
  await drop(page, { "master.yaml": CONFIG, "cluster.json": CLUSTER });
  await shows(held, ["foundation-models-pretraining 9", "audio 2", "vision 2"]);
  await page.getByLabel("Group by label").fill("team");
  await shows(held, ["odd 7", "even 6"]);
  await page.getByRole("button", { name: "Team", exact: true }).click();
  await shows(held, ["even 6", "odd 7"]);
  await page.getByLabel("Group by label").fill("determined.ai/user");
  await shows(held, ["ann 2", "Bob 9", "zoe 2"]);
});
