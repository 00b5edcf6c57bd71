// The built npm package in Node.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { before, test } from "node:test";
import { init, Site } from "slotwise";
import { BUDGETS, downloads } from "../tools/bench/sizes.js";
import { CLUSTER, CONFIG, experiment, fixture, type Json, node, pod } from "./support/common.js";

before(() => init());

const lines = (name: string): Json[] =>
  fixture(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const codes = (diagnostics: { code: string }[]): string[] => diagnostics.map(({ code }) => code);

function loaded(config = CONFIG, cluster: Json = CLUSTER): Site {
  const site = new Site();
  site.loadConfig(config);
  assert.deepEqual(
    site.loadCluster(cluster).filter(({ severity }) => severity === "error"),
    [],
  );
  return site;
}

test("every recorded placement matches", () => {
  const names = readdirSync("tests/fixtures/oracle/placement");
  assert.equal(names.length, 40);
  for (const name of names) {
    const { masterConfig, cluster, cases, pools } = JSON.parse(fixture(`oracle/placement/${name}`));
    const site = loaded(masterConfig, JSON.stringify(cluster));
    for (const each of cases) {
      const { nodes, capacity } = site.check(JSON.stringify(each.pod));
      assert.deepEqual([nodes, capacity], [each.nodes, each.capacity ?? capacity], `${name} ${each.pod.metadata.name}`);
    }
    assert.deepEqual(
      site.pools().pools.map(({ name, nodes, slots }) => ({ name, nodes, total: slots?.total, free: slots?.free })),
      pools,
    );
  }
});

test("every recorded merge matches", () => {
  for (const each of lines("oracle/merge.jsonl")) {
    const site = new Site();
    site.loadConfig(
      JSON.stringify({
        resource_manager: { type: "kubernetes", max_slots_per_pod: 8 },
        task_container_defaults: { gpu_pod_spec: { spec: each.default } },
      }),
    );
    const { spec } = site.check(JSON.stringify({ environment: { pod_spec: { spec: each.task } } })).pod as Json;
    assert.equal(spec.containers.pop().name, "determined-container");
    assert.equal(spec.initContainers.pop().name, "determined-init-container");
    assert.equal(spec.volumes.pop().name, "det-shm-volume");
    const { priority: _value, preemptionPolicy: _policy, ...sent } = spec;
    const added = { containers: [], initContainers: [], volumes: [], priorityClassName: "task-priorityclass" };
    assert.deepEqual(sent, { ...added, ...each.merged });
  }
});

test("every recorded admission matches", () => {
  for (const { yaml, accepted } of lines("oracle/admission.jsonl"))
    assert.equal(new Site().check(yaml).verdict, accepted ? "valid" : "invalid", yaml);
});

test("a dump loads alike as text, bytes, an object and a stream", async () => {
  const expected = loaded().pools();
  assert.deepEqual(
    expected.pools.map(({ slots }) => slots?.free),
    [2, 4, 4],
  );
  for (const data of [Buffer.from(CLUSTER), new TextEncoder().encode(CLUSTER).buffer, JSON.parse(CLUSTER)])
    assert.deepEqual(loaded(CONFIG, data).pools(), expected);
  const site = new Site();
  site.loadConfig(CONFIG);
  await site.loadClusterStream(
    (async function* () {
      yield* CLUSTER.match(/.{1,7}/gs) ?? [];
    })(),
  );
  assert.deepEqual(site.pools(), expected);
});

test("events move the counts", () => {
  const [site, object] = [loaded(), pod("job", "t-1", { "nvidia.com/gpu": 3 })];
  site.applyEvent({ type: "ADDED", object });
  assert.deepEqual(site.counts()[1], { total: 4, used: 3, free: 1, stranded: 0, offline: 0 });
  site.applyEvent(JSON.stringify({ type: "DELETED", object }));
  assert.deepEqual(site.counts(), loaded().counts());
});

test("a fix's offsets are JavaScript's", () => {
  const text = `\uFEFFname: "𝔊pu ünï"\r\n${experiment("slots_per_trail: 2")}`;
  const site = loaded();
  const [edit] = site.check(text).diagnostics[0].fixes?.[0].edits ?? [];
  assert.equal(text.slice(edit.start, edit.end), "slots_per_trail");
  assert.equal(site.check(text.slice(0, edit.start) + edit.text + text.slice(edit.end)).verdict, "fits");
});

test("wrong arguments are diagnostics, and change nothing", () => {
  const site = loaded();
  const before = site.pools();
  const circular: Json = {};
  circular.self = circular;
  for (const wrong of [
    undefined,
    null,
    7,
    true,
    "",
    "\0",
    "\ud800",
    [1],
    circular,
    1n,
    Symbol("a"),
    () => 1,
    CLUSTER.slice(0, 900),
  ] as Json[]) {
    const { verdict, notChecked } = site.check(wrong);
    const mayBeAFile = wrong === "\ud800" || Array.isArray(wrong);
    assert.deepEqual([verdict, notChecked], mayBeAFile ? ["valid", "unknown-file"] : ["invalid", undefined], String(typeof wrong));
    for (const diagnostics of [site.loadConfig(wrong), site.loadCluster(wrong)]) {
      assert.ok(
        diagnostics.some(({ severity }) => severity === "error"),
        String(typeof wrong),
      );
    }
    assert.deepEqual(codes(site.applyEvent(wrong)), ["bad-object"]);
  }
  assert.deepEqual(codes(site.check("a: 1", { kind: "nonsense" as Json }).diagnostics), ["invalid-argument"]);
  assert.deepEqual(codes(site.checkSpawn({ gpus: "many" as Json }).diagnostics), ["invalid-argument"]);
  const deep = JSON.parse(`${"[".repeat(2000)}${"]".repeat(2000)}`);
  for (const wrong of [circular, { manager: deep }, 1n, () => 1, "{}", { manager: "\ud800", unknown: 1 }] as Json[]) {
    for (const { diagnostics } of [site.check("a: 1", wrong), site.checkSpawn(wrong), site.plan(wrong)])
      assert.equal(diagnostics[0].code, "invalid-argument");
    assert.equal(new Site().setSettings(wrong)[0].code, "invalid-argument");
  }
  assert.deepEqual(site.pools(), before);
});

test("input past a limit is refused, input just within it is read, and the module works on", () => {
  const site = loaded();
  const nested = (depth: number): string => `${experiment("")}data: ${"{a: ".repeat(depth)}1${"}".repeat(depth)}`;
  const aliases = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`);
  const chain = Array.from({ length: 3000 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}]`);
  for (const text of [
    nested(101),
    nested(200_000),
    "- ".repeat(100_000),
    ["a0: &a0 1", ...aliases].join("\n"),
    ["a0: &a0 1", ...chain].join("\n"),
    `a: ${"x".repeat(128 << 20)}`,
  ]) {
    assert.deepEqual([codes(site.check(text).diagnostics), codes(site.loadConfig(text))], [["too-large"], ["too-large"]]);
  }
  assert.equal(site.loadCluster(`{"items": ${"[".repeat(500_000)}`)[0].severity, "error");
  assert.equal(site.check(nested(98)).verdict, "fits");
  const deepSpec = `${experiment("")}environment: {pod_spec: {metadata: {managedFields: [{fieldsV1: ${"{a: ".repeat(92)}1${"}".repeat(92)}}]}}}`;
  assert.equal(site.check(deepSpec).verdict, "fits");
});

