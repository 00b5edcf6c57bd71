// Outages and etcd restores of a real control plane, seen by a host page through `slotwise serve` and by one that watches directly.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import type { Browser, Page } from "playwright-core";
import { launch, onPath, withPage } from "../support/browser.js";
import { CLI, CONFIG, experiment, type Json, node, pod, type Running, start, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";
import { embedGate, gate, HOST_PAGE } from "../support/gate.js";
import { quota } from "../support/mock-api.js";
import { saved } from "../support/served.js";

const value = experiment("resource_pool: t4, slots_per_trial: 2");

describe("a real control plane that goes away", { skip }, () => {
  let plane: ControlPlane;
  let browser: Browser;
  let served: Running;
  let proxy: Running;

  before(async () => {
    [plane, browser] = await Promise.all([ControlPlane.start(false), launch()]);
    await plane.create(node("t-1", 4, { model: "t4" }));
    await plane.create(pod("in-the-backup", "t-1", { "nvidia.com/gpu": 1 }));
    await plane.backUp();
    const args = ["serve", "--port", "0", "--config", saved("master.yaml", CONFIG), "--context", "test"];
    served = await start(CLI, args, { KUBECONFIG: plane.kubeconfig });
    proxy = await start(onPath("kubectl") ?? "", ["--kubeconfig", plane.kubeconfig, "proxy", "--port", "0", "--www", "dist"]);
  });
  after(async () => {
    await Promise.all([browser?.close(), served?.stop(), proxy?.stop()]);
    plane?.stop();
  });

  function withBoth(use: (pages: [ofServe: Page, direct: Page]) => Promise<void>): Promise<void> {
    return withPage(browser, `${served.url}/healthz`, (ofServe) =>
      withPage(browser, `${proxy.url}/healthz`, async (direct) => {
        await Promise.all([ofServe.setContent(HOST_PAGE), direct.setContent(HOST_PAGE)]);
        for (const [page, inputs, script] of [
          [ofServe, { configUrl: "/config.yaml", apiUrl: "/clusters/default" }, "/elements.js"],
          [direct, { config: CONFIG, apiUrl: "/" }, "/static/elements.js"],
        ] as const) {
          await embedGate(page, { value }, script);
          await page.evaluate(`validator.source = pools.source = new slotwise.SlotwiseSource(${JSON.stringify(inputs)}); 0`);
        }
        await use([ofServe, direct]);
      }),
    );
  }

  const bothShow = (pages: Page[], expected: string): Promise<void> =>
    until(async () => assert.deepEqual(await Promise.all(pages.map(gate)), [expected, expected]));

  const version = async (): Promise<number> => Number((await plane.call("GET", "/api/v1/pods")).metadata.resourceVersion);

  async function advancePast(goal: number): Promise<void> {
    while ((await version()) <= goal)
      await plane.call("PATCH", "/api/v1/namespaces/default", { metadata: { labels: { a: crypto.randomUUID() } } });
  }

  /** Changes nodes, pods and an optional kind, so that the task can never start. */
  async function leaveTheBackupBehind(): Promise<void> {
    await advancePast((await version()) + 200);
    await plane.call("DELETE", "/api/v1/namespaces/default/pods/in-the-backup?gracePeriodSeconds=0");
    await plane.create(node("lost", 8, { model: "t4" }));
    await plane.create(pod("lost", "t-1", { "nvidia.com/gpu": 3 }));
    const { status, ...object } = quota(1);
    await plane.create(object);
    await plane.call("PATCH", "/api/v1/namespaces/default/resourcequotas/gpus/status", { status });
  }

  /** Waits for `live`, and checks every answer that has said `live` since the outage began. */
  async function expectTheBackup(pages: Page[]): Promise<void> {
    await bothShow(pages, "fits live open");
    for (const page of pages) {
      const live = (events: string): Promise<Json[]> =>
        page.evaluate(
          `${events}.slice(${events}.findIndex((each) => each.source.state === "stale")).filter((each) => each.source.state === "live")`,
        );
      await until(async () => assert.notDeepEqual(await live("counts"), []));
      for (const { pools } of await live("counts"))
        assert.deepEqual(pools[1].slots, { total: 4, used: 1, free: 3, stranded: 0, offline: 0 });
      for (const { verdict } of await live("reports")) assert.equal(verdict, "fits");
    }
    const { items } = await (await fetch(`${served.url}/clusters/default/api/v1/pods`)).json();
    assert.deepEqual(
      items.map((item: Json) => item.metadata.name),
      ["in-the-backup"],
    );
  }

  async function untilBothHaveTheChanges(pages: Page[]): Promise<void> {
    await leaveTheBackupBehind();
    await bothShow(pages, "never live closed");
    for (const page of pages) {
      await until(async () =>
        assert.deepEqual(await page.evaluate("[counts.at(-1).pools[1].slots.total, counts.at(-1).pools[1].slots.used]"), [12, 3]),
      );
      await page.evaluate("reports.length = counts.length = 0");
    }
  }

  test("a restore to a lower resourceVersion equals a fresh load", () =>
    withBoth(async (pages) => {
      await untilBothHaveTheChanges(pages);
      const seen = await version();
      await plane.restore();
      await expectTheBackup(pages);
      assert.ok((await version()) < seen);
    }));

  test("so does a restore whose resourceVersion has passed the watchers' before they connect again", () =>
    withBoth(async (pages) => {
      await untilBothHaveTheChanges(pages);
      const seen = await version();
      assert.ok(served.pid);
      await plane.stopApiServer();
      await bothShow(pages, "never stale closed");
      process.kill(served.pid, "SIGSTOP");
      try {
        await pages[1].context().setOffline(true);
        await plane.restore();
        await advancePast(seen);
      } finally {
        process.kill(served.pid, "SIGCONT");
      }
      await pages[1].context().setOffline(false);
      await expectTheBackup(pages);
    }));

  test("after an outage of over a minute every kind is current again, and the gate opens", (context) =>
    withBoth(async (pages) => {
      await bothShow(pages, "fits live open");
      await plane.stopApiServer();
      await bothShow(pages, "fits stale closed");
      await setTimeout(75_000);
      await bothShow(pages, "fits stale closed");
      await plane.startApiServer();
      const returnedAt = Date.now();
      await bothShow(pages, "fits live open");
      context.diagnostic(`Both gates opened ${Date.now() - returnedAt} ms after the API server was ready.`);
      await leaveTheBackupBehind();
      await bothShow(pages, "never live closed");
    }));
});
