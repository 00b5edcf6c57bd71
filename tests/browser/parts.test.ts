// A site is a list of parts: where each belongs, and that none is lost without a question or an Undo.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { cards, forgetEverything, open, pageTests, parts, STORED, siteFiles } from "../support/app.js";
import { downloaded, drop, rows, shows, violations, write } from "../support/browser.js";
import { dump, fixture, node, pod } from "../support/common.js";
import { MockApi } from "../support/mock-api.js";

const api = Object.assign(new MockApi(), { objects: JSON.parse(fixture("faults/site/east.json")).items });
const test = pageTests((_, response, url) => {
  if (url.pathname.startsWith("/page/")) return response.end("<html>Sign in</html>");
  return url.pathname.startsWith("/k/") && api.answer(response, url);
});

const MASTER = fixture("faults/site/master.yaml");
const SITE = [
  "a100 10 used 8 free 7 stranded 14 offline",
  "t4 1 used 4 free 5 stranded 0 offline",
  "aux 1 used 7 free 2 stranded 0 offline",
];
const [EAST, WEST] = ["3 used 6 free 7 stranded 0 offline", "1 used 1 free 1 stranded 3 offline"];
const counts = (page: Page) => async () => (await cards(page)()).map((card) => /\d+ used.*/.exec(card)?.[0] ?? "empty");
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const stored = (page: Page) => () => page.evaluate<string>(STORED);
const go = (page: Page, view: string) => page.goto(page.url().replace(/#.*|$/, `#/${view}`));
const editor = (page: Page) => () => page.locator(".cm-content").innerText();

async function loadSite(page: Page): Promise<void> {
  await drop(page, siteFiles("master.yaml", "cluster.json"));
  await shows(cards(page), SITE);
  await shows(stored(page), /cluster.json/);
}

async function follow(page: Page, url: string): Promise<void> {
  await open(page, "Data");
  await page.getByLabel("URL of a Kubernetes API").fill(url);
  await button(page, "Follow").click();
}

test("a new site takes no cluster from the old site, and Undo brings the old site back", "/", async (page) => {
  await loadSite(page);
  await drop(page, siteFiles("two.yaml", "west.json"));
  await shows(counts(page), ["empty", WEST]);
  assert.equal(await page.locator(".undo p").innerText(), "Replaced master.yaml. Removed cluster.json.");
  await button(page, "Undo").click();
  await shows(cards(page), SITE);
});

test("a dump that came before the config goes to the manager of its name, or the page asks", "/", async (page) => {
  await drop(page, siteFiles("west.json"));
  await drop(page, siteFiles("two.yaml"));
  await shows(counts(page), ["empty", WEST]);
  await drop(page, { "other.json": fixture("faults/site/east.json") });
  await shows(stored(page), /other.json/);
  await page.reload();
  await page.getByRole("alertdialog").filter({ hasText: "other.json" }).getByRole("button", { name: "east" }).click();
  await shows(counts(page), [EAST, WEST]);
});

test("two clusters whose nodes have the same names stay two clusters without a config", "/", async (page) => {
  await drop(page, siteFiles("east.json", "west.json"));
  await shows(() => page.locator(".counted li").allInnerTexts(), ["east: 3 nodes, 2 pods", "west: 3 nodes, 2 pods"]);
  await drop(page, siteFiles("two.yaml"));
  await shows(counts(page), [EAST, WEST]);
});

test("after a reload, a cluster still follows a renamed manager", "/", async (page) => {
  await loadSite(page);
  await page.reload();
  await drop(page, siteFiles("master-prod.yaml"));
  await page.getByText("Replaced master.yaml.").waitFor();
  await shows(cards(page), SITE);
  assert.match((await page.locator(".card h2 a").first().getAttribute("href")) ?? "", /pools\/prod\//);
});

test("pods without nodes outlast a reload", "/", async (page) => {
  await drop(page, siteFiles("master.yaml", "pods.json"));
  await shows(stored(page), /pods.json/);
  await page.reload();
  await page.locator(".feeds", { hasText: "pods.json" }).waitFor();
  assert.equal(await page.locator(".total").count(), 0);
  await drop(page, siteFiles("nodes.json"));
  await shows(cards(page), SITE);
});

test("new nodes are not loaded under old pods, when the new pods cannot be read", "/", async (page) => {
  await loadSite(page);
  await drop(page, { "nodes.json": dump(node("t-9", 4, { model: "t4" })), "pods.json": fixture("faults/site/pods.json").slice(0, 900) });
  await page.getByText("it has only nodes or only pods").waitFor();
  await open(page, "Data");
  await shows(parts(page), ["cluster.json", "master.yaml"]);
});

test("a tab that has missed a newer site changes that site, and does not undo Forget everything", "/", async (page) => {
  await loadSite(page);
  const older = await page.context().newPage();
  await older.addInitScript("BroadcastChannel = class { postMessage() {} }");
  await older.goto(page.url().replace(/#.*|$/, "#/data"));
  await shows(parts(older), ["cluster.json", "master.yaml"]);
  await drop(page, siteFiles("two.yaml", "west.json"));
  await shows(stored(page), /west.json/);
  await older.getByLabel("Follow stock").click();
  await shows(parts(older), ["two.yaml", "west.json"]);
  await shows(stored(page), /two.yaml.*west.json.*determined-0.38/);

  await open(page, "Data");
  await forgetEverything(page);
  await shows(async () => /west/.test(await stored(page)()), false);
  await older.getByLabel("Follow stock").click();
  await shows(parts(older), []);
  await page.reload();
  await page.getByText("This site is made up").waitFor();
  assert.doesNotMatch(await stored(page)(), /west|hunter2/);
});

test("an API replaces a dump only once it has answered", "/", async (page) => {
  await drop(page, siteFiles("master.yaml", "cluster.json"));
  await shows(cards(page), SITE);
  for (const [url, why] of Object.entries({ "/typo": "the server answered 404", "/page": "not a complete Kubernetes list" })) {
    await follow(page, url);
    await shows(() => page.getByRole("alert").innerText(), new RegExp(`^${url} was not loaded: .*${why}`));
    assert.deepEqual(await parts(page)(), ["cluster.json", "master.yaml"]);
    await open(page, "Pools");
    await shows(cards(page), SITE);
  }
  await follow(page, "/k");
  await shows(() => page.locator(".feeds").innerText(), /^Live/);
  await button(page, "Undo").click();
  await open(page, "Pools");
  await shows(cards(page), SITE);
  await shows(async () => api.watches.size, 0);
});

test("following an API from the demo asks for none of the demo's managers", "/", async (page) => {
  await page.getByText("This site is made up").waitFor();
  await follow(page, "/k");
  await page.getByText(/Loaded now: \d+ pools? and 3 nodes/).waitFor();
  assert.equal(await page.getByRole("alertdialog").count(), 0);
  assert.deepEqual(await parts(page)(), ["/k"]);
});

test("with the user's config and a snapshot's, the page says which is in use and offers the other", "/", async (page) => {
  await drop(page, siteFiles("edited.yaml"));
  await drop(page, siteFiles("snap.json"));
  await page.getByText(/The config in use is edited.yaml. The snapshot snap.json has a different config/).waitFor();
  assert.notDeepEqual(await cards(page)(), SITE);
  await button(page, "Use the snapshot's config").click();
  await shows(cards(page), SITE);
  await button(page, "Use edited.yaml").click();
  await page.getByText("The config in use is edited.yaml").waitFor();
});

test("a snapshot is as old as its oldest dump", "/#/data", async (page) => {
  const saved = "2020-01-02T03:04:05.000Z";
  await drop(page, siteFiles("cluster.json"), Date.parse(saved));
  await page.locator(".feeds", { hasText: "cluster.json" }).waitFor();
  await open(page, "Data");
  assert.equal(JSON.parse(await downloaded(page, button(page, "Save a snapshot"))).snapshot.savedAt, saved);
});

test("a snapshot holds the loaded config, even while an edit is in use", "/", async (page) => {
  await loadSite(page);
  await go(page, "what-if");
  await write(page, MASTER.replace("pool_name: t4", "pool_name: edited"));
  await button(page, "Use it in the other views").click();
  await page.getByText("Every view shows").waitFor();
  await open(page, "Data");
  const snapshot = await downloaded(page, button(page, "Save a snapshot"));
  assert.match(JSON.parse(snapshot).snapshot.config, /pool_name: t4/);
  await drop(page, { "snap.json": snapshot });
  await page.locator(".feeds", { hasText: "snap.json" }).waitFor();
  await shows(
    cards(page),
    SITE.map((card) => card.replace("t4", "edited")),
  );
  assert.equal(await page.locator(".configs").count(), 0);
});

test("a file with the text of the edit in use becomes the loaded config", "/", async (page) => {
  await loadSite(page);
  await go(page, "what-if");
  const edited = MASTER.replace("pool_name: t4", "pool_name: edited");
  await write(page, edited);
  await button(page, "Use it in the other views").click();
  await page.getByText("Every view shows").waitFor();
  await drop(page, { "new.yaml": edited });
  await page.getByText("Every view shows").waitFor({ state: "hidden" });
  await page.getByText("No pool changes.").waitFor();
});

test("a config in its Secret is edited and patched as the bare config is", "/", async (page) => {
  await drop(page, siteFiles("secret.yaml", "cluster.json"));
  await shows(cards(page), SITE);
  await go(page, "what-if");
  await shows(editor(page), /^# our master\ndb:/);
  await page.getByText("No pool changes.").waitFor();
  await go(page, "cpu-work");
  await page.getByRole("switch", { name: "Prefer CPU nodes" }).check();
  const yaml = (await page.locator(".snippet pre").textContent()) ?? "";
  await drop(page, siteFiles("master.yaml"));
  await page.getByText("Replaced secret.yaml.").waitFor();
  await shows(() => page.locator(".snippet pre").textContent(), yaml);
  assert.match(yaml, /model: a100 # the big ones.*model: t4/s);
});

test("with only a config, Waste says that no cluster is loaded", "/#/waste", async (page) => {
  await drop(page, siteFiles("master.yaml"));
  await shows(() => page.locator(".page").innerText(), /No cluster is loaded\./);
  assert.doesNotMatch(await page.locator(".page").innerText(), /Nothing is wasted/);
});

test("the Data view lists each part, removes it with an Undo, and asks before it forgets everything", "/", async (page) => {
  await drop(page, siteFiles("two.yaml", "east.json", "west.json"));
  await shows(counts(page), [EAST, WEST]);
  await open(page, "Data");
  await shows(parts(page), ["east.json", "two.yaml", "west.json"]);
  assert.equal(await page.getByLabel("Manager of west.json").inputValue(), "west");
  await button(page, "Remove east.json").click();
  await page.getByText("Loaded now: 2 pools and 3 nodes").waitFor();
  await button(page, "Remove two.yaml").click();
  await shows(parts(page), ["west.json"]);
  await button(page, "Undo").click();
  await page.getByText("Removed east.json.").waitFor();
  await button(page, "Undo").click();
  await page.getByText("Loaded now: 2 pools and 6 nodes").waitFor();

  await button(page, "Forget everything").dblclick();
  await page.getByRole("alertdialog").waitFor();
  assert.deepEqual(await violations(page), []);
  await button(page, "Cancel").click();
  await page.getByLabel("Manager of west.json").selectOption("east");
  await page.getByText("Loaded now: 2 pools and 3 nodes").waitFor();
  await forgetEverything(page);
  assert.deepEqual(await parts(page)(), []);
});

test("What if names the number that changes, exports every node, and undoes an edit that is in use", "/#/what-if", async (page) => {
  const nodes = [1, 2, 3, 4, 5, 6].map((number) => node(`t-${number}`, 4, { model: "t4" }, 8));
  await drop(page, { "master.yaml": MASTER, "cluster.json": dump(...nodes, pod("web", "t-1", { cpu: 4 })) });
  await page.locator(".feeds", { hasText: "cluster.json" }).waitFor();
  await write(page, MASTER.replace("memory: 8Gi", "memory: 16Gi"));
  await shows(() => page.locator(".verdict-box").innerText(), "Slots before and after: t4 (free: 22 → 12).");

  await write(page, MASTER.replace("model: t4", "model: none"));
  await shows(() => rows(page, "Before and after"), /Loses t-1, t-2, t-3, t-4, and 2 more\./);
  assert.match(await page.locator(".verdict-box").innerText(), /24 GPUs .*no pool/);
  assert.match(await downloaded(page, button(page, "CSV")), /Loses t-1, t-2, t-3, t-4, t-5, t-6\./);

  await button(page, "Use it in the other views").click();
  await page.getByText("Every view shows").waitFor();
  await button(page, "Undo all edits").click();
  await page.getByText("Every view shows").waitFor({ state: "hidden" });
  await page.getByText("No pool changes.").waitFor();
  await button(page, "Restore the edits").click();
  await shows(editor(page), /model: none/);
  await open(page, "Pools");
  await shows(cards(page), /t4 0 used 22 free/);
});

test("files for the validator that are dropped together become one text", "/", async (page) => {
  await drop(page, { "a.yaml": "\uFEFF---\nresources: {slots: 1}", "b.json": '{"resources": {"slots": 2}}' });
  const lines = ["---", "# Source: a.yaml", "resources: {slots: 1}", "---", "# Source: b.json", '{"resources": {"slots": 2}}', ""];
  await shows(() => page.locator(".cm-line").allTextContents(), lines);
});
