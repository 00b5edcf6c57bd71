// Seeded damage to what the page reads in TypeScript, out of libFuzzer's reach. `SEED` changes the run.
import assert from "node:assert/strict";
import { deflateSync } from "node:zlib";
import { buildSync } from "esbuild";
import type { Page } from "playwright-core";
import { random } from "../../tools/bench/generate.js";
import { Dice } from "../kubernetes/random.js";
import { A100, loadFixtures, pageTests, storeSite } from "../support/app.js";
import { legend, shows } from "../support/browser.js";
import { CONFIG, experiment, fixture, type Json } from "../support/common.js";

const SEED = Number(process.env.SEED ?? 1);
const test = pageTests();

function mangle(text: string, dice: Dice): string {
  const at = dice.below(text.length);
  const filler = dice.pick("", "A", "z", "9", "-", "_", "=", " ", "%", "é", text.slice(0, at));
  return text.slice(0, at) + filler + text.slice(at + dice.pick(0, 1, 1, 4, text.length));
}

test("a damaged link gives its own text, or is refused", "/", async (page) => {
  const dice = new Dice(random(SEED));
  const { outputFiles } = buildSync({ entryPoints: ["dashboard/js/link.ts"], bundle: true, globalName: "link", write: false });
  await page.evaluate(`${outputFiles[0]?.text}; globalThis.link = link`);
  for (const text of ["a", "name: 𝔊é\n", experiment("slots_per_trial: 2"), CONFIG]) {
    const packed = deflateSync(text).toString("base64url");
    const links = [packed, ...dice.some(500, 500, () => mangle(packed, dice))];
    const outcomes = await page.evaluate<string[]>(
      `Promise.all(${JSON.stringify(links)}.map((each) => link.unpack(each).catch((error) => error.message)))`,
    );
    assert.deepEqual(new Set(outcomes), new Set([text, "it is damaged, or was cut short"]));
  }
});

async function reopenWith(page: Page, site: Json): Promise<void> {
  await storeSite(page, site);
  await page.reload();
}

test("a damaged kept site opens with its counts and its age, or says that it cannot", "/", async (page) => {
  const dice = new Dice(random(SEED));
  const snapshot = fixture("snapshot-v2.json");
  const origin = { manager: null, file: { name: "old.json", isSnapshot: false, savedAt: 0, loadedAt: 0 }, api: null };
  const site = { version: 1, config: CONFIG, settings: {}, origins: [origin], replies: [], remarks: [], snapshot };
  const junk = (): Json => dice.pick<Json>(undefined, null, 7, "{", true, [7], { a: 7 });
  const damaged = [
    ...Object.keys(site).flatMap((key) => dice.some(2, 2, () => ({ ...site, [key]: junk() }))),
    ...Object.keys(origin.file).map((key) => ({ ...site, origins: [{ ...origin, file: { ...origin.file, [key]: junk() } }] })),
    { ...site, snapshot: snapshot.slice(0, dice.below(snapshot.length - 2)) },
    null,
  ];
  const outcome = async (): Promise<string> => {
    if ((await page.getByRole("alert").filter({ hasText: /\S/ }).count()) > 0) return "refused";
    const feeds = await page.locator(".feeds").allTextContents();
    return (await legend(page, "a100")) === A100 && /days ago/.test(feeds.join()) ? "whole" : "neither";
  };

  await page.getByText("This site is made up").waitFor();
  await reopenWith(page, site);
  await shows(outcome, "whole");
  for (const record of damaged) {
    await reopenWith(page, record);
    await shows(outcome, /whole|refused/).catch(() => assert.fail(JSON.stringify(record, (_, it) => (it?.length > 80 ? "…" : it))));
  }
  await page.getByText("is damaged in this browser's store").waitFor();
  await loadFixtures(page);
});
