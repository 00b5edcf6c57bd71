// Submits a site's Jobs to Kueue one by one, and records each outcome with the cluster as it was before.
import { setTimeout as sleep } from "node:timers/promises";
import { type Json, until } from "../../support/common.js";
import { collection } from "../../support/control-plane.js";
import { GPU, KUEUE, PRIORITIES, type QueueSite } from "./generate.js";
import { conditionOf, type KueuePlane } from "./plane.js";

/** `message` is what Kueue said, and `unschedulable` what the scheduler said of a pod. */
export type Outcome = {
  flavor: string | null;
  pods: number;
  bound: number;
  message: string | null;
  unschedulable?: string;
  evicted: string[];
};
/** `alone` is the outcome in an empty cluster with no stopped queue. `refused` is what a webhook said. */
export type Case = { job: Json; now?: Outcome; alone?: Outcome; refused?: string };
export type State = { cluster: Json; cases: Case[] };

const QUIET_TICKS = 5;
const TIMEOUT_MS = 180_000;
const UNREAD = new Set(
  `managedFields resourceVersion generation observedGeneration finalizers generateName blockOwnerDeletion message lastProbeTime
  lastHeartbeatTime daemonEndpoints nodeInfo imagePullPolicy terminationMessagePath terminationMessagePolicy dnsPolicy enableServiceLinks
  securityContext serviceAccount serviceAccountName automountServiceAccountToken terminationGracePeriodSeconds qosClass schedulingStats
  controller-uid batch.kubernetes.io/controller-uid`.split(/\s+/),
);

const trimmed = (value: Json): Json => JSON.parse(JSON.stringify(value, (key, inner) => (UNREAD.has(key) ? undefined : inner)));
const jobOfPod = ({ metadata }: Json): string => metadata.labels["jobset.sigs.k8s.io/jobset-name"] ?? metadata.labels["job-name"];
const jobOfWorkload = ({ metadata }: Json): string => metadata.ownerReferences[0].name;
const assignments = (workload: Json): Json[] => workload.status?.admission?.podSetAssignments ?? [];
const admittedPods = (workload: Json): number => assignments(workload).reduce((sum, { count }) => sum + count, 0);
const podsInSlice = ({ domainCount, podCounts }: Json): number =>
  podCounts.individual?.reduce((sum: number, pods: number) => sum + pods, 0) ?? podCounts.universal * domainCount;
/** Kueue assigns domains only to whole slices. The other pods keep their scheduling gate. */
const podsWithoutDomain = (workload: Json): number =>
  assignments(workload)
    .filter(({ topologyAssignment }) => topologyAssignment)
    .flatMap(({ count, topologyAssignment }) => [count, ...topologyAssignment.slices.map((slice: Json) => -podsInSlice(slice))])
    .reduce((sum, pods) => sum + pods, 0);
const starts = ({ pods, bound }: Outcome): boolean => pods > 0 && bound === pods;

export class Recorder {
  /** What the API server made of the site's objects. */
  readonly #objects: Json[] = [];
  readonly #jobs = new Map<string, Json>();
  readonly #deleted = new Map<string, Json>();

  constructor(
    readonly kueue: KueuePlane,
    readonly site: QueueSite,
  ) {}

