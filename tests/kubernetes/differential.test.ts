// Random clusters and pods go to both the real scheduler and the policy. PODS and SEED set the run.
// An extender sees the nodes that passed every filter, and lets only the copies of a capacity trial bind.
import assert from "node:assert/strict";
import { test } from "node:test";
import { init, Site } from "slotwise";
import { random } from "../../tools/bench/generate.js";
import { serve } from "../support/browser.js";
import { type Json, pod, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";
import { Dice, NAMESPACES } from "./random.js";

const [PODS, SEED, PER_CLUSTER] = [Number(process.env.PODS ?? 300), Number(process.env.SEED ?? 1), 50];

test(`the scheduler and the policy agree on ${PODS} random pods`, { skip }, async (context) => {
  await init();
  const passed = new Map<string, string[]>();
  const extender = await serve("", (request, response) =>
    request.toArray().then((body) => {
      const { Pod, NodeNames } = JSON.parse(Buffer.concat(body).toString());
      passed.set(Pod.metadata.name, NodeNames.sort());
      response.end(JSON.stringify({ NodeNames: Pod.metadata.name.startsWith("copy") ? NodeNames : [] }));
    }),
  );
  const plane = await ControlPlane.start({ extenders: [{ urlPrefix: extender.url, filterVerb: "filter", nodeCacheCapable: true }] });
  context.after(() => [plane.stop(), extender.close()]);
  for (const [name, labels] of Object.entries(NAMESPACES)) await plane.create({ kind: "Namespace", metadata: { name, labels } });

  let serial = 0;
  const renamed = (each: Json, prefix: string): Json => ({ ...each, metadata: { ...each.metadata, name: `${prefix}-${serial++}` } });
  const ask = async (pods: Json[]): Promise<string[][]> => {
    const fresh = pods.map((each) => renamed(each, "try"));
    await plane.schedule(fresh);
    return fresh.map((each) => passed.get(each.metadata.name) ?? []);
  };
  const clear = (query = ""): Promise<unknown> =>
    Promise.all(
      ["default", ...Object.keys(NAMESPACES)].map((name) =>
        plane.call("DELETE", `/api/v1/namespaces/${name}/pods?gracePeriodSeconds=0${query}`),
      ),
    );
  const anywhere = pod("", "", {});
  anywhere.spec.tolerations = [{ operator: "Exists" }];

  const seen = { open: 0, capacities: 0 };
  const disagreements: string[] = [];
  for (let seed = SEED; seed < SEED + PODS / PER_CLUSTER; seed++) {
    const dice = new Dice(random(seed));
    const names = dice.some(4, 9, (index) => `n${seed}-${index}`);
    await Promise.all(names.map((name) => plane.create(dice.node(name))));
    await until(async () => assert.deepEqual(await ask([anywhere]), [names]));
    const running = await Promise.all(dice.some(4, 18, (index) => plane.create(dice.pod(`run-${index}`, names, dice.pick(...names)))));
    // The scheduler forgets a port when one of two holders ends. A kubelet would never have admitted both.
    const hasPort = (each: Json): boolean => JSON.stringify(each.spec).includes("hostPort");
    const mayShare = (each: Json): boolean =>
      hasPort(each) && running.some((other) => other !== each && other.spec.nodeName === each.spec.nodeName && hasPort(other));
    for (const { metadata } of running.filter((each) => !mayShare(each))) {
      const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
      await dice.maybe(8, () =>
        dice.below(2) ? plane.call("DELETE", path) : plane.call("PATCH", `${path}/status`, { status: { phase: "Failed" } }),
      );
    }
    // The scheduler sees pods in order, so once it has tried a new one it knows the rest.
    await ask([anywhere]);
    const site = new Site();
    assert.deepEqual(site.loadCluster(await plane.dump()), []);

    const pods = dice.some(PER_CLUSTER, PER_CLUSTER, () => dice.pod("case", names));
    const reports = pods.map((each) => site.check(JSON.stringify(each)));
    for (const [index, first] of (await ask(pods)).entries()) {
      const { nodes, summary } = reports[index];
      // The scheduler's cache may have lagged, so a difference must repeat.
      const theirs = String(first) === String(nodes) ? first : (await ask([pods[index]]))[0];
      if (String(theirs) !== String(nodes))
        disagreements.push(`seed ${seed}: scheduler [${theirs}], policy [${nodes}] (${summary}) ${JSON.stringify(pods[index])}`);
      seen.open += Number(nodes.length > 0);
    }
    await clear("&fieldSelector=spec.nodeName%3D");
    const trial = reports.findIndex(({ capacity }) => capacity !== null && capacity > 1 && capacity < 30);
    if (trial >= 0) {
      const { capacity } = reports[trial];
      const bound = (await plane.schedule(Array.from({ length: Number(capacity) + 2 }, () => renamed(pods[trial], "copy")))).filter(
        Boolean,
      ).length;
      if (bound !== capacity) disagreements.push(`seed ${seed}: ${bound} copies bound, not ${capacity} ${JSON.stringify(pods[trial])}`);
      seen.capacities++;
    }
    await Promise.all([clear(), plane.call("DELETE", "/api/v1/nodes")]);
    site.free();
  }
  context.diagnostic(`${seen.open} pods had a node, and ${seen.capacities} capacities were tried`);
  assert.deepEqual(disagreements, []);
  assert.ok(seen.open > PODS / 4 && seen.open < PODS && seen.capacities > 0, "the cases must be neither all open nor all shut");
});
