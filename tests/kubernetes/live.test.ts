// The page, `slotwise serve` and the shipped manifests against a real API server.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { after, before, describe, test } from "node:test";
import type { Browser, Page } from "playwright-core";
import { init, Site } from "slotwise";
import { launch, legend, onPath, violations, withPage } from "../support/browser.js";
import { install, withoutHelm } from "../support/chart.js";
import { CLI, CONFIG, type Json, node, pod, type Running, start, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";
import { quota } from "../support/mock-api.js";

const QUOTAS = "/api/v1/namespaces/default/resourcequotas";
const SECRET = "made-up-7f3a9c";
const env = { env: [{ name: "KEY", value: SECRET }], args: [SECRET] };
const config = `${CONFIG}db: {password: ${SECRET}}
checkpoint_storage: {type: s3, secret_key: ${SECRET}}
task_container_defaults:
  environment_variables: [KEY=${SECRET}]
  registry_auth: {password: ${SECRET}}
  startup_hook: login ${SECRET}
  cpu_pod_spec: ${JSON.stringify({ metadata: { annotations: { a: SECRET } }, spec: { initContainers: [{ name: "a", image: "b", ...env }], volumes: [{ name: "a", csi: { driver: "a", volumeAttributes: { a: SECRET } } }] } })}
`;

describe("a real cluster", { skip: skip || withoutHelm }, () => {
  let plane: ControlPlane;
  let browser: Browser;
  let served: Running;
  let proxy: Running;
  const file = (name: string): string => join(plane.directory, name);
  const kubectl = (...args: string[]): string =>
    execFileSync(onPath("kubectl") ?? "", ["--kubeconfig", plane.kubeconfig, "--cache-dir", file("cache"), ...args], {
      encoding: "utf8",
      stdio: "pipe",
    });

  before(async () => {
    [plane, browser] = await Promise.all([ControlPlane.start(), launch(), init()]);
    await install(plane);
    plane.writeKubeconfig(file("role"), kubectl("create", "token", "slotwise", "--namespace", "slotwise").trim());
    writeFileSync(file("master.yaml"), config);
    await plane.create(node("t-1", 4, { model: "t4" }));
    const secretive = pod("secretive", "t-1", { cpu: 1 }, env);
    await plane.create({ ...secretive, metadata: { ...secretive.metadata, annotations: { a: SECRET } } });
    served = await start(CLI, ["serve", "--port", "0", "--config", file("master.yaml"), "--context", "test"], { KUBECONFIG: file("role") });
    proxy = await start(onPath("kubectl") ?? "", ["--kubeconfig", plane.kubeconfig, "proxy", "--port", "0", "--www", "dist"]);
  });
  after(async () => {
    await Promise.all([browser?.close(), served?.stop(), proxy?.stop()]);
    plane?.stop();
  });

  /** No controller manager runs to write its status. */
  async function createQuota(hard: number): Promise<void> {
    const { status, ...object } = quota(hard);
    await plane.create({ ...object, metadata: { ...object.metadata, annotations: { a: SECRET } } });
    await plane.call("PATCH", `${QUOTAS}/gpus/status`, { status });
  }

  async function openThroughProxy(page: Page): Promise<void> {
    await page.getByLabel("Drop files").setInputFiles(file("master.yaml"));
    await page.getByText("Loaded now: 3 pools").waitFor();
    await page.getByLabel("URL of a Kubernetes API").fill("/");
    await page.getByRole("button", { name: "Follow" }).click();
    await page.getByRole("link", { name: "Pools" }).click();
  }

  for (const way of ["serve", "kubectl proxy"]) {
    test(`a quota arrives by watch through ${way}, and the absent add-ons are no fault`, async () => {
      await withPage(browser, way === "serve" ? served.url : `${proxy.url}/static/#/data`, async (page) => {
        if (way !== "serve") await openThroughProxy(page);
        await page.locator(".feeds", { hasText: /^Live heard from \d+ s ago$/ }).waitFor();
        assert.equal(await page.locator(".gaps").textContent(), "");
        await createQuota(1);
        await page.locator(".card", { hasText: "t4" }).getByText("Limited to 1").first().waitFor();
        await plane.call("DELETE", `${QUOTAS}/gpus`);
        await until(async () => assert.equal(await page.locator(".remark").count(), 0));
      });
    });

    test(`the counts follow through ${way}, also across a restart`, async () => {
      await withPage(browser, way === "serve" ? served.url : `${proxy.url}/static/#/data`, async (page) => {
        if (way !== "serve") await openThroughProxy(page);
        const shows = (counts: string): Promise<void> => until(async () => assert.equal(await legend(page, "t4"), counts), 120);
        await shows("0 used 4 free 0 stranded 0 offline");
        await plane.create(node("t-2", 2, { model: "t4" }));
        assert.deepEqual(await plane.schedule([pod("job", "", { "nvidia.com/gpu": 3 })]), ["t-1"]);
        await shows("3 used 3 free 0 stranded 0 offline");
        await plane.call("PATCH", "/api/v1/nodes/t-2", { spec: { unschedulable: true } });
        await shows("3 used 1 free 0 stranded 2 offline");
        await plane.call("DELETE", "/api/v1/nodes/t-2");
        await shows("3 used 1 free 0 stranded 0 offline");

        await plane.stopApiServer();
        await page.locator(".feeds", { hasText: /Stale.*The numbers are from/ }).waitFor();
        await plane.startApiServer();
        await plane.call("DELETE", "/api/v1/namespaces/default/pods/job?gracePeriodSeconds=0");
        await page.locator(".feeds", { hasText: "Live" }).waitFor({ timeout: 120_000 });
        const fresh = new Site();
        fresh.loadConfig(config);
        fresh.loadCluster(await plane.dump());
        assert.deepEqual(fresh.counts()[1], { total: 4, used: 0, free: 4, stranded: 0, offline: 0 });
        await shows("0 used 4 free 0 stranded 0 offline");
      });
    });
  }

  test("no response of serve has the planted secret", async () => {
    const pods = `${served.url}/clusters/default/api/v1/pods`;
    const list = await until(async () => {
      const response = await fetch(pods);
      assert.ok(response.ok);
      return response.text();
    });
    const watch = await fetch(`${pods}?watch=true&timeoutSeconds=3&resourceVersion=${JSON.parse(list).metadata.resourceVersion}`);
    await plane.create(pod("later", "t-1", {}, env));
    const others = [
      "site.json",
      "config.yaml",
      "snapshot.json",
      "clusters/default/api/v1/nodes",
      "clusters/default/api/v1/namespaces",
      "clusters/default/api/v1/secrets",
      "master.yaml",
    ];
    const all = [
      list,
      await watch.text(),
      ...(await Promise.all(others.map(async (path) => (await fetch(`${served.url}/${path}`)).text()))),
    ].join();
    for (const expected of ['"secretive"', '"later"', "pool_name: a100"]) assert.ok(all.includes(expected), expected);
    assert.ok(!all.includes(SECRET));
    assert.ok((await plane.dump()).includes(SECRET));
  });

  test("serve passes on the other kinds reduced, and of ConfigMaps only the autoscaler's", async (context) => {
    const annotations = { a: SECRET };
    await createQuota(1);
    context.after(() => plane.call("DELETE", `${QUOTAS}/gpus`));
    await plane.call("POST", "/apis/storage.k8s.io/v1/storageclasses", {
      metadata: { name: "fast", annotations },
      provisioner: "example.com/disk",
      parameters: { password: SECRET },
    });
    for (const name of ["other", "cluster-autoscaler-status"])
      await plane.create({
        kind: "ConfigMap",
        metadata: { name, namespace: "kube-system", annotations },
        data: { status: "{}", a: SECRET },
      });
    for (const [path, name] of [
      ["api/v1/resourcequotas", "gpus"],
      ["apis/storage.k8s.io/v1/storageclasses", "fast"],
      ["api/v1/namespaces/kube-system/configmaps", "cluster-autoscaler-status"],
    ]) {
      await until(async () => {
        const list = await (await fetch(`${served.url}/clusters/default/${path}`)).json();
        assert.deepEqual(
          list.items.map((item: Json) => item.metadata.name),
          [name],
        );
        assert.ok(!JSON.stringify(list).includes(SECRET), path);
      });
    }
  });

  test("the documented command dumps a cluster that lacks the add-ons", async (context) => {
    const command = await withPage(browser, `${served.url}/#/data`, (page) => page.locator(".snippet pre").first().innerText());
    assert.ok(readFileSync("docs/dashboard.md", "utf8").includes(command));
    await createQuota(1);
    context.after(() => plane.call("DELETE", `${QUOTAS}/gpus`));
    const PATH = [dirname(onPath("kubectl") ?? ""), process.env.PATH].join(delimiter);
    execFileSync("sh", ["-c", command], { cwd: plane.directory, env: { PATH, HOME: plane.directory, KUBECONFIG: plane.kubeconfig } });
    const site = new Site();
    site.loadConfig(config);
    assert.deepEqual(site.loadCluster(readFileSync(file("cluster.json"))), []);
    assert.equal(site.pools().pools[1].limit?.slots, 1);
  });

  test("a role of only nodes, pods and namespaces stays live, and the rest are named once", async (context) => {
    kubectl("create", "serviceaccount", "three");
    kubectl("create", "clusterrole", "three", "--verb=list,watch", "--resource=nodes,pods,namespaces");
    kubectl("create", "clusterrolebinding", "three", "--clusterrole=three", "--serviceaccount=default:three");
    plane.writeKubeconfig(file("three"), kubectl("create", "token", "three").trim());
    const [inputs, env] = [["--config", file("master.yaml"), "--context", "test"], { KUBECONFIG: file("three") }];
    const named = /Not checked, because Slotwise has no permission to list and watch: resourcequotas, .*, configmaps\./;
    const once = spawnSync(CLI, ["pools", ...inputs], { env, encoding: "utf8" });
    assert.deepEqual(
      [once.status, named.test(once.stderr.replace(/\s+/g, " ")), once.stderr.match(/resourcequotas/g)?.length],
      [0, true, 1],
    );

    const server = spawn(CLI, ["serve", "--port", "0", ...inputs], { env });
    context.after(() => server.kill());
    const said = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) server[name].on("data", (chunk) => (said[name] += chunk));
    await until(() => assert.match(said.stderr, named));
    await withPage(browser, /http\S+/.exec(said.stdout)?.[0] ?? "", async (page) => {
      await page.locator(".gaps", { hasText: named }).waitFor();
      await plane.create(node("t-3", 2, { model: "t4" }));
      await until(async () => assert.equal(await legend(page, "t4"), "0 used 6 free 0 stranded 0 offline"));
      await plane.call("DELETE", "/api/v1/nodes/t-3");
      assert.match(await page.locator(".feeds").innerText(), /^Live/);
      assert.deepEqual(await violations(page), []);
    });
    assert.equal(said.stderr.match(/resourcequotas/g)?.length, 1);
  });

  test("viewers share one upstream watch", async () => {
    const watchers = async (): Promise<string | undefined> =>
      /apiserver_longrunning_requests\{[^}]*resource="nodes"[^}]*\} (\d+)/.exec(await plane.call("GET", "/metrics"))?.[1];
    const nodes = `${served.url}/clusters/default/api/v1/nodes`;
    await until(async () => {
      const [before, stop, { metadata }] = [await watchers(), new AbortController(), await (await fetch(nodes)).json()];
      const viewers = await Promise.all(
        Array.from({ length: 20 }, () => fetch(`${nodes}?watch=1&resourceVersion=${metadata.resourceVersion}`, { signal: stop.signal })),
      );
      const during = await watchers();
      stop.abort();
      assert.ok(before && viewers.every((viewer) => viewer.ok));
      assert.equal(during, before);
    });
  });

  test("the role can do no more than list and watch, and pools needs no more", () => {
    const run = (kubeconfig: string) =>
      spawnSync(CLI, ["pools", "--config", file("master.yaml"), "--context", "test", "-o", "json"], {
        env: { KUBECONFIG: kubeconfig },
        encoding: "utf8",
      });
    assert.equal(JSON.parse(run(file("role")).stdout).pools[1].slots.total, 4);
    assert.throws(() => kubectl("auth", "can-i", "list", "secrets", "--as", "system:serviceaccount:slotwise:slotwise"), { stdout: "no\n" });
    assert.throws(() => kubectl("get", "configmaps", "--namespace", "kube-system", "--kubeconfig", file("role")), /Forbidden/);
    kubectl("create", "serviceaccount", "nobody");
    plane.writeKubeconfig(file("nobody"), kubectl("create", "token", "nobody").trim());
    const { status, stderr } = run(file("nobody"));
    assert.deepEqual([status, /permission\s+to\s+list\s+nodes/.test(stderr)], [2, true]);
  });

  test("the Deployment's pod passes its namespace's restricted policy", async () => {
    const { spec } = await plane.call("GET", "/apis/apps/v1/namespaces/slotwise/deployments/slotwise");
    const made = await plane.create(
      { kind: "Pod", metadata: { name: "slotwise", namespace: "slotwise" }, spec: spec.template.spec },
      "?dryRun=All",
    );
    assert.equal(made.spec.serviceAccountName, "slotwise");
    // OpenShift refuses a user or a group outside the project's range, and picks one if there is none.
    assert.doesNotMatch(JSON.stringify(made.spec), /runAsUser|runAsGroup|fsGroup/);
  });

  test("serve stops cleanly with a watch open", async () => {
    const nodes = `${served.url}/clusters/default/api/v1/nodes`;
    const watch = await fetch(`${nodes}?watch=1&resourceVersion=${(await (await fetch(nodes)).json()).metadata.resourceVersion}`);
    assert.equal(await served.stop(), 0);
    assert.match(await watch.text(), /Slotwise is stopping/);
  });
});
