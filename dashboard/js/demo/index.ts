// The made-up clusters of the two demos.
import type { Demo } from "../events.js";
import type { SourceInputs } from "../source.js";
import { addControllers, jobsOf } from "./controllers.js";
import { GPU, type Item } from "./item.js";
import master from "./master.yaml";
import profiles from "./profiles.yaml";
import { addQueues } from "./queues.js";

interface Group {
  name: string;
  model?: string;
  /** CPUs, Gi of memory and GPUs. */
  size: [number, number, number];
  taints?: string[];
  /** For each node, the GPUs of each pod on it. A 0 is a large pod without any. */
  nodes: number[][];
  cordoned?: number;
  /** The index of a node with one GPU that is not allocatable. */
  degraded?: number;
}

const TEAMS = ["llm", "vision", "speech", "robotics", "recsys"];
const GPUS_LEFT_IN_QUOTA = 15;
const NAMESPACES = ["default", ...TEAMS].map((name): Item => ({ kind: "Namespace", metadata: { name } }));
const RUNNING = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
const URGENT: Item = { kind: "PriorityClass", metadata: { name: "urgent" }, value: 1000 };

const ONPREM: Group[] = [
  {
    name: "h100",
    model: "H100-80GB",
    size: [192, 2000, 8],
    taints: [`${GPU}=present`, "reserved=training"],
    nodes: [[8], [8], [8], [8], [4, 2], [], [], [8]],
  },
  {
    name: "a100",
    model: "A100-80GB",
    size: [96, 1000, 8],
    taints: [`${GPU}=present`],
    nodes: [[4, 4], [8], [2, 2, 1], [1, 1, 0], [4], [2], [4, 2, 1], [8], [1, 2], [4, 2]],
    cordoned: 5,
    degraded: 9,
  },
  { name: "l40s", model: "L40S", size: [48, 256, 4], nodes: [[1, 1], [0], [1, 0], [2, 2], [], [1]] },
  { name: "v100", model: "V100-32GB", size: [40, 384, 4], taints: ["retiring=true"], nodes: [[]] },
  { name: "cpu", size: [64, 256, 0], nodes: [[0], [], [0], []] },
];

const CLOUD: Group[] = [
  { name: "l4", model: "L4", size: [48, 192, 4], taints: [`${GPU}=present`], nodes: [[4], [1, 1], [2], [1, 2]] },
  { name: "t4", model: "T4", size: [16, 64, 2], taints: [`${GPU}=present`], nodes: [[1], [], [2]] },
  { name: "spot", model: "A10G", size: [48, 192, 4], taints: [`${GPU}=present`, "spot=true"], nodes: [[4], [4], [4], [2, 2]] },
  { name: "cpu", size: [8, 32, 0], nodes: [[], []] },
];

const DETERMINED: Item = { kind: "PriorityClass", metadata: { name: "determined-medium-priority" }, value: 50, preemptionPolicy: "Never" };

/** Agents as a Determined master lists them, with the task on each slot. The last agent is draining. */
function agents(): object {
  const tasks = [
    ["finetune", "finetune", "notebook", null],
    [null, null, null, null],
    ["sweep", null, null, null],
  ];
  const listed = tasks.map((slots, index) => {
    const draining = index === tasks.length - 1;
    const state = { enabled: !draining, draining };
    const slot = (id: string | null): object => ({ ...state, device: { brand: "RTX-6000", type: "TYPE_CUDA" }, container: id && { id } });
    return { id: `desk-${index + 1}`, resourcePools: ["desks"], ...state, slots: { ...slots.map(slot) } };
  });
  return { agents: listed };
}

function taint(text: string): object {
  const [key, value] = text.split("=");
  return { key, value, effect: "NoSchedule" };
}

function pod(number: number, gpus: number, cpu: number, spec: object, labels: object = {}): Item {
  const team = TEAMS[number % TEAMS.length];
  const requests = { cpu, memory: `${cpu * 4}Gi`, ...(gpus > 0 && { [GPU]: gpus }) };
  const name = `${gpus > 0 ? "trial" : "etl"}-${4100 + number * 7}`;
  return {
    kind: "Pod",
    metadata: {
      name,
      namespace: team === "recsys" ? "default" : team,
      labels: { "determined.ai/user": `${team}-${(number % 2) + 1}`, ...labels },
      ownerReferences: [{ kind: "Job", name, controller: true }],
    },
    spec: { containers: [{ name: "main", resources: { requests } }], restartPolicy: "Never", ...spec },
    status: RUNNING,
  };
}

