// Reads a real API server that has Dynamic Resource Allocation only at a beta version, as Kubernetes 1.32 and 1.33 do.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launch, legend, onPath, shows, withPage } from "../support/browser.js";
import { CLI, type Json, node, start, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";

const DRIVER = "gpu.example.com";
const attributes = { model: { string: "A100" } };
const request = { deviceClassName: DRIVER, selectors: [{ cel: { expression: `device.attributes["${DRIVER}"].model == "A100"` } }] };

function devices(version: string): Json[] {
  const [apiVersion, isNested] = [`resource.k8s.io/${version}`, version === "v1beta1"];
  const cards = ["gpu-0", "gpu-1", "gpu-2"].map((name) => ({ name, ...(isNested ? { basic: { attributes } } : { attributes }) }));
  const pool = { name: "n-1", generation: 1, resourceSliceCount: 1 };
  const requests = [{ name: "gpu", ...(isNested ? request : { exactly: request }) }];
  return [
    { apiVersion, kind: "DeviceClass", metadata: { name: DRIVER }, spec: {} },
    { apiVersion, kind: "ResourceSlice", metadata: { name: "n-1" }, spec: { driver: DRIVER, pool, nodeName: "n-1", devices: cards } },
    { apiVersion, kind: "ResourceClaimTemplate", metadata: { name: "one" }, spec: { spec: { devices: { requests } } } },
  ];
}

const claiming = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "train" },
  spec: {
    resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "one" }],
    containers: [{ name: "main", image: "train", resources: { claims: [{ name: "gpu" }] } }],
  },
};

for (const version of ["v1beta1", "v1beta2"]) {
  test(`the CLI, a dump, serve and the page all read devices at ${version}`, { skip }, async (context) => {
    const withoutV1 = execFileSync(onPath("kube-apiserver") ?? "", ["--version"], { encoding: "utf8" }).includes("v1.33.")
      ? ""
      : ",resource.k8s.io/v1=false";
    const apiServer = {
      "feature-gates": "DynamicResourceAllocation=true",
      "runtime-config": `resource.k8s.io/${version}=true${withoutV1}`,
    };
    const plane = await ControlPlane.start(false, { apiServer });
    context.after(() => plane.stop());
    await assert.rejects(plane.call("GET", "/apis/resource.k8s.io/v1/resourceslices"));
    const old = node("n-1", 0);
    old.status.nodeInfo = { kubeletVersion: "v1.31.0" };
    for (const object of [old, ...devices(version), { kind: "ServiceAccount", metadata: { name: "default" } }]) await plane.create(object);

    const file = (name: string): string => join(plane.directory, name);
    const env = { KUBECONFIG: plane.kubeconfig };
    const run = (program: string, ...args: string[]): string =>
      spawnSync(program, args, { encoding: "utf8", env: { ...process.env, ...env } }).stdout;
    writeFileSync(file("pod.json"), JSON.stringify(claiming));
    const check = (...source: string[]): unknown[] => {
      const report = JSON.parse(run(CLI, "check", file("pod.json"), "-o", "json", ...source));
      return [report.verdict, report.capacity];
    };
    assert.deepEqual(check("--live"), ["fits", 3]);
    const kinds = "nodes,pods,deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates";
    writeFileSync(file("dump.json"), run(onPath("kubectl") ?? "", "--cache-dir", file("cache"), "get", kinds, "-A", "-o", "json"));
    assert.deepEqual(check("--cluster", file("dump.json")), ["fits", 3]);

    const served = await start(CLI, ["serve", "--port", "0", "--live"], env);
    context.after(() => served.stop());
    await until(async () => {
      writeFileSync(file("snapshot.json"), await (await fetch(`${served.url}/snapshot.json`)).text());
      assert.deepEqual(check("--cluster", file("snapshot.json")), ["fits", 3]);
    });
    const { gitVersion, minor } = await plane.call("GET", "/version");
    assert.deepEqual(await (await fetch(`${served.url}/clusters/default/version`)).json(), { gitVersion });
    const { items }: Json = await (await fetch(`${served.url}/snapshot.json`)).json();
    assert.equal(items[0].status.serverVersion, `1.${minor}`);

    const proxy = await start(onPath("kubectl") ?? "", ["--kubeconfig", plane.kubeconfig, "proxy", "--port", "0", "--www", "dist"]);
    const browser = await launch();
    context.after(() => Promise.all([browser.close(), proxy.stop()]));
    await withPage(browser, `${proxy.url}/static/#/data`, async (page) => {
      await page.getByLabel("URL of a Kubernetes API").fill("/");
      await page.getByRole("button", { name: "Follow" }).click();
      await page.getByRole("link", { name: "Pools" }).click();
      await shows(() => legend(page, `gpus/${DRIVER}`), "0 used 3 free 0 stranded 0 offline");
    });
  });
}
