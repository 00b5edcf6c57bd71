// The commands that give the admin's views: their groups, their clusters' names, and what they say of objects that are not loaded.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { CLI, dump, node, owned } from "./support/common.js";

const CONFIG = "examples/site/master.yaml";
const directory = mkdtempSync(join(tmpdir(), "slotwise-"));
after(() => rmSync(directory, { recursive: true }));

const run = (...args: string[]) => spawnSync(CLI, args, { encoding: "utf8", env: { KUBECONFIG: join(directory, "none") } });

function saved(name: string, ...objects: object[]): string {
  writeFileSync(join(directory, name), dump(...objects));
  return join(directory, name);
}

test("with only a config, no command says that all is well", () => {
  for (const command of ["pending", "teams"]) {
    const { status, stdout, stderr } = run(command, "--config", CONFIG);
    assert.deepEqual([status, stdout], [2, ""], command);
    assert.match(stderr, /no cluster is loaded/);
  }
  for (const subject of ["waste", "attention", "overlap", "drift"]) {
    assert.match(run("explain", subject, "--config", CONFIG).stdout, /^No cluster is loaded\./);
    const { status, stderr } = run("explain", subject, "--config", CONFIG, "--output", "json");
    assert.deepEqual([status, stderr], [0, "slotwise: No cluster is loaded.\n"]);
  }
  assert.match(run("pools", "--config", CONFIG).stdout, /\na100 +- +- /);
  assert.match(run("diff", CONFIG, CONFIG).stderr, /no cluster is loaded/);
});

test("with only nodes, no command says that all is well or that nothing is in use", () => {
  const nodes = ["--cluster", saved("nodes.json", node("a", 4, { "nvidia.com/gpu.product": "L4" }))];
  for (const subject of ["waste", "attention", "drift"]) assert.match(run("explain", subject, ...nodes).stdout, /^No pods are loaded\./);
  assert.match(run("explain", "waste", "--output", "json", ...nodes).stderr, /Usage is unknown/);
  assert.match(run("explain", "node", "a", ...nodes).stdout, /\nnvidia.com\/gpu +4 +4 +\?/);
  assert.doesNotMatch(run("explain", "pool", "L4", ...nodes).stdout, /START NOW/);
});

test("with two clusters, each Pending pod and each wasted node has its cluster's name", () => {
  const cordoned = { ...node("off", 4), spec: { unschedulable: true } };
  const file = saved("cluster.json", node("a", 4), cordoned, owned("holder", "a", 4), owned("next", "", 4));
  const clusters = ["--cluster", `east=${file}`, "--cluster", `west=${file}`];
  assert.match(run("pending", ...clusters).stdout, /default\/next +east .*\n\nThe pod .*default\/next +west /s);
  assert.match(run("explain", "waste", ...clusters).stdout, /\noff +east .*\noff +west /s);
});
