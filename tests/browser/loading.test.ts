// Getting files into the standalone page.
import assert from "node:assert/strict";
import { basename } from "node:path";
import type { Page } from "playwright-core";
import { list } from "../../tools/bench/generate.js";
import { A100, forgetEverything, loadFixtures, open, pageTests } from "../support/app.js";
import { downloaded, drop, legend, shows, violations } from "../support/browser.js";
import { CLUSTER, CONFIG, dump, fixture, node, pod } from "../support/common.js";
import { quota } from "../support/mock-api.js";

const test = pageTests((_, response, url) => url.pathname === "/dump" && response.end(CLUSTER));

test("it opens on a labelled demo, which the first files replace without a request", "/", async (page) => {
  await page.getByText("This site is made up").waitFor();
  await shows(() => page.locator(".card h2", { hasText: "shared" }).count(), 2);
  const fetched = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .map(({ name }) => name)
      .join(),
  );
  assert.doesNotMatch(fetched, /editor/);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await loadFixtures(page);
  await shows(() => page.locator(".card h2").allTextContents(), ["a100", "t4", "cpu"]);
  await shows(() => page.locator(".total").innerText(), /^24 physical GPUs\s+5 nodes, 2 pods\s+14 working/);
  assert.equal(await page.getByText("This site is made up").isVisible(), false);
  assert.deepEqual(
    requests.filter((url) => !url.endsWith("icon.svg")),
    [],
  );
});

test("files load by picker, paste and URL", "/#/data", async (page) => {
  await page.getByText(/^kubectl get -A -o json .*resourcequotas.* > cluster.json$/).waitFor();
  await page.getByLabel("Drop files").setInputFiles("examples/site/master.yaml");
  await page.getByText("Loaded now: 3 pools and 0 nodes").waitFor();
  await page.getByLabel("Paste a config or a dump").fill(CONFIG.replace("  - pool_name: cpu\n", ""));
  await page.getByRole("button", { name: "Load the text" }).click();
  await page.getByText("Loaded now: 2 pools").waitFor();
  await page.getByLabel("URL of a config or a dump").fill("/dump");
  await page.getByRole("button", { name: "Load the URL" }).click();
  await shows(() => legend(page, "a100"), A100);
});

test("a dump of only a quota adds to the cluster, and a manifest with its own quota is checked", "/", async (page) => {
  await loadFixtures(page);
  const stored = quota(1);
  stored.metadata.uid = "1";
  await drop(page, { "quota.json": JSON.stringify(stored) });
  await shows(() => page.locator(".remark").first().innerText(), /^Limited to 1 .*ResourceQuota gpus/);
  assert.equal(await legend(page, "a100"), A100);
  await drop(page, { "app.yaml": [quota(1), pod("own", "", {})].map((each) => JSON.stringify(each)).join("\n---\n") });
  await shows(() => page.locator(".cm-content").innerText(), /ResourceQuota/);
});

test("a pool of no nodes that an autoscaler can grow says so, and has no warning", "/", async (page) => {
  await loadFixtures(page);
  const spec = { template: { metadata: { labels: { model: "l4" } }, spec: { requirements: [] } } };
  const grower = { apiVersion: "karpenter.sh/v1", kind: "NodePool", metadata: { name: "gpu", uid: "1" }, spec };
  await drop(page, { "master.yaml": CONFIG.replace("[t4]", "[l4]"), "nodepool.json": JSON.stringify(grower) });
  await shows(() => page.locator(".card", { hasText: "t4" }).innerText(), /0 GPUs now\s+Can grow .*gpu/);
  assert.equal(await page.locator(".problems :is(.warning, .error)", { hasText: "empty-pool" }).count(), 0);
});

test("files as Windows saves them give the same counts", "/", async (page) => {
  const wide = (text: string): Buffer => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  await drop(page, { "master.yaml": wide(CONFIG), "cluster.json": wide(CLUSTER) });
  await shows(() => legend(page, "a100"), A100);
});

test("bad input names its cause, and what was loaded stays", "/", async (page) => {
  await loadFixtures(page);
  const cases: [string, string | Buffer, RegExp][] = [
    ["cut.json", CLUSTER.slice(0, 900), /cut off|ends early/],
    ["table.txt", "NAME   STATUS   ROLES    AGE   VERSION\na-1    Ready    <none>   9d    v1.34.3\n", /-o json/],
    ["tabs.yaml", "resource_pools:\n\t- pool_name: a\n", /tab/],
    ["picture.png", Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]), /not .*text/],
    ["wide.json", Buffer.from(`\uFEFF${CLUSTER}${" ".repeat(3 << 20)}`, "utf16le"), /UTF-16/],
    ["empty.json", "", /empty/],
  ];
  for (const [name, content, cause] of cases) {
    await drop(page, { [name]: content });
    await shows(
      () =>
        page
          .getByRole("alert")
          .filter({ hasText: `${name} was not loaded` })
          .locator(".problems")
          .allTextContents(),
      cause,
    );
    assert.equal(await legend(page, "a100"), A100);
  }
});

