// The custom elements in a host page with a strict CSP.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { A100, pageTests } from "../support/app.js";
import { legend, rows, shows, verdict, violations, write } from "../support/browser.js";
import { CLUSTER, CONFIG, experiment, type Json, node, pod } from "../support/common.js";

const HOST =
  '<!doctype html><html lang="en"><title>Host</title><link rel="icon" href="icon.svg"><link rel="stylesheet" href="host.css"><main><h1>Host</h1><p class="panel">Ours</p></main>';
const FILES: Record<string, string> = { "/master.yaml": CONFIG, "/cluster.json": CLUSTER };

const flaky = new Set<string>();

const test = pageTests((request, response, url) => {
  if (url.searchParams.has("flaky") && !flaky.has(url.pathname)) return flaky.add(url.pathname) && response.writeHead(503).end();
  const wasm = url.searchParams.has("blocked") ? "" : "'wasm-unsafe-eval'";
  const policy = `default-src 'self'; script-src 'self' ${wasm}${url.searchParams.has("no-worker") ? "; worker-src 'none'" : ""}`;
  if (url.pathname === "/host")
    return response.writeHead(200, { "content-type": "text/html", "content-security-policy": policy }).end(HOST);
  if (url.pathname === "/host.css")
    return response
      .writeHead(200, { "content-type": "text/css" })
      .end(
        "html{color-scheme:light dark;background:Canvas} main{text-transform:uppercase;letter-spacing:3px} h2{display:none} ::part(card){outline:1px solid}",
      );
  if (url.pathname === "/private.json")
    return request.headers.authorization === "Bearer made-up" ? response.end(CLUSTER) : response.writeHead(401).end();
  return url.pathname in FILES && response.end(FILES[url.pathname]);
});

/** Adds elements and sets their properties, and only then defines them. Events are kept in `heard`. */
async function embed(page: Page, html: string, properties: object = { config: CONFIG, cluster: CLUSTER }): Promise<void> {
  await page.evaluate(
    ([html, properties]: Json) => {
      const heard: Json = Object.assign(window, { heard: { report: [], input: [], pools: [], pool: [], blocked: [] } }).heard;
      for (const name of Object.keys(heard)) addEventListener(`slotwise-${name}`, (event: Json) => heard[name].push(event.detail));
      addEventListener("securitypolicyviolation", (event) => heard.blocked.push(event.violatedDirective));
      document.querySelector("main")?.insertAdjacentHTML("beforeend", html);
      for (const element of document.querySelectorAll("slotwise-pools, slotwise-validator")) Object.assign(element, properties);
    },
    [html, properties],
  );
  await page.evaluate('import("/elements.js").then((module) => { window.slotwise = module; })');
}

const heard = (page: Page, name: string): Promise<Json[]> => page.evaluate(`heard.${name}`);
const set = (page: Page, selector: string, properties: object) =>
  page.locator(selector).evaluate((element, all) => void Object.assign(element, all), properties);
const BOTH = "<slotwise-pools></slotwise-pools><slotwise-validator></slotwise-validator>";

test("both work from early properties under the CSP, and touch nothing of the host's", "/host", async (page) => {
  const url = page.url();
  await embed(page, BOTH, { config: CONFIG, cluster: CLUSTER, value: experiment("slots_per_trial: 2") });
  await shows(() => legend(page, "a100"), A100);
  await shows(async () => (await heard(page, "report")).map((report) => report.verdict), ["fits"]);
  await page.locator(".cm-content").press("ControlOrMeta+a");
  await page.keyboard.insertText(experiment("slots_per_trial: 8"));
  await shows(async () => (await heard(page, "report")).at(-1).verdict, "waits");
  assert.equal((await heard(page, "input")).at(-1), await page.locator("slotwise-validator").evaluate((element: Json) => element.value));

  await page.locator("slotwise-pools").getByRole("button", { name: "t4" }).press("Enter");
  await shows(() => rows(page, "Nodes"), /^t-1\|/);
  assert.deepEqual(await heard(page, "pool"), [{ manager: "default", name: "t4" }]);
  assert.deepEqual(await heard(page, "blocked"), []);
  assert.deepEqual(
    await page.evaluate(() => [
      location.href,
      document.title,
      localStorage.length,
      document.adoptedStyleSheets.length,
      document.querySelectorAll("style").length,
    ]),
    [url, "Host", 0, 0, 0],
  );
  const fetched = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => new URL(name).origin));
  assert.deepEqual([...new Set(fetched)], [new URL(url).origin]);
});

