// Limit ranges and quotas, and amounts that fall on both sides of them.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";

const CPU = ["50m", "250m", "500m", "1", "1500m", "2", "3", "4"];
const MEMORY = ["64Mi", "256Mi", "1G", "1Gi", "2Gi", "4Gi", "6Gi", "10Gi"];

export function resources(dice: Dice): Json {
  const [requests, limits]: Json[] = [{}, {}];
  const shape = dice.pick("both", "both", "both", "both", "requests", "limits", "mixed", "none");
  for (const [name, steps] of Object.entries({ cpu: CPU, memory: MEMORY })) {
    const own = shape === "mixed" ? dice.pick("both", "requests", "limits", "none") : shape;
    const step = dice.below(steps.length);
    if (own === "both" || own === "requests") requests[name] = dice.below(40) ? steps[step] : "0";
    if (own === "both" || own === "limits") limits[name] = steps[Math.min(step + dice.pick(0, 0, 1, 2), steps.length - 1)];
  }
  limits["nvidia.com/gpu"] = dice.maybe(6, () => dice.pick(1, 1, 2, 4));
  dice.pick(requests, limits)["ephemeral-storage"] = dice.maybe(15, () => dice.pick("1Gi", "8Gi"));
  return { requests, limits };
}

/** Some of the amounts, or nothing. */
function someOf(dice: Dice, amounts: Record<string, string>): Json {
  return dice.maybe(2, () => Object.fromEntries(Object.entries(amounts).filter(() => dice.below(3))));
}

export function limitRanges(dice: Dice, namespace: string): Json[] {
  const container = (): Json => ({
    type: "Container",
    min: someOf(dice, { cpu: dice.pick("50m", "100m"), memory: dice.pick("64Mi", "100Mi") }),
    max: someOf(dice, { cpu: dice.pick("3", "4"), memory: dice.pick("6Gi", "10Gi"), "ephemeral-storage": "4Gi" }),
    default: someOf(dice, { cpu: dice.pick("1", "2"), memory: dice.pick("2Gi", "4Gi") }),
    defaultRequest: someOf(dice, { cpu: dice.pick("250m", "1"), memory: dice.pick("256Mi", "2Gi") }),
    maxLimitRequestRatio: dice.maybe(2, () => someOf(dice, { cpu: dice.pick("2", "3", "2.5"), memory: "4" })),
  });
  const pod = (): Json => ({
    type: "Pod",
    min: dice.maybe(2, () => someOf(dice, { cpu: "250m", memory: "256Mi" })),
    max: someOf(dice, { cpu: dice.pick("4", "6"), memory: "12Gi" }),
    maxLimitRequestRatio: dice.maybe(2, () => someOf(dice, { cpu: "3", memory: dice.pick("2", "4") })),
  });
  const claim = (): Json => ({ type: "PersistentVolumeClaim", min: { storage: "1Gi" }, max: { storage: "20Gi" } });
  // Two ranges with defaults apply in no fixed order, so only the first has any.
  const ranges = { containers: dice.maybe(2, () => [container(), dice.maybe(4, claim)]), pods: dice.maybe(5, () => [pod()]) };
  return Object.entries(ranges).flatMap(([name, limits]) =>
    limits ? { kind: "LimitRange", metadata: { name, namespace }, spec: { limits: limits.filter(Boolean) } } : [],
  );
}

export function quotas(dice: Dice, namespace: string): Json[] {
  const compute = {
    pods: dice.pick("2", "6", "20"),
    [dice.pick("cpu", "requests.cpu")]: dice.pick("3", "8", "16"),
    [dice.pick("memory", "requests.memory")]: dice.pick("8Gi", "20Gi", "40Gi"),
    "limits.cpu": dice.pick("8", "20"),
    "limits.memory": dice.pick("20Gi", "50Gi"),
    "requests.nvidia.com/gpu": dice.pick("0", "2", "4"),
  };
  const others = {
    "count/pods": dice.pick("5", "20"),
    "requests.ephemeral-storage": "4Gi",
    "requests.storage": dice.pick("60Gi", "100Gi"),
    persistentvolumeclaims: dice.pick("5", "20"),
    "zonal.storageclass.storage.k8s.io/requests.storage": dice.pick("10Gi", "60Gi"),
    "count/resourceclaims.resource.k8s.io": dice.pick("1", "20"),
    "gpu.deviceclass.resource.k8s.io/devices": dice.pick("3", "8", "40"),
  };
  const hard = (keys: object): Json => Object.fromEntries(Object.entries(keys).filter(() => dice.below(4) === 0));
  const byPriority = dice.pick<Json>(
    { operator: "In", values: ["high", dice.pick("low", "normal")] },
    { operator: "NotIn", values: ["high", "normal"] },
    { operator: dice.pick("Exists", "DoesNotExist") },
  );
  const spec = (): Json =>
    dice.pick<Json>(
      { hard: hard({ ...compute, ...others }) },
      { hard: hard({ ...compute, ...others }) },
      { hard: hard(compute), scopes: [dice.pick("Terminating", "NotTerminating", "NotBestEffort", "CrossNamespacePodAffinity")] },
      { hard: { pods: dice.pick("0", "1", "3") }, scopes: ["BestEffort", ...dice.some(0, 1, () => "NotTerminating")] },
      { hard: hard(compute), scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", ...byPriority }] } },
    );
  return dice.some(0, 2, (index) => ({ kind: "ResourceQuota", metadata: { name: `quota-${index}`, namespace }, spec: spec() }));
}
