// What a kubelet reports about its pods, without containers.
import { setTimeout } from "node:timers/promises";
import type { Json } from "../../support/common.js";
import type { ControlPlane } from "../../support/control-plane.js";

/** Annotations: the status that the container exits with when it is stopped, and whether its readiness probe always fails. */
export const [EXIT_CODE, NEVER_READY] = ["example.com/exit-code", "example.com/never-ready"];

export const podPath = ({ metadata }: Json): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
export const conditionOf = (object: Json, type: string): Json => object.status?.conditions?.find((it: Json) => it.type === type);
export const isTrue = (object: Json, type: string): boolean => conditionOf(object, type)?.status === "True";
export const hasEnded = (pod: Json): boolean => pod.status.phase === "Failed";

const timestamp = (secondsAgo = 0): string => new Date(Date.now() - secondsAgo * 1000).toISOString().replace(/\.\d+/, "");

export class Kubelet {
  readonly pods: Map<string, Json>;
  /** By UID, the reason of each DisruptionTarget condition that was seen. */
  readonly disruptions = new Map<string, string>();

  constructor(readonly plane: ControlPlane) {
    this.pods = plane.watch("Pod", "v1", (pod) => {
      if (isTrue(pod, "DisruptionTarget")) this.disruptions.set(pod.metadata.uid, conditionOf(pod, "DisruptionTarget").reason);
      void this.#syncUntilDone(pod);
    });
  }

  /** A newer version of the pod ends the attempts, because its own event takes over. */
  async #syncUntilDone(pod: Json): Promise<void> {
    while (this.pods.get(pod.metadata.name) === pod) {
      try {
        return await this.#sync(pod);
      } catch {
        await setTimeout(1000, undefined, { ref: false });
      }
    }
  }

  async #sync(pod: Json): Promise<void> {
    const { annotations, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    if (!pod.spec.nodeName) return;
    if (!deletionTimestamp) {
      if (pod.status.phase === "Pending") await this.run(pod, !annotations?.[NEVER_READY]);
    } else if (!hasEnded(pod)) {
      await this.end(pod, Number(annotations?.[EXIT_CODE] ?? 143));
    } else if (deletionGracePeriodSeconds !== 0) {
      await this.plane.call("DELETE", podPath(pod), { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
    }
  }

  run(pod: Json, ready: boolean): Promise<void> {
    return this.#report(pod, "Running", ready, { running: { startedAt: timestamp() } });
  }

  end(pod: Json, exitCode: number, secondsAgo = 0): Promise<void> {
    return this.#report(pod, "Failed", false, { terminated: { exitCode, reason: "Error", finishedAt: timestamp(secondsAgo) } });
  }

  async #report(pod: Json, phase: string, ready: boolean, state: object): Promise<void> {
    const others = (pod.status.conditions ?? []).filter(({ type }: Json) => type !== "Ready");
    const conditions = [...others, { type: "Ready", status: ready ? "True" : "False", lastTransitionTime: timestamp() }];
    const containerStatuses = [{ name: "main", image: "app", imageID: "", restartCount: 0, ready, state }];
    const status = { ...pod.status, phase, conditions, containerStatuses, startTime: pod.status.startTime ?? timestamp() };
    await this.plane.call("PUT", `${podPath(pod)}/status`, { ...pod, status });
  }
}
