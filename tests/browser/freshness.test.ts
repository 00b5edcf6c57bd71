// Every answer of an element says truly whether it is current.
import assert from "node:assert/strict";
import { after, before, type TestContext, test } from "node:test";
import type { Browser, Page } from "playwright-core";
import { launch, legend, serve, shows, withPage, write } from "../support/browser.js";
import { CLUSTER, CONFIG, experiment, node, pod } from "../support/common.js";
import { embedGate, gate, gateShows, HOST_PAGE } from "../support/gate.js";
import { asked, MockApi, quota } from "../support/mock-api.js";
import { kubeconfig, mockCluster, saved, startServe } from "../support/served.js";

let browser: Browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

const value = experiment("resource_pool: t4, slots_per_trial: 2");
const FROM_URLS = { value, configUrl: "/master.yaml", clusterUrl: "/cluster.json" };
const FROM_DATA = { value, config: CONFIG, cluster: CLUSTER };
const RENAMED = CONFIG.replace("pool_name: t4", "pool_name: small");
const job = pod("job", "t-1", { "nvidia.com/gpu": 3 });

const note = (page: Page) => () => page.locator("#note").innerText();
const status = (page: Page) => () => page.locator("slotwise-pools .feeds").innerText();
const stateOfPools = (page: Page) => () => page.evaluate("counts.at(-1)?.source.state");

interface Host {
  files: Record<string, string>;
  api: MockApi;
  /** Answers the requests whose URL has `?slow`. */
  release(): void;
}

/** Opens a host page with the gate. Its server has files, and a Kubernetes API at /k8s. */
async function withHost(context: TestContext, inputs: object, use: (page: Page, host: Host) => Promise<void>, csp?: string): Promise<void> {
  const files: Host["files"] = { "/master.yaml": CONFIG, "/cluster.json": CLUSTER };
  const api = Object.assign(new MockApi(), { objects: JSON.parse(CLUSTER).items });
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const server = await serve("dist", (_, response, url) => {
    if (url.pathname === "/")
      return response.writeHead(200, { "content-type": "text/html", ...(csp && { "content-security-policy": csp }) }).end(HOST_PAGE);
    if (url.pathname.startsWith("/k8s/")) return api.answer(response, url);
    if (url.searchParams.has("slow")) return released.then(() => response.end(files[url.pathname]));
    return url.pathname in files && response.end(files[url.pathname]);
  });
  context.after(server.close);
  await withPage(browser, server.url, async (page) => {
    await embedGate(page, inputs);
    await use(page, { files, api, release });
  });
}

for (const [input, change] of [
  ["cluster-url", 'setAttribute("cluster-url", "/cluster.json?slow")'],
  ["config-url", 'setAttribute("config-url", "/master.yaml?slow")'],
  ["source", 'source = new slotwise.SlotwiseSource({ configUrl: "/master.yaml", clusterUrl: "/cluster.json?slow" })'],
]) {
  test(`a new ${input} that is slow to load closes the gate before the user can act`, (context) =>
    withHost(context, FROM_URLS, async (page, host) => {
      await gateShows(page, "fits file open");
      await shows(stateOfPools(page), "file");
      const isClosed = await page.evaluate(
        `validator.${change}; pools.${change}; new Promise((go) => setTimeout(() => go(submit.disabled)))`,
      );
      assert.equal(isClosed, true);
      assert.deepEqual([await gate(page), await stateOfPools(page)()], ["valid loading closed", "loading"]);
      assert.equal(await page.evaluate("validator.report.source.state"), "loading");
      await page.evaluate('validator.value = "a: ["');
      host.release();
      await gateShows(page, "invalid file closed");
      await shows(stateOfPools(page), "file");
    }));
}

