// `slotwise plan`: its flags, the order of its output, and its exit status.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { CLI, NO_KUBECONFIG } from "./support/common.js";

const COMPLETE = ["--cluster", "examples/site/upgrade.yaml"];
const WITHOUT_BUDGETS = ["--cluster", "examples/site/lab.json"];

const plan = (...args: string[]) => spawnSync(CLI, ["plan", ...args], { encoding: "utf8", env: { KUBECONFIG: NO_KUBECONFIG } });
const json = (...args: string[]) => JSON.parse(plan(...args, ...COMPLETE, "-o", "json").stdout);

test("nodes are named, or selected by their labels", () => {
  for (const args of [
    ["--drain", "gpu-1", "--drain", "gpu-2"],
    ["--drain", "gpu-1,gpu-2"],
    ["--drain", "gpu-1", "gpu-2"],
    ["--drain", "-l", "kubernetes.io/hostname in (gpu-1,gpu-2)"],
    ["--rolling", "-l", "kubernetes.io/hostname in (gpu-1,gpu-2)"],
  ])
    assert.deepEqual(json(...args).drained, ["gpu-1", "gpu-2"], args.join(" "));
  assert.equal(json("--rolling").drained.length, 5);
  assert.deepEqual(json("--uncordon", "gpu-1").commands, ["kubectl uncordon gpu-1"]);
});

test("a plan that names no node is refused, and does not pass as harmless", () => {
  for (const args of [
    ["--drain"],
    ["-l", "a=b"],
    ["--drain", "-l", "a=b"],
    ["--rolling", "-l", "a=b"],
    ["--rolling", "-l", ""],
    ["--rolling", "-l", " "],
    ["--rolling", "--remove", "gpu-1"],
    ["--uncordon", "gpu-9"],
  ]) {
    const { status, stdout } = plan(...args, ...COMPLETE);
    assert.deepEqual([status, stdout], [2, ""], args.join(" "));
  }
});

test("--fail-on harm passes only a plan that is known to be harmless", () => {
  const status = (...args: string[]) => plan(...args, "--fail-on", "harm").status;
  assert.equal(status("--drain", "gpu-1", ...COMPLETE), 0);
  assert.equal(status("--drain", "gpu-4", ...COMPLETE), 1);
  assert.equal(status("--rolling", "--drain", "gpu-1", ...COMPLETE), 0);
  assert.equal(status("--rolling", ...COMPLETE), 1);
  assert.equal(status("--drain", "h100-2", ...WITHOUT_BUDGETS), 1);
  assert.equal(plan("--drain", "gpu-4", ...COMPLETE).status, 0);
});

test("the harm comes before the tables and the commands", () => {
  assert.match(
    plan("--drain", "gpu-4", ...COMPLETE).stdout,
    /\n {2}Fails: .*pretrain.*DISPLACED POD.*in spite of the harm:\n {2}kubectl cordon gpu-4\n/s,
  );
  assert.match(plan("--rolling", ...COMPLETE).stdout, /NODE IN NO WAVE.*gpu-4.*Wave 1.*kubectl drain.*kubectl uncordon/s);
});
