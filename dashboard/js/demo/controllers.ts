// What the demo's pods belong to. A drain of `h100-01` fails a training Job, a budget blocks a drain of `l40s-04`,
// and a drain of `a100-05` loses data.
import type { Item } from "./item.js";

const TRAINING_NODES = ["h100-01", "h100-02", "h100-03", "h100-04"];
const CRASHING = {
  phase: "Running",
  conditions: [{ type: "Ready", status: "False" }],
  containerStatuses: [{ name: "main", restartCount: 41, state: { waiting: { reason: "CrashLoopBackOff" } } }],
};

function own(pods: Item[], kind: string, namespace: string, name: string): void {
  for (const [index, { metadata }] of pods.entries()) {
    const labels = { app: name, "determined.ai/user": `${namespace}-1` };
    Object.assign(metadata, { name: `${name}-${index}`, namespace, labels, ownerReferences: [{ kind, name, controller: true }] });
  }
}

/** A Job for pods that all run at once. */
function job(name: string, pods: Item[], backoffLimit: number): Item {
  const [first] = pods;
  const template = { spec: { ...first?.spec, nodeName: undefined } };
  const spec = { parallelism: pods.length, completions: pods.length, backoffLimit, template };
  return { kind: "Job", metadata: { name, namespace: first?.metadata.namespace }, spec, status: { active: pods.length } };
}

/** A service whose budget allows no eviction. */
function service(name: string, namespace: string, pods: Item[]): Item[] {
  own(pods, "StatefulSet", namespace, name);
  const [metadata, replicas] = [{ name, namespace }, pods.length];
  const status = { disruptionsAllowed: 0, currentHealthy: replicas, desiredHealthy: replicas, expectedPods: replicas };
  return [
    { kind: "StatefulSet", metadata, spec: { replicas }, status: { replicas } },
    {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata,
      spec: { minAvailable: replicas, selector: { matchLabels: { app: name } } },
      status,
    },
  ];
}

/** Returns a Job for each pod. */
export function jobsOf(items: Item[]): Item[] {
  return items.filter(({ kind }) => kind === "Pod").map((pod) => job(pod.metadata.name, [pod], 6));
}

/** Returns the controllers and the budget of the machine room's pods, and edits the pods to match. */
export function addControllers(items: Item[]): Item[] {
  const on = (...nodes: string[]): Item[] => items.filter(({ spec }) => nodes.includes(String(spec?.nodeName)));
  const [training, serving] = [on(...TRAINING_NODES), on("l40s-04")];
  own(training, "Job", "llm", "pretrain-70b");
  for (const pod of on("a100-05")) pod.spec = { ...pod.spec, volumes: [{ name: "checkpoints", emptyDir: {} }] };
  for (const pod of on("h100-05").slice(0, 1)) pod.status = CRASHING;
  const others = items.filter((item) => !training.includes(item) && !serving.includes(item));
  return [job("pretrain-70b", training, 0), ...service("chat", "speech", serving), ...jobsOf(others)];
}
