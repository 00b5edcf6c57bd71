// Gives the pods of some nodes the owners, budgets and tolerations that a rolling plan reads.
import type { Json } from "../../tests/support/common.js";
import { pod, type Size, times } from "./generate.js";

const NAMESPACE_COUNT = 40;

/**
 * Replaces the pods of the first `nodes` nodes. On each node, the first pod is a replica under its namespace's budget, the
 * second belongs to a Job, and the others are plain replicas. The Job of every 25th node has no retry.
 */
export function drainableObjects(size: Size, nodes: number): object[] {
  const objects: object[] = [];
  const served = new Map<string, number>();
  for (let index = 0; index < size.pods; index++) {
    const [host, position] = [index % size.nodes, Math.floor(index / size.nodes)];
    if (host >= nodes) continue;
    const made: Json = pod(index, size.nodes);
    const { namespace } = made.metadata;
    const name = `owner-${index}`;
    made.spec.tolerations.push({ key: "nvidia.com/gpu", operator: "Exists" });
    made.metadata.labels = { app: position === 0 ? "service" : name };
    const owner = position === 1 ? { apiVersion: "batch/v1", kind: "Job" } : { apiVersion: "apps/v1", kind: "ReplicaSet" };
    made.metadata.ownerReferences = [{ ...owner, name, controller: true }];
    objects.push(made);
    if (position === 0) served.set(namespace, (served.get(namespace) ?? 0) + 1);
    if (position === 1) objects.push({ ...owner, metadata: { name, namespace }, spec: { backoffLimit: host % 25 === 24 ? 0 : 6 } });
  }
  return objects.concat(times(NAMESPACE_COUNT, (team) => budget(`team-${team}`, served.get(`team-${team}`) ?? 0)));
}

function budget(namespace: string, pods: number): object {
  const desiredHealthy = Math.max(0, pods - 2);
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: "service", namespace },
    spec: { minAvailable: desiredHealthy, selector: { matchLabels: { app: "service" } } },
    status: { currentHealthy: pods, desiredHealthy, disruptionsAllowed: pods - desiredHealthy, expectedPods: pods },
  };
}
