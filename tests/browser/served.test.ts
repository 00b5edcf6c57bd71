// The page of `slotwise serve`, as its server, its config and its cluster change.
import assert from "node:assert/strict";
import { utimesSync } from "node:fs";
import { after, before, type TestContext, test } from "node:test";
import type { Browser, Page } from "playwright-core";
import { A100 } from "../support/app.js";
import { drop, launch, legend, shows, withPage } from "../support/browser.js";
import { CLUSTER, CONFIG, dump, node, pod } from "../support/common.js";
import { asked } from "../support/mock-api.js";
import { kubeconfig, mockCluster, saved, startServe } from "../support/served.js";

let browser: Browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

const state = (page: Page) => async () => (await page.locator(".feeds li").allTextContents()).join("\n");
const job = pod("job", "t-1", { "nvidia.com/gpu": 3 });

async function live(context: TestContext, config = saved("master.yaml", CONFIG)) {
  const { api, server } = await mockCluster(context);
  const { url } = await startServe(context, ["--live", "--config", config], { KUBECONFIG: kubeconfig({ a: { server } }) });
  return { api, url };
}

function managers(...names: string[]): string {
  const [first, ...others] = names.map((name) => ({
    resource_manager: { type: "kubernetes", cluster_name: name, max_slots_per_pod: 4 },
    resource_pools: [{ pool_name: `of-${name}` }],
  }));
  return saved("managers.yaml", JSON.stringify({ ...first, additional_resource_managers: others }));
}

test("an open page follows an edit of the config, and a bad one keeps the last good", async (context) => {
  await withPage(browser, (await live(context)).url, async (page) => {
    await shows(() => legend(page, "a100"), A100);
    saved("master.yaml", CONFIG.replace("pool_name: t4", "pool_name: small"));
    await shows(() => legend(page, "small"), /^0 used 4 free/);
    saved("master.yaml", "resource_pools:\n\t- pool_name: a\n");
    await shows(
      () => page.getByRole("alert").innerText(),
      /config changed, but line 2 has an error. The last valid config is still in use/,
    );
    assert.match(await legend(page, "small"), /^0 used 4 free/);
    saved("master.yaml", CONFIG);
    await shows(() => legend(page, "t4"), /^0 used 4 free/);
    await shows(() => page.getByRole("alert").count(), 0);
  });
});

test("across a restart with the managers in another order, clusters go by name, in several tabs at once", async (context) => {
  const [east, west] = [await mockCluster(context), await mockCluster(context)];
  west.api.objects = [node("t-1", 6)];
  const env = { KUBECONFIG: kubeconfig({ east: { server: east.server }, west: { server: west.server } }) };
  const start = (port: string, ...names: string[]) =>
    startServe(
      context,
      ["--port", port, "--config", managers(...names), ...names.flatMap((name) => ["--context", `${name}=${name}`])],
      env,
    );
  const first = await start("0", "east", "west");
  await withPage(browser, first.url, async (page) => {
    await shows(state(page), /^east Live.*ago\nwest Live.*ago$/);
    await first.stop();
    await shows(state(page), /^east Stale.*\nwest Stale/);
    await start(new URL(first.url).port, "west", "east");
    await shows(() => page.locator(".card h2").allTextContents(), ["of-west", "of-east"]);
    await shows(state(page), /^east Live.*\nwest Live/);
    assert.match(await legend(page, "of-west"), /^0 used 6 free/);
    assert.match(await legend(page, "of-east"), /^0 used 4 free/);

    // The first tab's watches hold five of the browser's six connections, until it hears of the others.
    const tabs = [page, await page.context().newPage(), await page.context().newPage()];
    for (const tab of tabs.slice(1)) await tab.goto(first.url);
    for (const tab of tabs) await shows(state(tab), /^east Live.*ago\nwest Live.*ago$/);
    const watch = await page.waitForRequest(/pods\?watch/);
    assert.match(watch.url(), /timeoutSeconds=1&/);
    west.api.emit("ADDED", job);
    for (const tab of tabs) await shows(() => legend(tab, "of-west"), /^3 used 3 free/);
  });
});

test("a server that hangs or refuses shows as stale, with its age and any missing verb", async (context) => {
  const { api, url } = await live(context);
  await withPage(browser, url, async (page) => {
    await shows(state(page), /^Live/);
    api.isHung = true;
    await shows(state(page), /^Stale.*The numbers are from [23]\d s ago/);
    api.isHung = false;
    await shows(state(page), /^Live/);
    api.interfere = (response, url) => url.searchParams.has("watch") && asked(url) === "pods" && response.writeHead(403).end();
    const before = api.log.length;
    api.closeWatches();
    await shows(state(page), /^Forbidden.*permission to watch pods/);
    // A broken watch may hide an etcd restore, and causes one list. A refused watch causes none.
    const lists = api.log.slice(before).filter(({ url }) => asked(url) === "pods" && !url.searchParams.has("watch"));
    assert.ok(lists.length <= 1, `${lists.length} lists`);
  });
});

test("a dump that is dropped on a live page is marked as a file, and no event changes it", async (context) => {
  const { api, url } = await live(context);
  await withPage(browser, url, async (page) => {
    await shows(state(page), /^Live/);
    await drop(page, { "old.json": dump(node("t-1", 5, { model: "t4" }), pod("a", "t-1", {})) }, Date.now() - 3 * 86_400_000);
    await shows(state(page), "File old.json, saved 3 days ago");
    api.emit("ADDED", job);
    const other = await page.context().newPage();
    await other.goto(url);
    await shows(() => legend(other, "t4"), /^3 used/);
    assert.match(await legend(page, "t4"), /^0 used 5 free/);
    await page.getByRole("link", { name: "Data" }).click();
    await page.getByRole("button", { name: "Remove old.json" }).click();
    await shows(state(page), /^Live/);
    await page.getByRole("link", { name: "Pools" }).click();
    await shows(() => legend(page, "t4"), /^3 used 1 free/);
  });
});

test("a cluster that serve has from a file shows that file's age, beside a live one", async (context) => {
  const [{ server }, file] = [await mockCluster(context), saved("west.json", CLUSTER)];
  utimesSync(file, 0, Date.now() / 1000 - 5 * 3600);
  const args = ["--config", managers("east", "west"), "--context", "east=a", "--cluster", `west=${file}`];
  await withPage(browser, (await startServe(context, args, { KUBECONFIG: kubeconfig({ a: { server } }) })).url, (page) =>
    shows(state(page), /^west Snapshot .*saved 5 h ago\neast Live/),
  );
});
