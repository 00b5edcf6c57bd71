// The standalone page, served once for a file of tests.
import { after, before, test } from "node:test";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { drop, type Handler, launch, legend, serve, shows, withPage } from "./browser.js";
import { CLUSTER, CONFIG, fixture, type Json } from "./common.js";

type PageTest = (name: string, path: string, use: (page: Page) => Promise<void>, options?: BrowserContextOptions) => void;

export function pageTests(handle?: Handler): PageTest {
  let browser: Browser;
  let server: { url: string; close(): void };
  before(async () => {
    [browser, server] = await Promise.all([launch(), serve("dist", handle)]);
  });
  after(() => Promise.all([browser.close(), server.close()]));
  return (name, path, use, options) => void test(name, () => withPage(browser, server.url + path, use, options));
}

export const A100 = "14 used 2 free 0 stranded 0 offline";

export async function open(page: Page, name: string): Promise<void> {
  await page.getByRole("link", { name, exact: true }).first().click();
}

export async function loadFixtures(page: Page): Promise<void> {
  await drop(page, { "cluster.json": CLUSTER, "master.yaml": CONFIG });
  await shows(() => legend(page, "a100"), A100);
}

/** Files of `tests/fixtures/faults/site`, to drop. */
export const siteFiles = (...names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, fixture(`faults/site/${name}`)]));

/** The counts on every pool's card. */
export const cards = (page: Page) => (): Promise<string[]> =>
  page
    .locator(".card")
    .evaluateAll((all) => all.map((card) => Array.from(card.querySelectorAll("h2, .legend li"), (each) => each.textContent).join(" ")));

/** The names in the Data view's list of parts. */
export const parts = (page: Page) => (): Promise<string[]> => page.locator(".parts li b").allTextContents();

export async function forgetEverything(page: Page): Promise<void> {
  await page.getByRole("button", { name: "Forget everything" }).click();
  await page.getByRole("button", { name: "Yes, forget everything" }).click();
  await page.getByText("Loaded now: 0 pools and 0 nodes").waitFor();
}

/** A script that gives the text of all that the page has stored. */
export const STORED = `new Promise((resolve) => {
  const opening = indexedDB.open("slotwise");
  opening.onsuccess = () => {
    const all = opening.result.transaction("kept").objectStore("kept").getAll();
    all.onsuccess = async () => {
      for (const record of all.result) if (record?.files) record.files = await Promise.all(record.files.map((file) => file?.text()));
      resolve(JSON.stringify([all.result, { ...localStorage }]));
    };
  };
})`;

/**
 * Opens the page on this record of a kept site. A `snapshot`, or one of its `files`, that is text is stored as a Blob.
 * The record is written away from the page, which could otherwise write over it.
 */
export async function reopenWith(page: Page, site: Json): Promise<void> {
  const url = page.url();
  await page.goto(new URL("icon.svg", url).href);
  await page.evaluate(`new Promise((resolve) => {
    const site = ${JSON.stringify(site)};
    if (typeof site?.snapshot === "string") site.snapshot = new Blob([site.snapshot]);
    if (Array.isArray(site?.files)) site.files = site.files.map((file) => (typeof file === "string" ? new Blob([file]) : file));
    indexedDB.open("slotwise").onsuccess = ({ target }) => {
      const transaction = target.result.transaction("kept", "readwrite");
      transaction.objectStore("kept").put(site, "site");
      transaction.oncomplete = () => resolve();
    };
  })`);
  await page.goto(url);
}
