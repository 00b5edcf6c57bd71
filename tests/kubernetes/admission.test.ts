// Breaks each field of some valid objects in several ways, and compares our verdict with a strict dry run's.
import assert from "node:assert/strict";
import { test } from "node:test";
import { init, Site } from "slotwise";
import { parseAllDocuments } from "yaml";
import { fixture, type Json } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";

function* mutants(value: Json, path: string): Generator<[string, Json]> {
  const own: Json[] =
    typeof value === "string"
      ? ["", "Not Valid!", "/a/../b", "a".repeat(64), "other", 7]
      : typeof value === "number"
        ? [-1, 0, 0.5, 70_000]
        : typeof value === "boolean"
          ? [!value]
          : Array.isArray(value)
            ? [[], [...value, value[0]]]
            : [{}];
  for (const each of [undefined, null, ...own]) yield [`${path} = ${JSON.stringify(each)?.slice(0, 20)}`, each];
  if (typeof value !== "object") return;
  for (const [key, child] of Object.entries(value)) {
    for (const [name, mutant] of mutants(child, `${path}.${key}`)) {
      yield [
        name,
        Array.isArray(value) ? value.toSpliced(Number(key), 1, ...(mutant === undefined ? [] : [mutant])) : { ...value, [key]: mutant },
      ];
    }
  }
}

test("the API server and the policy refuse the same objects", { skip }, async (context) => {
  await init();
  const [site, plane] = [new Site(), await ControlPlane.start(false)];
  context.after(() => plane.stop());
  const objects = parseAllDocuments(fixture("workloads.yaml")).map((document) => document.toJS());
  const cases = objects.flatMap((object) => [
    [object.kind, object],
    ...["metadata", "spec"].flatMap((key) =>
      Array.from(mutants(object[key], `${object.kind}.${key}`), ([name, mutant]) => [name, { ...object, [key]: mutant }]),
    ),
  ]);
  let refused = 0;
  const judge = async ([name, object]: Json[]): Promise<string[]> => {
    const refusal = await plane.create(object, "?dryRun=All&fieldValidation=Strict").then(() => "", String);
    const { verdict, summary } = site.check(JSON.stringify(object));
    refused += Number(Boolean(refusal));
    // A StatefulSet's pod spec is checked only when its controller makes a pod, and we check it at once.
    const isDeferred = !refusal && /^StatefulSet.spec.(template.spec|volumeClaimTemplates)/.test(name);
    // The ServiceAccount plugin, which is off here, would have named one.
    const lacksPlugin = refusal.includes("must not be specified when serviceAccountName is not set");
    return Boolean(refusal) === (verdict === "invalid") || isDeferred || lacksPlugin
      ? []
      : [`${name}: ${refusal.slice(0, 220) || summary}`];
  };
  assert.deepEqual((await Promise.all(cases.map(judge))).flat(), []);
  context.diagnostic(`${cases.length} objects, of which the server refused ${refused}`);
  assert.ok(refused > cases.length / 4 && refused < cases.length);
});
