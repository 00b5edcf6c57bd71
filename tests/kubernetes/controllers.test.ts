// The built-in kinds go to both their real controllers and the policy, on two nodes of 2 GPUs.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { init, type Report, Site } from "slotwise";
import { parse } from "yaml";
import { type Json, node, until } from "../support/common.js";
import { ControlPlane, collection, skip } from "../support/control-plane.js";

const WORKLOAD_CONTROLLERS = ["job", "deployment", "replicaset", "statefulset", "daemonset"];
let plane: ControlPlane;
let round = 0;

before(async () => {
  if (skip) return;
  await init();
  plane = await ControlPlane.start({}, { controllers: WORKLOAD_CONTROLLERS });
  for (const name of ["a", "b"]) await plane.create(node(name, 2));
  await plane.create({ ...node("reserved", 2), spec: { taints: [{ key: "reserved", effect: "NoSchedule" }] } });
});
after(() => plane?.stop());

function workload(kind: string, gpus: number, spec: object, image = "app:1"): Json {
  const labels = { app: kind.toLowerCase() };
  const containers = [{ name: "main", image, resources: { limits: { "nvidia.com/gpu": gpus } } }];
  const template = { metadata: { labels }, spec: { containers, ...(kind === "Job" && { restartPolicy: "Never" }) } };
  const selector = kind === "Job" ? undefined : { matchLabels: labels };
  const metadata = { name: labels.app, namespace: `round-${round}` };
  return { apiVersion: kind === "Job" ? "batch/v1" : "apps/v1", kind, metadata, spec: { selector, template, ...spec } };
}

const pathOf = ({ kind, apiVersion, metadata }: Json): string => `${collection(kind, metadata.namespace, apiVersion)}/${metadata.name}`;
const pods = async (): Promise<Json[]> => (await plane.call("GET", collection("Pod", `round-${round}`))).items;

/** Does a kubelet's part: a bound pod becomes ready, and a deleted one goes. */
async function runPods(): Promise<void> {
  for (const pod of await pods()) {
    const path = pathOf({ ...pod, kind: "Pod" });
    if (pod.metadata.deletionTimestamp) await plane.call("DELETE", `${path}?gracePeriodSeconds=0`);
    else if (pod.spec.nodeName && pod.status.phase !== "Running")
      await plane.call("PATCH", `${path}/status`, { status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] } });
  }
}

/** Until this many pods of the image run, and this many have been refused by the scheduler. */
function settlesAt(running: number, refused: number, image = "app:1"): Promise<void> {
  return until(async () => {
    await runPods();
    const own = (await pods()).filter((pod) => pod.spec.containers[0].image === image);
    const isRefused = (pod: Json): boolean => pod.status.conditions?.some((each: Json) => each.reason === "Unschedulable");
    const counts = [own.filter((pod) => pod.status.phase === "Running").length, own.filter(isRefused).length, own.length];
    assert.deepEqual(counts, [running, refused, running + refused]);
  });
}

async function check(...objects: Json[]): Promise<Report> {
  const site = new Site();
  site.loadCluster(await plane.dump());
  return site.check(objects.map((object) => JSON.stringify(object)).join("\n---\n"));
}

/** Runs in a namespace of its own, and leaves the nodes idle. */
function agrees(name: string, body: () => Promise<Json[]>): void {
  test(name, { skip }, async () => {
    await plane.create({ kind: "Namespace", metadata: { name: `round-${++round}` } });
    await until(() => plane.call("GET", `${collection("ServiceAccount", `round-${round}`)}/default`));
    for (const object of await body()) await plane.call("DELETE", `${pathOf(object)}?propagationPolicy=Background`);
    await until(async () => {
      await plane.call("DELETE", collection("ReplicaSet", `round-${round}`, "apps/v1"));
      await plane.call("DELETE", `${collection("Pod", `round-${round}`)}?gracePeriodSeconds=0`);
      assert.deepEqual(await pods(), []);
    });
  });
}

const CASES: [kind: string, gpus: number, spec: object, verdict: string, running: number, refused: number][] = [
  ["Deployment", 1, { replicas: 4 }, "fits", 4, 0],
  ["Deployment", 2, { replicas: 3 }, "never", 2, 1],
  ["ReplicaSet", 1, { replicas: 5 }, "never", 4, 1],
  ["StatefulSet", 2, { replicas: 2 }, "fits", 2, 0],
  ["StatefulSet", 2, { replicas: 3 }, "never", 2, 1],
  ["Job", 2, { parallelism: 9, completions: 2 }, "fits", 2, 0],
  ["Job", 2, { parallelism: 3 }, "waits", 2, 1],
  ["Job", 3, {}, "never", 0, 1],
  ["DaemonSet", 2, {}, "fits", 2, 0],
  ["DaemonSet", 3, {}, "never", 0, 2],
];

for (const [kind, gpus, spec, verdict, running, refused] of CASES) {
  agrees(`a ${kind} of ${gpus} GPUs with ${JSON.stringify(spec)} is ${verdict}`, async () => {
    const object = workload(kind, gpus, spec);
    const report = await check(object);
    await plane.create(object);
    await settlesAt(running, refused);
    assert.deepEqual([report.verdict, report.workloads[0].podSets[0].pods], [verdict, running + refused]);
    return [object];
  });
}

agrees("workloads of one file compete", async () => {
  const objects = [workload("DaemonSet", 1, {}), workload("Deployment", 2, {})];
  const { workloads } = await check(...objects);
  await plane.create(objects[0]);
  await settlesAt(2, 0);
  await plane.create(objects[1]);
  await settlesAt(2, 1);
  assert.deepEqual(
    workloads.map((each) => each.verdict),
    ["fits", "never"],
  );
  return objects;
});

agrees("a rollout waits on its own GPUs, until the fix that is offered", async () => {
  await plane.create(workload("Deployment", 2, { replicas: 2 }));
  await settlesAt(2, 0);
  const update = workload("Deployment", 2, { replicas: 2 }, "app:2");
  const stalled = await check(update);
  await plane.call("PUT", pathOf(update), update);
  await settlesAt(0, 1, "app:2");
  assert.equal(stalled.verdict, "never");

  const edits = stalled.diagnostics.find((each) => each.code === "rollout-stalls")?.fixes?.[0].edits ?? [];
  const fixed = parse(
    edits.reduceRight((all, { start, end, text }) => all.slice(0, start) + text + all.slice(end), JSON.stringify(update)),
  );
  assert.equal((await check(fixed)).verdict, "fits");
  await plane.call("PUT", pathOf(fixed), fixed);
  await settlesAt(2, 0, "app:2");
  return [update];
});
