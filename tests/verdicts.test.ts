// A verdict covers all that the user gave, in the package and in the binary.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { before, test } from "node:test";
import { init, type Report, Site } from "slotwise";
import { CLI, CLUSTER, CONFIG, dump, experiment, node, pod } from "./support/common.js";
import {
  ANYWHERE,
  barePod,
  chart,
  deployment,
  HUB_WITH_TYPED_VALUES,
  job,
  podSpec,
  pytorchJob,
  TWO_THAT_WAIT,
  yaml,
} from "./support/manifests.js";

before(() => init());

function loaded(config = CONFIG, cluster = CLUSTER): Site {
  const site = new Site();
  site.loadConfig(config);
  site.loadCluster(cluster);
  return site;
}

/** Checks a text on the example site, and requires the binary to give the same report, except for the pods, in which it withholds values. */
function check(content: string | object): Report {
  const report = loaded().check(yaml(content));
  const withoutPods = (json: string): unknown =>
    JSON.parse(json, (key, value) => (key === "pod" || key === "podLines" ? undefined : value));
  assert.deepEqual(withoutPods(printed(content, "-o", "json")), withoutPods(JSON.stringify(report)));
  return report;
}

function printed(content: string | object, ...flags: string[]): string {
  const site = ["--config", "examples/site/master.yaml", "--cluster", "examples/site/cluster.json"];
  return spawnSync(CLI, ["check", "-", ...site, ...flags], { input: yaml(content), encoding: "utf8" }).stdout;
}

const rows = (report: Report): string[] => report.workloads.map((row) => `${row.sourceFile} ${row.verdict}`);
const assumed = (report: Report): string[] => report.assumes.map(({ code }) => code);
const messages = (report: Report): string => report.diagnostics.map(({ message }) => message).join("\n");

test("the worst of several files decides in any order, and each finding names its document", () => {
  const [train, api] = [job("train", 1, podSpec(9, ANYWHERE)), deployment("api", 1, podSpec(1))];
  for (const text of [chart({ "train.yaml": train, "api.yaml": api }), chart({ "api.yaml": api, "train.yaml": train })]) {
    const report = check(text);
    const document = { kind: "Job", name: "train", sourceFile: "train.yaml" };
    assert.deepEqual([report.verdict, report.document], ["never", document]);
    assert.deepEqual(rows(report).sort(), ["api.yaml fits", "train.yaml never"]);
    assert.deepEqual(report.diagnostics.find(({ code }) => code === "request-too-large")?.document, document);
    assert.match(printed(text), /Source: train\.yaml.*\(api\.yaml\): Deployment `api`.*from: Job `train` in `train\.yaml`/s);
  }
  assert.ok(check(train).diagnostics.every(({ document }) => document === undefined));
});

test("experiments compete with each other and with manifests", () => {
  const three = experiment("resource_pool: t4, slots_per_trial: 3");
  assert.deepEqual(rows(check(chart({ "a.yaml": three, "b.yaml": three }))), ["a.yaml fits", "b.yaml waits"]);
  const mixed = check(chart({ "api.yaml": deployment("api", 2, podSpec(1)), "b.yaml": three }));
  assert.deepEqual([mixed.verdict, rows(mixed)], ["never", ["api.yaml fits", "b.yaml never"]]);
});

test("a file's name holds for all of its documents, also for one that cannot be read", () => {
  const good = yaml(job("good", 1, podSpec(1)));
  const report = check(chart({ "a.yaml": `${good}---\n{apiVersion: v1, kind: Service, metadata: {name: s}}\n`, "b.yaml": "a: b: c\n" }));
  assert.deepEqual([report.verdict, report.document?.sourceFile, report.skipped[0]?.sourceFile], ["invalid", "b.yaml", "a.yaml"]);
  assert.deepEqual([report.diagnostics[0]?.document?.sourceFile, rows(report)], ["b.yaml", ["a.yaml fits"]]);
});

