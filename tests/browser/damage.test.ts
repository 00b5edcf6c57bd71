// Seeded damage to what the page reads in TypeScript, out of libFuzzer's reach. `SEED` changes the run.
import assert from "node:assert/strict";
import { deflateSync } from "node:zlib";
import { buildSync } from "esbuild";
import type { Page } from "playwright-core";
import { random } from "../../tools/bench/generate.js";
import { Dice } from "../kubernetes/random.js";
import { A100, loadFixtures, open, pageTests, reopenWith, STORED } from "../support/app.js";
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
    assert.deepEqual(new Set(outcomes), new Set([text, "the URL is damaged or incomplete"]));
  }
});

const file = { name: "old.json", isSnapshot: false, savedAt: 0, loadedAt: 0 };
const origin = { manager: null, file, api: null };
const snapshot = fixture("snapshot-v2.json");
const site = { version: 1, config: CONFIG, settings: {}, origins: [origin], replies: [], remarks: [], snapshot };

/** "whole", "refused", or else what the page shows. */
async function outcome(page: Page): Promise<string> {
  const alerts = (await page.getByRole("alert").allTextContents()).join("").trim();
  const feeds = (await page.locator(".feeds").allTextContents()).join();
  const counts = await legend(page, "a100");
  if (alerts === "" && counts === A100 && /days ago/.test(feeds)) return "whole";
  if (alerts.startsWith("Your site is damaged") && counts !== A100 && !feeds.includes("old.json")) return "refused";
  return JSON.stringify({ alerts, feeds, counts });
}

test("a damaged kept site opens with its counts and its age, or says that it cannot", "/", async (page) => {
  const dice = new Dice(random(SEED));
  const junk = (): Json => dice.pick<Json>(undefined, null, 7, "{", true, [7], { a: 7 });
  const damaged = [
    ...Object.keys(site).flatMap((key) => dice.some(2, 2, () => ({ ...site, [key]: junk() }))),
    ...Object.keys(file).map((key) => ({ ...site, origins: [{ ...origin, file: { ...file, [key]: junk() } }] })),
    { ...site, snapshot: snapshot.slice(0, dice.below(snapshot.length - 2)) },
    null,
  ];

  await page.getByText("This site is made up").waitFor();
  await reopenWith(page, site);
  await shows(() => outcome(page), "whole");
  for (const record of damaged) {
    await reopenWith(page, record);
    const brief = JSON.stringify(record, (_, it) => (it?.length > 80 ? "…" : it));
    await shows(async () => `${await outcome(page)} for ${brief}`, /^(whole|refused) /);
  }
  await loadFixtures(page);
});

for (const [part, damage] of Object.entries({
  snapshot: { snapshot: snapshot.slice(0, 900) },
  config: { config: "{" },
  settings: { settings: { rulez: "determined-0.38" } },
  reply: { replies: ['{"workspaces": ['] },
})) {
  test(`a kept site whose ${part} cannot be read opens no other part, and is not written over`, "/", async (page) => {
    await page.getByText("This site is made up").waitFor();
    await reopenWith(page, { ...site, ...damage });
    await shows(() => outcome(page), "refused");
    await open(page, "Data");
    await page.getByText("Loaded now: 0 pools and 0 nodes").waitFor();
    const [[record]] = JSON.parse(await page.evaluate<string>(STORED));
    assert.deepEqual(record, { ...site, ...damage, snapshot: {} });
  });
}

test("a damaged list of parts opens with its counts, or says that it cannot", "/", async (page) => {
  const dice = new Dice(random(SEED));
  const junk = (): Json => dice.pick<Json>(undefined, "{", [7], { a: 7 });
  await page.getByText("This site is made up").waitFor();
  await reopenWith(page, site);
  await shows(() => page.evaluate(STORED), /"version":2/);
  const [[whole]] = JSON.parse(await page.evaluate<string>(STORED));
  const [config, cluster] = whole.parts;
  for (const record of [
    ...Object.keys(whole).map((key) => ({ ...whole, [key]: junk() })),
    ...["id", "drop", "origin", "contents", "remarks"].map((key) => ({ ...whole, parts: [config, { ...cluster, [key]: junk() }] })),
    { ...whole, files: [null, whole.files[1].slice(0, 900)] },
    { ...whole, parts: [{ ...config, contents: { config: "{" } }, cluster] },
  ]) {
    await reopenWith(page, record);
    const brief = JSON.stringify(record, (_, it) => (it?.length > 80 ? "…" : it));
    await shows(async () => `${await outcome(page)} for ${brief}`, /^(whole|refused) /);
  }
});
