// A cluster with no config: what needs attention, Pending pods, teams, plans, and links to a text.
import assert from "node:assert/strict";
import { deflateSync } from "node:zlib";
import type { Page } from "playwright-core";
import { open, pageTests } from "../support/app.js";
import { downloaded, drop, legend, rows, shows, verdict, write } from "../support/browser.js";
import { dump, node, owned } from "../support/common.js";
import { quota } from "../support/mock-api.js";

const test = pageTests();
const gpuNode = (name: string) => node(name, 4, { "nvidia.com/gpu.product": "L4" });
const SITE = dump(
  ...["a", "b"].map(gpuNode),
  { ...gpuNode("off"), spec: { unschedulable: true } },
  quota(40, 24),
  ...[owned("one", "a", 1), owned("two", "a", 1), owned("three", "b", 2), owned("big", "", 4), owned("huge", "", 16)],
);

async function load(page: Page): Promise<void> {
  await drop(page, { "cluster.json": SITE });
  await shows(() => legend(page, "L4"), "4 used 4 free 0 stranded 4 offline");
}

test("a dump alone gives inferred pools, and the first screen leads to each cause", "/", async (page) => {
  await load(page);
  assert.match(await page.locator(".card").innerText(), /Inferred/);
  assert.match(await downloaded(page, page.getByRole("button", { name: "Save the pools as CSV" })), /L4.*,12,4,4,0,4/);
  await shows(() => page.locator(".concerns strong").allTextContents(), ["16 GPUs", "4 GPUs", "4 GPUs"]);
  await open(page, "See the node");
  await shows(() => page.title(), "off · Slotwise");
});

test("Pending pods come by cause, and one opens in the validator beside the draft", "/#/validator", async (page) => {
  await write(page, "name: mine");
  await open(page, "Pools");
  await load(page);
  await open(page, "Pending");
  await shows(() => page.locator(".causes h2").allTextContents(), ["Never", "Waits"]);
  await open(page, "default/big");
  await shows(() => verdict(page), /^Waits/);
  await shows(() => page.locator(".moves li").allTextContents(), ["default/three, from b to a"]);
  await open(page, "Open your draft");
  await shows(() => page.locator(".cm-content").innerText(), "name: mine");
});

test("teams have a chart, and their sort is in the URL", "/", async (page) => {
  await load(page);
  await open(page, "Teams");
  await shows(() => rows(page, "GPUs by team"), ["default|4|20|40|0|0"]);
  await shows(() => page.locator(".chart").innerText(), /default\s+4 of 40, 20 Pending/);
  await open(page, "Pending");
  const table = page.getByRole("table", { name: "Pending pods" });
  await table.getByRole("button", { name: "GPUs" }).click();
  await table.getByRole("button", { name: "GPUs" }).click();
  await shows(() => rows(page, "Pending pods"), /^big\|.*,huge\|/);
  await open(page, "huge");
  await shows(() => verdict(page), /^Never/);
  await page.goBack();
  await shows(() => rows(page, "Pending pods"), /^big\|.*,huge\|/);
});

test("a plan shows pods and pools, and an unknown node is named", "/", async (page) => {
  await load(page);
  await open(page, "Plan");
  const step = async (name: string, button: string): Promise<void> => {
    await page.getByLabel("Node", { exact: true }).fill(name);
    await page.getByRole("button", { name: button }).click();
  };
  await step("b", "Drain it");
  await shows(() => rows(page, "Pods that must leave"), ["three|default|2|b|Moves|a"]);
  await shows(() => rows(page, "Before and after"), ["L4|3|12|4 → 0|Offline slots: 4 → 8."]);
  await step("a", "Add nodes like it");
  await shows(() => rows(page, "Pending pods that start"), /^big\|/);
  assert.match(page.url(), /drain=b&add=1/);
  await step("nowhere", "Remove it");
  await shows(() => page.locator(".verdict-box").innerText(), /nowhere.*unknown-node/s);
  await open(page, "Pools");
  await shows(() => legend(page, "L4"), "4 used 4 free 0 stranded 4 offline");
});

const editor = (page: Page) => () => page.locator(".cm-content").innerText();

test("a link warns of a secret, reaches no server, and leaves the reader's draft", "/#/validator", async (page) => {
  const text = "name: 𝔊é\npassword: hunter2";
  await write(page, text);
  await page.getByRole("button", { name: "Share a link" }).click();
  await page.getByText("The text may hold a secret, on line 2").waitFor();
  await page.getByRole("button", { name: "Share it anyway" }).click();
  const link = new URL(await page.getByLabel("The link").inputValue());
  assert.deepEqual([link.search, /^#\/validator\?v=2&text=[\w-]+$/.test(link.hash)], ["", true]);
  await write(page, "name: mine");
  await page.goto(link.href);
  await page.reload();
  await shows(editor(page), text);
  await write(page, "name: theirs, edited");
  await open(page, "Open your draft");
  await shows(editor(page), "name: mine");
  await page.getByText("1 earlier draft").waitFor();
});

test("a link of version 2 opens, and a bad one says why and changes nothing", "/#/validator", async (page) => {
  await write(page, "name: mine");
  const packed = (text: string): string => deflateSync(text).toString("base64url");
  const visit = (query: string) => page.evaluate((hash) => location.assign(hash), `#/validator?${query}`);
  for (const [query, cause] of [
    [`v=2&text=${packed("name: a long enough text").slice(0, -6)}`, /damaged or incomplete/],
    [`v=2&text=${packed(" ".repeat(40 << 20))}`, /larger than 4 MiB/],
    [`v=9&text=${packed("a")}`, /newer Slotwise/],
  ] as const) {
    await visit(query);
    await shows(() => page.getByRole("alert").allTextContents(), cause);
    await shows(editor(page), "name: mine");
  }
  await visit(`v=2&text=${packed("name: stored")}`);
  await shows(editor(page), "name: stored");
});
