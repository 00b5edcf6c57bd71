// A faulty proxy between a real API server and both `slotwise serve` and the page. `SEED` changes the faults.
import assert from "node:assert/strict";
import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { init, Site } from "slotwise";
import { random } from "../../tools/bench/generate.js";
import { drop, launch, onPath, serve, withPage } from "../support/browser.js";
import { CONFIG, node, pod, start, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";
import { kubeconfig, saved, startServe } from "../support/served.js";

type Fault = "cut" | "hang" | 410 | 429 | 503;

class FaultyProxy {
  /** For each request for nodes or pods. */
  choose: () => Fault | undefined = () => undefined;
  readonly met = new Set<Fault>();
  readonly #open = new Map<ServerResponse, IncomingMessage | undefined>();

  constructor(readonly upstream: string) {}

  answer(response: ServerResponse, url: URL): void {
    const isNeeded = /\/(nodes|pods)$/.test(url.pathname);
    const fault = isNeeded ? this.choose() : undefined;
    if (isNeeded)
      this.#open.set(
        response.on("close", () => this.#open.delete(response)),
        undefined,
      );
    if (fault) this.met.add(fault);
    const status = { kind: "Status", code: fault, message: "made up" };
    if (fault === "cut") response.writeHead(200).write('{"type":"ADDED","obj', () => response.destroy());
    else if (fault === 410 && url.searchParams.has("watch")) response.end(`${JSON.stringify({ type: "ERROR", object: status })}\n`);
    else if (typeof fault === "number") response.writeHead(fault, { "retry-after": "1" }).end(JSON.stringify(status));
    else if (!fault) this.#pass(response, url);
  }

  #pass(response: ServerResponse, url: URL): void {
    const asking = request(this.upstream + url.pathname + url.search, (answer) => {
      if (this.#open.has(response)) this.#open.set(response, answer);
      response.writeHead(answer.statusCode ?? 500, { "content-type": "application/json" }).flushHeaders();
      answer.pipe(response);
    });
    asking.on("error", () => response.destroy()).end();
    response.on("close", () => asking.destroy());
  }

  /** Open connections stay open, and pass nothing more. */
  freeze(): void {
    for (const answer of this.#open.values()) answer?.unpipe();
  }

  cut(): void {
    for (const response of this.#open.keys()) response.destroy();
  }
}

/** Its state and the counts of the pool t4, at one moment. */
const look = (page: Page): Promise<string[]> =>
  page.evaluate(`[document.querySelector(".feeds .badge")?.textContent,
    [...document.querySelectorAll(".card")[1]?.querySelectorAll(".legend li") ?? []].map((each) => each.textContent).join(" ")]`);

test("after any fault, both equal a fresh load, and neither says Live before that", { skip }, async (context) => {
  const [plane, browser] = await Promise.all([ControlPlane.start(false), launch(), init()]);
  const kubectl = await start(onPath("kubectl") ?? "", ["--kubeconfig", plane.kubeconfig, "proxy", "--port", "0"]);
  const proxy = new FaultyProxy(kubectl.url);
  const host = await serve("dist", (_, response, url) => url.pathname.startsWith("/api") && (proxy.answer(response, url) ?? true));
  context.after(() => Promise.all([browser.close(), kubectl.stop(), host.close(), plane.stop()]));
  const args = ["--live", "--config", saved("master.yaml", CONFIG)];
  const served = await startServe(context, args, { KUBECONFIG: kubeconfig({ a: { server: host.url } }) });
  const below = random(Number(process.env.SEED ?? 1));

  async function change(round: number): Promise<void> {
    await plane.create(node(`t-${round}`, 4 + below(4), { model: "t4" }));
    await plane.create(pod(`job-${round}`, `t-${round}`, { "nvidia.com/gpu": 1 + below(4) }));
    if (round > 0 && below(2)) await plane.call("DELETE", `/api/v1/namespaces/default/pods/job-${round - 1}?gracePeriodSeconds=0`);
    if (round > 0 && below(2)) await plane.call("PATCH", `/api/v1/nodes/t-${round - 1}`, { spec: { unschedulable: true } });
  }

  async function freshLoad(): Promise<string> {
    const site = new Site();
    site.loadConfig(CONFIG);
    site.loadCluster(await plane.dump());
    const { used, free, stranded, offline } = site.counts()[1] ?? {};
    return `${used} used ${free} free ${stranded} stranded ${offline} offline`;
  }

  const onceItSays = (page: Page, state: string): Promise<string> =>
    until(async () => {
      const [said, counts] = await look(page);
      assert.equal(said, state);
      return counts;
    }, 120);

  await change(0);
  await withPage(browser, served.url, (ofServe) =>
    withPage(browser, `${host.url}/#/data`, async (direct) => {
      await drop(direct, { "master.yaml": CONFIG });
      await direct.getByText("Loaded now: 3 pools").waitFor();
      await direct.getByLabel("URL of a Kubernetes API").fill("/");
      await direct.getByRole("button", { name: "Follow" }).click();
      await direct.getByRole("link", { name: "Pools" }).click();
      const both = (state: string): Promise<string[]> => Promise.all([ofServe, direct].map((page) => onceItSays(page, state)));
      await both("Live");

      for (const [round, outage] of ([503, "cut", "hang", 429] as const).entries()) {
        proxy.choose = () => outage;
        if (outage === "hang") proxy.freeze();
        else proxy.cut();
        await both("Stale");
        await change(round + 1);
        const expected = await freshLoad();
        const aftermath: Fault[] = [410, ...Array.from({ length: 4 }, () => (["cut", 410, 429, 503] as const)[below(4)])];
        proxy.choose = () => aftermath.shift();
        proxy.cut();
        assert.deepEqual(await both("Live"), [expected, expected], `after ${outage}`);
      }
      assert.equal(proxy.met.size, 5);
    }),
  );
});
