// The admin's pages name the right pod, node and cluster, keep a plan, and never call missing data good news.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { open, pageTests } from "../support/app.js";
import { downloaded, drop, rows, shows, verdict } from "../support/browser.js";
import { CONFIG, dump, type Json, node, owned } from "../support/common.js";

const test = pageTests();
const gpuNode = (name: string): Json => node(name, 8, { name, "nvidia.com/gpu.product": "A100" });
const visit = (page: Page, view: string) => page.evaluate((hash) => location.assign(hash), `#/${view}`);

function waiting(name: string, gpus: number, message: string, nodeSelector = {}): Json {
  const made = owned(name, "", gpus);
  made.metadata.creationTimestamp = new Date(Date.now() - 3.5 * 3_600_000).toISOString();
  return { ...made, spec: { ...made.spec, nodeSelector }, status: { conditions: [{ type: "PodScheduled", status: "False", message }] } };
}

async function load(page: Page, ...objects: object[]): Promise<void> {
  await drop(page, { "cluster.json": dump(gpuNode("a"), gpuNode("b"), ...objects) });
  await page.getByText("This site is made up").waitFor({ state: "hidden" });
  await page.getByRole("heading", { name: "A100", exact: true }).waitFor();
}

test("each Pending card has the blockers of its own pods, as links", "/", async (page) => {
  const pods = [waiting("for-a", 8, "no", { name: "a" }), waiting("for-b", 8, "no", { name: "b" })];
  await load(page, owned("on-a", "a", 8), owned("on-b", "b", 8), ...pods);
  await open(page, "Pending");
  const links = () =>
    page.locator(".causes > li").evaluateAll((cards) => cards.map((card) => Array.from(card.querySelectorAll("a"), (link) => link.text)));
  await shows(links, [
    ["default/on-a", "a", "default/for-a"],
    ["default/on-b", "b", "default/for-b"],
  ]);
});

test("a pod's page has the pod's own headline, and links to its nodes and blockers", "/", async (page) => {
  await load(page, owned("on-a", "a", 8), waiting("next", 8, "no", { name: "a" }), waiting("odd", 1, "a plugin said no"));
  await visit(page, "pods/default/default/absent");
  await shows(() => verdict(page), /^Not found The cluster has no pod of this name\./);
  await visit(page, "pods/default/default/odd");
  await shows(() => verdict(page), /^Unexplained /);
  await open(page, "b");
  await shows(() => page.title(), "b · Slotwise");
  await visit(page, "pods/default/default/next");
  await page.locator(".verdict-box").getByRole("link", { name: "default/on-a" }).click();
  await shows(() => verdict(page), "Scheduled The pod is bound to node a.");
  await open(page, "a");
  await shows(() => page.title(), "a · Slotwise");
});

test("the first page lists a pod that waits beside idle GPUs, with the move that helps", "/", async (page) => {
  await load(page, owned("small", "a", 1), owned("mid", "b", 2), waiting("big", 8, "no"));
  await shows(
    () => page.locator(".concerns").textContent(),
    /default\/big is Pending.*13 A100s are free.*move default\/small from a to b\..* 3 h\./,
  );
  await open(page, "See the pod");
  await shows(() => page.locator(".moves a").allTextContents(), ["default/small", "a", "b"]);
});

test("with several clusters, Waste and its CSV name each row's cluster", "/#/waste", async (page) => {
  await shows(async () => new Set((await rows(page, "Findings by node")).map((row) => row.split("|")[1])).has("onprem"), true);
  assert.match(await downloaded(page, page.getByRole("button", { name: "CSV" })), /"Node","Cluster","Finding".*"onprem"/s);
});

test("Enter adds a step, a bad count adds none, and no other page loses the plan", "/", async (page) => {
  const steps = () => page.locator(".panel > .tags li").allTextContents();
  await load(page, owned("job", "a", 1));
  await open(page, "Plan");
  const [name, count] = [page.getByLabel("Node", { exact: true }), page.getByLabel("How many")];
  await name.fill("a");
  await name.press("Enter");
  await shows(steps, ["Drain a ✕"]);
  await name.fill("b");
  for (const text of ["1,000", "0", "1.5", "2:a", ""]) {
    await count.fill(text);
    await page.getByRole("button", { name: "Add nodes like it" }).click();
    await shows(() => page.getByRole("alert").allTextContents(), /must be a whole number/);
    assert.deepEqual([await steps(), await name.inputValue()], [["Drain a ✕"], "b"]);
  }
  await count.fill("2");
  await count.press("Enter");
  const plan = ["Drain a ✕", "Add 2 like b ✕"];
  await shows(steps, plan);

  await open(page, "Teams");
  await page.getByRole("heading", { name: "Teams" }).waitFor();
  await open(page, "Plan");
  await shows(steps, plan);
  await shows(async () => page.url(), /drain=a&add=2/);

  await visit(page, "nodes/default/b");
  await open(page, "What would a drain do?");
  await shows(steps, ["Drain b ✕"]);
  await page.getByRole("button", { name: "Back to your earlier plan" }).click();
  await shows(steps, plan);
});

test("no view says that all is well when the cluster or its pods are not loaded", "/", async (page) => {
  const says = async (view: string, text: string): Promise<void> => {
    await visit(page, "data");
    await shows(() => page.title(), "Data · Slotwise");
    await visit(page, view);
    await page.locator(".page").getByText(text).waitFor();
  };
  const views = ["waste", "workloads", "pending", "teams", "cpu-work", "plan", "pods/default/team/job"];
  await drop(page, { "master.yaml": CONFIG });
  await page.getByText("No nodes are loaded for this pool.").first().waitFor();
  for (const view of [...views, "attention", "overlap", "what-if"]) await says(view, "No cluster is loaded.");
  await says("pools/default/a100", "No nodes are loaded for this pool.");
  assert.equal(await page.getByText("No node gives this pool a slot.").count(), 0);

  await drop(page, { "nodes.json": dump(node("a", 8, { model: "a100" })) });
  for (const view of [...views, "nodes/default/a"]) await says(view, "No pods are loaded.");
  for (const view of ["attention", "what-if"]) await says(view, "Usage is unknown for default");
});
