// What a real cluster has beside its nodes and pods. 5,000 nodes come with 500 quotas and 10,000 volumes.
import type { Json } from "../../tests/support/common.js";
import {
  hasGpus,
  hex,
  modelOf,
  node,
  nodeName,
  pieces,
  type Repelling,
  random,
  repellingPod,
  type Size,
  TIME,
  times,
  zoneOf,
} from "./generate.js";

const [DISKS, GPUS, NICS] = ["disk.example.com", "gpu.nvidia.com", "nic.example.com"];
const PRIORITIES = { batch: 0, normal: 100, interactive: 1000, urgent: 5000, service: 10_000 };
const RUNNING_AS = ["batch", "batch", "batch", "batch", "normal", "normal", "normal", "interactive", "interactive", "service"] as const;

/** The first pods, two on each node, mount a volume each. */
const volumeCount = ({ nodes, pods }: Size): number => Math.min(nodes * 2, pods);

function object(apiVersion: string, kind: string, metadata: Json, rest: object): object {
  return { apiVersion, kind, metadata: { creationTimestamp: TIME, resourceVersion: "123456789", ...metadata }, ...rest };
}

export function equippedPod(index: number, size: Size, repelling: Repelling): Json {
  const pod: Json = repellingPod(index, size.nodes, repelling);
  const priorityClassName = RUNNING_AS[random(index + 2e7)(RUNNING_AS.length)] ?? "batch";
  Object.assign(pod.spec, { priorityClassName, priority: PRIORITIES[priorityClassName], preemptionPolicy: "PreemptLowerPriority" });
  if (index < volumeCount(size)) pod.spec.volumes[0] = { name: "volume-0", persistentVolumeClaim: { claimName: `data-${index}` } };
  return pod;
}

/** The checks run in `default`. Its quota has room for all of them, and asks no container to state its CPU. */
function quota(index: number): object {
  const hard = { pods: "100k", "requests.nvidia.com/gpu": "100k", "requests.storage": "1Pi", ...(index > 0 && { "requests.cpu": "20k" }) };
  const used = { pods: "750", "requests.nvidia.com/gpu": "400", "requests.storage": "25Ti", ...(index > 0 && { "requests.cpu": "1800" }) };
  const namespace = index === 0 ? "default" : `team-${index - 1}`;
  return object("v1", "ResourceQuota", { name: "compute", namespace }, { spec: { hard }, status: { hard, used } });
}

function boundClaim(name: string, namespace: string, host: number): object[] {
  const [volumeName, size] = [`pvc-${namespace}-${name}`, { storage: "100Gi" }];
  const shared = { accessModes: ["ReadWriteOnce"], storageClassName: "zonal", volumeMode: "Filesystem" };
  const inZone = { matchExpressions: [{ key: "topology.kubernetes.io/zone", operator: "In", values: [zoneOf(host)] }] };
  const volume = {
    ...shared,
    capacity: size,
    claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", name, namespace },
    csi: { driver: DISKS, fsType: "ext4", volumeHandle: volumeName },
    nodeAffinity: { required: { nodeSelectorTerms: [inZone] } },
    persistentVolumeReclaimPolicy: "Delete",
  };
  const annotations = { "pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/storage-provisioner": DISKS };
  const claim = { spec: { ...shared, resources: { requests: size }, volumeName }, status: { capacity: size, phase: "Bound" } };
  return [
    object("v1", "PersistentVolume", { name: volumeName }, { spec: volume, status: { phase: "Bound" } }),
    object("v1", "PersistentVolumeClaim", { annotations, name, namespace }, claim),
  ];
}

