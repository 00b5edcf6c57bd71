// Puts a generated cluster on a control plane, and takes it off again.
import assert from "node:assert/strict";
import { type Json, until } from "../../support/common.js";
import { type ControlPlane, collection } from "../../support/control-plane.js";
import { GENERATED } from "../generate/classes.js";
import { type Cluster, NAMESPACES } from "../generate/cluster.js";

const NAMESPACED = ["LimitRange", "ResourceQuota", "PersistentVolumeClaim", "ResourceClaim", "ResourceClaimTemplate"];
const GLOBAL = ["Node", "CSINode", "PersistentVolume", "StorageClass", "RuntimeClass", "DeviceClass", "ResourceSlice"];

export const pathOf = (kind: string, { metadata }: Json): string => `${collection(kind, metadata.namespace)}/${metadata.name}`;

export class Stage {
  constructor(readonly plane: ControlPlane) {}

  async open(): Promise<void> {
    await this.#createAll(NAMESPACES.map((name) => ({ kind: "Namespace", metadata: { name } })));
    await until(() => Promise.all(NAMESPACES.map((name) => this.plane.call("GET", `${collection("ServiceAccount", name)}/default`))));
  }

  async set(cluster: Cluster): Promise<void> {
    await this.#createAll([...cluster.nodes, ...cluster.equipment]);
    await this.#createAll([...cluster.claims, ...cluster.running]);
    // A limit range would also refuse the update that binds a claim.
    await this.#all("PersistentVolumeClaim", ({ spec, status }) => !spec.volumeName || status.phase === "Bound");
    await this.#createAll(cluster.rules);
    await Promise.all(NAMESPACES.map((name) => this.#label(name, cluster.namespaceLabels[name])));
    await this.#all("PersistentVolume", ({ status }) => status.phase !== "Pending");
    await this.#all("ResourceQuota", ({ spec, status }) => Object.keys(spec.hard ?? {}).every((key) => status.used?.[key]));
  }

  async liftQuotas(): Promise<void> {
    await this.#deleteInNamespaces("ResourceQuota");
  }

  /** Ends every pod but the DaemonSets' that are not evicted, and waits until their devices are free. */
  async idle(): Promise<void> {
    const ending = (await this.plane.list("Pod")).filter(({ metadata }) => !metadata.ownerReferences || metadata.deletionTimestamp);
    await Promise.all(ending.map((pod) => this.plane.call("DELETE", `${pathOf("Pod", pod)}?gracePeriodSeconds=0`)));
    await this.#all("ResourceClaim", ({ status }) => !status.allocation);
  }

  async clear(): Promise<void> {
    await this.#deleteInNamespaces("Pod", "?gracePeriodSeconds=0");
    await Promise.all([
      ...NAMESPACED.map((kind) => this.#deleteInNamespaces(kind)),
      ...GLOBAL.map((kind) => this.plane.call("DELETE", collection(kind))),
      ...NAMESPACES.map((name) => this.#label(name, { "pod-security.kubernetes.io/enforce": null })),
      this.#deleteInNamespaces("ServiceAccount", "?fieldSelector=metadata.name!%3Ddefault"),
      this.plane.call("DELETE", `${collection("PriorityClass")}?labelSelector=${GENERATED}`),
    ]);
    await this.#all("ResourceClaim", ({ metadata }) => !metadata.deletionTimestamp);
  }

  /** The server's gates read caches, which may still hold the last cluster's rules, or lack this one's classes. */
  #createAll(objects: Json[]): Promise<unknown> {
    return Promise.all(objects.map((object) => until(() => this.plane.create(object))));
  }

  #deleteInNamespaces(kind: string, query = ""): Promise<unknown> {
    return Promise.all(NAMESPACES.map((name) => this.plane.call("DELETE", collection(kind, name) + query)));
  }

  #label(name: string, labels: Json): Promise<unknown> {
    return this.plane.call("PATCH", `${collection("Namespace")}/${name}`, { metadata: { labels } });
  }

  #all(kind: string, isSettled: (object: Json) => unknown): Promise<void> {
    return until(async () => {
      const unsettled = (await this.plane.list(kind)).find((object) => !isSettled(object));
      assert.ok(!unsettled, `a ${kind} did not settle: ${JSON.stringify(unsettled)}`);
    });
  }
}
