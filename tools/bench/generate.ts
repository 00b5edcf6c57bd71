// A seeded cluster whose objects have the fields and the size of real ones.

export interface Size {
  nodes: number;
  pods: number;
}

export function random(seed: number): (below: number) => number {
  let state = seed >>> 0;
  return (below) => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * below);
  };
}

const MODELS = ["H100-80GB", "A100-80GB", "A100-40GB", "L40S", "L4"];
const GROUPS = 50;
export const TIME = "2026-01-05T10:20:30Z";
export const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, index) => make(index));
export const nodeName = (index: number): string => `ip-10-${index >> 8}-${index & 255}-17.compute.internal`;
export const zoneOf = (index: number): string => `north-1${"abc"[index % 3]}`;
export const modelOf = (index: number): string | undefined => MODELS[(index % GROUPS) % MODELS.length];
export const hasGpus = (index: number): boolean => index % GROUPS < 40;

export function hex(next: (below: number) => number, length: number): string {
  return times(length / 4, () => next(65536).toString(16).padStart(4, "0")).join("");
}

export function node(index: number): object {
  const next = random(index);
  const [name, group] = [nodeName(index), index % GROUPS];
  const amounts = {
    cpu: "96",
    "ephemeral-storage": "934134012Ki",
    "hugepages-1Gi": "0",
    "hugepages-2Mi": "0",
    memory: "1176307432Ki",
    pods: "110",
  };
  const offered = { ...amounts, ...(hasGpus(index) && { "nvidia.com/gpu": "8" }) };
  const labels = {
    "beta.kubernetes.io/arch": "amd64",
    "beta.kubernetes.io/os": "linux",
    "example.com/group": `group-${group}`,
    "example.com/rack": `rack-${index >> 4}`,
    "kubernetes.io/arch": "amd64",
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    "node.kubernetes.io/instance-type": `type-${group % 7}.24xlarge`,
    "topology.kubernetes.io/region": "north-1",
    "topology.kubernetes.io/zone": zoneOf(index),
    ...Object.fromEntries(times(8, (each) => [`feature.node.kubernetes.io/cpu-cpuid.AVX${each}`, "true"])),
    ...(hasGpus(index) && {
      "nvidia.com/gpu.count": "8",
      "nvidia.com/gpu.present": "true",
      "nvidia.com/gpu.product": modelOf(index),
    }),
  };
  const condition = (type: string): object => ({
    lastHeartbeatTime: TIME,
    lastTransitionTime: TIME,
    message: `kubelet reports on ${type}`,
    reason: `Kubelet${type}`,
    status: type === "Ready" ? "True" : "False",
    type,
  });
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      annotations: {
        "node.alpha.kubernetes.io/ttl": "0",
        "csi.volume.kubernetes.io/nodeid": JSON.stringify({ "disk.example.com": hex(next, 16) }),
      },
      creationTimestamp: TIME,
      labels,
      name,
    },
    spec: {
      providerID: `cloud:///${hex(next, 16)}`,
      unschedulable: next(100) === 0,
      taints: hasGpus(index) ? [{ effect: "NoSchedule", key: "nvidia.com/gpu", value: "present" }] : [],
    },
    status: {
      allocatable: { ...offered, cpu: "95690m" },
      capacity: offered,
      conditions: ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(condition),
      images: times(11, (each) => ({
        names: [`images.example.com/team/app-${each}@sha256:${hex(next, 64)}`, `images.example.com/team/app-${each}:1.${each}`],
        sizeBytes: next(2 ** 30),
      })),
      nodeInfo: {
        architecture: "amd64",
        bootID: hex(next, 32),
        containerRuntimeVersion: "containerd://2.1.4",
        kubeletVersion: "v1.34.3",
        machineID: hex(next, 32),
        operatingSystem: "linux",
      },
    },
  };
}