  async record(jobs: number): Promise<State[]> {
    const { kueue, site } = this;
    const states: State[] = [];
    for (const object of site.objects) this.#objects.push(await kueue.create(object));
    for (const { metadata } of site.objects.filter(({ kind }) => kind === "Namespace"))
      await until(() => kueue.plane.call("GET", `${collection("ServiceAccount", metadata.name)}/default`), 120);
    await this.#rest();
    // While a LocalQueue named `default` is stopped, a Job without the label gets no Workload to record.
    const stoppable = site.objects.filter(({ kind, metadata }) => kind.endsWith("Queue") && metadata.name !== "default");
    const stopped = site.dice.maybe(6, () => site.dice.pick(...stoppable));
    let recorded: string | undefined;
    for (let index = 0; index < jobs; index++) {
      if (stopped && index === jobs - 5) await this.#setStopPolicy(stopped, "Hold");
      if (recorded !== this.#signature()) states.push({ cluster: await this.#dump(), cases: [] });
      recorded = this.#signature();
      const [job, staysInQueue] = [site.job(), site.dice.below(3) === 0];
      const answer = await this.#submit(job);
      states.at(-1)?.cases.push(typeof answer === "string" ? { job, refused: answer } : { job, now: answer });
      if (typeof answer !== "string" && !starts(answer) && !staysInQueue) await this.#remove([job]);
    }
    await this.#remove([...this.#jobs.values()]);
    if (stopped) await this.#setStopPolicy(stopped, "None");
    for (const each of states.flatMap(({ cases }) => cases)) {
      if (!each.now || starts(each.now)) continue;
      const job = { ...each.job, metadata: { ...each.job.metadata, name: `${each.job.metadata.name}-alone` } };
      const answer = await this.#submit(job);
      if (typeof answer === "string") throw new Error(answer);
      each.alone = answer;
      await this.#remove([job]);
    }
    return states;
  }

  /** No controller empties a namespace, so namespaces stay. */
  async clear(): Promise<void> {
    await this.#delete([...this.#jobs.values()]);
    for (const object of [...this.#objects].reverse()) if (object.kind !== "Namespace") await this.kueue.delete(object);
  }

  #own(objects: Map<string, Json>): Json[] {
    return [...objects.values()].filter(({ metadata }) => (metadata.namespace ?? metadata.name)?.startsWith(this.site.prefix));
  }

  async #setStopPolicy(queue: Json, stopPolicy: string): Promise<void> {
    const position = this.site.objects.indexOf(queue);
    this.#objects[position] = await this.kueue.patch(queue, { spec: { stopPolicy } });
    await this.#rest();
  }

  async #dump(): Promise<Json> {
    const { kueue } = this;
    const classes = Object.entries(PRIORITIES).map(([name, value]) => ({
      apiVersion: KUEUE,
      kind: "WorkloadPriorityClass",
      metadata: { name },
      value,
    }));
    const fixed = this.#objects.filter(({ kind }) => kind !== "ClusterQueue");
    const items = [...fixed, ...classes, ...[kueue.clusterQueues, kueue.workloads, kueue.pods].flatMap((each) => this.#own(each))];
    const mustConvert = ({ apiVersion }: Json): boolean => apiVersion === KUEUE && kueue.apiVersion !== KUEUE;
    return trimmed({
      apiVersion: "v1",
      kind: "List",
      items: await Promise.all(items.map((it) => (mustConvert(it) ? kueue.read(it) : it))),
    });
  }

  #signature(): string {
    const workloads = this.#own(this.kueue.workloads).map((it) => [it.metadata.uid, it.status?.admission, conditionOf(it, "Evicted")]);
    const pods = this.#own(this.kueue.pods).map((it) => [it.metadata.uid, it.spec.nodeName]);
    const queues = this.#own(this.kueue.clusterQueues).map((it) => conditionOf(it, "Active")?.reason);
    return JSON.stringify([workloads, pods, queues, this.#objects.map((it) => it.spec?.stopPolicy)]);
  }

  /** Whether each queue's status is current, each Job has its Workload and pods, no eviction is under way, and each pod was tried. */
  #isConsistent(): boolean {
    const [workloads, pods] = [this.#own(this.kueue.workloads), this.#own(this.kueue.pods)];
    const isTried = (pod: Json): boolean => pod.spec.nodeName || conditionOf(pod, "PodScheduled")?.reason === "Unschedulable";
    const isComplete = (workload: Json): boolean =>
      this.#jobs.has(jobOfWorkload(workload)) &&
      !(workload.status?.admission && conditionOf(workload, "Evicted")?.status === "True") &&
      pods.filter((pod) => jobOfPod(pod) === jobOfWorkload(workload)).length === admittedPods(workload);
    const isUpToDate = ({ metadata, status }: Json): boolean =>
      status?.reservingWorkloads === workloads.filter((each) => each.status?.admission?.clusterQueue === metadata.name).length;
    return (
      this.#own(this.kueue.clusterQueues).every(isUpToDate) &&
      workloads.length === this.#jobs.size &&
      workloads.every(isComplete) &&
      pods.every((pod) => this.#jobs.has(jobOfPod(pod)) && !pod.metadata.deletionTimestamp) &&
      pods.filter((pod) => !isTried(pod)).length === workloads.reduce((sum, workload) => sum + podsWithoutDomain(workload), 0)
    );
  }

  /** Waits until the site is consistent and has not changed for several of Kueue's cycles, or `isFinal` says that it cannot change. */
  async #rest(isFinal = (): boolean => false): Promise<void> {
    const deadline = Date.now() + TIMEOUT_MS;
    let [signature, since] = ["", 0];
    while (Date.now() < deadline) {
      const [now, isConsistent] = [this.#signature(), this.#isConsistent()];
      if (now !== signature || !isConsistent) [signature, since] = [now, this.kueue.ticks];
      if (isConsistent && (isFinal() || this.kueue.ticks >= since + QUIET_TICKS)) return;
      await Promise.all([sleep(200), this.#deleteOrphans()]);
    }
    throw new Error(`${this.site.prefix} does not come to rest: ${signature}`);
  }

  #outcome(name: string): Outcome {
    const workload = this.#own(this.kueue.workloads).find((each) => jobOfWorkload(each) === name);
    const pods = this.#own(this.kueue.pods).filter((pod) => jobOfPod(pod) === name);
    const unbound = pods.filter((pod) => !pod.spec.nodeName);
    return {
      flavor: assignments(workload)[0]?.flavors[GPU] ?? null,
      pods: admittedPods(workload),
      bound: pods.length - unbound.length,
      unschedulable: conditionOf(unbound[0], "PodScheduled")?.message,
      message: conditionOf(workload, "QuotaReserved")?.message ?? null,
      evicted: [...(this.kueue.victims.get(workload.metadata.uid) ?? [])].sort(),
    };
  }

  #hasQueuedWorkloads(): boolean {
    return this.#own(this.kueue.workloads).some((workload) => !workload.status?.admission);
  }

  /** Returns a webhook's words if it refuses the Job. */
  async #submit(job: Json): Promise<Outcome | string> {
    try {
      await this.kueue.create(job);
    } catch (error) {
      if (String(error).includes("denied the request")) return String(error);
      throw error;
    }
    const { name } = job.metadata;
    this.#jobs.set(name, job);
    await this.#rest(() => starts(this.#outcome(name)) && this.#outcome(name).evicted.length === 0);
    return this.#outcome(name);
  }

  /** No garbage collector runs, so this deletes what each Job owns, too. */
  async #delete(jobs: Json[]): Promise<void> {
    const { kueue } = this;
    for (const job of jobs) {
      const { name, namespace } = job.metadata;
      this.#jobs.delete(name);
      this.#deleted.set(name, job);
      await kueue.delete(job);
      if (job.kind === "JobSet") {
        const query = `labelSelector=jobset.sigs.k8s.io/jobset-name%3D${name}&propagationPolicy=Background`;
        await kueue.plane.call("DELETE", `${collection("Job", namespace, "batch/v1")}?${query}`);
      }
      await Promise.all(this.#own(kueue.pods).flatMap((pod) => (jobOfPod(pod) === name ? kueue.delete(pod) : [])));
      await Promise.all(this.#own(kueue.workloads).flatMap((each) => (jobOfWorkload(each) === name ? kueue.delete(each) : [])));
    }
  }

  /** A controller that has not yet seen a deletion may create a pod or a Workload again. */
  async #deleteOrphans(): Promise<void> {
    const alive = (objects: Map<string, Json>): Json[] => this.#own(objects).filter(({ metadata }) => !metadata.deletionTimestamp);
    const owners = new Set([...alive(this.kueue.pods).map(jobOfPod), ...alive(this.kueue.workloads).map(jobOfWorkload)]);
    await this.#delete([...owners].flatMap((name) => this.#deleted.get(name) ?? []));
  }

  async #remove(jobs: Json[]): Promise<void> {
    // Queued Jobs go first, or Kueue would admit them meanwhile.
    const admitted = (job: Json): number => this.#outcome(job.metadata.name).pods;
    await this.#delete([...jobs].sort((a, b) => admitted(a) - admitted(b)));
    await this.#rest(() => !this.#hasQueuedWorkloads());
  }
}
