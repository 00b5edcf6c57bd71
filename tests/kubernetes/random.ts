// Random clusters and pods that use every filter.
import type { Json } from "../support/common.js";

export const NAMESPACES = { "team-a": { tier: "gold" }, "team-b": { tier: "silver" } };

export class Dice {
  constructor(readonly below: (limit: number) => number) {}

  pick<T>(...choices: T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  /** Undefined, but one time in `odds`. */
  maybe<T>(odds: number, make: () => T): T | undefined {
    return this.below(odds) === 0 ? make() : undefined;
  }

  some<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index));
  }

  node(name: string): Json {
    const labels = {
      host: name,
      zone: this.below(8) ? this.pick("a", "b", "c") : undefined,
      gen: this.maybe(2, () => this.pick("3", "4", "10", "x")),
      disk: this.maybe(2, () => this.pick("ssd", "")),
    };
    const keys = ["team", "nvidia.com/gpu", "spot", "node.kubernetes.io/not-ready"];
    const taints = keys.flatMap(
      (key) =>
        this.maybe(7, () => ({
          key,
          value: this.pick("", "a"),
          effect: this.pick("NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"),
        })) ?? [],
    );
    const allocatable = {
      cpu: this.pick("3920m", "8", "16"),
      memory: this.pick("16Gi", "31.5Gi", "64G"),
      pods: this.pick("3", "6", "12"),
      "ephemeral-storage": this.maybe(2, () => "20Gi"),
      "hugepages-2Mi": this.maybe(3, () => "1Gi"),
      "nvidia.com/gpu": this.pick(undefined, "1", "4", "8"),
    };
    return {
      kind: "Node",
      metadata: { name, labels },
      spec: { taints, unschedulable: this.below(10) === 0 },
      status: { allocatable, capacity: allocatable },
    };
  }

  resources(): Json {
    const amounts = {
      cpu: this.maybe(2, () => this.pick("0", "0.0005", "250m", "1", "2.5")),
      memory: this.maybe(2, () => this.pick("1e9", "1.5Gi", "8Gi")),
      "ephemeral-storage": this.maybe(12, () => "8Gi"),
    };
    const exact = {
      "nvidia.com/gpu": this.maybe(4, () => this.pick(0, 1, 1, 2)),
      "hugepages-2Mi": amounts.cpu && this.maybe(12, () => "512Mi"),
    };
    return this.below(3) ? { requests: amounts, limits: exact } : { limits: { ...amounts, ...exact } };
  }

  container(name: string, port: number): Json {
    const ports = this.maybe(7, () => [
      {
        containerPort: port,
        hostPort: this.pick(port, port, undefined),
        protocol: this.pick("TCP", "UDP"),
        hostIP: this.pick("", "127.0.0.2", "127.0.0.3"),
      },
    ]);
    return { name, image: "app", resources: this.resources(), ports };
  }

  selector(): Json {
    const expression = this.pick<Json>(
      { operator: "Exists" },
      { operator: "DoesNotExist" },
      { operator: "In", values: ["a", "b"] },
      { operator: "NotIn", values: ["a"] },
    );
    return this.pick(
      {},
      { matchLabels: { app: this.pick("a", "b") } },
      { matchLabels: { app: "a" } },
      { matchExpressions: [{ key: "app", ...expression }] },
    );
  }

  podTerms(odds: number): Json {
    const term = (): Json => ({
      labelSelector: this.selector(),
      topologyKey: this.pick("host", "host", "zone"),
      namespaces: this.maybe(4, () => [this.pick("default", "team-a")]),
      namespaceSelector: this.maybe(4, () => this.pick({}, { matchLabels: { tier: "gold" } })),
      [this.pick("matchLabelKeys", "mismatchLabelKeys")]: this.maybe(5, () => ["run"]),
    });
    return this.maybe(odds, () => ({ requiredDuringSchedulingIgnoredDuringExecution: this.some(1, 2, term) }));
  }

  nodeTerm(nodes: string[]): Json {
    const requirement = (): Json =>
      this.pick<Json>(
        { key: "zone", operator: this.pick("In", "NotIn"), values: ["a", this.pick("b", "z")] },
        { key: this.pick("disk", "gen"), operator: this.pick("Exists", "DoesNotExist") },
        { key: "gen", operator: this.pick("Gt", "Lt"), values: [this.pick("3", "4", "04", "x")] },
      );
    return {
      matchExpressions: this.some(0, 2, requirement),
      matchFields: this.maybe(6, () => [{ key: "metadata.name", operator: this.pick("In", "NotIn"), values: [this.pick(...nodes)] }]),
    };
  }

  spread(): Json[] {
    const constraint = (topologyKey: string): Json => ({
      topologyKey,
      maxSkew: this.pick(1, 1, 2),
      labelSelector: this.selector(),
      matchLabelKeys: this.maybe(5, () => ["run"]),
      nodeAffinityPolicy: this.pick(undefined, "Honor", "Ignore"),
      nodeTaintsPolicy: this.pick(undefined, "Honor", "Ignore"),
      ...(this.below(6)
        ? { whenUnsatisfiable: "DoNotSchedule", minDomains: this.maybe(4, () => this.pick(2, 4)) }
        : { whenUnsatisfiable: "ScheduleAnyway" }),
    });
    return this.pick(["zone"], ["host"], ["zone", "host"]).map(constraint);
  }

  /** With `nodeName`, it is running there. */
  pod(name: string, nodes: string[], nodeName?: string): Json {
    const toleration = (): Json => {
      const key = this.pick("team", "spot", "nvidia.com/gpu", "node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready", "");
      return {
        key,
        effect: this.pick("", "NoSchedule", "NoExecute"),
        ...(key && this.below(2) ? { value: this.pick("", "a") } : { operator: "Exists" }),
      };
    };
    const required = this.maybe(4, () => ({
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: this.some(1, 2, () => this.nodeTerm(nodes)) },
    }));
    const spec = {
      containers: this.some(1, 2, (index) => this.container(`main-${index}`, 80 + index)),
      initContainers: this.maybe(3, () =>
        this.some(1, 3, (index) => ({ ...this.container(`init-${index}`, 90 + index), restartPolicy: this.pick(undefined, "Always") })),
      ),
      resources: this.maybe(10, () => ({ [this.pick("requests", "limits")]: this.pick({ cpu: "13" }, { memory: "41Gi" }) })),
      hostNetwork: this.maybe(8, () => true),
      affinity: { nodeAffinity: required, podAffinity: this.podTerms(7), podAntiAffinity: this.podTerms(nodeName ? 12 : 5) },
      nodeSelector: this.maybe(5, () => this.pick({ zone: "a" }, { disk: "" }, { zone: "b", disk: "ssd" })),
      tolerations: this.some(0, 3, toleration),
      topologySpreadConstraints: this.maybe(4, () => this.spread()),
      nodeName,
    };
    // With pod-level resources, the API server adds up such fractions before it rounds them, and then refuses its own sum.
    if (spec.resources && JSON.stringify(spec).includes("0.0005")) spec.resources = undefined;
    const labels = { app: this.pick("a", "a", "b", undefined), run: this.maybe(2, () => this.pick("1", "2")) };
    return {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, namespace: this.pick("default", "default", "team-a", "team-b"), labels },
      spec,
    };
  }
}
