// The site that the standalone page keeps in the browser.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { A100, cards, forgetEverything, loadFixtures, open, pageTests, parts, reopenWith, STORED, siteFiles } from "../support/app.js";
import { drop, legend, shows, verdict, write } from "../support/browser.js";
import { CLUSTER, CONFIG, dump, experiment, fixture, pod } from "../support/common.js";
import { MockApi } from "../support/mock-api.js";

const api = Object.assign(new MockApi(), { objects: JSON.parse(CLUSTER).items });
const test = pageTests((_, response, url) => url.pathname.startsWith("/k/") && api.answer(response, url));
const stored = (page: Page) => () => page.evaluate<string>(STORED);

async function reloadOnce(page: Page, kept: RegExp): Promise<void> {
  await shows(stored(page), kept);
  await page.reload();
}

test("a reload shows the same site, with its settings, edits and age, until all is forgotten", "/", async (page) => {
  await page.getByText("This site is made up").waitFor();
  await drop(page, { "master.yaml": `${CONFIG}db: {password: hunter2}\n`, "cluster.json": CLUSTER }, Date.now() - 3 * 3600_000);
  await shows(() => legend(page, "a100"), A100);
  await drop(page, { "workspaces.json": JSON.stringify({ workspaces: [{ id: 2, name: "lab", defaultComputePool: "t4" }] }) });
  await open(page, "Data");
  await page.getByLabel("Follow stock").click();
  await open(page, "Validator");
  await write(page, "name: hunter2 once");
  await page.getByRole("button", { name: "Experiment", exact: true }).click();
  await shows(() => page.locator(".cm-content").innerText(), /searcher/);
  await write(page, `${experiment("")}workspace: lab\nproject: hunter2\n`);
  await open(page, "Plan");
  await open(page, "What if");
  await write(page, `# hunter2 edit\n${CONFIG.replace("model: a100", "zone: east")}`);
  await page.getByRole("button", { name: "Use it in the other views" }).click();
  await page.getByText("Every view shows").waitFor();

  await reloadOnce(page, /hunter2 edit.*workspaces.*determined-0.38/);
  await shows(() => page.locator(".cm-line").first().innerText(), "# hunter2 edit");
  await open(page, "Pools");
  await shows(() => legend(page, "a100"), A100);
  assert.equal(await page.locator(".feeds").innerText(), "File cluster.json, saved 3 h ago");
  await open(page, "Validator");
  await shows(() => verdict(page), /^Fits.*t4/);
  await open(page, "Data");
  assert.ok(await page.getByLabel("Follow stock").isChecked());

  await forgetEverything(page);
  await shows(async () => /hunter2|a100/.test(await stored(page)()), false);
  await page.reload();
  await page.getByText("This site is made up").waitFor();
});

test("a dump that was kept without a config goes to the first manager of one", "/", async (page) => {
  await drop(page, { "cluster.json": CLUSTER });
  await reloadOnce(page, /cluster.json/);
  await page.getByText("Inferred").first().waitFor();
  await drop(page, { "master.yaml": CONFIG.replace("type: kubernetes", "type: kubernetes\n  cluster_name: lab") });
  await shows(() => legend(page, "a100"), A100);
});

test("a list that was cut short says so after a reload, until that is dismissed", "/", async (page) => {
  const warning = page.getByRole("alert").filter({ hasText: /page.json was loaded, with these notes.*one page of a longer list/s });
  await drop(page, { "master.yaml": CONFIG, "page.json": JSON.stringify({ ...JSON.parse(CLUSTER), metadata: { continue: "more" } }) });
  await reloadOnce(page, /one page of a longer list/);
  await warning.getByRole("button", { name: "Dismiss" }).click();
  await reloadOnce(page, /^(?!.*one page of a longer list)/);
  await shows(() => legend(page, "a100"), A100);
  assert.equal(await warning.count(), 0);
});

test("a config is kept without a cluster", "/#/data", async (page) => {
  await drop(page, { "master.yaml": CONFIG });
  await reloadOnce(page, /a100/);
  await page.getByText("Loaded now: 3 pools and 0 nodes").waitFor();
});

test("a master's reply is kept whole, however long it is", "/", async (page) => {
  await loadFixtures(page);
  const lab = JSON.stringify({ id: 2, name: "lab", defaultComputePool: "t4" });
  await drop(page, { "workspaces.json": `{"workspaces": [${" ".repeat(5 << 20)}${lab}]}` });
  await shows(async () => (await stored(page)()).includes("defaultComputePool"), true);
  await page.reload();
  await open(page, "Validator");
  await write(page, `${experiment("")}workspace: lab\nproject: one\n`);
  await shows(() => verdict(page), /^Fits.*t4/);
});

test("a site whose opening is cancelled is there at the next reload", "/", async (page) => {
  await loadFixtures(page);
  await page.addInitScript("if (sessionStorage.stall) Blob.prototype.stream = () => new ReadableStream()");
  await page.evaluate("sessionStorage.stall = true");
  await reloadOnce(page, /cluster.json/);
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("Reload the page to open it").waitFor();
  await open(page, "Data");
  await page.getByText("Loaded now: 0 pools and 0 nodes").waitFor();
  await page.evaluate("sessionStorage.clear()");
  await page.reload();
  await open(page, "Pools");
  await shows(() => legend(page, "a100"), A100);
});

