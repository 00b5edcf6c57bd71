// Takes the pictures in docs/ from the demo in dist/.
import { launch, serve, withPage } from "../tests/support/browser.js";

const [browser, server] = await Promise.all([launch(), serve("dist")]);
try {
  await withPage(browser, server.url, async (page) => {
    await page.setViewportSize({ width: 1280, height: 720 });
    await page.getByText("This site is made up").waitFor();
    await page.locator(".card .legend").first().waitFor();
    await page.screenshot({ path: "docs/pools.png" });
    await page.getByRole("link", { name: "Validator" }).click();
    await page.getByRole("button", { name: "With mistakes" }).click();
    await page.locator(".cm-lintRange").first().waitFor();
    await page.setViewportSize({ width: 1280, height: 900 });
    await page.screenshot({ path: "docs/validator.png" });
  });
} finally {
  server.close();
  await browser.close();
}
