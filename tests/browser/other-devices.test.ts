// Accelerators that are not GPUs, on a node's page and in a plan.
import { open, pageTests } from "../support/app.js";
import { drop, rows, shows } from "../support/browser.js";
import { dump, pod } from "../support/common.js";

const test = pageTests();
const GAUDI = "habana.ai/gaudi";

test("Gaudis are not counted as GPUs, and a missing capacity is unknown", "/", async (page) => {
  const node = { kind: "Node", metadata: { name: "g" }, status: { allocatable: { cpu: "8", memory: "8Gi", pods: "10", [GAUDI]: "8" } } };
  await drop(page, { "cluster.json": dump(node, pod("train", "g", { [GAUDI]: 2 })) });
  await page.getByText("1 node, 1 pod").waitFor();
  await page.locator(".card h2 a").click();
  await open(page, "g");
  await shows(() => rows(page, "Resources"), /habana.ai\/gaudi\|Unknown\|8\|2/);
  await shows(() => rows(page, "Pods"), /^train\|default\|0\|2\|/);
  await open(page, "What would a drain do?");
  await shows(() => rows(page, "Pods that must leave"), /^train\|default\|0\|2\|g\|/);
});
