// What a drain did to each pod, from the objects before and after it.
import type { Json } from "../../support/common.js";
import { isTrue } from "./kubelet.js";
import { appOf, failedIndexes, livePods, type State } from "./settled.js";

/** `pending`: no replacement runs, because it has no node or was never created. */
export type Outcome = "stays" | "blocked" | "moves" | "pending" | "lost" | "fails";

export interface PodOutcome {
  name: string;
  workload: string;
  node: string;
  outcome: Outcome;
  /** The reason of its DisruptionTarget condition. */
  disruption?: string;
  losesData?: true;
}

/** One line of a recording. */
export interface Drain {
  seed: number;
  /** Set if the nodes are this wave of a rolling plan, which promises no harm. */
  wave?: number;
  drain: string[];
  /** Every pod that had a node. */
  pods: PodOutcome[];
  /** The Pending pods that got a node. */
  started: string[];
  /** A list for each kind, from before the drain. */
  cluster: Json[];
}

export const isDaemon = (pod: Json): boolean => pod.metadata.ownerReferences?.[0].kind === "DaemonSet";
const boundPods = (state: State): Json[] => livePods(state).filter(({ spec }) => spec.nodeName);
const isAmong = (pods: Json[], pod: Json): boolean => pods.some(({ metadata }) => metadata.uid === pod.metadata.uid);

function hasJobFailed(after: State, pod: Json): boolean {
  const job = after.Job.find(({ metadata }) => metadata.name === appOf(pod));
  const index = Number(pod.metadata.labels["batch.kubernetes.io/job-completion-index"]);
  return job !== undefined && (isTrue(job, "Failed") || failedIndexes(job).includes(index));
}

export function outcomes(before: State, after: State, drain: string[], disruptions: Map<string, string>): Pick<Drain, "pods" | "started"> {
  const [boundBefore, boundAfter] = [boundPods(before), boundPods(after)];
  const newlyBound = boundAfter.filter((pod) => !isAmong(boundBefore, pod));
  const started = newlyBound.filter((pod) => isAmong(before.Pod, pod)).map(({ metadata }) => metadata.name);

  /** The pods of a ReplicaSet or a Job are alike, so any new one takes the place of any old one. */
  function outcomeOf(pod: Json): Outcome {
    if (isAmong(boundAfter, pod)) return drain.includes(pod.spec.nodeName) && !isDaemon(pod) ? "blocked" : "stays";
    if (!pod.metadata.ownerReferences) return "lost";
    if (hasJobFailed(after, pod)) return "fails";
    const replacement = newlyBound.findIndex((other) => appOf(other) === appOf(pod));
    if (replacement < 0) return "pending";
    newlyBound.splice(replacement, 1);
    return "moves";
  }

  const pods = boundBefore.map((pod): PodOutcome => {
    const { metadata, spec } = pod;
    const losesData = (!isAmong(boundAfter, pod) && spec.volumes?.some((volume: Json) => volume.emptyDir)) || undefined;
    const disruption = disruptions.get(metadata.uid);
    return { name: metadata.name, workload: appOf(pod), node: spec.nodeName, outcome: outcomeOf(pod), disruption, losesData };
  });
  return { pods, started };
}