test("a large dump shows progress, and cancelling it changes nothing", "/", async (page) => {
  await loadFixtures(page);
  const start = Array.from(list({ nodes: 0, pods: 200 }, true)).slice(0, -1);
  await page.evaluate((pieces) => {
    const [dataTransfer, more] = [new DataTransfer(), new Blob(pieces.slice(2))];
    dataTransfer.items.add(new File([...pieces, ...Array(1000).fill(more), "]}"], "large.json"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  }, start);
  await page.getByText(/Reading large.json: [1-9]/).waitFor();
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("you cancelled the load").waitFor();
  assert.equal(await legend(page, "a100"), A100);
});

test("a snapshot loads again, and so does one of format 1", "/", async (page) => {
  await page.locator(".card .legend").first().waitFor();
  const cards = () => page.locator(".card .legend").allTextContents();
  const before = await cards();
  await open(page, "Data");
  const snapshot = await downloaded(page, page.getByRole("button", { name: "Save a snapshot" }));
  await forgetEverything(page);
  await drop(page, { "snapshot.json": snapshot });
  await shows(cards, before);
  await shows(() => page.locator(".feeds").innerText(), /Snapshot.*saved \d+ s ago/s);
  await drop(page, { "old.json": fixture("snapshot-v1.json") });
  await shows(() => legend(page, "a100"), A100);
});

const twoClusters = (...names: string[]) =>
  Object.fromEntries(names.map((name) => [basename(name), fixture(`inputs/two-clusters/${name}`)]));
const totals = (page: Page) => () => page.locator(".total :is(h2, .counted li)").allInnerTexts();

test("a config's error stays in view beside the dump that replaces the demo", "/", async (page) => {
  await page.getByText("This site is made up").waitFor();
  await drop(page, { "master.yaml": fixture("inputs/one-cluster/master-bad-indent.yaml"), "cluster.json": CLUSTER });
  await page.locator(".feeds", { hasText: "cluster.json" }).waitFor();
  assert.match(await page.getByRole("alert").innerText(), /master.yaml was not loaded.*not valid YAML/s);
});

test("a later day's dumps replace an earlier one's, and another site replaces both", "/", async (page) => {
  await drop(page, twoClusters("master.yaml", "monday/onprem.json", "monday/cloud.json"));
  await shows(totals(page), ["22 physical GPUs", "onprem: 2 nodes, 1 pod", "cloud: 2 nodes, 1 pod"]);
  await drop(page, twoClusters("tuesday/onprem.json", "tuesday/cloud.json"));
  await shows(totals(page), ["20 physical GPUs", "onprem: 2 nodes, 1 pod", "cloud: 1 node, 1 pod"]);
  await loadFixtures(page);
  await shows(totals(page), ["24 physical GPUs", "5 nodes, 2 pods"]);
  await drop(page, { "nodes.json": dump(node("new", 2, { model: "t4" })), "pods.yaml": "apiVersion: v1\nitems: []\nkind: List\n" });
  await shows(totals(page), ["2 physical GPUs", "1 node, 0 pods"]);
  assert.match(await page.locator(".feeds").innerText(), /^File nodes.json, pods.yaml, saved \d+ s ago$/);
});

test("a dump whose name is no manager's brings a question", "/", async (page) => {
  await drop(page, { ...twoClusters("master.yaml"), "one.json": CLUSTER, "two.json": CLUSTER });
  const question = page.getByRole("alertdialog");
  await question.filter({ hasText: "one.json" }).waitFor();
  assert.deepEqual(await violations(page), []);
  await question.getByRole("button", { name: "Skip" }).click();
  await question.filter({ hasText: "two.json" }).getByRole("button", { name: "cloud" }).click();
  await shows(() => page.locator(".feeds").innerText(), /^cloud File two.json, saved \d+ s ago$/);
});

test("two clusters' dumps without a config are two clusters, and two namespaces' are one", "/", async (page) => {
  const part = (machine: string, job: string) => dump(node(machine, 4), pod(job, machine, { "nvidia.com/gpu": 1 }));
  await drop(page, { "vision.json": part("a", "one"), "speech.json": part("a", "two") });
  await shows(totals(page), ["4 physical GPUs", "1 node, 2 pods"]);
  await drop(page, { "onprem.json": part("a", "one"), "cloud.json": part("b", "two") });
  await shows(totals(page), ["8 physical GPUs", "cloud: 1 node, 1 pod", "onprem: 1 node, 1 pod"]);
});

test("without pods, no view shows a slot as unused", "/", async (page) => {
  await drop(page, { "master.yaml": CONFIG, "nodes.json": dump(node("t-1", 4, { model: "t4" })) });
  await page.locator(".feeds", { hasText: "nodes.json" }).waitFor();
  for (const view of ["pools", "pools/default/t4", "nodes/default/t-1", "teams", "pending", "waste", "cpu-work"]) {
    await page.goto(page.url().replace(/#.*|$/, `#/${view}`));
    await shows(() => page.locator(".page").innerText(), /unknown|not loaded|not known/i);
    assert.doesNotMatch(await page.locator(".page").innerText(), /\b0 used|\d free/, view);
  }
});
