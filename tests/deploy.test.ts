// What `deploy/slotwise.yaml` opens, as it is shipped. `kubernetes/live.test.ts` applies it to a real API server.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseAllDocuments } from "yaml";

const objects = parseAllDocuments(readFileSync("deploy/slotwise.yaml", "utf8")).map((document) => document.toJS());
const ofKind = (kind: string) => objects.find((object) => object.kind === kind);

test("the server listens only on its pod's loopback", () => {
  const [container] = ofKind("Deployment").spec.template.spec.containers;
  assert.deepEqual(container.args, ["serve", "--config=/etc/slotwise/config.yaml"]);
  assert.deepEqual([container.readinessProbe, container.livenessProbe], [undefined, undefined]);
});

test("the NetworkPolicy covers the server's pod, and admits only labelled namespaces", () => {
  const { podSelector, policyTypes, ingress } = ofKind("NetworkPolicy").spec;
  assert.deepEqual(podSelector.matchLabels, ofKind("Deployment").spec.template.metadata.labels);
  assert.deepEqual(policyTypes, ["Ingress"]);
  assert.deepEqual(
    ingress.map((rule: { from: unknown }) => rule.from),
    [[{ namespaceSelector: { matchLabels: { "slotwise-client": "true" } } }]],
  );
});