/** A pod that the scheduler has tried, and that has waited this many minutes. */
function waiting(item: Item, minutes: number, message: string): Item {
  const creationTimestamp = new Date(Date.now() - minutes * 60_000).toISOString();
  const conditions = [{ type: "PodScheduled", status: "False", message: `0/29 nodes are available: ${message}.` }];
  return { ...item, metadata: { ...item.metadata, creationTimestamp }, status: { phase: "Pending", conditions } };
}

function cluster(groups: Group[], pending: Item[] = []): Item[] {
  const items = [...pending];
  for (const { name: pool, model, size, taints = [], nodes, cordoned, degraded } of groups) {
    const [cpu, memory, gpus] = size;
    const placed = { nodeSelector: { pool }, tolerations: taints.map(taint) };
    for (const [index, pods] of nodes.entries()) {
      const name = `${pool}-${String(index + 1).padStart(2, "0")}`;
      const capacity = { cpu, memory: `${memory}Gi`, pods: 110, [GPU]: gpus };
      const labels = { pool, "kubernetes.io/hostname": name, "topology.kubernetes.io/zone": `zone-${"abc"[index % 3]}` };
      items.push({
        kind: "Node",
        metadata: { name, labels: { ...labels, ...(model && { [`${GPU}.present`]: "true", [`${GPU}.product`]: model }) } },
        spec: { taints: taints.map(taint), unschedulable: index === cordoned },
        status: { capacity, allocatable: { ...capacity, [GPU]: gpus - Number(index === degraded) } },
      });
      const left = cpu - 1 - pods.reduce((sum, each) => sum + each * 6, 0);
      for (const each of pods)
        items.push(pod(items.length, each, each > 0 ? each * 6 : Math.floor(left * (model ? 1 : 0.4)), { ...placed, nodeName: name }));
    }
  }
  return items;
}

/** Tasks run in `default`, whose quota has fewer GPUs left than the largest pool has free. */
function quota(items: Item[]): Item {
  const containers = items.flatMap(({ metadata, spec }) => (metadata.namespace === "default" && spec?.containers) || []);
  const used = containers.reduce((sum, { resources }) => sum + (resources.requests[GPU] ?? 0), 0);
  const hard = { [`requests.${GPU}`]: String(used + GPUS_LEFT_IN_QUOTA) };
  const status = { hard, used: { [`requests.${GPU}`]: String(used) } };
  return { kind: "ResourceQuota", metadata: { name: "gpus", namespace: "default" }, spec: { hard }, status };
}

/** An empty list says that the cluster has no objects of a kind. Without the list, the kind would be unknown. */
function list(...items: Item[]): string {
  const empty = ["ResourceQuotaList", "LimitRangeList", "PodDisruptionBudgetList"].map((kind) => ({ kind, items: [] }));
  return [...empty, { kind: "List", items: [...items, ...NAMESPACES, URGENT, DETERMINED] }].map((each) => JSON.stringify(each)).join("\n");
}

export function demo(name: Demo): SourceInputs {
  if (name === "jupyterhub") {
    const items = cluster(ONPREM);
    return { config: profiles, cluster: list(...items, ...addControllers(items)) };
  }
  const spec = { nodeSelector: { pool: "a100" }, tolerations: [{ key: GPU, operator: "Exists" }] };
  const large = [200, 201].map((number) => pod(number, 8, 48, spec, { "determined.ai/resource_pool": "a100" }));
  const pending = large.map((each, at) => waiting(each, 95 - 60 * at, "9 Insufficient nvidia.com/gpu"));
  const mistyped = pod(202, 2, 12, { ...spec, nodeSelector: { [`${GPU}.product`]: "H100-80G" } });
  const onprem = [...cluster(ONPREM, pending), waiting(mistyped, 3000, "29 node(s) didn't match Pod's node affinity/selector")];
  onprem.push(...addControllers(onprem), ...addQueues(onprem));
  const cloud = cluster(CLOUD);
  return { config: master, clusters: { onprem: list(...onprem, quota(onprem)), cloud: list(...cloud, ...jobsOf(cloud)), lab: agents() } };
}
