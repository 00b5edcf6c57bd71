import assert from "node:assert/strict";
import { test } from "node:test";
import { init, Site } from "slotwise";
import { type Json, node } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";

const CONFIG = `resource_manager: {type: kubernetes, max_slots_per_pod: 8}
task_container_defaults:
  cpu_pod_spec: {spec: {containers: [{name: determined-container, resources: {requests: {cpu: 4, memory: 4Gi}}}]}}`;

test("our pods fill the CPU nodes first and then spill over, and a GPU pod gets its GPU", { skip }, async (context) => {
  await init();
  const plane = await ControlPlane.start();
  context.after(() => plane.stop());
  // The master creates a class for each task.
  const metadata = { name: "task-priorityclass" };
  await plane.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", { metadata, value: 50, preemptionPolicy: "Never" });
  for (const number of [1, 2, 3]) {
    await plane.create(node(`cpu-${number}`, 0, {}, 16));
    await plane.create(node(`gpu-${number}`, 8, { "nvidia.com/gpu.present": "true" }, 64));
  }
  const submit = async (preferCpuNodes: boolean, slots: number, count: number): Promise<string[]> => {
    const site = new Site({ preferCpuNodes });
    site.loadConfig(CONFIG);
    const pod: Json = { ...site.check(`resources: {slots: ${slots}}`).pod, metadata: { generateName: "task-" } };
    return (await plane.schedule(Array(count).fill(pod))).map((name) => name.slice(0, 3));
  };

  assert.ok((await submit(false, 0, 12)).includes("gpu"), "without the preference, pods drift");
  await plane.call("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0");
  assert.deepEqual(await submit(true, 0, 12), Array(12).fill("cpu"));
  assert.deepEqual(await submit(true, 0, 4), Array(4).fill("gpu"));
  assert.deepEqual(await submit(true, 8, 1), ["gpu"]);
});
