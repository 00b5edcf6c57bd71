// The views that explain.
import assert from "node:assert/strict";
import { config, list } from "../../tools/bench/generate.js";
import { A100, loadFixtures, open, pageTests } from "../support/app.js";
import { downloaded, drop, legend, rows, shows, violations, write } from "../support/browser.js";
import { CONFIG, dump, node, pod } from "../support/common.js";

const test = pageTests();

test("a pool's page says where its slots went", "/", async (page) => {
  await loadFixtures(page);
  const waiting = pod("queued", "", { "nvidia.com/gpu": 4 });
  Object.assign(waiting.spec, { nodeSelector: { model: "a100" }, tolerations: [{ operator: "Exists" }] });
  await drop(page, { "more.json": dump(pod("etl", "a-2", { cpu: 27 }), waiting) });
  await open(page, "a100");
  await shows(() => rows(page, "Stranded slots"), /cpu.*\|1$/i);
  const cells = page.locator(".tile", { hasText: "a-2" }).locator("i");
  await shows(() => cells.evaluateAll((all) => all.map((cell) => cell.className)), [...Array(6).fill("used"), "free", "stranded"]);
  await shows(() => rows(page, "By namespace"), ["team|14"]);
  await shows(() => rows(page, "By pod"), ["big|team||a-1|8", "mid|team||a-2|6"]);
  await shows(() => rows(page, "Pending pods"), /^queued\|default\|4\|The pod needs 4 GPUs on one node\./);
  assert.match(await page.locator(".stats").innerText(), /^1\s+of 1 slot\s+1\s+of 2 slots\s+0\s+of 4 slots/);
  await page.getByRole("table", { name: "Nodes" }).getByRole("button", { name: "Free" }).click();
  await shows(() => rows(page, "Nodes"), /^a-2\|/);
  await page.getByLabel("Group nodes by").selectOption("zone");
  await shows(() => rows(page, "Groups"), ["east|1|8|8|0|0|0", "west|1|8|6|1|1|0"]);
});

test("overlap, waste and a node's page have URLs, and Back works", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Overlap");
  await shows(() => rows(page, "Own and shared slots"), ["a100|16|0|", "t4|0|4|cpu 4", "cpu|0|4|t4 4"]);
  await open(page, "Waste");
  await shows(() => rows(page, "Findings by node"), /^t-2\|In no pool\|4\|/);
  await open(page, "t-2");
  await shows(() => rows(page, "Pools"), /^a100\|Out\|.*model.*,t4\|Out\|.*reserved/);
  assert.match(page.url(), /#\/nodes\/default\/t-2$/);
  await page.goBack();
  await shows(() => page.title(), "Waste · Slotwise");
  await page.goBack();
  await page.getByRole("heading", { name: "Overlap" }).waitFor();
});

test("what if follows the typing, and leaves the loaded config", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Plan");
  await open(page, "What if");
  await write(page, CONFIG.replace("model: a100", "zone: east"));
  await shows(() => rows(page, "Before and after"), /^a100\|2\|16 → 12\|2 → 4\|Gains t-1. Loses a-2.,t4\|1\|4\|4\|,/);
  await open(page, "Pools");
  await shows(() => legend(page, "a100"), A100);
});

test("an edit belongs to its config, and there is a way back from using it", "/", async (page) => {
  await loadFixtures(page);
  await page.goto(`${page.url().replace(/#.*/, "")}#/what-if`);
  await write(page, CONFIG.replace("model: a100", "zone: east"));
  await page.getByRole("button", { name: "Use it in the other views" }).click();
  await open(page, "Pools");
  await shows(() => legend(page, "a100"), /^8 used 4 free/);
  await page.getByRole("button", { name: "Back to the loaded config" }).click();
  await shows(() => legend(page, "a100"), A100);
  await page.goBack();
  await drop(page, { "master.yaml": `# Another\n${CONFIG}` });
  await shows(() => page.locator(".cm-line").first().innerText(), "# Another");
  await drop(page, { "master.yaml": CONFIG });
  await shows(() => page.locator(".cm-content").innerText(), /zone: east/);
});

