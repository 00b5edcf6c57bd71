// Clusters whose Pending pods are hard to explain. Each node runs ten pods, and one more pod waits for each node.
import { times } from "./generate.js";

export const SCENARIOS = ["plain", "distinct", "spread", "anti", "quotas", "dra", "mig", "claims", "local", "pools", "preempt"] as const;
export type Scenario = (typeof SCENARIOS)[number];

const [HOSTNAME, ZONE, GPU, DRIVER] = ["kubernetes.io/hostname", "topology.kubernetes.io/zone", "nvidia.com/gpu", "gpu.nvidia.com"];
const VERSIONS: Record<string, string> = {
  StorageClass: "storage.k8s.io/v1",
  DeviceClass: "resource.k8s.io/v1",
  ResourceSlice: "resource.k8s.io/v1",
  ResourceClaim: "resource.k8s.io/v1",
  ResourceClaimTemplate: "resource.k8s.io/v1",
};
const [PODS_PER_NODE, GPU_PODS_PER_NODE, REPLICAS, SHAPES] = [10, 6, 8, 10];

interface Member {
  name: string;
  namespace: string;
  app: string;
  gpus: number;
  memory: number;
  /** Absent for a Pending pod. `firstDevice` is its position among the node's pods. */
  bound?: { node: number; firstDevice: number };
}

function object(kind: string, metadata: object, rest: object = {}): object {
  return { apiVersion: VERSIONS[kind] ?? "v1", kind, metadata, ...rest };
}

const hostOf = (node: number): string => `node-${node}`;
const zoneOf = (node: number): string => `zone-${node % 3}`;
const usesDevices = (scenario: Scenario): boolean => scenario === "dra" || scenario === "mig";
const devicesPerNode = (scenario: Scenario): number => (scenario === "mig" ? 56 : 8);

function volume(name: string, key: string, value: string, phase: string, source: object): object {
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values: [value] }] }] } };
  const spec = { storageClassName: "disks", accessModes: ["ReadWriteOnce"], capacity: { storage: "1Ti" }, nodeAffinity, ...source };
  return object("PersistentVolume", { name }, { spec, status: { phase } });
}

function* nodeObjects(scenario: Scenario, node: number, groups: number): Generator<object> {
  const [name, model] = [hostOf(node), `model-${node % 4}`];
  const labels = {
    [HOSTNAME]: name,
    [ZONE]: zoneOf(node),
    "eks.amazonaws.com/nodegroup": `group-${node % groups}`,
    [`${GPU}.product`]: model,
  };
  const allocatable = { cpu: "96", memory: "1000Gi", pods: "110", [GPU]: usesDevices(scenario) ? undefined : "8" };
  yield object(
    "Node",
    { name, labels },
    { spec: { taints: [{ key: GPU, effect: "NoSchedule" }] }, status: { allocatable, capacity: allocatable } },
  );
  if (usesDevices(scenario)) {
    const devices = times(devicesPerNode(scenario), (index) => ({
      name: `gpu-${index}`,
      attributes: { uuid: { string: `${node}-${index}` }, productName: { string: model }, type: { string: "gpu" } },
    }));
    yield object(
      "ResourceSlice",
      { name },
      { spec: { driver: DRIVER, nodeName: name, pool: { name, generation: 1, resourceSliceCount: 1 }, devices } },
    );
  }
  if (scenario === "local")
    yield* times(4, (disk) => volume(`${name}-${disk}`, HOSTNAME, name, "Available", { local: { path: `/${disk}` } }));
}

const claimSpec = (count: number): object => ({ devices: { requests: [{ name: "gpu", exactly: { deviceClassName: DRIVER, count } }] } });

function deviceClaim({ name, namespace, gpus, bound }: Member): object {
  const status = bound && {
    allocation: {
      devices: { results: [{ request: "gpu", driver: DRIVER, pool: hostOf(bound.node), device: `gpu-${bound.firstDevice}` }] },
    },
    reservedFor: [{ resource: "pods", name }],
  };
  return object("ResourceClaim", { name, namespace }, { spec: claimSpec(gpus), status });
}

function* volumeObjects({ name, namespace, bound }: Member): Generator<object> {
  const annotations = bound && { "pv.kubernetes.io/bind-completed": "yes" };
  const spec = {
    storageClassName: "disks",
    accessModes: ["ReadWriteOnce"],
    volumeName: bound && name,
    resources: { requests: { storage: "100Gi" } },
  };
  yield object("PersistentVolumeClaim", { name, namespace, annotations }, { spec, status: { phase: bound ? "Bound" : "Pending" } });
  const source = { claimRef: { name, namespace }, csi: { driver: "disk.example.com", volumeHandle: name } };
  if (bound) yield volume(name, ZONE, zoneOf(bound.node), "Bound", source);
}

