// A small random site to drain. Each has its own namespace and nodes, so that many can share one control plane.
import { type Json, node } from "../../support/common.js";
import type { Dice } from "../random.js";
import { claimsOf, claimTemplate, GPU, sliceOf } from "./devices.js";
import { EXIT_CODE, NEVER_READY } from "./kubelet.js";

export const PRIORITY_CLASSES: Json[] = [
  { kind: "PriorityClass", metadata: { name: "high" }, value: 100 },
  { kind: "PriorityClass", metadata: { name: "high-patient" }, value: 200, preemptionPolicy: "Never" },
];

const onDisruption = (action: string): Json => ({ action, onPodConditions: [{ type: "DisruptionTarget" }] });
const onExit = (action: string, operator: string, ...values: number[]): Json => ({ action, onExitCodes: { operator, values } });

export class DrainSite {
  readonly nodes: Json[];
  /** These join once the pods run, so they start empty. */
  readonly spareNodes: Json[];
  /** Each group is created once the one before it has settled. */
  readonly stages: Json[][];
  readonly budgets: Json[];
  /** The ResourceSlices and ResourceClaimTemplates, if the site uses DRA. */
  readonly deviceObjects: Json[] = [];

  constructor(
    readonly dice: Dice,
    readonly namespace: string,
    isRoomy: boolean,
    readonly usesDra: boolean,
  ) {
    if (usesDra) this.deviceObjects.push(...[1, 2, 3, 4].map((gpus) => claimTemplate(namespace, gpus)));
    this.nodes = dice.some(2, 3, (index) => this.#node(`n${index}`));
    this.spareNodes = dice.some(0, 1, () => this.#node("spare"));
    // Without enough room nearly every drain is harmful, and the verdict `harmless` is not put to the test.
    if (isRoomy) this.spareNodes.push(...dice.some(1, 2, (index) => this.#node(`room${index}`)));
    if (dice.below(4) === 0) this.spareNodes.push(this.#node("reserved", [{ key: "reserved", effect: "NoSchedule" }]));
    const hasPriorities = dice.below(3) === 0;
    const high = hasPriorities ? dice.some(1, 2, (index) => this.#workload(`high${index}`, "high")) : [];
    const usual = dice.some(2, hasPriorities ? 4 : 3, (index) => this.#workload(`app${index}`));
    const daemons = dice.maybe(4, () => this.#daemonSet()) ?? [];
    const rivals = dice.maybe(5, () => this.#rival()) ?? [];
    this.stages = [high, usual.concat(daemons), [rivals].flat()];
    this.budgets = [...high, ...usual].flatMap(({ metadata }) => dice.maybe(3, () => this.#budget(metadata.name, metadata.labels)) ?? []);
    if (dice.below(8) === 0) this.budgets.push(this.#budget(`${namespace}-shared`, { tier: "shared" }));
  }

  #node(suffix: string, taints?: Json[]): Json {
    const name = `${this.namespace}-${suffix}`;
    const labels = { site: this.namespace, "kubernetes.io/hostname": name, disk: this.dice.pick("ssd", "ssd", "hdd") };
    const gpus = this.dice.pick(4, 4, 8);
    const made = node(name, this.usesDra ? 0 : gpus, labels);
    if (this.usesDra) this.deviceObjects.push(sliceOf(made, gpus));
    return { ...made, spec: { taints }, status: { ...made.status, conditions: [{ type: "Ready", status: "True" }] } };
  }

  #template(app: string, gpus: number, more: object = {}): Json {
    const resourceClaims = gpus && this.usesDra ? claimsOf(this.namespace, gpus) : undefined;
    const resources = resourceClaims ? { claims: [{ name: "gpu" }] } : { limits: gpus ? { [GPU]: gpus } : {} };
    const containers = [{ name: "main", image: "app", resources }];
    const spec = { containers, resourceClaims, nodeSelector: { site: this.namespace }, automountServiceAccountToken: false, ...more };
    return { metadata: { labels: { app } }, spec };
  }

  #object(kind: string, name: string, spec: object): Json {
    const apiVersion = kind === "Job" ? "batch/v1" : "apps/v1";
    const selector = kind === "Job" ? undefined : { matchLabels: { app: name } };
    return { apiVersion, kind, metadata: { name, namespace: this.namespace, labels: { app: name } }, spec: { selector, ...spec } };
  }

  #daemonSet(): Json {
    const name = `${this.namespace}-daemon`;
    return this.#object("DaemonSet", name, { template: this.#template(name, 0, { volumes: [{ name: "scratch", emptyDir: {} }] }) });
  }

  /** Large enough to be left Pending, and so to take room that a drain frees or needs. */
  #rival(): Json {
    const name = `${this.namespace}-rival`;
    const template = this.#template(name, this.dice.pick(3, 4), { priorityClassName: this.dice.pick(undefined, "high-patient") });
    return this.#object("ReplicaSet", name, { replicas: this.dice.pick(1, 2), template });
  }

  #workload(suffix: string, priorityClassName?: string): Json {
    const { dice, namespace } = this;
    const name = `${namespace}-${suffix}`;
    const apart = [{ labelSelector: { matchLabels: { app: name } }, topologyKey: "kubernetes.io/hostname" }];
    const template = this.#template(name, priorityClassName ? dice.pick(2, 3, 4) : dice.pick(1, 1, 1, 2, 2), {
      priorityClassName,
      nodeSelector: { site: namespace, disk: dice.maybe(8, () => "ssd") },
      tolerations: dice.maybe(3, () => [{ key: "reserved", operator: "Exists" }]),
      affinity: dice.maybe(8, () => ({ podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } })),
      volumes: dice.maybe(14, () => [{ name: "scratch", emptyDir: {} }]),
    });
    if (template.spec.volumes) template.spec.containers[0].volumeMounts = [{ name: "scratch", mountPath: "/scratch" }];
    template.metadata.labels.tier = dice.pick("shared", "own");
    template.metadata.annotations = { [EXIT_CODE]: dice.pick("137", "143"), [NEVER_READY]: dice.maybe(14, () => "true") };
    const replicas = priorityClassName ? dice.pick(1, 1, 2) : dice.pick(1, 2, 2, 3, 4);
    if (dice.below(14) === 0) return { kind: "Pod", metadata: { ...template.metadata, name, namespace }, spec: template.spec };
    const kind = dice.pick("Job", "Job", "Job", "ReplicaSet", "Deployment", "Deployment", "StatefulSet");
    if (kind === "Job") return this.#object(kind, name, this.#jobSpec(Math.min(replicas, 3), template));
    const podManagementPolicy = kind === "StatefulSet" ? dice.pick("OrderedReady", "Parallel") : undefined;
    return this.#object(kind, name, { replicas, template, podManagementPolicy });
  }

  #jobSpec(parallelism: number, template: Json): Json {
    const { dice } = this;
    const isIndexed = dice.below(3) === 0;
    const backoffLimitPerIndex = isIndexed ? dice.pick(undefined, 0, 1, 1) : undefined;
    const rules = dice.maybe(2, () =>
      dice.pick(
        [onDisruption("Ignore")],
        [onDisruption("Ignore")],
        [onDisruption(backoffLimitPerIndex === undefined ? "FailJob" : "FailIndex")],
        [onDisruption("Count"), onExit("Ignore", "In", 137, 143)],
        [onDisruption("Ignore"), onExit("FailJob", "NotIn", 1)],
        [onExit("FailJob", "NotIn", 1), onDisruption("Ignore")],
        [onExit("FailJob", "In", 42)],
        [onExit(dice.pick("FailJob", "Ignore"), "In", dice.pick(137, 143))],
        [onExit("Ignore", "In", 137, 143)],
      ),
    );
    template.spec.restartPolicy = rules || isIndexed ? "Never" : dice.pick("Never", "Never", "OnFailure");
    return {
      template,
      parallelism,
      completions: parallelism,
      completionMode: isIndexed ? "Indexed" : undefined,
      backoffLimit: backoffLimitPerIndex === undefined ? dice.pick(0, 1, 1, 2, 3, undefined) : undefined,
      backoffLimitPerIndex,
      maxFailedIndexes: backoffLimitPerIndex === undefined ? undefined : dice.pick(undefined, 0, 1),
      podFailurePolicy: rules && { rules },
    };
  }

  #budget(name: string, { app, tier }: Json): Json {
    const { dice } = this;
    const limit = dice.pick<Json>(
      { minAvailable: dice.pick(1, 1, 2) },
      { minAvailable: dice.pick(0, 1, 3) },
      { minAvailable: dice.pick("30%", "50%", "100%") },
      { maxUnavailable: dice.pick(0, 1, 1, 1, 2) },
      { maxUnavailable: dice.pick("10%", "34%", "50%") },
    );
    const unhealthyPodEvictionPolicy = dice.pick(undefined, "IfHealthyBudget", "AlwaysAllow");
    const spec = { ...limit, selector: { matchLabels: app ? { app } : { tier } }, unhealthyPodEvictionPolicy };
    return { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name, namespace: this.namespace }, spec };
  }

  /** Full, nearly full, or lowered to less than the pods already use. */
  quota(usedGpus: number): Json | undefined {
    if (this.usesDra) return undefined;
    return this.dice.maybe(6, () => ({
      kind: "ResourceQuota",
      metadata: { name: `${this.namespace}-gpus`, namespace: this.namespace },
      spec: { hard: { [`requests.${GPU}`]: String(Math.max(0, usedGpus + this.dice.pick(-2, -1, 0, 0, 1))) } },
    }));
  }
}
