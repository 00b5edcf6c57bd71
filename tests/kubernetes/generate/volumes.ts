// Storage classes, volumes, claims and attach limits, and the pod volumes that use them.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";

const [ZONE, HOST] = ["topology.kubernetes.io/zone", "kubernetes.io/hostname"];
const DISKS = "disk.example.com";
const BOUND = ["bound-0", "bound-1"];
const UNBOUND = ["unbound-0", "unbound-1"];

export const boundClaim = (dice: Dice): string => dice.pick(...BOUND);

export const onlyOn = (key: string, values: string[]): Json => ({
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values }] }] },
});

function storageClass(name: string, provisioner: string, rest: Json = {}): Json {
  return { kind: "StorageClass", metadata: { name }, provisioner, volumeBindingMode: "WaitForFirstConsumer", ...rest };
}

function localVolume(dice: Dice, name: string, nodes: string[]): Json {
  return {
    kind: "PersistentVolume",
    metadata: { name, labels: { speed: dice.pick("fast", "slow") } },
    spec: {
      storageClassName: dice.pick("local", "local", "local", "zonal"),
      capacity: { storage: dice.pick("5Gi", "10Gi", "50Gi") },
      accessModes: dice.pick(["ReadWriteOnce"], ["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"], ["ReadWriteOncePod"]),
      volumeMode: dice.maybe(10, () => "Block"),
      local: { path: "/mnt/disk" },
      nodeAffinity: onlyOn(HOST, [dice.pick(...nodes)]),
    },
  };
}

export function storage(dice: Dice, nodes: string[]): Json[] {
  const isDefault = { "storageclass.kubernetes.io/is-default-class": String(dice.below(3) > 0) };
  const allowedTopologies = dice.maybe(2, () => [{ matchLabelExpressions: [{ key: ZONE, values: dice.pick(["a"], ["b", "c"]) }] }]);
  const driver = (nodeID: string): Json => ({
    name: DISKS,
    nodeID,
    allocatable: dice.below(5) ? { count: dice.pick(1, 1, 2, 3) } : undefined,
  });
  return [
    storageClass("instant", DISKS, { volumeBindingMode: "Immediate" }),
    storageClass("zonal", DISKS, { metadata: { name: "zonal", annotations: isDefault }, allowedTopologies }),
    storageClass("local", "kubernetes.io/no-provisioner"),
    ...nodes.map((name) => ({ kind: "CSINode", metadata: { name }, spec: { drivers: [driver(name)] } })),
    ...dice.some(0, 4, (index) => localVolume(dice, `local-${index}`, nodes)),
  ];
}

function claimSpec(dice: Dice, storageClassName: string | undefined): Json {
  return {
    storageClassName,
    accessModes: [dice.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany")],
    resources: { requests: { storage: dice.pick("1Gi", "5Gi", "10Gi", "30Gi") } },
    selector: storageClassName === "local" ? dice.maybe(5, () => ({ matchLabels: { speed: "fast" } })) : undefined,
  };
}

function boundPair(dice: Dice, name: string, namespace: string, nodes: string[]): { volume: Json; claim: Json } {
  const volumeName = `${namespace}-${name}`;
  const spec = claimSpec(dice, "instant");
  const place = dice.pick<Json>(
    {},
    { nodeAffinity: onlyOn(ZONE, dice.pick(["a"], ["b"], ["a", "c"])) },
    { nodeAffinity: onlyOn(HOST, [dice.pick(...nodes)]) },
    { labels: { [dice.pick(ZONE, ZONE, "failure-domain.beta.kubernetes.io/zone")]: dice.pick("a", "b", "a__c") } },
  );
  const volume = {
    kind: "PersistentVolume",
    metadata: { name: volumeName, labels: place.labels },
    spec: {
      storageClassName: "instant",
      capacity: spec.resources.requests,
      accessModes: spec.accessModes,
      claimRef: { namespace, name },
      csi: { driver: dice.pick(DISKS, DISKS, "files.example.com"), volumeHandle: volumeName },
      nodeAffinity: place.nodeAffinity,
    },
  };
  return { volume, claim: { kind: "PersistentVolumeClaim", metadata: { name, namespace }, spec: { ...spec, volumeName } } };
}

/** No free volume is of a class that binds at once, so a claim that names no volume stays unbound until a pod is placed. */
export function claims(dice: Dice, namespace: string, nodes: string[]): { volumes: Json[]; claims: Json[] } {
  const pairs = BOUND.map((name) => boundPair(dice, name, namespace, nodes));
  const unbound = UNBOUND.map((name) => ({
    kind: "PersistentVolumeClaim",
    metadata: { name, namespace },
    spec: claimSpec(dice, dice.below(5) ? dice.pick("zonal", "local") : dice.pick("instant", "missing", "")),
  }));
  return { volumes: pairs.map(({ volume }) => volume), claims: [...pairs.map(({ claim }) => claim), ...unbound] };
}

export function podVolumes(dice: Dice): Json[] {
  const claimed = dice.some(0, dice.pick(1, 2, 3), () => (dice.below(30) ? dice.pick(...BOUND, ...UNBOUND) : "missing"));
  const volumes: Json[] = claimed.map((claimName, index) => ({ name: `data-${index}`, persistentVolumeClaim: { claimName } }));
  if (volumes.length > 0 && dice.below(6)) return volumes;
  const volumeClaimTemplate = { spec: claimSpec(dice, dice.pick("zonal", "zonal", "local", undefined)) };
  return [...volumes, { name: "scratch", ephemeral: { volumeClaimTemplate } }];
}