test("an API that was followed is followed again", "/#/data", async (page) => {
  await drop(page, { "master.yaml": CONFIG });
  await page.getByText("Loaded now: 3 pools").waitFor();
  await page.getByLabel("URL of a Kubernetes API").fill("/k");
  await page.getByRole("button", { name: "Follow" }).click();
  await open(page, "Pools");
  await reloadOnce(page, /"api":"\/k"/);
  await shows(() => page.locator(".feeds").innerText(), /^Live/);
  api.emit("ADDED", pod("job", "t-1", { "nvidia.com/gpu": 3 }));
  await shows(() => legend(page, "t4"), /^3 used/);
});

test("a site of format 1 opens, and one of a later format is named and left", "/", async (page) => {
  await page.getByText("This site is made up").waitFor();
  const file = { name: "old.json", isSnapshot: false, savedAt: 0, loadedAt: 0 };
  const site = { config: CONFIG, settings: {}, origins: [{ manager: null, file, api: null }], replies: [] };
  const reopen = (version: number) => reopenWith(page, { ...site, version, snapshot: fixture("snapshot-v2.json") });
  await reopen(1);
  await shows(() => legend(page, "a100"), A100);
  assert.match(await page.locator(".feeds").innerText(), /^File old.json, saved \d+ days ago/);
  await shows(stored(page), /"version":2/);
  await reopen(3);
  await page.getByText("was saved by a newer Slotwise").waitFor();
  assert.match(await stored(page)(), /"version":3/);
});

const ONE_CLUSTER = [
  "a100 10 used 8 free 7 stranded 14 offline",
  "t4 1 used 4 free 5 stranded 0 offline",
  "aux 1 used 7 free 2 stranded 0 offline",
];

/** Opens a record that a page of format 1 wrote, and reloads once it is saved in today's format. The records must never be changed. */
async function migrate(page: Page, name: string, check: () => Promise<void>): Promise<void> {
  await page.getByText("This site is made up").waitFor();
  await reopenWith(page, JSON.parse(fixture(`kept-site-v1/${name}.json`)));
  await check();
  await open(page, "Pools");
  await reloadOnce(page, /"version":2/);
  await check();
}

test("format 1 keeps its config, settings, replies, warnings and age, and its cluster follows a renamed manager", "/", async (page) => {
  await migrate(page, "files", async () => {
    await shows(cards(page), ONE_CLUSTER);
    assert.match(await page.locator(".feeds").innerText(), /^File cluster.json, saved/);
    assert.match(await page.getByRole("alert").innerText(), /cluster.json was loaded, with these notes.*one page of a longer list/s);
    await open(page, "Validator");
    await write(page, `${experiment("")}workspace: lab\nproject: one\n`);
    await shows(() => verdict(page), /^Fits.*t4/);
    await open(page, "Data");
    await shows(parts(page), ["The saved config", "cluster.json", "The saved reply of Determined"]);
    assert.ok(await page.getByLabel("Follow stock").isChecked());
  });
  assert.match(await stored(page)(), /hunter2secret.*"savedAt":1796083200000/);
  await open(page, "Pools");
  await drop(page, siteFiles("master-prod.yaml"));
  await page.getByText("Replaced The saved config.").waitFor();
  await shows(cards(page), ONE_CLUSTER);
});

test("format 1 keeps a snapshot's own config", "/", (page) =>
  migrate(page, "snapshot", async () => {
    await shows(cards(page), ONE_CLUSTER);
    await open(page, "Data");
    await shows(parts(page), ["snap.json (config)", "snap.json (cluster)"]);
  }),
);

test("format 1 keeps a followed API beside another manager's dump", "/", (page) =>
  migrate(page, "live", async () => {
    await shows(() => page.locator(".feeds li").allTextContents(), /^east Live.*,west File west.json/);
    await shows(cards(page), /west.* 1 used 1 free 1 stranded 3 offline$/);
    await open(page, "Data");
    await shows(parts(page), ["The saved config", "west.json", "/k"]);
  }),
);

test("only the fields that a snapshot holds are kept of a dump", "/", async (page) => {
  const secret = pod("job", "t-1", {}, { env: [{ name: "TOKEN", value: "hunter2" }], args: ["hunter2"] });
  await drop(page, { "pods.json": dump(secret) });
  await shows(stored(page), /t-1/);
  assert.doesNotMatch(await stored(page)(), /hunter2/);
});

for (const [name, sabotage] of Object.entries({
  full: 'IDBObjectStore.prototype.put = Storage.prototype.setItem = () => { throw new DOMException("", "QuotaExceededError"); }',
  blocked:
    'for (const name of ["indexedDB", "localStorage"]) Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } })',
})) {
  test(`a store that is ${name} gets a message, and the page goes on`, "/", async (page) => {
    await page.addInitScript(sabotage);
    await page.reload();
    await loadFixtures(page);
    await page
      .getByRole("alert")
      .filter({ hasText: /Your site could not be saved.*full or blocked/ })
      .waitFor();
    await open(page, "Validator");
    await write(page, experiment("slots_per_trial: 2"));
    await shows(() => verdict(page), /^Fits/);
    await page.getByRole("alert").filter({ hasText: "Your draft could not be saved" }).waitFor();
  });
}
