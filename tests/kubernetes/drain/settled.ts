// Whether the controllers and the scheduler have anything left to do. This only decides how long to wait, never a pod's outcome.
import type { Json } from "../../support/common.js";
import { GPU, gpusOf, gpusOn } from "./devices.js";
import { conditionOf, hasEnded, isTrue } from "./kubelet.js";

/** One site's objects, by kind. */
export type State = Record<string, Json[]> &
  Record<"Node" | "Pod" | "Job" | "ResourceQuota" | "PodDisruptionBudget" | "ResourceSlice", Json[]>;

export const appOf = (pod: Json): string => pod.metadata.labels.app;
export const livePods = (state: State): Json[] => state.Pod.filter((pod) => !hasEnded(pod));

const matches = (wanted: object, labels: Json): boolean => Object.entries(wanted).every(([key, value]) => labels[key] === value);

/** Reads a list such as `0,2-4`. */
export function failedIndexes(job: Json): number[] {
  const ranges: string[] = job.status.failedIndexes ? job.status.failedIndexes.split(",") : [];
  return ranges.flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

function accepts(node: Json, { spec }: Json): boolean {
  const isTolerated = ({ key }: Json): boolean => spec.tolerations?.some((it: Json) => it.key === key);
  return matches(spec.nodeSelector, node.metadata.labels) && (node.spec.taints ?? []).every(isTolerated);
}

function hasRoom(state: State, pod: Json, node: Json): boolean {
  // The scheduler preempts no pod for its DRA devices.
  const mayPreempt = pod.spec.preemptionPolicy !== "Never" && !pod.spec.resourceClaims;
  const canPreempt = (other: Json): boolean => mayPreempt && other.spec.priority < pod.spec.priority;
  const staying = livePods(state).filter((other) => other.spec.nodeName === node.metadata.name && !canPreempt(other));
  if (node.spec.unschedulable || !accepts(node, pod)) return false;
  if (pod.spec.affinity?.podAntiAffinity && staying.some((other) => appOf(other) === appOf(pod))) return false;
  return gpusOf([pod, ...staying]) <= gpusOn(node, state.ResourceSlice);
}

function isOverQuota(state: State, workload: Json): boolean {
  const needed = gpusOf([...livePods(state), workload.spec.template]);
  return state.ResourceQuota.some(({ spec }) => needed > Number(spec.hard[`requests.${GPU}`]));
}

function isPodSettled(state: State, pod: Json): boolean {
  if (hasEnded(pod)) {
    // With `backoffLimitPerIndex`, a failed pod keeps its finalizer until the Job can create the next one.
    const job = state.Job.find(({ metadata }) => metadata.name === appOf(pod));
    if (job?.spec.backoffLimitPerIndex !== undefined && isOverQuota(state, job)) return true;
    return !pod.metadata.deletionTimestamp && !pod.metadata.finalizers;
  }
  if (pod.metadata.deletionTimestamp || isTrue(pod, "DisruptionTarget")) return false;
  if (pod.spec.nodeName) return pod.status.phase === "Running";
  return conditionOf(pod, "PodScheduled") !== undefined && !state.Node.some((node) => hasRoom(state, pod, node));
}

function isWorkloadSettled(state: State, workload: Json): boolean {
  const { kind, metadata, spec, status } = workload;
  const pods = livePods(state).filter((pod) => appOf(pod) === metadata.name);
  if (kind === "DaemonSet") return pods.length === state.Node.filter((node) => accepts(node, spec.template)).length;
  if (kind === "Job") {
    if (isTrue(workload, "Failed")) return pods.length === 0;
    if (isTrue(workload, "FailureTarget") || status.uncountedTerminatedPods?.failed || (status.active ?? 0) !== pods.length) return false;
    return pods.length === spec.parallelism - failedIndexes(workload).length || isOverQuota(state, workload);
  }
  if ((status.replicas ?? 0) !== pods.length) return false;
  if (spec.podManagementPolicy === "OrderedReady") {
    // The controller stops at the first pod that is not Ready.
    for (let ordinal = 0; ordinal < spec.replicas; ordinal++) {
      const pod = pods.find((it) => it.metadata.name === `${metadata.name}-${ordinal}`);
      if (!pod) break;
      if (!isTrue(pod, "Ready")) return true;
    }
  }
  return pods.length === spec.replicas || isOverQuota(state, workload);
}

function isBudgetSettled(state: State, budget: Json): boolean {
  const { spec, status } = budget;
  if (conditionOf(budget, "DisruptionAllowed")?.reason === "SyncFailed") return true;
  const healthy = state.Pod.filter((pod) => matches(spec.selector.matchLabels, pod.metadata.labels) && isTrue(pod, "Ready")).length;
  const allowed = status.expectedPods > 0 ? Math.max(0, healthy - status.desiredHealthy) : 0;
  return (
    status.observedGeneration > 0 && !status.disruptedPods && status.currentHealthy === healthy && status.disruptionsAllowed === allowed
  );
}

/** A claim is allocated for as long as a pod on a node uses it. */
function isClaimSettled(state: State, claim: Json): boolean {
  const usesIt = ({ spec, status }: Json): boolean =>
    spec.nodeName && status.resourceClaimStatuses?.[0].resourceClaimName === claim.metadata.name;
  return livePods(state).some(usesIt) === (claim.status.allocation !== undefined);
}

function isSettled(state: State, object: Json): boolean {
  if (object.kind === "Pod") return isPodSettled(state, object);
  if (object.kind === "PodDisruptionBudget") return isBudgetSettled(state, object);
  if (object.kind === "ResourceClaim") return isClaimSettled(state, object);
  if (object.kind === "ResourceQuota") return Number(object.status.used?.[`requests.${GPU}`]) === gpusOf(livePods(state));
  // A Deployment's ReplicaSet is judged through the Deployment.
  return !object.spec?.template || object.metadata.ownerReferences !== undefined || isWorkloadSettled(state, object);
}

/** The objects that are still going to change. */
export function unsettled(state: State): string[] {
  const objects = Object.values(state).flat();
  return objects.filter((object) => !isSettled(state, object)).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
}
