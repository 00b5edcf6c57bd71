// What the Helm chart opens. `kubernetes/team.test.ts` installs it on a real API server.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { parse } from "yaml";
import { podSpecOf, rendered, withoutHelm } from "./support/chart.js";

const ofKind = (kind: string, values: object = {}) => rendered(values).filter((object) => object.kind === kind);

describe("the chart", { skip: withoutHelm }, () => {
  test("by default it needs sign-in, has no viewer, and opens nothing outside the cluster", () => {
    const [{ args }] = podSpecOf(rendered()).containers;
    assert.ok(args.includes("--auth=kubernetes") && !args.includes("--public-availability"));
    assert.deepEqual(
      ofKind("ClusterRoleBinding").flatMap(({ subjects }) => subjects),
      [{ kind: "ServiceAccount", name: "slotwise", namespace: "slotwise" }],
    );
    assert.deepEqual([ofKind("Ingress"), ofKind("Service")[0].spec.type], [[], undefined]);
  });

  test("without sign-in it needs a NetworkPolicy that names the proxy", () => {
    assert.throws(() => rendered({ auth: "none" }), /Name your sign-in proxy/);
    const from = [{ namespaceSelector: { matchLabels: { team: "proxy" } } }];
    assert.throws(() => rendered({ auth: "none", networkPolicy: { from, enabled: false } }), /Name your sign-in proxy/);
    const [{ spec }] = ofKind("NetworkPolicy", { auth: "none", networkPolicy: { from } });
    assert.deepEqual(spec.podSelector.matchLabels, ofKind("Deployment")[0].spec.template.metadata.labels);
    assert.deepEqual(spec.ingress[0].from, from);
  });

  test("its schema refuses a misspelt key and a wrong value", () => {
    assert.throws(() => rendered({ viewer: [] }), /viewer/);
    assert.throws(() => rendered({ auth: "off" }), /auth/);
    assert.throws(() => rendered({ allowOrigins: ["https://*.example.com"] }), /allowOrigins/);
    assert.throws(() => rendered({ serviceMonitor: { interval: "60sec" } }), /interval/);
    assert.throws(() => rendered({ viewers: [{ kind: "ServiceAccount", name: "ci" }] }), /namespace/);
  });

  test("an image with a digest gets no tag", () => {
    const image = { repository: "registry.example.com/slotwise@sha256:abc" };
    assert.equal(ofKind("Deployment", { image })[0].spec.template.spec.containers[0].image, image.repository);
  });

  test("it has the alert rules, and a ServiceMonitor that signs in", () => {
    const values = { serviceMonitor: { enabled: true }, prometheusRule: { enabled: true } };
    assert.deepEqual(ofKind("PrometheusRule", values)[0].spec, parse(readFileSync("deploy/alerts.yaml", "utf8")));
    assert.equal(ofKind("ServiceMonitor", values)[0].spec.endpoints[0].authorization.credentials.key, "token");
  });
});
