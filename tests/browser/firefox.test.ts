// The main paths in Firefox, over WebDriver BiDi.
import { after, before, describe, type TestContext, test } from "node:test";
import puppeteer, { type Browser, type Page } from "puppeteer-core";
import { STORED } from "../support/app.js";
import { dropScript, onPath, serve, shows } from "../support/browser.js";
import { CLUSTER, CONFIG, experiment, pod } from "../support/common.js";
import { MockApi, quota } from "../support/mock-api.js";
import { kubeconfig, mockCluster, startServe } from "../support/served.js";

const executablePath = process.env.FIREFOX ?? onPath("firefox", "firefox-esr");
const skip = !executablePath && !process.env.CI && "NOT RUN: firefox must be on PATH, or named by FIREFOX";
const HOST =
  '<!doctype html><script type="module" src="elements.js"></script><slotwise-pools></slotwise-pools><slotwise-validator></slotwise-validator>';
const job = pod("job", "t-1", { "nvidia.com/gpu": 3 });

/** The text of all that match, also inside the elements. */
const text = (page: Page, selector: string) => () =>
  page.evaluate(`[document, ...[...document.querySelectorAll("slotwise-pools, slotwise-validator")].map((each) => each.shadowRoot)]
    .flatMap((root) => [...(root?.querySelectorAll(${JSON.stringify(selector)}) ?? [])]).map((each) => each.textContent).join(" ")`);

describe("Firefox", { skip }, () => {
  const api = Object.assign(new MockApi(), { objects: JSON.parse(CLUSTER).items });
  let browser: Browser;
  let server: { url: string; close(): void };
  before(async () => {
    browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
    server = await serve("dist", (_, response, url) => {
      if (url.pathname === "/host") return response.writeHead(200, { "content-type": "text/html" }).end(HOST);
      return url.pathname.startsWith("/k/") && api.answer(response, url);
    });
  });
  after(() => Promise.all([browser?.close(), server?.close()]));

  async function visit(context: TestContext, url: string): Promise<Page> {
    const page = await browser.newPage();
    context.after(() => page.close());
    await page.goto(url);
    return page;
  }

  test("a dropped site is counted, outlasts a reload, and judges what is typed", async (context) => {
    const page = await visit(context, server.url);
    await shows(text(page, ".banner:not([hidden])"), /made up/);
    await page.evaluate(dropScript({ "master.yaml": CONFIG, "cluster.json": CLUSTER }));
    await shows(text(page, ".card .legend li"), /^14 used 2 free/);
    await shows(() => page.evaluate(STORED), /cluster.json/);
    await page.reload();
    await shows(text(page, ".card .legend li"), /^14 used 2 free/);
    await page.locator('nav a[href="#/validator"]').click();
    await page.locator(".cm-content").click();
    await page.keyboard.type("resources: {slots: 8}");
    await shows(text(page, ".verdict"), /^Waits/);
  });

  test("the page of serve is live, and follows an event", async (context) => {
    const cluster = await mockCluster(context);
    const env = { KUBECONFIG: kubeconfig({ a: { server: cluster.server } }) };
    const page = await visit(context, (await startServe(context, ["--live", "--config", "examples/site/master.yaml"], env)).url);
    await shows(text(page, ".feeds"), /^Live heard from \d+ s ago$/);
    cluster.api.emit("ADDED", job);
    await shows(text(page, ".card .legend li"), / 3 used 1 free/);
  });

  test("the elements stay live on a quiet API, whose watches send no byte", async (context) => {
    const page = await visit(context, `${server.url}/host`);
    await page.evaluate(`import("/elements.js").then(({ SlotwiseSource }) => {
      window.states = [];
      addEventListener("slotwise-report", ({ detail }) => states.at(-1) === detail.source.state || states.push(detail.source.state));
      const source = new SlotwiseSource(${JSON.stringify({ config: CONFIG, apiUrl: "/k" })});
      for (const each of document.body.children) Object.assign(each, { source, value: ${JSON.stringify(experiment("resource_pool: t4, slots_per_trial: 2"))} });
    })`);
    await shows(text(page, ".verdict"), /^Fits/);
    // Two whole watches are longer than any evidence lasts.
    await shows(
      async () => api.log.filter(({ url }) => url.pathname.endsWith("/nodes") && url.searchParams.has("watch")).length >= 3,
      true,
    );
    api.emit("ADDED", job);
    await shows(text(page, ".verdict"), /^Waits/);
    api.emit("ADDED", quota(1));
    await shows(text(page, ".verdict"), /^Never/);
    await shows(() => page.evaluate("states.join()"), /^(loading,)?live$/);
  });
});
