// The examples, outside the checkout, on the packed tarball.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser, Page } from "playwright-core";
import { A100 } from "../support/app.js";
import { launch, legend, serve, shows, verdict, violations, withPage, write } from "../support/browser.js";
import { CLUSTER, CONFIG, experiment, start } from "../support/common.js";

const copy = mkdtempSync(join(tmpdir(), "slotwise-"));
let browser: Browser;
let [plain, built, frames]: Awaited<ReturnType<typeof serve>>[] = [];

before(async () => {
  cpSync("examples", copy, { recursive: true, filter: (path) => !/node_modules|dist/.test(path) });
  [browser, plain, built, frames] = await Promise.all([
    launch(),
    serve(copy),
    serve(join(copy, "dist")),
    serve(join(copy, "node_modules/slotwise/dist")),
  ]);
  const npm = (cwd: string, ...args: string[]) =>
    execFileSync("npm", args, { cwd, encoding: "utf8", env: { ...process.env, VITE_SLOTWISE_URL: frames.url } });
  npm(".", "pack", "--ignore-scripts", "--silent", "--pack-destination", copy);
  npm(copy, "install", "--no-save", "--no-audit", `./${readdirSync(copy).find((name) => name.endsWith(".tgz"))}`);
  npm(copy, "run", "build");
});
after(async () => {
  await Promise.all([browser, plain, built, frames].map((each) => each?.close()));
  rmSync(copy, { recursive: true });
});

test("the plain page", () =>
  withPage(browser, `${plain.url}/plain/`, async (page) => {
    await shows(() => legend(page, "a100"), A100);
    await write(page, experiment("slots_per_trial: 8"));
    await page.reload();
    await shows(() => verdict(page), /^Waits/);
  }));

async function useConsole(page: Page): Promise<void> {
  await shows(() => legend(page, "a100"), A100);
  await page.getByRole("button", { name: "Launch" }).click();
  await page.getByText("Submitted: 1").waitFor();
  await page.getByLabel("Experiment config").fill(experiment("slots_per_trial: 32"));
  await shows(() => page.getByRole("button", { name: "Launch" }).isDisabled(), true);
  await page.getByRole("button", { name: "t4", exact: true }).click();
  await shows(() => verdict(page), /^Fits.*t4/);
  await shows(() => page.getByRole("button", { name: "Launch" }).isDisabled(), false);
  assert.equal(
    await page
      .locator(".card")
      .first()
      .evaluate((card) => getComputedStyle(card).backgroundColor),
    "rgb(37, 29, 51)",
  );
  assert.deepEqual(await violations(page), []);
}

test("the React console, built", () => withPage(browser, `${built.url}/react/`, useConsole));

test("the React console under Vite's dev server, where StrictMode runs effects twice", async (context) => {
  const vite = await start(process.execPath, ["node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port", "0"], {}, copy);
  context.after(() => vite.stop());
  await withPage(browser, `${vite.url}/react/`, useConsole);
});

test("the iframe, in a host that allows no wasm", () =>
  withPage(browser, `${built.url}/iframe/`, async (page) => {
    const inside = page.frameLocator("iframe").locator("body");
    await write(inside, experiment("slots_per_trial: 2"));
    await shows(() => page.getByRole("button", { name: "Launch" }).isDisabled(), false);
    await write(inside, experiment("slots_per_trial: 32"));
    await shows(() => page.getByRole("button", { name: "Launch" }).isDisabled(), true);
    await inside.getByRole("button", { name: "Copy", exact: true }).click();
    await inside.getByRole("button", { name: "Copied" }).waitFor();
    assert.ok(Number(await page.locator("iframe").getAttribute("height")) > 300);
  }));

test("the frame neither hears nor answers another origin than the one that it was given", () =>
  withPage(browser, `${plain.url}/site/master.yaml`, async (page) => {
    const sources = [plain.url, built.url].map((origin) => `${frames.url}/frame.html?origin=${origin}`);
    await page.evaluate(
      async ([sources, detail]) => {
        const heard = Object.assign(window, { heard: new Set() }).heard;
        addEventListener("message", ({ source }) => heard.add(source === window[0] ? "own" : "other"));
        for (const src of sources)
          await new Promise((onload) => document.body.append(Object.assign(document.createElement("iframe"), { src, onload })));
        for (const at of [1, 0]) window[at].postMessage({ type: "slotwise-set", detail }, "*");
      },
      [sources, { config: CONFIG, cluster: CLUSTER }] as const,
    );
    const [own, other] = [0, 1].map((at) => page.locator("iframe").nth(at).contentFrame().locator("body"));
    await shows(() => legend(own, "a100"), A100);
    await other.getByText("There are no pools until").waitFor();
    assert.deepEqual(await page.evaluate("[...heard]"), ["own"]);
  }));
