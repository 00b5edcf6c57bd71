// `slotwise summary`, for a report.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { CLI, dump, node, owned } from "./support/common.js";
import { saved } from "./support/served.js";

const slotwise = (...args: string[]) => spawnSync(CLI, args, { encoding: "utf8" });
const gpuNode = (model: string) => node("a", 8, { "nvidia.com/gpu.product": model });

test("--since gives the change from a snapshot, and a name stays text in Markdown", () => {
  const before = saved("before.json", dump(gpuNode("T4"), owned("x", "a", 3)));
  const snapshot = saved("snapshot.json", slotwise("snapshot", "--cluster", before).stdout);
  const now = ["--cluster", saved("now.json", dump(gpuNode("[a|b](c)"), owned("x", "a", 1))), "--since", snapshot];
  const { stdout } = slotwise("summary", ...now, "-o", "markdown");
  assert.match(stdout, /^\| working \| 1 \(-2\) \|/m);
  assert.match(stdout, /^\| T4 \| 0 \(-8\) \|/m);
  assert.ok(stdout.includes("| \\[a\\|b\\](c) | 8 (+8) |"), stdout);
  const { gpus, since } = JSON.parse(slotwise("summary", ...now, "-o", "json").stdout);
  assert.deepEqual([gpus.working, since.gpus.working], [1, 3]);
});

test("without pods, or with an earlier file that is no cluster, there is no report", () => {
  const nodes = saved("nodes.json", dump(gpuNode("T4")));
  const withoutPods = slotwise("summary", "--cluster", nodes);
  assert.deepEqual([withoutPods.status, withoutPods.stdout], [2, ""]);
  assert.match(slotwise("summary", "--cluster", nodes, "--since", "README.md").stderr, /--since: `README.md` holds no cluster/);
});