export function pod(index: number, nodes: number, affinity?: object): object {
  const next = random(index + 1e7);
  const [host, team] = [index % nodes, `team-${next(40)}`];
  const gpus = hasGpus(host) && index < nodes * 4 ? next(3) : 0;
  const requests = {
    cpu: `${250 * (1 + next(gpus ? 32 : 6))}m`,
    memory: `${1 + next(24)}Gi`,
    ...(gpus > 0 && { "nvidia.com/gpu": String(gpus) }),
  };
  const mounts = times(4, (each) => ({ mountPath: `/run/volumes/volume-${each}`, name: `volume-${each}`, readOnly: each > 0 }));
  const image = `images.example.com/${team}/trainer:${hex(next, 8)}`;
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      annotations: { "example.com/config-hash": hex(next, 64), "prometheus.io/scrape": "true" },
      creationTimestamp: TIME,
      labels: {
        "app.kubernetes.io/name": `trainer-${next(500)}`,
        "batch.kubernetes.io/job-name": `job-${index >> 2}`,
        determined: hex(next, 32),
        "determined.ai/user": `user-${next(300)}`,
        "determined.ai/task_type": "TRIAL",
      },
      name: `trial-${index}-${hex(next, 8)}`,
      namespace: team,
      ownerReferences: [{ apiVersion: "batch/v1", controller: true, kind: "Job", name: `job-${index >> 2}`, uid: hex(next, 32) }],
    },
    spec: {
      affinity,
      containers: [
        {
          args: ["python3", "train.py", "--config", "/run/config/train.yaml"],
          env: times(20, (each) => ({ name: `TRAINER_SETTING_${each}`, value: hex(next, 20) })),
          image,
          imagePullPolicy: "IfNotPresent",
          name: "main",
          resources: { limits: requests, requests },
          terminationMessagePath: "/dev/termination-log",
          volumeMounts: mounts,
        },
      ],
      dnsPolicy: "ClusterFirst",
      nodeName: nodeName(host),
      restartPolicy: "Never",
      schedulerName: "default-scheduler",
      tolerations: ["not-ready", "unreachable"].map((key) => ({
        effect: "NoExecute",
        key: `node.kubernetes.io/${key}`,
        operator: "Exists",
        tolerationSeconds: 300,
      })),
      volumes: times(4, (each) => ({ configMap: { defaultMode: 420, name: `config-${hex(next, 16)}` }, name: `volume-${each}` })),
    },
    status: {
      conditions: ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"].map((type) => ({
        lastProbeTime: null,
        lastTransitionTime: TIME,
        status: "True",
        type,
      })),
      containerStatuses: [
        {
          containerID: `containerd://${hex(next, 64)}`,
          image,
          imageID: `${image}@sha256:${hex(next, 64)}`,
          name: "main",
          ready: true,
          restartCount: 0,
          state: { running: { startedAt: TIME } },
        },
      ],
      phase: "Running",
      podIP: `10.${next(256)}.${next(256)}.${next(256)}`,
      qosClass: "Guaranteed",
      startTime: TIME,
    },
  };
}

/** Whom the pods with required anti-affinity keep off their nodes: the rest of their own job, or every pool's pods. */
export type Repelling = "none" | "peers" | "pools";

/** One pod in five has the anti-affinity. */
export function repellingPod(index: number, nodes: number, repelling: Repelling): object {
  if (repelling === "none" || index % 5 !== 0) return pod(index, nodes);
  const selectors = {
    peers: { labelSelector: { matchLabels: { "batch.kubernetes.io/job-name": `job-${index >> 2}` } } },
    pools: { labelSelector: { matchExpressions: [{ key: "determined", operator: "Exists" }] }, namespaceSelector: {} },
  };
  const term = { ...selectors[repelling], topologyKey: "kubernetes.io/hostname" };
  return pod(index, nodes, { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } });
}

