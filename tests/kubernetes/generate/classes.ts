// Priority classes, runtime classes and service accounts, and the fields that name them.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";

const VALUES = { scavenger: -10, low: 10, normal: 100, high: 1000, patient: 2000 };
export const PRIORITIES = Object.keys(VALUES);
/** Sets them apart from the server's own classes, which cannot be deleted. */
export const GENERATED = "generated";

export function classes(dice: Dice, namespaces: string[]): Json[] {
  const globalDefault = dice.pick(undefined, undefined, "low", "normal", "normal", "patient");
  const priorities = Object.entries(VALUES).map(([name, value]) => ({
    kind: "PriorityClass",
    metadata: { name, labels: { [GENERATED]: "true" } },
    value,
    globalDefault: name === globalDefault,
    preemptionPolicy: name === "patient" ? "Never" : undefined,
  }));
  const sandbox = {
    kind: "RuntimeClass",
    metadata: { name: "sandbox" },
    handler: "sandbox",
    overhead: dice.below(4) ? { podFixed: { cpu: dice.pick("250m", "1"), memory: dice.pick("120Mi", "2Gi") } } : undefined,
    scheduling: {
      nodeSelector: dice.pick(undefined, { sandbox: "true" }, { sandbox: "true" }),
      tolerations: dice.maybe(2, () => [{ key: "sandbox", operator: "Exists", effect: "NoSchedule" }]),
    },
  };
  const accounts = namespaces
    .filter(() => dice.below(4))
    .map((namespace) => ({ kind: "ServiceAccount", metadata: { name: "trainer", namespace } }));
  return [...priorities, sandbox, { kind: "RuntimeClass", metadata: { name: "plain" }, handler: "runc" }, ...accounts];
}

export function classFields(dice: Dice): Json {
  const orMissing = (...names: string[]): string => (dice.below(50) ? dice.pick(...names) : "missing");
  return {
    priorityClassName: dice.maybe(2, () => orMissing(...PRIORITIES, "high", "high", "system-cluster-critical")),
    priority: dice.maybe(70, () => dice.pick(0, 100, 1000)),
    preemptionPolicy: dice.maybe(60, () => dice.pick("Never", "PreemptLowerPriority")),
    runtimeClassName: dice.maybe(7, () => orMissing("sandbox", "sandbox", "plain")),
    overhead: dice.maybe(150, () => ({ cpu: "250m", memory: "120Mi" })),
    [dice.below(6) ? "serviceAccountName" : "serviceAccount"]: dice.maybe(8, () => orMissing("trainer", "default")),
  };
}
