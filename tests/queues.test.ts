// Kueue's queues in the CLI and in `/metrics`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { CLI, type Json, NO_KUBECONFIG, until } from "./support/common.js";
import { saved, startServe } from "./support/served.js";

const EXAMPLE = "examples/site/kueue.yaml";
const run = (cluster: string, ...args: string[]): string =>
  execFileSync(CLI, [...args, "--cluster", cluster], { encoding: "utf8", env: { KUBECONFIG: NO_KUBECONFIG }, stdio: "pipe" });

test("the table draws cohorts, leads with accelerators, and flags a quota above its nodes", () => {
  const table = run(EXAMPLE, "queues");
  assert.match(table, /^research \(cohort\) +h100 +nvidia.com\/gpu +16 \(4 own\) +8$/m);
  assert.match(table, /^\|- vision +h100 +nvidia.com\/gpu +6 +8 +2 +1 +6$/m);
  assert.match(table, /`students` has a quota of 8 /);
  assert.doesNotMatch(table, / cpu /);
  const verbose = run(EXAMPLE, "queues", "--verbose");
  assert.match(verbose, /^ +h100 +cpu +48 +32 /m);
  assert.ok(verbose.split("\n").every((line) => line.length <= 100));
  const rows: Json[] = JSON.parse(run(EXAMPLE, "queues", "-o", "json"));
  const starts = rows.filter((row) => row.isAccelerator).map((row) => `${row.name} ${row.startsNow}`);
  assert.deepEqual(starts, ["students 3", "speech 8", "vision 6"]);
});

test("pools and teams show queues only if there are any", () => {
  assert.ok(run(EXAMPLE, "pools").endsWith(run(EXAMPLE, "queues")));
  assert.match(run(EXAMPLE, "teams"), /^vision +8 .* vision$/m);
  const plain = "examples/site/cluster.json";
  assert.doesNotMatch(run(plain, "pools") + run(plain, "teams"), /QUEUE/);
  assert.match(run(plain, "queues"), /^No ClusterQueues/);
});

test("without Workloads, the table does not say that a queue is idle", () => {
  const items = readFileSync(EXAMPLE, "utf8").split(/^(?= {2}- )/m);
  const cluster = saved("no-workloads.yaml", items.filter((item) => !item.includes("kind: Workload")).join(""));
  assert.match(run(cluster, "queues"), /vision +h100 +nvidia.com\/gpu +6 +\? +\? +\? +\?$/m);
});

test("the metrics have each queue, and every gauge that the Grafana dashboard reads", async (context) => {
  const { url } = await startServe(context, ["--cluster", EXAMPLE]);
  const labels = '{cohort="research",flavor="h100",manager="default",queue="vision",resource="nvidia.com/gpu"}';
  await until(async () => {
    const text = await (await fetch(`${url}/metrics`)).text();
    for (const [name, value] of Object.entries({ nominal: 6, used: 8, borrowed: 2, starts_now: 6 }))
      assert.ok(text.includes(`slotwise_queue_${name}${labels} ${value}\n`), text);
    assert.ok(text.includes('slotwise_queue_pending_workloads{manager="default",queue="vision"} 1\n'));
    for (const [name] of readFileSync("deploy/grafana.json", "utf8").matchAll(/slotwise_queue_\w+/g))
      assert.ok(text.includes(`# TYPE ${name} `), name);
  });
});
