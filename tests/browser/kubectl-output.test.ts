// Dumps that hold kubectl's errors and logs, in the page.
import { A100, pageTests } from "../support/app.js";
import { drop, legend, shows } from "../support/browser.js";
import { CLUSTER, CONFIG } from "../support/common.js";

const test = pageTests();
const LOG = '==== START logs for container a of pod a/a ====\n{"kind": "Node"\n==== END logs for container a of pod a/a ====\n';

test("a dump loads with its logs skipped, and kubectl's error is a warning", "/", async (page) => {
  const dump = `Warning: v1 is old\n${CLUSTER}\n${LOG}Error from server (Forbidden): resourcequotas is forbidden\n`;
  await drop(page, { "dump.txt": dump, "master.yaml": CONFIG });
  await shows(() => legend(page, "a100"), A100);
  await page.getByText("resourcequotas is forbidden").first().waitFor();
});
