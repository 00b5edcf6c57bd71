// A cluster at one moment, as objects and as the policy reads it.
import assert from "node:assert/strict";
import { type Report, Site } from "slotwise";
import type { Json } from "../../support/common.js";

const NOISE = new Set(["managedFields", "resourceVersion", "creationTimestamp", "terminationMessagePath", "terminationMessagePolicy"]);
const RULES = ["Namespace", "LimitRange", "ResourceQuota"];
const STORAGE = ["PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode"];
const DEVICES = ["DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"];

const claimNames = (spec: Json): string[] => (spec.volumes ?? []).flatMap((each: Json) => each.persistentVolumeClaim?.claimName ?? []);

export class Snapshot {
  readonly #site = new Site();
  readonly #objects: Json[];

  constructor(lists: Json[]) {
    assert.deepEqual(this.#site.loadCluster(lists.map((list) => JSON.stringify(list)).join("\n")), []);
    this.#objects = lists.flatMap(({ apiVersion, kind, items }) =>
      items.map((item: Json) => ({ apiVersion, kind: kind.replace(/List$/, ""), ...item })),
    );
  }

  check(pod: Json): Report {
    return this.#site.check(JSON.stringify(pod));
  }

  all(kind: string): Json[] {
    return this.#objects.filter((object) => object.kind === kind);
  }

  find(kind: string, namespace: string, name: string): Json {
    return this.all(kind).find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
  }

  /** The claims that controllers would make from the pod's templates. */
  claimsToMake({ metadata: { namespace }, spec }: Json): Json[] {
    const claim = (kind: string, spec: Json): Json[] => (spec ? [{ kind, metadata: { namespace, name: "made" }, spec }] : []);
    const template = (name: string): Json => this.find("ResourceClaimTemplate", namespace, name)?.spec.spec;
    return [
      ...(spec.volumes ?? []).flatMap(({ ephemeral }: Json) => claim("PersistentVolumeClaim", ephemeral?.volumeClaimTemplate.spec)),
      ...(spec.resourceClaims ?? []).flatMap((each: Json) => claim("ResourceClaim", template(each.resourceClaimTemplateName))),
    ];
  }

  claimsToBind({ metadata: { namespace }, spec }: Json): Json[] {
    const claims = claimNames(spec).flatMap((name) => this.find("PersistentVolumeClaim", namespace, name) ?? []);
    return claims.filter((claim) => !claim.spec.volumeName);
  }

  lacksDeviceClaim({ metadata: { namespace }, spec }: Json): boolean {
    const exists = ({ resourceClaimName, resourceClaimTemplateName }: Json): boolean =>
      this.find("ResourceClaim", namespace, resourceClaimName) || this.find("ResourceClaimTemplate", namespace, resourceClaimTemplateName);
    return !(spec.resourceClaims ?? []).every(exists);
  }

  /** The other pods on nodes that mount one of this pod's ReadWriteOnce claims. The scheduler does not look at them. */
  diskHolders({ metadata: { namespace }, spec }: Json): Json[] {
    const disks = claimNames(spec).filter(
      (name) => this.find("PersistentVolumeClaim", namespace, name)?.spec.accessModes[0] === "ReadWriteOnce",
    );
    const running = this.all("Pod").filter((other) => other.metadata.namespace === namespace && other.spec.nodeName);
    return running.filter((other) => claimNames(other.spec).some((name) => disks.includes(name)));
  }

  /** The pod and the objects that bear on it, as a JSON document of one line each. */
  reproducer(pod: Json, reachesNodes: boolean): string {
    const { metadata, spec } = pod;
    const kinds = [
      ...RULES,
      "PriorityClass",
      ...(spec.runtimeClassName ? ["RuntimeClass"] : []),
      ...(spec.serviceAccountName || spec.serviceAccount ? ["ServiceAccount"] : []),
      ...(spec.volumes ? STORAGE : []),
      ...(spec.resourceClaims ? DEVICES : []),
      ...(reachesNodes ? ["Node", "Pod"] : []),
    ];
    const isOwn = (object: Json): boolean => (object.metadata.namespace ?? object.metadata.name) === metadata.namespace;
    const isShared = ({ kind }: Json): boolean => ![...RULES, "ServiceAccount", "ResourceClaimTemplate"].includes(kind);
    const items = this.#objects.filter((object) => kinds.includes(object.kind) && (isShared(object) || isOwn(object)));
    const line = (object: Json): string => JSON.stringify(object, (key, value) => (NOISE.has(key) ? undefined : value));
    return `{"pod": ${line(pod)},\n"kind": "List", "items": [\n${items.map(line).join(",\n")}\n]}`;
  }
}
