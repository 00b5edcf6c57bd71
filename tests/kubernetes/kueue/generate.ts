// Random queues, and Jobs for them. Every name starts with a prefix, so that many sites can share a control plane.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";

export const [KUEUE, JOBSET] = ["kueue.x-k8s.io/v1beta2", "jobset.x-k8s.io/v1alpha2"];
export const PRIORITIES = { low: 10, normal: 100, high: 1000 };
export const GPU = "nvidia.com/gpu";
const [POOL, BLOCK, RACK, HOST] = ["example.com/pool", "example.com/block", "example.com/rack", "kubernetes.io/hostname"];
/** Keeps a pod on the nodes of its site, even if the Job controller creates it from a template without its flavor. */
const SITE = "example.com/site";
const TAINT = { key: "reserved", value: "yes", effect: "NoSchedule" };

const kueueObject = (kind: string, name: string, spec: Json, namespace?: string): Json => ({
  apiVersion: KUEUE,
  kind,
  metadata: { name, namespace },
  spec,
});

export class QueueSite {
  /** In the order in which to create them. */
  readonly objects: Json[] = [];
  readonly #flavors: string[];
  readonly #levels: string[] | undefined;
  readonly #localQueues: Json[] = [];
  #jobs = 0;

  constructor(
    readonly dice: Dice,
    readonly prefix: string,
  ) {
    this.#levels = dice.pick(undefined, undefined, undefined, [RACK, HOST], [BLOCK, RACK, HOST], dice.pick([BLOCK, RACK], [HOST]));
    const levels = this.#levels?.map((nodeLabel) => ({ nodeLabel }));
    if (levels) this.objects.push(kueueObject("Topology", `${prefix}topology`, { levels }));
    this.#flavors = dice.some(1, dice.pick(2, 3), (index) => this.#addFlavor(`${prefix}f${index}`, index));
    const cohorts = this.#addCohorts();
    dice.some(2, 3, (index) => this.#addQueue(`${prefix}q${index}`, dice.below(10) ? dice.pick(...cohorts) : undefined));
  }

  #addFlavor(name: string, position: number): string {
    const { dice } = this;
    const hasTopology = this.#levels && (position === 0 || dice.below(3) > 0);
    const taints = dice.maybe(5, () => [TAINT]);
    const gpus = dice.pick(4, 4, 8);
    dice.some(2, hasTopology ? 5 : 4, (index) => {
      const [host, rack] = [`${name}-n${index}`, dice.below(3)];
      const labels = {
        [SITE]: `${this.prefix}site`,
        [POOL]: name,
        [HOST]: host,
        [BLOCK]: `${name}-b${rack >> 1}`,
        [RACK]: `${name}-r${rack}`,
      };
      const allocatable = { cpu: "16", memory: "64Gi", pods: "20", [GPU]: String(dice.below(6) ? gpus : 2) };
      const status = { allocatable, conditions: [{ type: "Ready", status: "True" }] };
      const spec = { taints, unschedulable: dice.maybe(15, () => true) };
      this.objects.push({ apiVersion: "v1", kind: "Node", metadata: { name: host, labels }, spec, status });
    });
    const spec = {
      nodeLabels: { [POOL]: name },
      topologyName: hasTopology ? `${this.prefix}topology` : undefined,
      ...(taints && dice.pick({ tolerations: taints }, { tolerations: taints }, { nodeTaints: taints }, {})),
    };
    this.objects.push(kueueObject("ResourceFlavor", name, spec));
    return name;
  }