test("styles leak neither way, but variables and parts apply", "/host", async (page) => {
  await embed(page, "<slotwise-pools></slotwise-pools>");
  await page.locator("main").evaluate((main) => main.style.setProperty("--slotwise-surface", "rgb(1, 2, 3)"));
  const style = (selector: string) =>
    page
      .locator(selector)
      .first()
      .evaluate((element) => {
        const { textTransform, letterSpacing, backgroundColor, outlineStyle } = getComputedStyle(element);
        return [textTransform, letterSpacing, backgroundColor, outlineStyle];
      });
  await shows(() => legend(page, "a100"), A100);
  assert.deepEqual(await style(".card"), ["none", "normal", "rgb(1, 2, 3)", "solid"]);
  assert.deepEqual(await style("main > .panel"), ["uppercase", "3px", "rgba(0, 0, 0, 0)", "none"]);
});

test("URL attributes load with the host's headers, and a refusal is shown", "/host", async (page) => {
  const html = '<slotwise-pools id="a" config-url="master.yaml" cluster-url="private.json" pool="a100" compact></slotwise-pools>';
  await embed(page, html, { headers: { authorization: "Bearer made-up" } });
  await shows(() => legend(page, "a100"), A100);
  assert.equal(await page.locator(".card, .total").count(), 1);
  await page.locator("main").evaluate((main, more) => main.insertAdjacentHTML("beforeend", more), html.replace('"a"', '"b"'));
  await page.locator("#b").getByText("the server answered 401").waitFor();
});

test("elements share a source, and an open verdict follows pushed events", "/host", async (page) => {
  await embed(page, BOTH, { value: experiment("resource_pool: t4, slots_per_trial: 4"), editor: "none" });
  await page.evaluate(`window.source = new slotwise.SlotwiseSource({ configUrl: "master.yaml", clusterUrl: "cluster.json" });
    for (const element of document.querySelectorAll("slotwise-pools, slotwise-validator")) element.source = source;`);
  await shows(() => verdict(page), /^Fits/);
  await page.evaluate(`source.applyEvent(${JSON.stringify({ type: "ADDED", object: pod("job", "t-1", { "nvidia.com/gpu": 1 }) })})`);
  await shows(() => verdict(page), /^Waits/);
  await page
    .locator("slotwise-validator")
    .evaluate((element: Json, added) => [element.push(added), element.remove()], node("t-3", 2, { model: "t4" }));
  await shows(() => legend(page, "t4"), "1 used 5 free 0 stranded 0 offline");
  const fetched = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  assert.deepEqual(fetched.filter((name) => /cluster.json|editor/.test(name)).length, 1);
});

test("later properties replace earlier ones, and a bad one loses nothing", "/host", async (page) => {
  await embed(page, BOTH);
  await shows(() => legend(page, "a100"), A100);
  await set(page, "slotwise-pools", {
    cluster: JSON.stringify({ kind: "List", items: [node("t", 2, { model: "t4" }), pod("job", "t", {})] }),
  });
  await shows(() => legend(page, "t4"), "0 used 2 free 0 stranded 0 offline");
  await set(page, "slotwise-pools", { cluster: CLUSTER.slice(0, 900), config: "a: [" });
  await shows(() => page.getByRole("alert").count(), 2);
  assert.equal(await legend(page, "t4"), "0 used 2 free 0 stranded 0 offline");
  await set(page, "slotwise-validator", { value: experiment("slots_per_trial: 32") });
  await shows(() => verdict(page), /^Never/);
});

