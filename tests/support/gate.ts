// A host page with the gate of docs/embedding.md: a Submit button that follows the validator's reports.
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { shows } from "./browser.js";

export const HOST_PAGE = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Host</title>
  <button id="submit" disabled>Submit</button> <span id="note"></span>`;

const GATE = /```js\n(validator\.addEventListener\("slotwise-report".*?)```/s.exec(readFileSync("docs/embedding.md", "utf8"))?.[1];

/** Adds `validator` and `pools` to the host page, each with these properties. `reports` and `counts` collect their events. */
export async function embedGate(page: Page, properties: object, script = "/elements.js"): Promise<void> {
  await page.evaluate(`import(${JSON.stringify(script)}).then((slotwise) => {
    const make = (name) => Object.assign(document.createElement(name), ${JSON.stringify(properties)});
    Object.assign(window, { slotwise, validator: make("slotwise-validator"), pools: make("slotwise-pools"), reports: [], counts: [] });
    validator.editor = "none";
    validator.addEventListener("slotwise-report", ({ detail }) => reports.push(detail));
    pools.addEventListener("slotwise-pools", ({ detail }) => counts.push(detail));
    ${GATE}
    document.body.append(validator, pools);
  })`);
}

/** The last verdict, its state, and the button, as "fits live open". */
export function gate(page: Page): Promise<string> {
  return page.evaluate(`[reports.at(-1)?.verdict, reports.at(-1)?.source?.state, submit.disabled ? "closed" : "open"].join(" ")`);
}

export const gateShows = (page: Page, expected: string | RegExp): Promise<void> => shows(() => gate(page), expected);