  #resourceGroups(flavors: string[], hasParent: boolean, quotas: number[]): Json[] {
    const { dice } = this;
    const resources = (): Json[] => {
      const nominalQuota = dice.pick(...quotas);
      const limits = {
        borrowingLimit: dice.maybe(4, () => dice.below(7)),
        lendingLimit: dice.maybe(4, () => dice.below(nominalQuota + 1)),
      };
      return [
        { name: "cpu", nominalQuota: dice.pick(100, 100, 100, 8) },
        { name: GPU, nominalQuota, ...(hasParent && limits) },
      ];
    };
    return [{ coveredResources: ["cpu", GPU], flavors: flavors.map((name) => ({ name, resources: resources() })) }];
  }

  /** Returns the cohorts that a ClusterQueue may join. */
  #addCohorts(): string[] {
    const { dice } = this;
    const [root, left, right] = ["root", "left", "right"].map((name) => this.prefix + name);
    const add = (name: string, parentName?: string): void => {
      const resourceGroups = dice.maybe(2, () => this.#resourceGroups([dice.pick(...this.#flavors)], Boolean(parentName), [0, 2, 4]));
      this.objects.push(kueueObject("Cohort", name, { parentName, resourceGroups }));
    };
    if (dice.below(3) === 0) return [root];
    const hasCycle = dice.below(20) === 0;
    add(root, hasCycle ? left : undefined);
    if (!hasCycle && dice.below(3) === 0) return [root];
    add(left, root);
    add(right, dice.pick(root, root, left));
    return [root, left, left, right];
  }

  #addQueue(name: string, cohortName?: string): void {
    const { dice } = this;
    const flavors = this.#flavors.filter((_, index) => index === 0 || dice.below(5) > 0);
    if (dice.below(3) === 0) flavors.reverse();
    if (dice.below(40) === 0) flavors.push(`${this.prefix}missing`);
    const reclaimWithinCohort = dice.pick("Never", "LowerPriority", "Any", "Any");
    const borrowWithinCohort = dice.maybe(3, () => ({ policy: "LowerPriority", maxPriorityThreshold: dice.pick(undefined, 10, 100) }));
    const search = (): string | undefined => dice.pick(undefined, "MayStopSearch", "TryNextFlavor");
    const [whenCanBorrow, whenCanPreempt] = [search(), search()];
    const mayPrefer = whenCanBorrow === "TryNextFlavor" && whenCanPreempt !== "MayStopSearch";
    const preference = mayPrefer ? dice.pick(undefined, "BorrowingOverPreemption", "PreemptionOverBorrowing") : undefined;
    const spec = {
      cohortName,
      namespaceSelector: dice.below(40) ? {} : { matchLabels: { tier: "gold" } },
      queueingStrategy: dice.pick("BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"),
      flavorFungibility: { whenCanBorrow, whenCanPreempt, preference },
      preemption: {
        withinClusterQueue: dice.pick("Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"),
        reclaimWithinCohort,
        borrowWithinCohort: reclaimWithinCohort === "Never" ? undefined : borrowWithinCohort,
      },
      resourceGroups: this.#resourceGroups(flavors, Boolean(cohortName), [0, 2, 4, 4, 6, 8]),
    };
    const localQueue = kueueObject("LocalQueue", dice.pick("gpus", "gpus", "default"), { clusterQueue: name }, name);
    this.#localQueues.push(localQueue);
    this.objects.push(
      { apiVersion: "v1", kind: "Namespace", metadata: { name, labels: { tier: dice.pick("gold", "silver") } } },
      kueueObject("ClusterQueue", name, spec),
      localQueue,
    );
  }

  #topologyRequest(pods: number): Json {
    const { dice } = this;
    const levels = this.#levels ?? [RACK];
    if (dice.below(this.#levels ? 4 : 40) >= (this.#levels ? 3 : 1)) return undefined;
    const position = dice.below(levels.length);
    const level = dice.below(25) ? levels[position] : BLOCK;
    const slices = {
      "kueue.x-k8s.io/podset-slice-required-topology": dice.pick(...levels.slice(position)),
      "kueue.x-k8s.io/podset-slice-size": String(pods % 2 ? dice.pick(1, pods, Math.min(pods, 2)) : 2),
    };
    const [required, preferred] = ["required", "preferred"].map((mode) => ({ [`kueue.x-k8s.io/podset-${mode}-topology`]: level }));
    const unconstrained = { "kueue.x-k8s.io/podset-unconstrained-topology": "true" };
    return dice.pick(required, required, preferred, unconstrained, { ...dice.pick(required, preferred, {}), ...slices });
  }

  #jobSpec(pods: number): Json {
    const { dice } = this;
    const gpus = pods === 1 ? dice.pick(1, 2, 3, 4, 4, 6) : dice.pick(1, 1, 1, 2, 2, pods === 2 ? 4 : 3);
    const resources = { requests: { cpu: dice.pick("1", "1", "2", "5") }, limits: { [GPU]: gpus } };
    const spec = {
      restartPolicy: "Never",
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
      containers: [{ name: "main", image: "app", resources }],
      nodeSelector: { [SITE]: `${this.prefix}site`, [POOL]: dice.maybe(8, () => dice.pick(...this.#flavors)) },
      tolerations: dice.maybe(3, () => [TAINT]),
    };
    return { parallelism: pods, completions: pods, template: { metadata: { annotations: this.#topologyRequest(pods) }, spec } };
  }

  /** A Job or a JobSet. Later ones tend to have higher priorities, so that they preempt. */
  job(): Json {
    const { dice } = this;
    const { name: queue, namespace } = dice.pick(...this.#localQueues).metadata;
    const priority = this.#jobs < 6 ? dice.pick(undefined, "low", "low", "normal") : dice.pick("low", "normal", "normal", "high", "high");
    const named = dice.below(60) ? queue : "missing";
    const labels = { "kueue.x-k8s.io/queue-name": named === "default" ? undefined : named, "kueue.x-k8s.io/priority-class": priority };
    const metadata = { name: `${this.prefix}j${this.#jobs++}`, namespace, labels };
    if (dice.below(10) === 0) {
      const replicatedJobs = dice.some(1, 2, (index) => ({
        name: `set${index}`,
        replicas: dice.pick(1, 1, 2),
        template: { spec: this.#jobSpec(dice.pick(1, 1, 2)) },
      }));
      return { apiVersion: JOBSET, kind: "JobSet", metadata, spec: { network: { enableDNSHostnames: false }, replicatedJobs } };
    }
    const pods = dice.pick(1, 1, 1, 2, 2, 3, 4);
    const isPartial = pods > 1 && dice.below(4) === 0;
    const annotations = isPartial ? { "kueue.x-k8s.io/job-min-parallelism": String(1 + dice.below(pods - 1)) } : undefined;
    return { apiVersion: "batch/v1", kind: "Job", metadata: { ...metadata, annotations }, spec: this.#jobSpec(pods) };
  }
}
