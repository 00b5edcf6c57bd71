// A random cluster with all that stands between a file and the scheduler, and pods that meet it.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";
import { classes, classFields, PRIORITIES } from "./classes.js";
import { deviceClaims, deviceObjects } from "./devices.js";
import { limitRanges, quotas, resources } from "./limits.js";
import { secure, securityLabels } from "./security.js";
import { boundClaim, claims, podVolumes, storage } from "./volumes.js";

export const NAMESPACES = ["team-a", "team-b", "team-c"];

/** In the order of their making. The rules come last, so running pods may break them, as older pods do. */
export interface Cluster {
  nodes: Json[];
  equipment: Json[];
  claims: Json[];
  running: Json[];
  rules: Json[];
  namespaceLabels: Record<string, Json>;
}

function node(dice: Dice, name: string): Json {
  const labels = {
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    "topology.kubernetes.io/zone": dice.below(10) ? dice.pick("a", "b", "c") : undefined,
    sandbox: dice.maybe(2, () => "true"),
  };
  const allocatable = {
    cpu: dice.pick("4", "6", "7900m"),
    memory: dice.pick("12Gi", "16Gi", "30G"),
    pods: dice.pick("4", "20", "20"),
    "ephemeral-storage": "50Gi",
    "nvidia.com/gpu": dice.pick(undefined, "2", "4"),
  };
  return {
    kind: "Node",
    metadata: { name, labels },
    spec: { taints: dice.maybe(5, () => [{ key: "sandbox", effect: "NoSchedule" }]) },
    status: { allocatable, capacity: allocatable, conditions: [{ type: "Ready", status: "True" }] },
  };
}

function runningPod(dice: Dice, name: string, host: Json, index: number): Json {
  const isDaemon = index === 0 && dice.below(2) === 0;
  const namespace = dice.pick(...NAMESPACES);
  const gpus = host.status.allocatable["nvidia.com/gpu"] && index < 2 ? dice.pick(undefined, 1, 1) : undefined;
  const amounts = { cpu: dice.pick("500m", "1", "1300m"), memory: dice.pick("1Gi", "2Gi", "4Gi"), "nvidia.com/gpu": gpus };
  const owner = { apiVersion: "apps/v1", kind: "DaemonSet", name: "agent", uid: "agent", controller: true };
  return {
    kind: "Pod",
    metadata: { name, namespace, ownerReferences: isDaemon ? [owner] : undefined },
    spec: {
      nodeName: host.metadata.name,
      priorityClassName: dice.pick(undefined, ...PRIORITIES, isDaemon ? "system-node-critical" : "low"),
      activeDeadlineSeconds: isDaemon ? undefined : dice.maybe(5, () => 3600),
      containers: [{ name: "main", image: "app", resources: dice.below(8) ? { limits: amounts } : {} }],
      volumes: isDaemon ? undefined : dice.maybe(4, () => [{ name: "data", persistentVolumeClaim: { claimName: boundClaim(dice) } }]),
    },
  };
}

/** A kubelet would not have started a second pod with a claim that is for one pod, or one node. */
function withoutSharedClaims(pods: Json[]): Json[] {
  const claim = ({ metadata, spec }: Json): string => `${metadata.namespace}/${spec.volumes?.[0].persistentVolumeClaim.claimName}`;
  return pods.filter((pod) => !pod.spec.volumes || pods.find((other) => claim(other) === claim(pod)) === pod);
}

export function cluster(dice: Dice, seed: number): Cluster {
  const nodes = dice.some(3, 5, (index) => node(dice, `n${seed}-${index}`));
  const names = nodes.map((each) => each.metadata.name);
  const running = nodes.flatMap((host) => dice.some(1, 3, (index) => runningPod(dice, `run-${host.metadata.name}-${index}`, host, index)));
  const stored = NAMESPACES.map((namespace) => claims(dice, namespace, names));
  return {
    nodes,
    equipment: [
      ...classes(dice, NAMESPACES),
      ...storage(dice, names),
      ...stored.flatMap((each) => each.volumes),
      ...deviceObjects(dice, names, NAMESPACES),
    ],
    claims: stored.flatMap((each) => each.claims),
    running: withoutSharedClaims(running),
    rules: NAMESPACES.flatMap((namespace) => [...limitRanges(dice, namespace), ...quotas(dice, namespace)]),
    namespaceLabels: Object.fromEntries(NAMESPACES.map((namespace) => [namespace, securityLabels(dice)])),
  };
}

export function pod(dice: Dice, name: string): Json {
  const container = (name: string): Json => ({ name, image: "app", resources: resources(dice) });
  const initContainer = (index: number): Json => ({ ...container(`init-${index}`), restartPolicy: dice.pick(undefined, "Always") });
  const peers = { labelSelector: { matchLabels: { app: "none" } }, topologyKey: "kubernetes.io/hostname", namespaces: ["team-b"] };
  const spec = {
    containers: dice.some(1, dice.pick(1, 2), (index) => container(`main-${index}`)),
    initContainers: dice.maybe(4, () => dice.some(1, 2, initContainer)),
    resources: dice.maybe(25, () => ({ [dice.pick("requests", "limits")]: dice.pick({ cpu: "4" }, { cpu: "3", memory: "8Gi" }) })),
    activeDeadlineSeconds: dice.maybe(6, () => 600),
    nodeSelector: dice.maybe(6, () => dice.pick<Json>({ "topology.kubernetes.io/zone": dice.pick("a", "b") }, { sandbox: "false" })),
    tolerations: dice.maybe(4, () => [{ key: "sandbox", operator: "Exists" }]),
    affinity: dice.maybe(15, () => ({ podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [peers] } })),
    volumes: dice.maybe(3, () => podVolumes(dice)),
    resourceClaims: dice.maybe(4, () => deviceClaims(dice)),
    ...classFields(dice),
  };
  const [main] = spec.containers;
  main.volumeMounts = spec.volumes?.map(({ name }: Json) => ({ name, mountPath: `/${name}` }));
  main.resources.claims = spec.resourceClaims?.map(({ name }: Json) => ({ name }));
  return secure(dice, { apiVersion: "v1", kind: "Pod", metadata: { name, namespace: dice.pick(...NAMESPACES) }, spec });
}
