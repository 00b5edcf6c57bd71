// Takes the pictures in docs/ from the page in dist/.
import { siteFiles } from "../tests/support/app.js";
import { drop, launch, serve, withPage, write } from "../tests/support/browser.js";
import { takeEmbeddingPicture } from "./screenshot-embedding.js";

const [browser, server] = await Promise.all([launch(), serve("dist")]);
try {
  await takeEmbeddingPicture(browser, "docs/embedding.png");
  await withPage(browser, server.url, async (page) => {
    await page.setViewportSize({ width: 1280, height: 900 });
    await page.getByText("This site is made up").waitFor();
    await page.locator(".card .legend").first().waitFor();
    await page.screenshot({ path: "docs/pools.png" });
    await page.getByRole("link", { name: "Validator" }).click();
    await page.getByRole("button", { name: "With mistakes" }).click();
    await page.locator(".cm-lintRange").first().waitFor();
    await page.setViewportSize({ width: 1280, height: 900 });
    await page.screenshot({ path: "docs/validator.png" });
  });
  await withPage(browser, `${server.url}/#/what-if`, async (page) => {
    await page.setViewportSize({ width: 1280, height: 640 });
    const site = siteFiles("master.yaml", "cluster.json");
    const config = site["master.yaml"]?.replace(/^.*?(?=resource_manager:)/s, "") ?? "";
    await drop(page, { ...site, "master.yaml": config });
    await page.locator(".feeds", { hasText: "cluster.json" }).waitFor();
    await write(page, config.replace("model: a100 # the big ones", "model: t4"));
    await page.getByText("Slots before and after").waitFor();
    await page.locator(".cm-content").press("Control+Home");
    await page.screenshot({ path: "docs/what-if.png" });
  });
  await withPage(browser, server.url, async (page) => {
    await page.setViewportSize({ width: 1280, height: 720 });
    await drop(page, siteFiles("two.yaml", "east.json", "west.json"), Date.now() - 3 * 3600_000);
    await page.locator(".feeds", { hasText: "west.json" }).waitFor();
    await page.getByRole("link", { name: "Data" }).click();
    await page.locator(".parts li").first().waitFor();
    await page.screenshot({ path: "docs/data.png" });
  });
} finally {
  server.close();
  await browser.close();
}