test("the switch previews the preference, and its YAML loads back", "/", async (page) => {
  await loadFixtures(page);
  const label = { "nvidia.com/gpu.present": "true" };
  const nodes = [node("gpu", 4, { ...label, model: "t4" }), node("plain", 0)];
  await drop(page, { "cluster.json": dump(...nodes, pod("etl", "gpu", { cpu: 1 })) });
  await open(page, "Waste");
  await open(page, "CPU work");
  await shows(() => rows(page, "Pods without GPUs"), ["etl|default|gpu|1|0|0"]);
  await page.getByRole("switch", { name: "Prefer CPU nodes" }).check();
  await shows(() => page.locator(".snippet pre").innerText(), /cpu_pod_spec:.*nvidia.com\/gpu.present/s);
  await shows(() => rows(page, "Where a task without GPUs goes"), /cpu\|2\|1\|0$/);
  await page.getByRole("button", { name: "Copy the whole config" }).click();
  await page.getByText("Copied").waitFor();
  await drop(page, { "master.yaml": await page.evaluate(() => navigator.clipboard.readText()) });
  await page.getByText("The config has this preference already.").waitFor();
  await shows(() => rows(page, "Where a task without GPUs goes"), /cpu\|2\|0\|0$/);
});

test("CSV has every row, and no cell that a spreadsheet would run", "/", async (page) => {
  await drop(page, {
    "master.yaml": CONFIG.replace("pool_name: t4", `pool_name: '=1+1,"a"'`),
    "cluster.json": dump(node("t", 4, { model: "t4" })),
  });
  await open(page, "Overlap");
  await shows(() => rows(page, "Own and shared slots"), /=1\+1.*\|0\|4\|/);
  const lines = (await downloaded(page, page.getByRole("button", { name: "CSV" }))).split("\r\n");
  assert.deepEqual([lines.length, lines[2]], [5, `"'=1+1,""a""",0,4,"cpu 4"`]);
});

test("a large pool's map holds only the rows in sight, and its table searches", "/", async (page) => {
  await drop(page, { "master.yaml": config(), "cluster.json": Array.from(list({ nodes: 1500, pods: 10 }, false)).join("") });
  await page.getByText("1,500 nodes").waitFor();
  await shows(() => page.locator(".card").count(), 100);
  await open(page, "default");
  await page.locator(".tile").first().waitFor();
  await page.locator(".map").evaluate((map) => map.scrollTo(0, map.scrollHeight));
  await page.locator(".tile", { hasText: "ip-10-5-99-17" }).waitFor();
  assert.ok((await page.locator(".tile").count()) < 100);
  await page.getByLabel("Search Nodes").fill("IP-10-2-1-");
  await shows(async () => (await rows(page, "Nodes")).length, 1);
});

const VIEWS = [
  "pools",
  "pools/onprem/a100",
  "nodes/onprem/a100-04",
  "validator",
  "overlap",
  "waste",
  "cpu-work",
  "what-if",
  "data",
  "attention",
  "workloads",
  "workloads/onprem/llm/Job/unknown",
  "pending",
  "teams",
  "plan?drain=a100-04",
];

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 360],
] as const) {
  test(
    `every view is accessible and fits, ${colorScheme} at ${width} px`,
    "/#/validator",
    async (page) => {
      await page.getByRole("button", { name: "With mistakes" }).click();
      for (const view of VIEWS) {
        await page.goto(page.url().replace(/#.*/, `#/${view}`));
        await page.reload();
        await page.getByText("This site is made up").waitFor();
        await shows(() => page.getByText("Loading…").filter({ visible: true }).count(), 0);
        if (/workloads$|pending|teams|plan/.test(view)) await page.locator("tbody tr").first().waitFor();
        if (/validator|what-if/.test(view)) await page.locator(".cm-content").waitFor();
        assert.deepEqual(await violations(page), [], view);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, view);
      }
    },
    { colorScheme, viewport: { width, height: 900 } },
  );
}

test("a cluster without GPUs has its accelerators in their own units", "/", async (page) => {
  const withDevices = (name: string, resource: string, count: number) => {
    const allocatable = { cpu: "32", memory: "128Gi", pods: "110", [resource]: String(count) };
    return { ...node(name, 0), status: { allocatable, capacity: allocatable } };
  };
  const nodes = [withDevices("tpu", "google.com/tpu", 4), withDevices("gaudi", "habana.ai/gaudi", 8)];
  await drop(page, { "cluster.json": dump(...nodes, pod("web", "tpu", { cpu: 1 })) });
  await shows(() => page.locator(".total").innerText(), /^12 physical accelerators\s+2 nodes, 1 pod/);
  assert.doesNotMatch(await page.locator(".card").allInnerTexts().then(String), /GPU/);
});
