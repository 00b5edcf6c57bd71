// Kueue on the demo's A100 nodes: four teams in two nested cohorts.
import { GPU, type Item } from "./item.js";

const FLAVOR = "a100";
/** Each team's cohort, and how far its quota is above what it uses. */
const TEAMS = [
  { team: "llm", cohort: "language", unused: -6 },
  { team: "speech", cohort: "language", unused: 2 },
  { team: "vision", cohort: "research", unused: 8 },
  { team: "robotics", cohort: "research", unused: 4 },
];

function kueue(kind: string, metadata: Item["metadata"], spec: Item["spec"], status?: object): Item {
  return { apiVersion: "kueue.x-k8s.io/v1beta2", kind, metadata, spec, status };
}

function workload(name: string, namespace: string, gpus: number, status?: object): Item {
  const template = { spec: { containers: [{ name: "main", resources: { requests: { [GPU]: gpus } } }] } };
  const metadata = { name, namespace, ownerReferences: [{ kind: "Job", name }] };
  return kueue("Workload", metadata, { queueName: "gpus", podSets: [{ name: "main", count: 1, template }] }, status);
}

function admitted(clusterQueue: string, gpus: number): object {
  const podSetAssignments = [{ name: "main", count: 1, flavors: { [GPU]: FLAVOR }, resourceUsage: { [GPU]: gpus } }];
  const conditions = ["QuotaReserved", "Admitted"].map((type) => ({ type, status: "True" }));
  return { admission: { clusterQueue, podSetAssignments }, conditions };
}

/** Returns Kueue's objects, and annotates each of the teams' pods on the flavor's nodes with its Workload. */
export function addQueues(items: Item[]): Item[] {
  const added = [
    kueue("ResourceFlavor", { name: FLAVOR }, { nodeLabels: { pool: FLAVOR }, tolerations: [{ key: GPU, operator: "Exists" }] }),
    kueue("Cohort", { name: "research" }, {}),
    kueue("Cohort", { name: "language" }, { parentName: "research" }),
    workload("pretrain", "llm", 16),
  ];
  for (const { team, cohort, unused } of TEAMS) {
    let used = 0;
    for (const { metadata, spec } of items) {
      const gpus = spec?.containers?.[0]?.resources.requests[GPU];
      if (!gpus || metadata.namespace !== team || !String(spec.nodeName).startsWith(FLAVOR)) continue;
      metadata.annotations = { "kueue.x-k8s.io/workload": metadata.name };
      added.push(workload(metadata.name, team, gpus, admitted(team, gpus)));
      used += gpus;
    }
    const flavors = [{ name: FLAVOR, resources: [{ name: GPU, nominalQuota: Math.max(0, used + unused) }] }];
    const resourceGroups = [{ coveredResources: [GPU], flavors }];
    added.push(
      kueue("ClusterQueue", { name: team }, { cohortName: cohort, namespaceSelector: {}, resourceGroups }),
      kueue("LocalQueue", { name: "gpus", namespace: team }, { clusterQueue: team }),
    );
  }
  return added;
}
