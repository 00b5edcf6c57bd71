// The physical GPUs on the first page, and the harm and the waves of a plan.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { open, pageTests } from "../support/app.js";
import { drop, rows, shows, verdict, violations } from "../support/browser.js";
import { dump, node, owned } from "../support/common.js";

const test = pageTests();

test("the first page counts cards and not slices, and a state leads to its workloads", "/", async (page) => {
  const sliced = node("sliced", 8, { "nvidia.com/gpu.product": "L4-SHARED", "nvidia.com/gpu.replicas": "4" });
  const crashing = owned("crashy", "whole", 2);
  crashing.status = { containerStatuses: [{ name: "main", state: { waiting: { reason: "CrashLoopBackOff" } } }] };
  await drop(page, {
    "cluster.json": dump(node("whole", 4, { "nvidia.com/gpu.product": "L4" }), sliced, crashing, owned("lab", "sliced", 1)),
  });
  await shows(
    () => page.locator(".states b").allTextContents(),
    ["0.25 working", "2 stuck", "3.75 free", "0 stranded", "0 offline", "0 unhealthy"],
  );
  assert.deepEqual(await violations(page), []);
  await open(page, "2 stuck");
  await shows(() => rows(page, "Nodes and workloads"), /^[^,]*crashy[^,]*CrashLoopBackOff[^,]*$/);
  assert.match(page.url(), /#\/gpus\?state=stuck/);
});

test("a plan leads with its harm, and a rolling plan gives each wave's commands", "/", async (page) => {
  await drop(page, { "upgrade.yaml": readFileSync("examples/site/upgrade.yaml") });
  await page.locator(".feeds", { hasText: "upgrade.yaml" }).waitFor();
  await page.evaluate(() => location.assign("#/plan?drain=gpu-4"));
  await shows(() => verdict(page), /^Harmful/);
  assert.match(await page.getByRole("list", { name: "Harm" }).innerText(), /backoffLimit|PodDisruptionBudget/);
  await page.getByRole("button", { name: "Remove from the plan: Drain gpu-4" }).click();
  await page.getByLabel("Rolling: drain in waves").check();
  await shows(
    () => page.locator(".waves li").first().innerText(),
    /Wave 1.*kubectl cordon gpu-.*kubectl drain gpu-.*kubectl uncordon gpu-/s,
  );
  await shows(() => rows(page, "Nodes in no wave"), /gpu-4\|/);
  assert.deepEqual(await violations(page), []);
});
