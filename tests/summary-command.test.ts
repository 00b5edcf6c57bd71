// `slotwise summary`, for a report.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { utimesSync } from "node:fs";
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
  assert.match(slotwise("summary", "--cluster", nodes, "--since", "README.md").stderr, /--since: README.md: .* not valid YAML or JSON/);
  const withoutNodes = slotwise("summary", "--cluster", saved("pods.json", dump(owned("x", "a", 1))));
  assert.deepEqual([withoutNodes.status, withoutNodes.stdout], [2, ""]);
  assert.match(withoutNodes.stderr, /No nodes are loaded/);
});

test("a snapshot is as old as its dump, and two snapshots in the wrong order are refused", () => {
  const [old, recent] = ["2026-01-01T00:00:00Z", "2026-01-08T00:00:00Z"].map((time, index) => {
    const file = saved(`dump-${index}.json`, dump(gpuNode("T4"), owned("x", "a", 1)));
    utimesSync(file, new Date(time), new Date(time));
    return saved(`week-${index}.json`, slotwise("snapshot", "--cluster", file).stdout);
  }) as [string, string];
  const report = slotwise("summary", "--cluster", recent, "--since", old, "-o", "markdown").stdout;
  assert.match(report, /^# GPU report\n\n.* of 2026-01-08T00:00:00Z\. .* since 2026-01-01T00:00:00Z\.\n\n## By state\n/);
  assert.match(slotwise("summary", "--cluster", old, "--since", recent).stderr, /Swap the two files/);
});
