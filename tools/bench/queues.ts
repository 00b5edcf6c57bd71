// Kueue's objects for the benchmark's cluster: one ClusterQueue for every ten nodes, and four Workloads for every node.
import { modelOf, nodeName, random, type Size, TIME, times } from "./generate.js";

const GPU = "nvidia.com/gpu";
const WORKLOADS_PER_QUEUE = 40;
const ADMITTED_PER_QUEUE = 24;

function kueue(kind: string, name: string, fields: object, namespace?: string): object {
  return { apiVersion: "kueue.x-k8s.io/v1beta2", kind, metadata: { name, namespace, uid: name, creationTimestamp: TIME }, ...fields };
}

const flavorOf = (queue: number, choice: number): string => `model-${(queue + choice) % 5}`;
/** The first queue has quota left. The second has none, and may not borrow. */
const nominalGpus = (queue: number): number => (queue === 1 ? ADMITTED_PER_QUEUE / 2 : 16);

function clusterQueue(queue: number): object {
  const flavors = times(2, (choice) => ({
    name: flavorOf(queue, choice),
    resources: [
      { name: "cpu", nominalQuota: 400 },
      { name: "memory", nominalQuota: "4Ti" },
      { name: GPU, nominalQuota: nominalGpus(queue), borrowingLimit: queue === 1 ? 0 : 16 },
    ],
  }));
  const spec = {
    cohortName: `department-${queue % 10}`,
    namespaceSelector: {},
    queueingStrategy: queue % 7 === 6 ? "StrictFIFO" : "BestEffortFIFO",
    preemption: { withinClusterQueue: "LowerPriority", reclaimWithinCohort: queue % 2 ? "Any" : "LowerPriority" },
    resourceGroups: [{ coveredResources: ["cpu", "memory", GPU], flavors }],
  };
  return kueue("ClusterQueue", `queue-${queue}`, { spec });
}

function workload(queue: number, index: number, { nodes }: Size): object {
  const isAdmitted = index < ADMITTED_PER_QUEUE;
  const requests = { cpu: isAdmitted ? "4" : "64", memory: "16Gi", [GPU]: isAdmitted ? "1" : "8" };
  const template = { spec: { containers: [{ name: "main", image: "train", resources: { requests } }] } };
  const spec = { queueName: `queue-${queue}`, priority: 0, podSets: [{ name: "main", count: isAdmitted ? 1 : 5, template }] };
  const flavor = flavorOf(queue, index % 2);
  const assignment = { name: "main", count: 1, flavors: { cpu: flavor, memory: flavor, [GPU]: flavor }, resourceUsage: requests };
  const domains = [{ values: [nodeName(random(queue * 100 + index)(nodes))], count: 1 }];
  const topologyAssignment = flavor === "model-3" ? { levels: ["kubernetes.io/hostname"], domains } : undefined;
  const admission = { clusterQueue: `queue-${queue}`, podSetAssignments: [{ ...assignment, topologyAssignment }] };
  return kueue("Workload", `job-${queue}-${index}`, { spec, status: isAdmitted ? { admission } : {} }, "default");
}

export function queueObjects(size: Size): object[] {
  const flavors = times(5, (index) =>
    kueue("ResourceFlavor", `model-${index}`, {
      spec: {
        nodeLabels: { "nvidia.com/gpu.product": modelOf(index) },
        tolerations: [{ key: GPU, operator: "Exists" }],
        topologyName: index === 3 ? "racks" : undefined,
      },
    }),
  );
  const levels = [{ nodeLabel: "example.com/rack" }, { nodeLabel: "kubernetes.io/hostname" }];
  const cohorts = times(10, (index) => kueue("Cohort", `department-${index}`, { spec: { parentName: "company" } }));
  const queues = times(size.nodes / 10, (queue) => [
    clusterQueue(queue),
    kueue("LocalQueue", `queue-${queue}`, { spec: { clusterQueue: `queue-${queue}` } }, "default"),
    ...times(WORKLOADS_PER_QUEUE, (index) => workload(queue, index, size)),
  ]);
  return [...flavors, kueue("Topology", "racks", { spec: { levels } }), ...cohorts, ...queues.flat()];
}

/** A Job of one GPU. Without a queue, Kueue does not manage the Job. */
export function job(queue?: number, annotations: object = {}): string {
  const labels = queue === undefined ? {} : { "kueue.x-k8s.io/queue-name": `queue-${queue}` };
  const containers = [{ name: "main", image: "train", resources: { requests: { cpu: 1, memory: "1Gi" }, limits: { [GPU]: 1 } } }];
  const spec = { restartPolicy: "Never", containers, tolerations: [{ key: GPU, operator: "Exists" }] };
  const metadata = { name: "train", namespace: "default", labels };
  return JSON.stringify({ apiVersion: "batch/v1", kind: "Job", metadata, spec: { template: { metadata: { annotations }, spec } } });
}