/** A list in pieces: compact as the API sends it, or indented as kubectl prints it. */
export function* pieces(objects: Iterable<object>, indented: boolean): Generator<string> {
  yield '{"apiVersion":"v1","items":[';
  let comma = "";
  for (const object of objects) {
    const json = JSON.stringify(object, null, indented ? 4 : 0);
    yield comma + (indented ? `\n${json}`.replaceAll("\n", "\n        ") : json);
    comma = ",";
  }
  yield '],"kind":"List","metadata":{"resourceVersion":""}}\n';
}

function* nodesAndPods({ nodes, pods }: Size): Generator<object> {
  for (let index = 0; index < nodes; index++) yield node(index);
  for (let index = 0; index < pods; index++) yield pod(index, nodes);
}

/** A bare cluster: nodes and pods only. */
export function list(size: Size, indented: boolean): Generator<string> {
  return pieces(nodesAndPods(size), indented);
}

/** 100 pools: one of every GPU node, one for each model, and the rest of one to three node groups. */
export function config(cores = 4): string {
  const pool = (index: number): string => {
    const groups = times(1 + (index % 3), (each) => `group-${(index + each * 7) % 40}`).join(", ");
    const selector = [
      "nodeSelector: {kubernetes.io/os: linux}",
      `nodeSelector: {nvidia.com/gpu.product: ${MODELS[index - 1]}}`,
      `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: example.com/group, operator: In, values: [${groups}]}]}]}}}`,
    ][index === 0 ? 0 : index <= MODELS.length ? 1 : 2];
    return `  - pool_name: ${index === 0 ? "default" : `pool-${index}`}
    task_container_defaults:
      gpu_pod_spec:
        spec:
          ${selector}
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers: [{name: determined-container, resources: {requests: {cpu: ${cores}, memory: 32Gi}}}]
`;
  };
  return `resource_manager: {type: kubernetes, max_slots_per_pod: 8}\nresource_pools:\n${times(100, pool).join("")}`;
}

/** JupyterHub's ConfigMap, with this many profiles and as many sizes. */
export function hubConfig(count: number, cores: number): string {
  const profile = (index: number): object => {
    // Profiles that choose the same nodes would share a pool.
    const groups = [index % 20, 20 + Math.floor(index / 20)].map((group) => `group-${group}`);
    const matchExpressions = [{ key: "example.com/group", operator: "In", values: groups }];
    return {
      name: `profile-${index}`,
      users: [`user-${index}`],
      node_tolerations: [{ key: "nvidia.com/gpu", operator: "Exists" }],
      node_affinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
    };
  };
  // The library fails unless the first profile is for everyone, and has resources.
  const base = { name: "base", resources: { requests: { cpu: 1, memory: "1Gi" } } };
  const size = (index: number): object => ({
    name: `size-${index}`,
    resources: { requests: { cpu: cores + (index % 16), memory: `${1 + index}Gi` } },
  });
  const payload = JSON.stringify({ profiles: [base, ...times(count, profile)], sizes: times(count, size) });
  return JSON.stringify({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "jupyter-singleuser-profiles" },
    data: { "jupyterhub-singleuser-profiles.yaml": payload },
  });
}

/** A pod on one line, with many keys: as annotations, as fields that a pod does not have, or as its node selector. */
export function podWithKeys(count: number, place: "annotations" | "unknown" | "nodeSelector"): string {
  const keys = Object.fromEntries(times(count, (index) => [`k${index}`, "v"]));
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "keys", ...(place === "annotations" && { annotations: keys }) },
    spec: {
      containers: [{ name: "main", image: "app" }],
      ...(place === "unknown" && keys),
      ...(place === "nodeSelector" && { nodeSelector: keys }),
    },
  });
}

/** Some of the shapes fit, some wait and some never start. */
export function pendingPod(index: number, shapes: number): object {
  const shape = index % shapes;
  const limits = { cpu: 1 + (shape >> 1), "nvidia.com/gpu": shape % 2 ? 8 : 4 };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `waiting-${index}`, namespace: "default" },
    spec: {
      containers: [{ name: "main", image: "app", resources: { limits } }],
      tolerations: [{ key: "nvidia.com/gpu", operator: "Exists" }],
    },
  };
}
