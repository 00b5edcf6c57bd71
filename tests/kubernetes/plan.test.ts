// Plans and moves, carried out on a real control plane.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { init, Site } from "slotwise";
import { type Json, node, pod, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";

/** On a busy machine, the first pod has waited over a minute for the scheduler. */
const SCHEDULER_START_SECONDS = 240;

describe("a plan that is carried out", { skip }, () => {
  let plane: ControlPlane;
  before(async () => {
    [plane] = await Promise.all([ControlPlane.start({ profiles: undefined }, { controllers: ["replicaset"] }), init()]);
    await until(() => plane.call("GET", "/api/v1/namespaces/default/serviceaccounts/default"));
  });
  after(() => plane?.stop());

  async function siteNow(): Promise<Site> {
    const site = new Site();
    site.loadCluster(await plane.dump());
    return site;
  }

  const podOf = async (app: string): Promise<Json> => (await plane.list("Pod")).find(({ metadata }) => metadata.labels?.app === app);
  const cordon = (name: string, unschedulable = true) => plane.call("PATCH", `/api/v1/nodes/${name}`, { spec: { unschedulable } });

  /** One replica, once the scheduler has tried it. Gives its node. */
  function settled(app: string, notUid?: string): Promise<string | null> {
    return until(async () => {
      const { metadata, spec, status } = await podOf(app);
      assert.ok(metadata.uid !== notUid && (spec.nodeName || status.conditions?.length));
      return spec.nodeName ?? null;
    }, SCHEDULER_START_SECONDS);
  }

  async function run(app: string, gpus: number, nodeSelector: object, priorityClassName?: string): Promise<string | null> {
    const labels = { app };
    const template = { metadata: { labels }, spec: { ...pod(app, "", { "nvidia.com/gpu": gpus }).spec, nodeSelector, priorityClassName } };
    const spec = { selector: { matchLabels: labels }, template };
    await plane.create({ apiVersion: "apps/v1", kind: "ReplicaSet", metadata: { name: app }, spec });
    return settled(app);
  }

  /** Gives the node of the pod that takes its place. */
  async function evict(name: string): Promise<string | null> {
    const path = `/api/v1/namespaces/default/pods/${name}`;
    const { metadata } = await plane.call("GET", path);
    const deleteOptions = { gracePeriodSeconds: 0 };
    await plane.call("POST", `${path}/eviction`, { apiVersion: "policy/v1", kind: "Eviction", metadata: { name }, deleteOptions });
    return settled(metadata.labels.app, metadata.uid);
  }

  test("a drain leaves the pods and the pools as predicted", async () => {
    await plane.create(node("d-1", 8, { set: "drain", disk: "fast" }));
    for (const [app, gpus, selector] of [
      ["mobile", 2, {}],
      ["pinned", 1, { disk: "fast" }],
      ["large", 5, {}],
    ] as const)
      assert.equal(await run(app, gpus, { set: "drain", ...selector }), "d-1");
    await plane.create(node("d-2", 4, { set: "drain" }));
    const plan = (await siteNow()).plan({ drain: ["d-1"] });
    assert.deepEqual(
      plan.displaced.map(({ fate }) => fate),
      ["pending", "pending", "moves"],
    );
    await cordon("d-1");
    for (const { name, to } of plan.displaced) assert.equal(await evict(name), to, name);
    assert.deepEqual(
      (await siteNow()).counts(),
      plan.pools.map(({ after }) => after?.slots),
    );
  });

  test("a drained pod of high priority takes another's place, as predicted", async () => {
    await plane.create({ apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: "high" }, value: 100 });
    await plane.create(node("p-1", 4, { set: "preempt" }));
    assert.equal(await run("urgent", 4, { set: "preempt" }, "high"), "p-1");
    await plane.create(node("p-2", 4, { set: "preempt" }));
    assert.equal(await run("victim", 4, { set: "preempt" }), "p-2");

    const [victim, { name, fate, reason }] = (await siteNow()).plan({ drain: ["p-1"] }).displaced;
    assert.deepEqual([victim.fate, fate], ["pending", "preempts"]);
    assert.ok(reason.includes((await podOf("victim")).metadata.name), reason);
    await cordon("p-1");
    await evict(name);
    await until(async () => {
      const { spec, status } = await podOf("urgent");
      assert.equal(spec.nodeName ?? status.nominatedNodeName, "p-2");
    });
  });

  test("the named move lets a Pending pod start", async () => {
    await plane.create(node("m-1", 4, { set: "move" }));
    for (const app of ["x", "y"]) assert.equal(await run(app, 1, { set: "move" }), "m-1");
    await cordon("m-1");
    await plane.create(node("m-2", 4, { set: "move" }));
    assert.equal(await run("z", 2, { set: "move" }), "m-2");
    await cordon("m-1", false);
    assert.equal(await run("whole", 4, { set: "move" }), null);

    const report = (await siteNow()).explainPod("default", (await podOf("whole")).metadata.name);
    const moves = report?.rearrangement?.moves ?? [];
    assert.deepEqual(
      moves.map(({ from, to }) => [from, to]),
      [["m-2", "m-1"]],
    );
    await cordon("m-2");
    assert.equal(await evict(moves[0].name), "m-1");
    await cordon("m-2", false);
    await until(async () => assert.equal((await podOf("whole")).spec.nodeName, "m-2"));
  });
});