test("a pool config hides no workload beside it, and its own mistakes still count", () => {
  const beside = (config: string, gpus: number) => check(chart({ "master.yaml": config, "job.yaml": job("train", 1, podSpec(gpus)) }));
  assert.deepEqual([beside(CONFIG, 9).verdict, beside(CONFIG, 1).verdict], ["never", "valid"]);
  assert.equal(beside(CONFIG.replace("max_slots_per_pod: 8", "max_slots_per_pod: many"), 1).verdict, "invalid");
  assert.equal(check(`${CONFIG}---\n${experiment("resource_pool: t4, slots_per_trial: 8")}`).verdict, "never");
});

test("a headline has only its own workload's blockers, and each row has its own", () => {
  const report = check(TWO_THAT_WAIT);
  assert.deepEqual([report.document?.name, report.blockers], ["j", []]);
  assert.deepEqual(
    report.workloads.map(({ blockers }) => blockers.length > 0),
    [false, false, true],
  );
  assert.match(printed(TWO_THAT_WAIT), /^(?:(?!Starts after).)*PyTorchJob `pt`.*Starts after: team\//s);
});

test("a workload with an unknown outcome does not hide one that waits", () => {
  const unknown = { apiVersion: "example.com/v1", kind: "Thing", metadata: { name: "t" } };
  const report = check(chart({ "a.yaml": unknown, "b.yaml": job("big", 1, podSpec(8, ANYWHERE)) }));
  assert.deepEqual([report.verdict, report.document?.sourceFile], ["waits", "b.yaml"]);
});

test("an experiment without a searcher or an entrypoint assumes a template", () => {
  const resources = "resources: {resource_pool: t4, slots_per_trial: 2}\n";
  for (const [rest, missing] of [
    ["entrypoint: train\n", "`searcher`"],
    ["entrypoint: train\nsearcher: {metric: loss}\n", "`searcher`"],
    ["searcher: {name: single, metric: loss}\n", "`entrypoint`"],
    ["name: a\n", "`searcher` and `entrypoint`"],
  ]) {
    const { verdict, assumes } = check(resources + rest);
    assert.deepEqual(
      [verdict, assumes],
      ["fits", [{ code: "template", message: `Assumes: a template supplies the experiment's ${missing}.` }]],
    );
  }
  assert.deepEqual(check(experiment("resource_pool: t4")).assumes, []);
});

test("pods that fit in only some arrangements say so, and list only the nodes that work", () => {
  const report = check(pytorchJob(1, 2, 4));
  assert.deepEqual([report.verdict, assumed(report), report.nodes, report.capacity], ["fits", ["order"], ["a-2"], 2]);
  assert.deepEqual(report.refusals.find(({ reasons }) => reasons[0]?.code === "arrangement")?.nodes, ["t-1", "t-2"]);
  assert.deepEqual(check(pytorchJob(1, 1, 4)).assumes, []);
  assert.deepEqual(check(pytorchJob(2, 4, 2)).assumes, []);

  const large = job("large", 2, podSpec(4, ANYWHERE));
  const { assumes } = check(chart({ "small.yaml": job("small", 1, podSpec(1, ANYWHERE)), "large.yaml": large }));
  assert.deepEqual(
    assumes.map(({ code, document }) => [code, document?.name]),
    [["order", "large"]],
  );
});

test("small pods that are in the way only together are noticed", () => {
  const site = loaded(CONFIG, dump(node("a", 2), node("b", 5), pod("running", "a", {})));
  const beside = (small: number) => site.check(chart({ a: job("small", small, podSpec(1)), b: job("large", 1, podSpec(4)) }));
  assert.deepEqual([assumed(beside(1)), assumed(beside(2))], [[], ["order"]]);
});

test("the host port or the anti-affinity that keeps pods apart is named", () => {
  const withPort = podSpec(1, {}, { ports: [{ containerPort: 80, hostPort: 8080 }] });
  for (const [content, verdict] of [
    [job("a", 2, withPort), "waits"],
    [deployment("a", 2, withPort), "never"],
    [chart({ a: barePod("a", withPort), b: barePod("b", withPort) }), "never"],
    [chart({ a: job("a", 1, withPort), b: job("b", 1, withPort) }), "waits"],
  ]) {
    const report = check(content);
    assert.equal(report.verdict, verdict);
    assert.match(report.summary, /host port.* 8080/);
  }
  const term = { topologyKey: "zone", labelSelector: { matchLabels: { app: "a" } } };
  const apart = podSpec(1, { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } });
  assert.match(check(job("a", 2, apart)).summary, /only 1 fits now, since `podAntiAffinity`/);
});

