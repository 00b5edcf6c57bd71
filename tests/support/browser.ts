import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, extname, join } from "node:path";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { until } from "./common.js";

export function onPath(...names: string[]): string | undefined {
  const directories = [process.env.KUBEBUILDER_ASSETS ?? [], (process.env.PATH ?? "").split(delimiter)].flat();
  return directories.flatMap((directory) => names.map((name) => join(directory, name))).find((path) => existsSync(path));
}

export function findChromium(): string | undefined {
  const elsewhere = [chromium.executablePath(), "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"];
  return process.env.CHROMIUM ?? onPath("chromium", "chromium-browser", "google-chrome") ?? elsewhere.find((path) => existsSync(path));
}

export function launch(): Promise<Browser> {
  const args = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath: findChromium(), args });
}

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
  ".svg": "image/svg+xml",
};

export type Handler = (request: IncomingMessage, response: ServerResponse, url: URL) => unknown;

/** Serves a directory on loopback. `handle` gets the first try, and returns something true if it answers. */
export async function serve(directory: string, handle?: Handler): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    if (handle?.(request, response, url)) return;
    const path = join(directory, url.pathname.endsWith("/") ? `${url.pathname}index.html` : url.pathname);
    if (existsSync(path)) response.writeHead(200, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(readFileSync(path));
    else response.writeHead(404).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = (): void => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** Runs `use` on a new page, and fails if the page throws or the wasm traps. */
export async function withPage<T>(
  browser: Browser,
  url: string,
  use: (page: Page) => Promise<T>,
  options: BrowserContextOptions = {},
): Promise<T> {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  context.setDefaultTimeout(45_000);
  const page = await context.newPage();
  const errors: Error[] = [];
  page.on("console", (message) => message.text().startsWith("Slotwise has a bug") && errors.push(new Error(message.text())));
  page.on("pageerror", (error) => errors.push(error));
  // tsx names the functions that it compiles with this helper, also those that run in the page.
  await context.addInitScript("globalThis.__name = (each) => each");
  try {
    await page.goto(url);
    return await Promise.race([use(page), page.waitForEvent("pageerror", { timeout: 0 }) as Promise<never>]);
  } finally {
    await context.close();
    // biome-ignore lint/correctness/noUnsafeFinally: the page's own error explains whatever else failed.
    if (errors.length > 0) throw new AggregateError(errors, `the page threw: ${errors[0]?.stack}`);
  }
}

/** The counts on a pool's card, as "1 used 2 free 0 stranded 0 offline". */
export async function legend(scope: Page | Locator, pool: string): Promise<string> {
  const card = scope
    .locator(".card")
    .filter({ has: ("page" in scope ? scope.page() : scope).getByRole("heading", { name: pool, exact: true }) });
  return (await card.locator(".legend li").allTextContents()).join(" ");
}

/** The cells of a table's rows, joined by "|". A page draws one table in each frame, so wait for each table with `shows`. */
export function rows(scope: Page | Locator, table: string): Promise<string[]> {
  const all = scope.getByRole("table", { name: table, exact: true }).locator("tbody tr");
  return all.evaluateAll((each) => each.map((row) => Array.from(row.children, (cell) => cell.textContent).join("|")));
}

/** Waits until `read` gives what is expected. */
export function shows(read: () => Promise<unknown>, expected: unknown): Promise<void> {
  return until(
    async () => (expected instanceof RegExp ? assert.match(String(await read()), expected) : assert.deepEqual(await read(), expected)),
    45,
  );
}

/** Replaces the editor's text. `fill` would select it in the DOM, and CodeMirror may undo such a selection when it gets the focus. */
export async function write(scope: Page | Locator, text: string): Promise<void> {
  const editor = scope.locator(".cm-content");
  await editor.press("ControlOrMeta+a");
  await (text ? editor.page().keyboard.insertText(text) : editor.press("Delete"));
}

export async function verdict(scope: Page | Locator): Promise<string> {
  return (await scope.locator(".verdict").allTextContents()).join();
}

/** Drops files on the standalone page. */
export async function drop(page: Page, files: Record<string, string | Buffer>, lastModified = Date.now()): Promise<void> {
  await page.getByRole("navigation").waitFor();
  await page.evaluate(dropScript(files, lastModified));
}

export function dropScript(files: Record<string, string | Buffer>, lastModified = Date.now()): string {
  const encoded = Object.entries(files).map(([name, content]) => [name, Buffer.from(content).toString("base64")]);
  return `{
    const dataTransfer = new DataTransfer();
    for (const [name, data] of ${JSON.stringify(encoded)})
      dataTransfer.items.add(new File([Uint8Array.from(atob(data), (each) => each.charCodeAt(0))], name, { lastModified: ${lastModified} }));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }`;
}

export async function downloaded(page: Page, button: Locator): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return readFileSync(await download.path(), "utf8");
}

/** What axe-core finds. It is injected in a way that no CSP stops. */
export async function violations(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const found: axe.AxeResults = await page.evaluate("axe.run()");
  return found.violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 120)} ${node.failureSummary}`));
}