test("importing the elements on a server does no harm", async () => {
  assert.equal(typeof (await import("slotwise/elements")).SlotwiseSource, "function");
});

test("the downloads are within their budgets", (context) => {
  const sizes = downloads();
  context.diagnostic(JSON.stringify(sizes));
  for (const name of ["policy", "dashboard"] as const) assert.ok(sizes[name] <= BUDGETS[name], `${name} is ${sizes[name]} bytes`);
});

test("lists of nodes are plain arrays of each answer's own, and follow the nodes that come and go", () => {
  const site = new Site();
  site.loadCluster({ kind: "List", items: [node("b", 8), node("c", 8)] });
  const task = JSON.stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "p" },
    spec: { containers: [{ name: "m", image: "i" }] },
  });
  const assertNodes = (names: string[]): void => {
    const report = site.check(task);
    assert.deepEqual(structuredClone(report), JSON.parse(JSON.stringify(report)));
    for (const list of [report.nodes, report.preferredNodes, report.workloads[0].podSets[0].nodes, site.pools().pools[0].nodes]) {
      assert.deepEqual(list, names);
      list.fill("changed by the caller");
    }
    assert.deepEqual(site.check("not a task").nodes, []);
  };
  assertNodes(["b", "c"]);
  assertNodes(["b", "c"]);
  site.applyEvent({ type: "DELETED", object: node("c", 8) });
  assertNodes(["b"]);
  site.applyEvent({ type: "ADDED", object: node("a", 8) });
  assertNodes(["a", "b"]);
});