/** A GPU node's eight GPUs, or another node's two network cards. */
function slice(index: number): object {
  const [name, next] = [nodeName(index), random(index + 3e7)];
  const gpu = (each: number): object => ({
    name: `gpu-${each}`,
    attributes: {
      driverVersion: { version: "580.82.7" },
      productName: { string: modelOf(index) },
      type: { string: "gpu" },
      uuid: { string: `GPU-${hex(next, 32)}` },
    },
    capacity: { memory: { value: modelOf(index)?.endsWith("80GB") ? "80Gi" : "40Gi" } },
  });
  const [driver, devices] = hasGpus(index) ? [GPUS, times(8, gpu)] : [NICS, times(2, (each) => ({ name: `nic-${each}` }))];
  const spec = { devices, driver, nodeName: name, pool: { generation: 1, name, resourceSliceCount: 1 } };
  return object("resource.k8s.io/v1", "ResourceSlice", { name: `${name}-${driver}` }, { spec });
}

function attachLimit(index: number): object {
  const drivers = [{ allocatable: { count: 25 }, name: DISKS, nodeID: nodeName(index), topologyKeys: ["topology.kubernetes.io/zone"] }];
  return object("storage.k8s.io/v1", "CSINode", { name: nodeName(index) }, { spec: { drivers } });
}

function classes(): object[] {
  const selectors = (expression: string): object[] => [{ cel: { expression } }];
  const isLarge = selectors(`device.capacity["${GPUS}"].memory.compareTo(quantity("80Gi")) >= 0`);
  const devices = { requests: [{ name: "gpus", exactly: { deviceClassName: GPUS, count: 2, selectors: isLarge } }] };
  return [
    ...Object.entries(PRIORITIES).map(([name, value]) => object("scheduling.k8s.io/v1", "PriorityClass", { name }, { value })),
    object("storage.k8s.io/v1", "StorageClass", { name: "zonal" }, { provisioner: DISKS, volumeBindingMode: "WaitForFirstConsumer" }),
    object("resource.k8s.io/v1", "DeviceClass", { name: GPUS }, { spec: { selectors: selectors(`device.driver == "${GPUS}"`) } }),
    object("resource.k8s.io/v1", "ResourceClaimTemplate", { name: "large-gpus", namespace: "default" }, { spec: { spec: { devices } } }),
  ];
}

function* objects(size: Size, repelling: Repelling): Generator<object> {
  for (let index = 0; index < size.nodes; index++) yield* [node(index), slice(index), attachLimit(index)];
  for (let index = 0; index < size.pods; index++) {
    const pod = equippedPod(index, size, repelling);
    yield pod;
    if (index < volumeCount(size)) yield* boundClaim(`data-${index}`, pod.metadata.namespace, index % size.nodes);
  }
  yield* [...times(Math.ceil(size.nodes / 10), quota), ...classes(), ...boundClaim("spare", "default", 0)];
}

export function equippedList(size: Size, indented: boolean, repelling: Repelling = "none"): Generator<string> {
  return pieces(objects(size, repelling), indented);
}

function manifest(resources: object, spec: object = {}): string {
  const containers = [{ name: "main", image: "app", resources: { requests: { cpu: 4, memory: "16Gi" }, ...resources } }];
  const tolerations = [{ key: "nvidia.com/gpu", operator: "Exists" }];
  return JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "task" }, spec: { containers, tolerations, ...spec } });
}

const scratch = { accessModes: ["ReadWriteOnce"], storageClassName: "zonal", resources: { requests: { storage: "10Gi" } } };

/** One pod, and the same with one thing more. No node has 95 cores free. */
export const MANIFESTS = {
  plain: manifest({}),
  preempting: manifest({ requests: { cpu: 95, memory: "16Gi" } }, { priorityClassName: "urgent" }),
  volume: manifest(
    {},
    {
      volumes: [
        { name: "data", persistentVolumeClaim: { claimName: "spare" } },
        { name: "scratch", ephemeral: { volumeClaimTemplate: { spec: scratch } } },
      ],
    },
  ),
  device: manifest({ claims: [{ name: "gpus" }] }, { resourceClaims: [{ name: "gpus", resourceClaimTemplateName: "large-gpus" }] }),
};