test("an input that is changed and changed back leaves nothing loading", (context) =>
  withHost(context, FROM_URLS, async (page) => {
    await gateShows(page, "fits file open");
    await shows(stateOfPools(page), "file");
    await page.evaluate('for (const each of [validator, pools]) for (const url of ["/other.json", "/cluster.json"]) each.clusterUrl = url');
    await gateShows(page, "fits file open");
    await shows(stateOfPools(page), "file");
  }));

test("a policy that stops answering closes the gate", (context) =>
  withHost(context, FROM_DATA, async (page) => {
    await gateShows(page, "fits file open");
    await page.workers()[0].evaluate('self.onmessage = () => self.postMessage({ error: "out of memory" }); 0');
    await page.evaluate('validator.value = "a: ["');
    await gateShows(page, "valid failed closed");
    assert.match(await note(page)(), /Slotwise has stopped/);
  }));

test("elements follow an edit of serve's config", async (context) => {
  const [{ server }, config] = [await mockCluster(context), saved("master.yaml", CONFIG)];
  const { url } = await startServe(context, ["--live", "--config", config], { KUBECONFIG: kubeconfig({ a: { server } }) });
  await withPage(browser, `${url}/healthz`, async (page) => {
    await page.setContent(HOST_PAGE);
    await embedGate(page, { value, configUrl: "/config.yaml", apiUrl: "/clusters/default" });
    await gateShows(page, "fits live open");
    saved("master.yaml", RENAMED);
    await gateShows(page, "invalid live closed");
    await shows(() => legend(page, "small"), /^0 used 4 free/);
    saved("master.yaml", CONFIG);
    await gateShows(page, "fits live open");
  });
});

test("beside a live cluster any config is followed, and is stale while it is missing or broken", (context) =>
  withHost(context, { value, configUrl: "/master.yaml", apiUrl: "/k8s" }, async (page, { files }) => {
    await gateShows(page, "fits live open");
    delete files["/master.yaml"];
    await shows(note(page), /config was not loaded.*404/);
    files["/master.yaml"] = "a: [";
    await shows(note(page), /config was not loaded.*has an error/);
    assert.equal(await gate(page), "fits stale closed");
    files["/master.yaml"] = RENAMED;
    await gateShows(page, "invalid live closed");
  }));

for (const inputs of [{ clusterUrl: "defualt=/cluster.json" }, { apiUrl: "defualt=/k8s" }]) {
  test(`a mistyped manager in ${Object.keys(inputs)} is named`, (context) =>
    withHost(context, { value, config: CONFIG, ...inputs }, async (page) => {
      await gateShows(page, "valid failed closed");
      await shows(note(page), /no cluster is loaded for manager `default`.*no manager named `defualt`/);
      await shows(status(page), /Not used The config has no manager named defualt, only default\./);
      await shows(stateOfPools(page), "failed");
    }));
}

const apply = (page: Page, event: object) => page.evaluate(`validator.applyEvent(${JSON.stringify(event)})`);

test("a 410 from the host is stale until the host gives the whole cluster again", (context) =>
  withHost(context, FROM_DATA, async (page) => {
    await gateShows(page, "fits file open");
    await apply(page, { type: "ERROR", object: { kind: "Status", code: 410, message: "too old resource version" } });
    await gateShows(page, "fits stale closed");
    assert.match(await note(page)(), /410/);
    await apply(page, { type: "ADDED", object: job });
    await gateShows(page, "waits stale closed");
    await page.evaluate(`validator.cluster = ${CLUSTER}`);
    await gateShows(page, "fits file open");
  }));

test("another error from the host is stale until its watch resumes", (context) =>
  withHost(context, FROM_DATA, async (page) => {
    await gateShows(page, "fits file open");
    await apply(page, { type: "ERROR", object: { kind: "Status", code: 500 } });
    await gateShows(page, "fits stale closed");
    await apply(page, { type: "BOOKMARK", object: { kind: "Pod", metadata: { resourceVersion: "7" } } });
    await gateShows(page, "fits file open");
  }));

