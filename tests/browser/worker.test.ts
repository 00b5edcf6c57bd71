// The policy in a worker, and in the page wherever a host allows none.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import type { Page } from "playwright-core";
import { list } from "../../tools/bench/generate.js";
import { A100, pageTests } from "../support/app.js";
import { legend, serve, shows, verdict } from "../support/browser.js";
import { CLUSTER, CONFIG, experiment, type Json, node, pod } from "../support/common.js";

const STRICT = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";
const HOST = '<!doctype html><link rel="icon" href="icon.svg"><slotwise-pools></slotwise-pools><slotwise-validator></slotwise-validator>';

/** Another origin, which lets any page load its files. */
let elsewhere: Awaited<ReturnType<typeof serve>>;
before(async () => {
  elsewhere = await serve("dist", (_, response) => void response.setHeader("access-control-allow-origin", "*"));
});
after(() => elsewhere.close());

const test = pageTests((_, response, url) => {
  if (url.pathname !== "/host") return false;
  const policy = url.searchParams.get("csp");
  return response.writeHead(200, { "content-type": "text/html", ...(policy && { "content-security-policy": policy }) }).end(HOST);
});

const host = (csp = ""): string => `/host?${new URLSearchParams({ csp })}`;
const [IN_WORKER, IN_PAGE] = [host(STRICT), host(`${STRICT}; worker-src 'none'`)];

/** Notes each report's verdict and each piece of a dump, and can keep requests back on their way to the policy. */
function tap(): void {
  const tapped: Json = { verdicts: [], pieces: [], held: undefined };
  addEventListener("slotwise-report", (event: Json) => tapped.verdicts.push(event.detail.verdict));
  for (const { prototype } of [Worker, MessagePort] as Json) {
    const post = prototype.postMessage;
    prototype.postMessage = function (message: Json, options: Json) {
      const send = (): void => {
        post.call(this, message, options);
        if (message?.bytes) tapped.pieces.push(message.bytes.buffer.detached ? "moved" : "copied");
      };
      if (message?.request && tapped.held) tapped.held.push({ request: message.request, send });
      else send();
    };
  }
  tapped.release = () => {
    for (const { send } of tapped.held) send();
    tapped.held = undefined;
  };
  Object.assign(window, { tapped });
}

/** Both elements on one source, with a task that fits. */
async function embed(page: Page, script = "/elements.js"): Promise<void> {
  await page.evaluate(tap);
  await page.evaluate(`import("${script}").then((module) => { window.slotwise = module; })`);
  await page.evaluate(
    ([inputs, value]: Json) => {
      const source = new (window as Json).slotwise.SlotwiseSource(inputs);
      Object.assign(window, { source });
      for (const element of document.querySelectorAll("slotwise-pools, slotwise-validator")) Object.assign(element, { source, value });
    },
    [{ config: CONFIG, cluster: CLUSTER }, experiment("slots_per_trial: 2")],
  );
}

async function works(page: Page, script?: string): Promise<void> {
  await embed(page, script);
  await shows(() => legend(page, "a100"), A100);
  await shows(() => verdict(page), /^Fits/);
}

const setSlots = (page: Page, slots: number): Promise<void> =>
  page
    .locator("slotwise-validator")
    .evaluate((element, value) => void Object.assign(element, { value }), experiment(`slots_per_trial: ${slots}`));

/** Leaves the check of a task that waits on its way to the policy. */
async function holdCheck(page: Page): Promise<void> {
  await page.evaluate("tapped.held = []");
  await setSlots(page, 8);
  await shows(() => page.evaluate("tapped.held.map(({ request }) => request).join()"), /slots_per_trial: 8/);
}

test("under a strict CSP, all sites of a page share one worker, and a dump's bytes are moved to it", IN_WORKER, async (page) => {
  await works(page);
  await page.evaluate(
    (inputs) => void document.body.append(Object.assign(document.createElement("slotwise-pools"), { id: "second" }, inputs)),
    { config: CONFIG, cluster: CLUSTER },
  );
  await shows(() => legend(page.locator("#second"), "a100"), A100);
  assert.equal(page.workers().length, 1);
  assert.deepEqual(await page.evaluate("[...new Set(tapped.pieces)]"), ["moved"]);
  assert.doesNotMatch(await page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name).join()"), /server-/);
});

test("a CSP that allows no worker has the policy run in the page", IN_PAGE, async (page) => {
  await works(page);
  assert.equal(page.workers().length, 0);
});

test("so does a script from another origin", host(), async (page) => {
  await works(page, `${elsewhere.url}/elements.js`);
  assert.equal(page.workers().length, 0);
});

test("so does a bundler that leaves the worker's script behind", host(), async (page) => {
  await page.context().route("**/worker.js", (route) => route.fulfill({ contentType: "text/html", body: HOST }));
  await works(page);
  await shows(async () => page.workers().length, 0);
});

test("a missing policy.wasm is named", host(), async (page) => {
  await page.route("**/policy.wasm", (route) => route.fulfill({ status: 404 }));
  await embed(page);
  await shows(() => page.getByRole("alert").first().innerText(), /could not load policy.wasm.*404/);
});

for (const [where, path] of [
  ["in a worker", IN_WORKER],
  ["in the page", IN_PAGE],
]) {
  test(`${where}, the answer for a text that has changed since is dropped`, path, async (page) => {
    await works(page);
    await holdCheck(page);
    await setSlots(page, 32);
    await page.evaluate("tapped.release()");
    await shows(() => verdict(page), /^Never/);
    assert.deepEqual(await page.evaluate("tapped.verdicts"), ["fits", "never"]);
  });

  test(`${where}, the answer for a cluster that has been replaced since is dropped`, path, async (page) => {
    await works(page);
    await holdCheck(page);
    const cluster = { kind: "List", items: [node("small", 1, { model: "a100" }), pod("job", "small", {})] };
    await page.evaluate(`source.update(${JSON.stringify({ cluster })})`);
    await shows(() => verdict(page), "");
    await page.evaluate("tapped.release()");
    await shows(() => verdict(page), /^Never/);
    assert.deepEqual(await page.evaluate("tapped.verdicts"), ["fits", "valid", "never"]);
  });

  test(`${where}, a cancelled dump changes nothing, and the next one loads`, path, async (page) => {
    await works(page);
    const pieces = Array.from(list({ nodes: 0, pods: 200 }, true)).slice(0, -1);
    await page.evaluate((pieces) => {
      const more = new Blob(pieces.slice(2));
      (window as Json).source.update({ cluster: new Blob([...pieces, ...Array(1000).fill(more), "]}"]) });
    }, pieces);
    const pools = page.locator("slotwise-pools");
    await pools.getByText(/Reading The cluster: [1-9]/).waitFor();
    await pools.getByRole("button", { name: "Cancel" }).click();
    await pools.getByText("you cancelled the load").waitFor();
    await shows(() => verdict(page), /^Fits/);
    assert.equal(await legend(page, "a100"), A100);
    await page.evaluate(`source.push(${JSON.stringify(node("t-3", 2, { model: "t4" }))})`);
    await shows(() => legend(page, "t4"), "0 used 6 free 0 stranded 0 offline");
  });
}