function* podObjects(scenario: Scenario, member: Member): Generator<object> {
  const { name, namespace, app, gpus, memory, bound } = member;
  const limits = { cpu: "4", memory: `${memory}Mi`, [GPU]: usesDevices(scenario) || gpus === 0 ? undefined : String(gpus) };
  const labelSelector = { matchLabels: { app } };
  const spec: Record<string, unknown> = {
    nodeName: bound && hostOf(bound.node),
    priority: scenario === "preempt" && !bound ? 1000 : 0,
    tolerations: [{ key: GPU, operator: "Exists" }],
    containers: [{ name: "main", image: "app", resources: { limits, requests: limits } }],
  };
  if (scenario === "spread") {
    spec.topologySpreadConstraints = [HOSTNAME, ZONE].map((topologyKey) => ({
      topologyKey,
      labelSelector,
      maxSkew: 1,
      whenUnsatisfiable: "DoNotSchedule",
    }));
  }
  if (scenario === "anti") {
    spec.affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOSTNAME, labelSelector }] } };
  }
  const resourceClaimStatuses = usesDevices(scenario) && gpus > 0 ? [{ name: "gpu", resourceClaimName: name }] : undefined;
  if (resourceClaimStatuses) {
    spec.resourceClaims = [{ name: "gpu", resourceClaimTemplateName: `gpus-${gpus}` }];
    yield deviceClaim(member);
  }
  if (scenario === "claims" || (scenario === "local" && !bound)) {
    spec.volumes = [{ name: "data", persistentVolumeClaim: { claimName: name } }];
    yield* volumeObjects(member);
  }
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: app, controller: true }];
  const refusal = { type: "PodScheduled", status: "False", reason: "Unschedulable", message: "No node is available." };
  const status = bound ? { phase: "Running" } : { phase: "Pending", conditions: [refusal] };
  yield object("Pod", { name, namespace, labels: { app }, ownerReferences }, { spec, status: { ...status, resourceClaimStatuses } });
}

export function* scenarioObjects(scenario: Scenario, nodes: number): Generator<object> {
  const teams = times(scenario === "quotas" ? nodes : 40, (index) => `team-${index}`);
  for (const name of teams) {
    yield object("Namespace", { name });
    const [hard, used] = ["64", "6"].map((gpus) => ({ [`requests.${GPU}`]: gpus }));
    if (scenario === "quotas") yield object("ResourceQuota", { name: "gpus", namespace: name }, { spec: { hard }, status: { hard, used } });
    for (const gpus of usesDevices(scenario) ? [1, devicesPerNode(scenario)] : []) {
      yield object("ResourceClaimTemplate", { name: `gpus-${gpus}`, namespace: name }, { spec: { spec: claimSpec(gpus) } });
    }
  }
  if (usesDevices(scenario)) {
    yield object("DeviceClass", { name: DRIVER }, { spec: { selectors: [{ cel: { expression: `device.driver == "${DRIVER}"` } }] } });
  }
  const provisioner = scenario === "local" ? "kubernetes.io/no-provisioner" : "disk.example.com";
  yield object("StorageClass", { name: "disks" }, { provisioner, volumeBindingMode: "WaitForFirstConsumer" });
  for (let node = 0; node < nodes; node++) yield* nodeObjects(scenario, node, scenario === "pools" ? nodes / 5 : 20);
  for (let index = 0; index < nodes * PODS_PER_NODE; index++) {
    const [app, firstDevice] = [Math.floor(index / REPLICAS), Math.floor(index / nodes)];
    const gpus = Number(firstDevice < GPU_PODS_PER_NODE);
    const names = { name: `running-${index}`, namespace: `team-${app % teams.length}`, app: `app-${app}` };
    yield* podObjects(scenario, { ...names, gpus, memory: 1024 * (8 + (index % 50)), bound: { node: index % nodes, firstDevice } });
  }
  for (let index = 0; index < nodes; index++) {
    const shape = scenario === "distinct" ? index : index % SHAPES;
    const names = { name: `waiting-${index}`, namespace: `team-${shape % teams.length}`, app: `shape-${shape}` };
    yield* podObjects(scenario, {
      ...names,
      gpus: usesDevices(scenario) ? devicesPerNode(scenario) : 4 + 4 * (shape % 2),
      memory: 8000 + shape,
    });
  }
}