test("the numbers that stay after a refused cluster are stale", (context) =>
  withHost(context, FROM_DATA, async (page) => {
    await gateShows(page, "fits file open");
    await page.evaluate(`validator.cluster = ${JSON.stringify(CLUSTER.slice(0, 900))}`);
    await gateShows(page, "fits stale closed");
    await page.evaluate(`validator.cluster = ${CLUSTER}`);
    await gateShows(page, "fits file open");
  }));

test("objects and events that are pushed before or during a move are kept", (context) =>
  withHost(context, FROM_DATA, async (page) => {
    await shows(() => legend(page, "t4"), /^0 used 4 free/);
    const move = (before: string, during: string) =>
      page.evaluate(`(async () => {
        const pause = () => new Promise((go) => setTimeout(go, 50));
        ${before}; pools.remove(); await pause(); ${during}; await pause(); document.body.prepend(pools);
      })()`);
    const push = (name: string): string => `pools.push(${JSON.stringify(node(name, 2, { model: "t4" }))})`;
    await move("", push("t-8"));
    await shows(() => legend(page, "t4"), /^0 used 6 free/);
    await move(push("t-9"), `pools.applyEvent(${JSON.stringify({ type: "ADDED", object: job })})`);
    await shows(() => legend(page, "t4"), /^3 used 5 free/);
  }));

test("one broken watch has every kind listed again, and nothing is live before that", (context) =>
  withHost(context, { value, config: CONFIG, apiUrl: "/k8s" }, async (page, { api }) => {
    await page.evaluate("pools.remove()");
    await gateShows(page, "fits live open");
    await shows(async () => api.isWatched("pods"), true);
    await page.evaluate("reports.length = 0");
    api.objects.push(quota(1));
    api.breakWatches("pods");
    await gateShows(page, "never live closed");
    assert.deepEqual(await page.evaluate("reports.filter((each) => each.source.state === 'live' && each.verdict !== 'never')"), []);
  }));

test("a page of a serve that cannot reach its cluster says what it waits for, and asks for no dump", async (context) => {
  const { api, server } = await mockCluster(context);
  api.interfere = (response) => response.destroy();
  const args = ["--live", "--config", saved("master.yaml", CONFIG)];
  const { url } = await startServe(context, args, { KUBECONFIG: kubeconfig({ a: { server } }) });
  await withPage(browser, url, async (page) => {
    await shows(
      () => page.locator(".feeds").innerText(),
      "Unreachable Waiting for the cluster's nodes and pods. slotwise serve cannot reach the API server, and its log says why. Retrying.",
    );
    await page.locator(".card").first().waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /kubectl/);
    assert.deepEqual([...new Set(api.log.map(({ url }) => asked(url)))].sort(), ["nodes", "pods"]);
    await page.getByRole("link", { name: "Validator" }).click();
    await write(page, value);
    await page.locator(".verdict").waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /kubectl|[Ll]oad a|dump/);
    api.interfere = () => false;
    await shows(() => page.locator(".verdict").innerText(), /^Fits/);
  });
});

test("a host that requires Trusted Types is told the cause and the iframe", (context) =>
  withHost(
    context,
    FROM_DATA,
    async (page) => {
      for (const element of ["slotwise-pools", "slotwise-validator"])
        await shows(() => page.locator(element).getByRole("alert").innerText(), /requires Trusted Types.*frame\.html in an iframe/);
      assert.equal(await page.locator("#submit").isDisabled(), true);
    },
    "require-trusted-types-for 'script'",
  ));

test("a frame whose sandbox blocks its script names what the sandbox needs", (context) =>
  withHost(context, FROM_DATA, async (page) => {
    await page.evaluate(`document.body.insertAdjacentHTML("afterbegin",
      '<iframe sandbox="allow-scripts" src="frame.html?origin=' + location.origin + '"></iframe>')`);
    await page.frameLocator("iframe").getByText("needs both allow-scripts and allow-same-origin").waitFor();
  }));
