// Kubernetes' largest cluster, as kubectl prints it, loaded into the standalone page.
import { createWriteStream, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Page } from "playwright-core";
import { launch, serve, withPage } from "../../tests/support/browser.js";
import { config, list } from "./generate.js";

interface Probes {
  memory?: WebAssembly.Memory;
  longest: number;
}

declare const probes: Probes;

function installProbes(): void {
  const own: Probes = { longest: 0 };
  Object.assign(globalThis, { probes: own });
  const instantiate = WebAssembly.instantiateStreaming;
  WebAssembly.instantiateStreaming = async (...args) => {
    const result = await instantiate(...args);
    own.memory = result.instance.exports.memory as WebAssembly.Memory;
    return result;
  };
  new PerformanceObserver((tasks) => {
    own.longest = Math.max(own.longest, ...tasks.getEntries().map((task) => task.duration));
  }).observe({ type: "longtask" });
}

/** Chromium reports only the tasks over 50 ms. */
async function longestTask(page: Page, work: () => Promise<unknown>): Promise<string> {
  await page.evaluate(() => Object.assign(probes, { longest: 0 }).longest);
  await work();
  await page.waitForTimeout(1000);
  const longest = await page.evaluate(() => probes.longest);
  return longest ? `${longest.toFixed(0)} ms` : "under 50 ms";
}

// These two look for elements by id or class, since a search by text or role is itself a long task.
const appears = (page: Page, selector: string, text = ""): Promise<unknown> =>
  page.waitForFunction(([selector, text]) => document.querySelector(selector)?.textContent?.includes(text), [selector, text] as const, {
    polling: 100,
    timeout: 0,
  });

async function visit(page: Page, hash: string, selector: string, text = ""): Promise<void> {
  await page.evaluate((hash) => location.assign(hash), hash);
  await appears(page, selector, text);
}

async function scrollMap(): Promise<void> {
  const map = document.querySelector(".map");
  while (map && map.scrollTop + map.clientHeight < map.scrollHeight - 1) {
    map.scrollBy(0, 120);
    await new Promise(requestAnimationFrame);
  }
}

export async function inBrowser(): Promise<Record<string, string>> {
  const directory = mkdtempSync(join(tmpdir(), "slotwise-"));
  const files = [join(directory, "master.yaml"), join(directory, "cluster.json")] as const;
  const [browser, server] = await Promise.all([launch(), serve("dist")]);
  try {
    writeFileSync(files[0], config());
    await pipeline(list({ nodes: 5000, pods: 150_000 }, true), createWriteStream(files[1]));
    return await withPage(browser, "about:blank", async (page) => {
      await page.addInitScript(installProbes);
      await page.goto(`${server.url}/#/data`);
      await appears(page, ".banner", "made up");
      await page.waitForTimeout(1000);
      let seconds = 0;
      const loading = await longestTask(page, async () => {
        const start = performance.now();
        await page.setInputFiles("input[type=file]", files);
        await appears(page, ".total", "150,000 pods");
        seconds = (performance.now() - start) / 1000;
      });
      const opening = await longestTask(page, () => visit(page, "#/pools/default/default", ".tile"));
      const scrolling = await longestTask(page, () => page.evaluate(scrollMap));
      const memory = await page.evaluate(() => probes.memory?.buffer.byteLength ?? Number.NaN);
      return {
        "file of 150,000 pods": `${(statSync(files[1]).size / 1e6).toFixed(0)} MB`,
        "time to counts": `${seconds.toFixed(1)} s`,
        "wasm memory": `${(memory / 1e6).toFixed(0)} MB`,
        "longest task while loading": loading,
        "longest task opening a pool of 4,000 nodes": opening,
        "longest task scrolling its map": scrolling,
      };
    });
  } finally {
    server.close();
    await browser.close();
    rmSync(directory, { recursive: true });
  }
}