test("a task that never starts in its pool is told where it would only wait", () => {
  const text = experiment("resource_pool: t4, slots_per_trial: 8");
  const offer = check(text).diagnostics.find(({ message }) => message.includes("would wait in pool `a100`"));
  const [edit] = offer?.fixes?.[0]?.edits ?? [];
  assert.ok(edit);
  const moved = check(text.slice(0, edit.start) + edit.text + text.slice(edit.end));
  assert.deepEqual([moved.verdict, moved.pool?.name], ["waits", "a100"]);
  assert.doesNotMatch(messages(moved) + messages(check(experiment("resource_pool: t4, slots_per_trial: 32"))), /would wait in/);
});

test("a Helm hook is judged at the time when Helm runs it", () => {
  const withHook = (events: string, gpus = 1) =>
    check(chart({ hook: barePod("t", podSpec(gpus), { "helm.sh/hook": events }), api: deployment("api", 4, podSpec(1)) }));
  const tested = withHook("test");
  assert.deepEqual([tested.verdict, assumed(tested), rows(tested)], ["fits", ["helm-hook"], ["hook never", "api fits"]]);
  assert.match(tested.summary, /^Deployment `api` starts its 4 pods now, if .*Pod `t`.*`helm test`/);
  for (const events of ["pre-install, pre-upgrade", "post-delete"]) {
    const report = withHook(events);
    assert.deepEqual([report.verdict, report.assumes], ["fits", []], events);
  }
  assert.equal(withHook("pre-install", 9).verdict, "never");
  assert.deepEqual([withHook("test,post-install").verdict, withHook("post-install").document?.name], ["never", "t"]);
  assert.equal(check(barePod("t", podSpec(9), { "helm.sh/hook": "test" })).verdict, "never");
});

test("a value that a hub's user types goes into the pod, also from a snapshot", () => {
  const original = loaded(HUB_WITH_TYPED_VALUES);
  const reopened = new Site();
  const args = ["snapshot", "--config", "-", "--cluster", "examples/site/cluster.json"];
  reopened.loadCluster(spawnSync(CLI, args, { input: HUB_WITH_TYPED_VALUES, encoding: "utf8" }).stdout);
  for (const site of [original, reopened]) {
    const verdictOf = (options: Record<string, string>) => site.checkSpawn({ profile: "typed-only", options }).verdict;
    const typed = ["4", "5", "4x", ""].map((value) => verdictOf({ "gpus--unlisted-choice": value }));
    assert.deepEqual([typed, verdictOf({ gpus: "5" }), verdictOf({})], [["fits", "never", "invalid", "invalid"], "never", "invalid"]);
    assert.doesNotMatch(String(site.pools().pools.map(({ name }) => name)), /Typed only/);
  }
});

test("a spawn is named after its profile, and its memory has a unit", () => {
  const site = loaded(HUB_WITH_TYPED_VALUES);
  const small = site.checkSpawn({ profile: "small" });
  assert.match(small.summary, /^Notebook `Small` starts now\./);
  assert.match(small.podLines.map(({ text }) => text).join("\n"), /memory: 2Gi/);
  assert.match(site.checkSpawn({ profile: "over-limit" }).summary, /8Gi.*4Gi/);
});
