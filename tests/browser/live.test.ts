// The list and watch protocol, against a mock. tests/kubernetes/live.test.ts has the real server.
import assert from "node:assert/strict";
import type { ServerResponse } from "node:http";
import type { Page } from "playwright-core";
import { A100, open, pageTests } from "../support/app.js";
import { drop, legend, shows, verdict, violations } from "../support/browser.js";
import { CLUSTER, CONFIG, experiment, node, pod } from "../support/common.js";
import { asked, MockApi, quota } from "../support/mock-api.js";

let apis: MockApi[] = [];
const test = pageTests((_, response, url) => {
  if (url.pathname === "/host")
    return response.writeHead(200, { "content-type": "text/html" }).end('<script type="module" src="elements.js"></script>');
  return apis[Number(/^\/k(\d)\//.exec(url.pathname)?.[1])]?.answer(response, url);
});

function mocks(count: number): MockApi[] {
  apis = Array.from({ length: count }, () => Object.assign(new MockApi(), { objects: JSON.parse(CLUSTER).items }));
  return apis;
}

async function follow(page: Page, properties: object = { config: CONFIG, apiUrl: "/k0" }): Promise<void> {
  await page.evaluate((all) => document.body.append(Object.assign(document.createElement("slotwise-pools"), all)), properties);
}

const state = (page: Page) => async () => (await page.locator(".feeds li").allTextContents()).join("\n");
const t4 = (page: Page, used: number, free: number, name = "t4") =>
  shows(() => legend(page, name), `${used} used ${free} free 0 stranded 0 offline`);
const gaps = (page: Page) => () => page.locator(".gaps").textContent();
const job = pod("job", "t-1", { "nvidia.com/gpu": 3 });

test("it reads pages, follows events, and resumes a closed watch from its bookmark", "/host", async (page) => {
  const [api] = mocks(1);
  await follow(page);
  await shows(() => legend(page, "a100"), A100);
  await shows(state(page), /^Live/);
  api.emit("ADDED", job);
  await t4(page, 3, 1);
  await shows(async () => api.isWatched("nodes", "pods"), true);
  // A watch that ends at once, and has sent nothing, counts as an outage.
  api.emit("BOOKMARK", { kind: "Node" });
  const bookmark = api.emit("BOOKMARK", { kind: "Pod" });
  api.closeWatches();
  await shows(async () => api.log.findLast(({ url }) => url.pathname.endsWith("pods"))?.url.searchParams.get("resourceVersion"), bookmark);
  api.emit("DELETED", job);
  await t4(page, 0, 4);
  assert.equal(api.log.filter(({ url }) => url.pathname.endsWith("pods") && !url.searchParams.has("watch")).length, 1);

  await page.locator("slotwise-pools").evaluate((element) => element.remove());
  await shows(async () => api.watches.size, 0);
});

test("after 410 Gone the new list is swapped in whole", "/host", async (page) => {
  const [api] = mocks(1);
  await follow(page);
  await shows(async () => api.isWatched("nodes", "pods"), true);
  let held: [ServerResponse, URL] | undefined;
  api.objects = [1, 2, 3].map((number) => node(`new-${number}`, 2, { model: "t4" }));
  api.interfere = (response, url) => {
    held ??= asked(url) === "nodes" && url.searchParams.has("continue") ? [response, url] : undefined;
    return held?.[0] === response;
  };
  api.emit("ERROR", { kind: "Node", status: { kind: "Status", code: 410, message: "too old resource version" } });
  await shows(async () => Boolean(held), true);
  await shows(state(page), /^Stale/);
  await t4(page, 0, 4);
  api.interfere = () => false;
  api.answer(...(held as [ServerResponse, URL]));
  await t4(page, 0, 6);
  await shows(state(page), /^Live/);
});

test("it waits as long as a 429 asks", "/host", async (page) => {
  const [api] = mocks(1);
  api.interfere = (response) => api.log.length === 1 && response.writeHead(429, { "retry-after": "2" }).end();
  await follow(page);
  await shows(state(page), /429/);
  await shows(() => legend(page, "a100"), A100);
  const [refused, next] = api.log.filter(({ url }) => url.pathname === api.log[0].url.pathname);
  assert.ok(next.at - refused.at >= 1990);
});

test("five clusters stay live on one host, beside one that is forbidden and one that is down", "/host", async (page) => {
  const all = mocks(7);
  all[5].interfere = (response, url) => url.pathname.endsWith("pods") && response.writeHead(403).end();
  all[6].interfere = (response) => response.writeHead(502).end();
  const [first, ...others] = all.map((_, at) => ({
    resource_manager: { type: "kubernetes", cluster_name: `m${at}`, max_slots_per_pod: 4 },
    resource_pools: [{ pool_name: `pool-${at}` }],
  }));
  await follow(page, {
    config: JSON.stringify({ ...first, additional_resource_managers: others }),
    apiUrl: all.map((_, at) => `m${at}=/k${at}`).join(" "),
  });
  await shows(state(page), /^(m\d Live.*\n){5}m5 Forbidden.*permission to list pods.*\nm6 Unreachable.*502/);
  for (const type of ["ADDED", "DELETED"]) {
    for (const api of all) api.emit(type, job);
    for (const at of [0, 1, 2, 3, 4]) await t4(page, type === "ADDED" ? 3 : 0, type === "ADDED" ? 1 : 4, `pool-${at}`);
  }
  await shows(state(page), /^(m\d Live heard from \d+ s ago\n){5}/);
  for (const api of all) api.emit("ADDED", quota(1));
  await shows(() => page.locator(".remark .badge").allTextContents(), Array(5).fill("Limited to 1"));
  assert.equal(await gaps(page)(), "");
  assert.match(await page.locator(".card", { hasText: "pool-5" }).innerText(), /usage unknown/);
  assert.equal(await page.evaluate(async () => (await fetch("/page.css")).status), 200);
});

async function validate(page: Page): Promise<() => Promise<string[]>> {
  const heard = await page.evaluateHandle(
    (all) => {
      const verdicts: string[] = [];
      addEventListener("slotwise-report", (event) => verdicts.push((event as CustomEvent).detail.verdict));
      document.body.append(Object.assign(document.createElement("slotwise-validator"), all));
      return verdicts;
    },
    { config: CONFIG, apiUrl: "/k0", editor: "none", value: experiment("slots_per_trial: 2") },
  );
  return () => heard.jsonValue();
}

test("no verdict is green before the last kind has come, and a quota then follows its events", "/host", async (page) => {
  const [api] = mocks(1);
  api.objects.push(quota(1));
  let held: [ServerResponse, URL] | undefined;
  api.interfere = (response, url) => {
    held ??= asked(url) === "resourcequotas" ? [response, url] : undefined;
    return held?.[0] === response;
  };
  const heard = await validate(page);
  await shows(state(page), /^Live.*still listing/);
  await shows(() => verdict(page), /^Valid.*still loading/);
  await shows(async () => Boolean(held), true);
  api.interfere = () => false;
  api.answer(...(held as [ServerResponse, URL]));
  await shows(() => verdict(page), /^Never.*quota/);
  assert.ok(!(await heard()).includes("fits"));
  api.emit("MODIFIED", quota(4));
  await shows(() => verdict(page), /^Fits/);
  assert.equal((await heard()).at(-1), "fits");
});

test("each report and each pool says whether its cluster is loading, live or stale", "/host", async (page) => {
  const [api] = mocks(1);
  api.interfere = (response) => response.writeHead(503).end();
  await page.evaluate(`window.states = [];
    addEventListener("slotwise-report", ({ detail }) => states.push(detail.verdict + " " + detail.source.state));
    addEventListener("slotwise-pools", ({ detail }) => { window.source = detail.pools[0].source; })`);
  await Promise.all([validate(page), follow(page)]);
  const last = () => page.evaluate("states.at(-1)");
  await shows(last, "valid failed");
  api.interfere = () => false;
  await shows(last, "fits live");
  api.interfere = (response) => response.writeHead(429).end();
  api.closeWatches();
  await shows(last, "fits stale");
  await page.getByText("The verdict may be out of date").waitFor();
  await shows(() => page.evaluate("[source.state, source.asOf <= Date.now(), /429/.test(source.reason)]"), ["stale", true, true]);
  const states: string[] = await page.evaluate("states");
  assert.ok(states.includes("valid loading") && !states.includes("valid live") && !states.includes("fits loading"), String(states));
});

test("the reason is that of the nodes and pods, though another kind failed before them", "/host", async (page) => {
  const [api] = mocks(1);
  await page.evaluate(`addEventListener("slotwise-pools", ({ detail }) => { window.reason = detail.source.reason; })`);
  const reason = () => page.evaluate("window.reason");
  await follow(page);
  await shows(state(page), /^Live heard from \d+ s ago$/);
  api.interfere = (response, url) => asked(url) === "resourcequotas" && response.writeHead(500).end();
  api.closeWatches();
  await shows(reason, /500/);
  api.emit("MODIFIED", node("t-1", 4));
  api.emit("ADDED", job);
  api.interfere = (response, url) => response.writeHead(asked(url) === "resourcequotas" ? 500 : 429).end();
  api.closeWatches();
  await shows(state(page), /429/);
  await shows(reason, /429/);
});

for (const [status, said] of [
  [403, /^Not checked, because Slotwise has no permission to list and watch: resourcequotas, .*, configmaps\.$/],
  [404, /^Not checked, because the server does not have: resourcequotas, .*, resourceclaimtemplates, jobs, .*, configmaps\.$/],
  [500, /^Not checked, because the server failed to list: resourcequotas, .*, configmaps\.$/],
] as const) {
  test(`a proxy that answers ${status} for all but three kinds stays live, and the rest are named once`, "/host", async (page) => {
    const [api] = mocks(1);
    api.interfere = (response, url) => !/^(nodes|pods|namespaces)$/.test(asked(url)) && response.writeHead(status).end();
    await follow(page);
    await shows(gaps(page), said);
    await shows(state(page), /^Live heard from \d+ s ago$/);
    api.emit("ADDED", job);
    await t4(page, 3, 1);
    assert.equal(await page.getByText(/resourcequotas/).count(), 1);
    assert.equal(await page.locator(".failing").count(), 0);
    if (status !== 500) assert.equal(api.log.filter(({ url }) => asked(url) === "resourcequotas").length, 1);
    assert.deepEqual(
      (await violations(page)).filter((found) => found.includes("gaps") && !found.startsWith("region")),
      [],
    );
  });
}

test("a kind that can no longer be watched is named as out of date, until it can", "/host", async (page) => {
  const [api] = mocks(1);
  await follow(page);
  await shows(state(page), /^Live heard from \d+ s ago$/);
  assert.equal(await gaps(page)(), "");
  api.interfere = (response, url) => asked(url) === "resourcequotas" && response.writeHead(403).end();
  await shows(gaps(page), /^Out of date.*: resourcequotas\./);
  api.interfere = () => false;
  await shows(gaps(page), "");
});

test("missing add-ons are named only in the Data view", "/#/data", async (page) => {
  mocks(1);
  await drop(page, { "master.yaml": CONFIG });
  await page.getByText("Loaded now: 3 pools").waitFor();
  await page.getByLabel("URL of a Kubernetes API").fill("/k0");
  await page.getByRole("button", { name: "Follow" }).click();
  await shows(gaps(page), /^Optional add-ons not found: nodepools, .*, workloads\.$/);
  await open(page, "Pools");
  await shows(gaps(page), "");
});

test("a refusal by serve is understood by its reason, whatever its message says", "/host", async (page) => {
  const [api] = mocks(1);
  const refusal = JSON.stringify({ kind: "Status", reason: "SlotwiseWatchForbidden", message: "Nein." });
  api.interfere = (response, url) => asked(url) === "pods" && response.writeHead(403).end(refusal);
  await follow(page);
  await shows(state(page), /^Forbidden.*permission to watch pods/);
});
