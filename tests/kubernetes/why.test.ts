// `kubectl slotwise why`, through a real kubectl, on workloads that the real controllers look after.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { delimiter, dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { onPath } from "../support/browser.js";
import { type Json, node, until } from "../support/common.js";
import { ControlPlane, collection, skip } from "../support/control-plane.js";
import { linkAsPlugin } from "../support/served.js";

const PLUGINS = dirname(linkAsPlugin());
const namespace = "vision";
let plane: ControlPlane;
let researcher: string;

function kubectl(config: string, ...args: string[]): { status: number | null; stdout: string; stderr: string } {
  const env = { PATH: PLUGINS + delimiter + process.env.PATH, HOME: plane.directory, KUBECONFIG: config };
  return spawnSync(onPath("kubectl") ?? "kubectl", args, { env, encoding: "utf8" });
}

function workload(kind: string, name: string, gpus: number, spec: object = {}, podSpec: object = {}): Json {
  const [isJob, labels] = [kind === "Job", { app: name }];
  const containers = [{ name: "main", image: "app:1", resources: { limits: { "nvidia.com/gpu": gpus } } }];
  const template = { metadata: { labels }, spec: { containers, restartPolicy: isJob ? "Never" : "Always", ...podSpec } };
  const selector = isJob ? undefined : { matchLabels: labels };
  return { apiVersion: isJob ? "batch/v1" : "apps/v1", kind, metadata: { name, namespace }, spec: { selector, template, ...spec } };
}

/** Does a kubelet's part, once the scheduler has bound the workload's pod. */
async function report(name: string, phase: string, state: object): Promise<void> {
  const pods = collection("Pod", namespace);
  const bound = await until(async () => {
    const [found] = (await plane.call("GET", `${pods}?labelSelector=app%3D${name}`)).items;
    assert.ok(found?.spec.nodeName);
    return found;
  });
  const ready = phase === "Running";
  const containerStatuses = [{ name: "main", image: "app:1", imageID: "", ready, restartCount: 0, state }];
  const conditions = [{ type: "Ready", status: ready ? "True" : "False" }];
  await plane.call("PATCH", `${pods}/${bound.metadata.name}/status`, { status: { phase, conditions, containerStatuses } });
}

before(async () => {
  if (skip) return;
  plane = await ControlPlane.start({}, { controllers: ["job", "deployment", "replicaset"] });
  await plane.create(node("a", 4));
  await plane.create({ kind: "Namespace", metadata: { name: namespace } });
  await until(() => plane.call("GET", `${collection("ServiceAccount", namespace)}/default`));
  for (const object of [
    workload("Deployment", "serve", 1),
    workload("Job", "pull", 1),
    workload("Job", "large", 3, { suspend: true }),
    workload("Job", "later", 1, { suspend: true }),
    workload("Deployment", "classy", 1, {}, { priorityClassName: "urgent" }),
  ])
    await plane.create(object);
  await report("serve", "Running", { running: {} });
  await report("pull", "Pending", { waiting: { reason: "ImagePullBackOff" } });
  // Only now, so that the scheduler cannot give this Job the GPUs of the other two.
  await plane.call("PATCH", `${collection("Job", namespace, "batch/v1")}/large`, { spec: { suspend: false } });

  const resources = "--resource=pods,events,resourcequotas,jobs.batch,deployments.apps,replicasets.apps,statefulsets.apps";
  const asAdmin = (...args: string[]): string => {
    const { status, stdout, stderr } = kubectl(plane.kubeconfig, "-n", namespace, ...args);
    assert.equal(status, 0, stderr);
    return stdout.trim();
  };
  asAdmin("create", "role", "reader", "--verb=get,list", resources);
  asAdmin("create", "rolebinding", "reader", "--role=reader", `--serviceaccount=${namespace}:default`);
  researcher = join(plane.directory, "researcher");
  plane.writeKubeconfig(researcher, asAdmin("create", "token", "default"));
  assert.equal(kubectl(researcher, "config", "set-context", "--current", "--namespace", namespace).status, 0);
});
after(() => plane?.stop());

const STATES = { pull: "stuck", classy: "no-pods", large: "pending", later: "queued" };

/** Waits until the controllers have acted, and returns each workload that is not running by its name. */
function settled(config: string, ...flags: string[]): Promise<Record<string, Json>> {
  return until(() => {
    const { status, stdout, stderr } = kubectl(config, "slotwise", "why", "-o", "json", ...flags);
    assert.equal(status, 1, stderr);
    const workloads: Json[] = JSON.parse(stdout);
    assert.deepEqual(Object.fromEntries(workloads.map((each) => [each.name, each.state])), STATES);
    const byName = Object.fromEntries(workloads.map((each) => [each.name, each]));
    assert.match(byName.classy.summary, /PriorityClass/);
    return byName;
  });
}

test("an admin gets the cause of each of the four ways of not running", { skip }, async () => {
  const { pull, large, later } = await settled(plane.kubeconfig, "-A");
  assert.match(pull.summary, /ImagePullBackOff/);
  assert.match(large.summary, /3 GPUs/);
  assert.deepEqual([large.kind, large.verdict, large.isPartial], ["Job", "waits", false]);
  assert.match(later.summary, /suspend/);
  const running = kubectl(plane.kubeconfig, "slotwise", "why", "deploy/serve", "-n", namespace);
  assert.deepEqual([running.status, running.stderr], [0, ""]);
});

test("a user with rights in one namespace gets the same states, and learns what more would need", { skip }, async () => {
  assert.equal((await settled(researcher)).large.isPartial, true);
  const why = (...args: string[]) => kubectl(researcher, "slotwise", "why", ...args);
  assert.match(why("job", "large").stderr, /ask\s+an\s+admin/);
  assert.match(why("job/pull").stdout, /ImagePullBackOff/);
  const running = why("serve");
  assert.deepEqual([running.status, running.stderr], [0, ""]);
  const everywhere = why("-A");
  assert.deepEqual([everywhere.status, /cannot\s+list\s+pods\s+in\s+all/.test(everywhere.stderr)], [2, true]);
});