test("URLs that fail once are tried again, and each report says how things stand", "/host", async (page) => {
  const html = '<slotwise-validator config-url="master.yaml?flaky" cluster-url="cluster.json?flaky" editor="none"></slotwise-validator>';
  await embed(page, html, { value: experiment("slots_per_trial: 2") });
  await shows(() => verdict(page), /^Fits/);
  const reports = await heard(page, "report");
  assert.deepEqual([reports[0].verdict, reports[0].source.state, reports.at(-1).source], ["valid", "failed", { state: "file" }]);
  assert.match(reports[0].source.reason, /503/);
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("another source, or another URL, leaves none of the old numbers", "/host", async (page) => {
  await embed(page, BOTH, { configUrl: "master.yaml", clusterUrl: "cluster.json", value: experiment("slots_per_trial: 2") });
  await shows(() => verdict(page), /^Fits/);
  await shows(() => legend(page, "a100"), A100);
  await set(page, "slotwise-pools", { clusterUrl: "absent.json" });
  await shows(async () => (await heard(page, "pools")).at(-1).source.state, "failed");
  assert.equal(await legend(page, "a100"), "");
  const report = await page.locator("slotwise-validator").evaluate((element: Json, config) => {
    element.source = new (window as Json).slotwise.SlotwiseSource({ config });
    return element.report;
  }, CONFIG);
  assert.equal(report, null);
  await shows(() => verdict(page), /^Valid/);
});

test("pools events go on behind a pool's page", "/host", async (page) => {
  await embed(page, "<slotwise-pools></slotwise-pools>");
  await page.getByRole("button", { name: "t4" }).click();
  await shows(() => rows(page, "Nodes"), /^t-1\|/);
  await page.locator("slotwise-pools").evaluate((element: Json, added) => element.push(added), node("t-3", 2, { model: "t4" }));
  await shows(async () => (await heard(page, "pools")).at(-1).pools[1].slots.total, 6);
});

test("an element takes its space in a row and a dialog, and overflows no narrow column", "/host", async (page) => {
  await embed(
    page,
    '<div id="row"><slotwise-pools></slotwise-pools></div><div id="grid"><div><slotwise-pools></slotwise-pools></div></div><dialog open><slotwise-pools></slotwise-pools></dialog>',
  );
  await page.locator("#row").evaluate((row) => Object.assign(row.style, { display: "flex", width: "1000px" }) && 0);
  await page.locator("#grid").evaluate((grid) => Object.assign(grid.style, { display: "flex", width: "300px" }) && 0);
  await shows(() => page.locator(".root").evaluateAll((all) => all.map((root) => root.clientWidth)), [1000, 300, 720]);
});

test("each draft key has its own draft, and nothing else is stored", "/host", async (page) => {
  await embed(page, '<slotwise-validator draft-key="a"></slotwise-validator>');
  const editor = () => page.locator(".cm-content").textContent();
  await write(page, "name: a");
  await set(page, "slotwise-validator", { draftKey: "b" });
  await shows(editor, "");
  await write(page, "name: b");
  await set(page, "slotwise-validator", { draftKey: "a" });
  await shows(editor, "name: a");
  assert.deepEqual(await page.evaluate(async () => [Object.keys(localStorage).sort(), await indexedDB.databases()]), [["a", "b"], []]);
});

test("the colours of verdicts have variables, and nothing needs URL.parse", "/host", async (page) => {
  await page.evaluate("delete URL.parse");
  await embed(page, "<slotwise-validator></slotwise-validator>", { config: CONFIG, apiUrl: "/absent", value: "a: [" });
  await page.locator("main").evaluate((main) => main.style.setProperty("--slotwise-bad", "rgb(1, 2, 3)"));
  await shows(() => page.locator(".verdict strong").evaluate((word) => getComputedStyle(word).color), "rgb(1, 2, 3)");
  await shows(() => page.locator(".feeds").innerText(), /Unreachable.*404/);
});

test("a CSP that blocks wasm gets the remedy", "/host?blocked", async (page) => {
  await embed(page, "<slotwise-pools></slotwise-pools>");
  await shows(() => page.getByRole("alert").innerText(), /Add 'wasm-unsafe-eval' to its script-src/);
});

for (const [colorScheme, theme] of [["light"], ["dark"], ["light", "dark"], ["dark", "light"]] as const) {
  test(
    `axe finds nothing on a ${colorScheme} host, in ${theme ? `the ${theme}` : "its"} theme`,
    "/host",
    async (page) => {
      await embed(page, BOTH, {
        config: CONFIG,
        cluster: CLUSTER,
        theme,
        value: `# note\n${experiment("slots_per_trial: 32")}environment: {pod_spec: {spec: {node_selector: {a: "b"}}}}`,
      });
      await page.locator(".cm-lintRange").first().waitFor();
      await page.getByText(/\d findings?/).click();
      assert.equal(
        await page
          .locator(".card")
          .first()
          .evaluate((card) => getComputedStyle(card).backgroundColor === "rgb(255, 255, 255)"),
        (theme ?? colorScheme) === "light",
      );
      assert.deepEqual(await violations(page), []);
      await page.locator("slotwise-pools").getByRole("button", { name: "a100" }).click();
      await page.locator(".tile").first().waitFor();
      assert.deepEqual(await violations(page), []);
    },
    { colorScheme },
  );
}

test("markup in names, labels and configs stays text", "/host", async (page) => {
  const odd = "<img src=x id=odd>`<img id=odd>`/#%";
  const config = CONFIG.replace("pool_name: cpu", `pool_name: "${odd}"\n    description: "${odd}"\n    "${odd}": 1`);
  const busy = pod(odd, odd, { "nvidia.com/gpu": 1 });
  busy.metadata.namespace = odd;
  const cluster = JSON.stringify({ kind: "List", items: [node(odd, 4, { [odd]: odd, "nvidia.com/gpu.product": odd }), busy] });
  await embed(page, BOTH, {
    config,
    cluster,
    value: `${experiment(`resource_pool: "${odd}"`)}environment: {pod_spec: {spec: {nodeName: "${odd}"}}}`,
  });
  await page.locator(".cm-lintRange-error").first().hover();
  await page.locator(".cm-diagnostic").first().waitFor();
  for (const next of [".card", ".tile", ".tags"]) {
    const part = page
      .locator("slotwise-pools")
      .locator(next, { hasText: next === ".tile" ? "<img" : odd })
      .first();
    await part.waitFor();
    assert.equal(await page.locator("img, #odd").count(), 0);
    if (next !== ".tags") await part.getByRole("button", { name: odd }).click();
  }
});

// Without a worker, so that the policy's memory is in sight too.
test("mounting and removing an element 200 times leaves memory flat", "/host?no-worker", async (page) => {
  await page.evaluate(`window.memories = [];
    for (const name of ["instantiate", "instantiateStreaming"]) {
      const real = WebAssembly[name];
      WebAssembly[name] = async (...all) => { const made = await real(...all); memories.push((made.instance ?? made).exports.memory); return made; };
    } 0`);
  await embed(page, "");
  const tools = await page.context().newCDPSession(page);
  const cycle = async (times: number): Promise<number[]> => {
    await page.evaluate(
      async ([times, properties]: Json) => {
        for (let turn = 0; turn < times; turn++) {
          const element = Object.assign(document.createElement(turn % 2 ? "slotwise-pools" : "slotwise-validator"), properties);
          document.body.append(element);
          while (!element.shadowRoot.querySelector(".card .legend, .cm-lintRange")) await new Promise((resolve) => setTimeout(resolve));
          element.remove();
        }
        for (const each of Object.values((window as Json).heard) as Json) each.length = 0;
        await new Promise((resolve) => setTimeout(resolve, 1000));
      },
      [times, { config: CONFIG, cluster: CLUSTER, value: experiment("slots_per_trial: 32") }],
    );
    for (let turn = 0; turn < 3; turn++) await tools.send("HeapProfiler.collectGarbage");
    const { nodes, jsEventListeners } = await tools.send("Memory.getDOMCounters");
    return [
      await page.evaluate<number>("memories[0].buffer.byteLength + memories[1].buffer.byteLength"),
      nodes,
      jsEventListeners,
      (await tools.send("Runtime.getHeapUsage")).usedSize,
    ];
  };
  const [before, after] = [await cycle(40), await cycle(200)];
  const slack = [1 << 16, 100, 20, 1 << 20];
  assert.ok(
    after.every((figure, at) => figure - before[at] <= slack[at]),
    `wasm bytes, nodes, listeners and heap went from ${before} to ${after}`,
  );
});
