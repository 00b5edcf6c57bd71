// The picture of the elements in a host page, from the example site.
import type { Browser } from "playwright-core";
import { serve, withPage } from "../tests/support/browser.js";
import { CLUSTER, CONFIG } from "../tests/support/common.js";

const PORTAL = `<!doctype html><html lang="en"><title>Portal</title><script type="module" src="elements.js"></script>
<style>
  body { margin: 0; font: 15px system-ui, sans-serif; color: #241b35; background: #f6f4fa; --slotwise-accent: rebeccapurple; }
  header { padding: 12px 24px; color: white; background: rebeccapurple; font-weight: 600; }
  main { padding: 0 24px 20px; }
  h2 { margin: 18px 0 10px; font-size: 17px; }
  form { display: grid; grid-template-columns: 2fr 3fr; gap: 12px 16px; align-items: start; }
  textarea { padding: 10px; border: 1px solid #cfc8dc; border-radius: 8px; font: 13px/1.5 monospace; resize: none; }
  button { justify-self: start; padding: 8px 22px; border: 0; border-radius: 8px; color: white; background: rebeccapurple; font: inherit; }
  button:disabled { opacity: 0.4; }
</style>
<header>Research portal</header>
<main>
  <h2>Free GPUs</h2>
  <slotwise-pools config-url="master.yaml" cluster-url="cluster.json" compact></slotwise-pools>
  <h2>New experiment</h2>
  <form>
    <textarea rows="5">entrypoint: python3 train.py
searcher: {name: single, metric: loss}
resources:
  resource_pool: t4
  slots_per_trial: 2</textarea>
    <slotwise-validator config-url="master.yaml" cluster-url="cluster.json" editor="none" compact></slotwise-validator>
    <button disabled>Submit</button>
  </form>
</main>
<script>
  document.querySelector("slotwise-validator").value = document.querySelector("textarea").value;
  addEventListener("slotwise-report", ({ detail }) => { document.querySelector("button").disabled = detail.verdict !== "fits"; });
</script>`;

export async function takeEmbeddingPicture(browser: Browser, path: string): Promise<void> {
  const files: Record<string, string> = { "/master.yaml": CONFIG, "/cluster.json": CLUSTER };
  const server = await serve("dist", (_, response, { pathname }) => {
    if (pathname === "/") return response.writeHead(200, { "content-type": "text/html" }).end(PORTAL);
    return pathname in files && response.end(files[pathname]);
  });
  try {
    await withPage(browser, server.url, async (page) => {
      await page.setViewportSize({ width: 1100, height: 700 });
      await page.locator(".card .legend").first().waitFor();
      await page.locator("form > button:enabled").waitFor();
      await page.locator("body").screenshot({ path });
    });
  } finally {
    server.close();
  }
}
