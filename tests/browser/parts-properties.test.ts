// What the page shows depends only on the site's parts. Seeded: `SEED` and `ROUNDS` change the run.
import type { Page } from "playwright-core";
import { random } from "../../tools/bench/generate.js";
import { Dice } from "../kubernetes/random.js";
import { cards, forgetEverything, open, pageTests, parts, STORED, siteFiles } from "../support/app.js";
import { drop, shows } from "../support/browser.js";
import { quota } from "../support/mock-api.js";

const SEED = Number(process.env.SEED ?? 1);
const ROUNDS = Number(process.env.ROUNDS ?? 2);
const test = pageTests();

const stored = quota(1);
stored.metadata.uid = "1";
const QUOTA = { "quota.json": JSON.stringify(stored) };

/** In each site, no file replaces another for good, so the order of the drops must not matter. */
const SITES: Record<string, Record<string, string>> = {
  "two managers": siteFiles("two.yaml", "east.json", "west.json"),
  "a cluster in pieces": { ...siteFiles("master-prod.yaml", "nodes.json", "pods.json"), ...QUOTA },
  "a snapshot and another config": siteFiles("edited.yaml", "snap.json"),
};

/** What the first page shows, without the ages and the order of the files. */
async function view(page: Page): Promise<unknown> {
  const texts = (selector: string) => page.locator(selector).allTextContents();
  return {
    cards: await cards(page)(),
    totals: await texts(".total"),
    remarks: await texts(".remark, .problems, .configs, [role=alertdialog]"),
    files: (await texts(".feeds li")).map((line) => line.match(/\w+\.json/g)?.sort()),
  };
}

const keptParts = async (page: Page): Promise<string[]> =>
  (JSON.parse(await page.evaluate<string>(STORED))[0].at(-1)?.parts ?? []).map(({ name }: { name: string }) => name);

async function dropAndKeep(page: Page, files: [string, string][]): Promise<void> {
  await drop(page, Object.fromEntries(files));
  await shows(async () => (await keptParts(page)).includes(files[0]?.[0] ?? ""), true);
}

/** A deaf tab hears nothing from the other tabs, like a tab that the browser has frozen. */
async function newTab(page: Page, isDeaf: boolean): Promise<Page> {
  const tab = await page.context().newPage();
  if (isDeaf) await tab.addInitScript("Object.defineProperty(BroadcastChannel.prototype, 'onmessage', { set() {} })");
  await tab.goto(page.url().replace(/#.*/, ""));
  return tab;
}

/** Actions that leave the parts as they are. */
const DETOURS: ((tab: Page, dice: Dice) => Promise<unknown>)[] = [
  async () => {},
  (tab) => tab.reload(),
  async (tab, dice) => {
    await tab.reload();
    await open(tab, "Data");
    const before = await keptParts(tab);
    await tab.locator(".parts li").nth(dice.below(before.length)).getByRole("button", { name: "Remove" }).click();
    await tab.getByRole("button", { name: "Undo", exact: true }).click();
    await shows(() => tab.locator(".undo").count(), 0);
    await shows(() => keptParts(tab), before);
    await open(tab, "Pools");
  },
];

for (const [index, [name, site]] of Object.entries(SITES).entries()) {
  test(`any sequence of drops, reloads and tabs gives the same page: ${name}`, "/", async (page) => {
    const dice = new Dice(random(SEED * 100 + index));
    await dropAndKeep(page, Object.entries(site));
    await page.locator(".total").first().waitFor();
    const expected = await view(page);

    for (let round = 0; round < ROUNDS; round++) {
      const deaf = await newTab(page, true);
      await deaf.locator(".total").first().waitFor();
      await open(page, "Data");
      await forgetEverything(page);
      await shows(parts(page), []);
      await shows(() => keptParts(page), []);
      await open(page, "Pools");
      const other = await newTab(page, false);

      for (const left = Object.entries(site); left.length > 0; ) {
        const files = dice.some(1, dice.pick(1, 1, 2), () => left.splice(dice.below(left.length || 1), 1)).flat();
        await dropAndKeep(dice.pick(page, other, deaf), files);
        await dice.pick(...DETOURS)(dice.pick(page, other, deaf), dice);
      }
      await deaf.reload();
      for (const tab of [page, other, deaf]) await shows(() => view(tab), expected);
      await Promise.all([other.close(), deaf.close()]);
    }
  });
}
