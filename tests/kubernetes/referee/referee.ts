// What Kubernetes does with a pod.
import { randomUUID } from "node:crypto";
import { type Json, until } from "../../support/common.js";
import { type ControlPlane, collection } from "../../support/control-plane.js";
import { NAMESPACES } from "../generate/cluster.js";
import { onlyOn } from "../generate/volumes.js";
import type { Extender } from "./extender.js";
import type { Snapshot } from "./snapshot.js";
import { pathOf } from "./stage.js";

export type Outcome =
  /** By the API server: the pod, or a claim that would be made or bound for it. */
  | { is: "refused" | "over quota" | "claim refused"; message: string }
  | { is: "unschedulable"; message: string }
  /** The nodes that pass every filter. */
  | { is: "schedulable"; nodes: string[] }
  | { is: "bound"; nodes: string[]; node: string }
  /** By node, the UIDs of the pods to evict. A pod that `would preempt` was stopped before it did. */
  | { is: "would preempt" | "nominated"; victims: Record<string, string[]> };

/** How long a pod that should start may stay unschedulable while the scheduler's caches catch up. */
const PATIENCE_SECONDS = 10;
const TRIAL = "trial";
const NEVER_QUEUED: Outcome = { is: "unschedulable", message: "A device claim is missing, so the pod is never queued." };

export class Referee {
  readonly #pods: Map<string, Json>;

  constructor(
    readonly plane: ControlPlane,
    readonly extender: Extender,
  ) {
    this.#pods = plane.watch("Pod");
  }

  /** Asks the API server, in dry runs. Undefined if it takes the pod and its claims. */
  async refusal(pod: Json, cluster: Snapshot): Promise<Outcome | undefined> {
    const dryRun = (object: Json): Promise<string> => this.plane.create(object, "?dryRun=All").then(() => "", String);
    const mayBind = (claim: Json): Promise<string> =>
      this.plane
        .call("PATCH", `${pathOf(claim.kind, claim)}?dryRun=All`, { metadata: { annotations: { bound: "yes" } } })
        .then(() => "", String);
    const asked = [...[pod, ...cluster.claimsToMake(pod)].map(dryRun), ...cluster.claimsToBind(pod).map(mayBind)];
    const [message, ...ofClaims] = await Promise.all(asked);
    const isFinal = (message: string): boolean => message !== "" && !message.includes("exceeded quota");
    if (message && isFinal(message)) return { is: "refused", message };
    if (message && !ofClaims.some(isFinal)) return { is: "over quota", message };
    const ofClaim = ofClaims.find(isFinal) ?? ofClaims.find(Boolean);
    return ofClaim ? { is: "claim refused", message: ofClaim } : undefined;
  }

  /** Has the scheduler try pods that the API server takes, without binding or evicting any. Quotas must be lifted. */
  async try(pods: Json[], cluster: Snapshot): Promise<Outcome[]> {
    const names = await Promise.all(pods.map((pod) => (cluster.lacksDeviceClaim(pod) ? undefined : this.#createTrial(pod))));
    const outcomes = await until(() => names.map((name) => (name ? this.#trialOutcome(name) : NEVER_QUEUED)));
    await Promise.all(NAMESPACES.map((name) => this.plane.call("DELETE", `${collection("Pod", name)}?labelSelector=${TRIAL}`)));
    return outcomes;
  }

  async #createTrial(pod: Json): Promise<string> {
    const name = `${TRIAL}-${randomUUID()}`;
    // The server's cache may still hold a quota.
    await until(() => this.plane.create({ ...pod, metadata: { ...pod.metadata, name, labels: { [TRIAL]: "true" } } }));
    return name;
  }

  #trialOutcome(name: string): Outcome {
    const message = this.#failure(name);
    const [nodes, victims] = [this.extender.passed.get(name), this.extender.victims.get(name)];
    if (nodes) return { is: "schedulable", nodes };
    return victims ? { is: "would preempt", victims } : { is: "unschedulable", message };
  }

  /** Submits a pod that should be bound or nominated, and leaves it in the cluster if it is. */
  async submit(pod: Json, cluster: Snapshot): Promise<Outcome> {
    const refusal = await this.refusal(pod, cluster);
    if (refusal) return refusal;
    const { name } = pod.metadata;
    this.extender.letThrough.add(name);
    await this.plane.create(pod);
    await until(() => this.extender.passed.has(name) || cluster.lacksDeviceClaim(pod) || this.#failure(name));
    const outcome = await until(() => this.#progress(pod), PATIENCE_SECONDS).catch(() => undefined);
    this.extender.letThrough.delete(name);
    if (outcome) return outcome;
    const { status } = await this.plane.call("DELETE", `${pathOf("Pod", pod)}?gracePeriodSeconds=0`);
    return { is: "unschedulable", message: JSON.stringify(status.conditions ?? []) };
  }

  /** Throws until the pod has a node, or a nominated node whose victims are ending. No kubelet ever ends them. */
  async #progress(pod: Json): Promise<Outcome> {
    const { name } = pod.metadata;
    const { spec, status } = this.#pods.get(name);
    const nodes = this.extender.passed.get(name);
    if (nodes && spec.nodeName) return { is: "bound", nodes, node: spec.nodeName };
    if (nodes && spec.volumes) await this.#provision();
    const victims = this.extender.victims.get(name) ?? {};
    const ending = [...this.#pods.values()].filter(({ metadata }) => metadata.deletionTimestamp).map(({ metadata }) => metadata.uid);
    if (!victims[status.nominatedNodeName]?.every((uid) => ending.includes(uid))) throw new Error(`${name} has no node yet`);
    return { is: "nominated", victims };
  }

  /** Stands in for a provisioner that never fails: makes a volume on the node that the scheduler has selected for a claim. */
  async #provision(): Promise<void> {
    for (const { metadata, spec } of await this.plane.list("PersistentVolumeClaim")) {
      const { namespace, name, uid, annotations = {} } = metadata;
      const [node, driver] = ["selected-node", "storage-provisioner"].map((key) => annotations[`volume.kubernetes.io/${key}`]);
      if (!node || !driver || spec.volumeName) continue;
      await this.plane.create({
        kind: "PersistentVolume",
        metadata: { name: `made-${uid}` },
        spec: {
          storageClassName: spec.storageClassName,
          capacity: spec.resources.requests,
          accessModes: spec.accessModes,
          claimRef: { namespace, name, uid },
          csi: { driver, volumeHandle: uid },
          nodeAffinity: onlyOn("kubernetes.io/hostname", [node]),
        },
      });
    }
  }

  /** Why the scheduler did not bind the pod. Throws until it has tried it with the claims that controllers make. */
  #failure(name: string): string {
    const { message } = this.#pods.get(name)?.status.conditions?.find(({ type }: Json) => type === "PodScheduled") ?? {};
    if (!message || message.includes("waiting for ephemeral volume")) throw new Error(`the scheduler has not tried ${name}: ${message}`);
    return message;
  }
}
