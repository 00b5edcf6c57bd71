// Seeds for the fuzzer: an object of each kind that is read, as a dump, as an event, and in a file beside a pod that uses it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import * as generate from "../tests/kubernetes/generate/cluster.js";
import { SELECTORS } from "../tests/kubernetes/generate/devices.js";
import { Dice } from "../tests/kubernetes/random.js";
import { dump, type Json, owned } from "../tests/support/common.js";
import { versionOf } from "../tests/support/control-plane.js";
import { random, times } from "./bench/generate.js";

const POD = readFileSync("tools/examples/fuzz-site/pod.yaml", "utf8");
const CAPACITY = { "capacity.cluster-autoscaler.kubernetes.io/cpu": "8", "capacity.cluster-autoscaler.kubernetes.io/memory": "32G" };
const STATUS = "nodeGroups:\n- name: gpus\n  health: {status: Healthy, cloudProviderTarget: 0, minSize: 0, maxSize: 4}\n";

const growing = (prefix: string): Json => ({
  metadata: { name: "gpus", namespace: "machines", annotations: { ...CAPACITY, [`${prefix}-min-size`]: "0", [`${prefix}-max-size`]: "4" } },
  spec: { replicas: 0 },
});

/** The kinds that the differential test's generators do not make. */
const OTHERS: Json[] = [
  {
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name: "gpus" },
    spec: {
      limits: { cpu: "64" },
      template: {
        spec: {
          requirements: [{ key: "karpenter.k8s.aws/instance-cpu", operator: "Gt", values: ["4"] }],
          taints: [{ key: "nvidia.com/gpu", effect: "NoSchedule" }],
        },
      },
    },
    status: { resources: { cpu: "16" } },
  },
  { apiVersion: "machine.openshift.io/v1beta1", kind: "MachineSet", ...growing("machine.openshift.io/cluster-api-autoscaler-node-group") },
  { apiVersion: "cluster.x-k8s.io/v1beta1", kind: "MachineDeployment", ...growing("cluster.x-k8s.io/cluster-api-autoscaler-node-group") },
  { kind: "ConfigMap", metadata: { name: "cluster-autoscaler-status", namespace: "kube-system" }, data: { status: STATUS } },
  { kind: "CSIStorageCapacity", metadata: { name: "a", namespace: "disks" }, storageClassName: "zonal", nodeTopology: {}, capacity: "5Gi" },
  {
    apiVersion: "topology.node.k8s.io/v1alpha2",
    kind: "NodeResourceTopology",
    metadata: { name: "a" },
    attributes: [{ name: "topologyManagerPolicy", value: "single-numa-node" }],
    zones: [{ name: "node-0", type: "Node", resources: [{ name: "cpu", capacity: "4", allocatable: "4", available: "2" }] }],
  },
];

const waiting = { phase: "Pending", conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "0/1" }] };

/** Texts for the readers of other things than a cluster's objects. */
const TEXTS: string[] = [
  JSON.stringify({ drain: ["a"], remove: [], add: [{ like: "a", count: 2 }] }),
  `Warning: old\nE0102 15:04:05.0 1 a.go:1] b\n${dump(owned("a", "a", 1), { ...owned("b", "", 1), status: waiting })}`,
  "Name:   a\nLabels:   b=c\n",
  JSON.stringify({ agents: [{ id: "a", resourcePools: ["a"], enabled: true, slots: { 0: { id: "0", device: { type: "TYPE_CUDA" } } } }] }),
  JSON.stringify({ workspaces: [{ id: 2, name: "a", defaultComputePool: "a" }] }),
  JSON.stringify({ templates: [{ name: "a", config: { resources: { slots: 1 } } }] }),
];

function selecting(expression: string): Json {
  const requests = [{ name: "gpu", exactly: { deviceClassName: "gpu", selectors: [{ cel: { expression } }] } }];
  return { kind: "ResourceClaimTemplate", metadata: { name: "own-0", namespace: "team-a" }, spec: { spec: { devices: { requests } } } };
}

function generated(seed: number): Json[] {
  const dice = new Dice(random(seed));
  const { equipment, claims, rules, namespaceLabels } = generate.cluster(dice, seed);
  const namespace = { kind: "Namespace", metadata: { name: "team-a", labels: namespaceLabels["team-a"] } };
  const objects = [namespace, ...equipment, ...claims, ...rules, ...times(5, () => generate.pod(dice, "task"))];
  const met = objects.filter(({ metadata }) => (metadata.namespace ?? "team-a") === "team-a");
  // The fuzzer's cluster has one node.
  return JSON.parse(JSON.stringify(met).replaceAll(new RegExp(`n${seed}-\\d`, "g"), "a"));
}

/** libFuzzer cuts a seed at `maxLength`, so one that is longer is a mistake. */
export function writeSeeds(directory: string, maxLength: number): void {
  for (const [index, text] of TEXTS.entries()) writeFileSync(join(directory, `seed-text-${index}`), text);
  for (const [index, each] of [...OTHERS, ...SELECTORS.map(selecting), ...times(3, generated).flat()].entries()) {
    const object = { apiVersion: versionOf(each.kind), ...each };
    const forms = {
      dump: JSON.stringify({ kind: "List", items: [object] }),
      event: JSON.stringify({ type: "ADDED", object }),
      file: `${stringify(object)}---\n${POD}`,
    };
    for (const [form, text] of Object.entries(forms)) {
      if (text.length > maxLength) throw new Error(`A ${object.kind} is too long for a seed.`);
      writeFileSync(join(directory, `seed-${index}-${form}`), text);
    }
  }
}
