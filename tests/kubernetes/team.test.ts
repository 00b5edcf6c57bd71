// The chart's server with sign-in, on a real API server: a viewer gets answers, and nobody else gets anything.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createSign } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import type { Browser } from "playwright-core";
import { launch, legend, serve, shows, verdict, violations, withPage, write } from "../support/browser.js";
import { install, podSpecOf, rendered, tokenOf, withoutHelm } from "../support/chart.js";
import { CLI, type Json, node, pod, type Running, start, until } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";

const BINDINGS = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
const account = (name: string): object => ({ kind: "ServiceAccount", name, namespace: "default" });
const asking = (gpus: number): string => JSON.stringify(pod("mine", "", { "nvidia.com/gpu": gpus }));

describe("a server for a team", { skip: skip || withoutHelm }, () => {
  let plane: ControlPlane;
  let browser: Browser;
  let served: Running;
  let host: Awaited<ReturnType<typeof serve>>;
  let values: object;
  const tokens = { viewer: "", stranger: "", leaver: "" };

  before(async () => {
    [plane, browser, host] = await Promise.all([
      ControlPlane.start(),
      launch(),
      serve("dist", (_, response, url) => url.pathname === "/host" && response.end("<!doctype html><main></main>")),
    ]);
    values = { viewers: [account("viewer")], allowOrigins: [host.url], ingress: { enabled: true, host: "slotwise.example.com" } };
    const args = await install(plane, values);
    for (const name of ["viewer", "stranger", "leaver"] as const) {
      await plane.create({ kind: "ServiceAccount", metadata: { name } });
      tokens[name] = await tokenOf(plane, "default", name);
    }
    await plane.create(node("t-1", 4, { "nvidia.com/gpu.product": "Tesla-T4" }));
    assert.deepEqual(await plane.schedule([pod("holder", "", { "nvidia.com/gpu": 3 })]), ["t-1"]);
    assert.deepEqual(await plane.schedule([pod("waiting", "", { "nvidia.com/gpu": 2 })]), [""]);
    const KUBECONFIG = join(plane.directory, "role");
    plane.writeKubeconfig(KUBECONFIG, await tokenOf(plane, "slotwise", "slotwise"));
    served = await start(CLI, [...args, "--live"], { KUBECONFIG });
    await until(async () => assert.equal(await statusOf("/api/v1/pools", tokens.viewer), 200));
  });
  after(async () => {
    host?.close();
    await Promise.all([browser?.close(), served?.stop()]);
    plane?.stop();
  });

  const send = (path: string, token?: string, method = "GET"): Promise<Response> =>
    fetch(served.url + path, { method, headers: token ? { authorization: `Bearer ${token}` } : {} });
  const statusOf = async (path: string, token?: string, method?: string): Promise<number> => (await send(path, token, method)).status;

  /** The viewer's token, signed again by this test's API server key with another expiry. */
  function expiringIn(seconds: number): string {
    const [header, claims] = tokens.viewer.split(".");
    const now = Math.floor(Date.now() / 1000);
    const changed = { ...JSON.parse(Buffer.from(claims, "base64url").toString()), iat: now - 7200, nbf: now - 7200, exp: now + seconds };
    const signed = `${header}.${Buffer.from(JSON.stringify(changed)).toString("base64url")}`;
    return `${signed}.${createSign("sha256")
      .update(signed)
      .sign(readFileSync(join(plane.directory, "sa.key")), "base64url")}`;
  }

  test("the `restricted` level admits the chart's pod", async () => {
    const made = {
      kind: "Pod",
      metadata: { name: "trial", namespace: "slotwise" },
      spec: podSpecOf(rendered({ ...values, config: "a: b" })),
    };
    await plane.create(made, "?dryRun=All&fieldValidation=Strict");
    await assert.rejects(plane.create({ ...made, spec: { ...made.spec, securityContext: {} } }, "?dryRun=All"), /restricted/);
  });

  test("every route but /healthz refuses a missing, bad or expired token, and a user without the role", async () => {
    const { message } = (await (await send("/no-such-route")).json()) as Json;
    const routes: string[] = message.split(": ").at(-1).split(" ");
    assert.ok(routes.includes("/api/v1/availability") && routes.includes("/metrics"));
    for (const route of routes.filter((route) => route !== "/healthz")) {
      const path = route.replace("{manager}/{*path}", "default/api/v1/pods");
      for (const method of ["GET", "HEAD", "POST"]) {
        const refused = [undefined, "made-up", expiringIn(-3600), tokens.stranger].map((token) => statusOf(path, token, method));
        assert.deepEqual(await Promise.all(refused), [401, 401, 401, 403], `${method} ${path}`);
      }
    }
    assert.deepEqual([await statusOf("/healthz"), await statusOf("/"), await statusOf("/api/v1/pools", expiringIn(3600))], [200, 200, 200]);
    const throughProxy = await fetch(`${served.url}/api/v1/pools`, { headers: { "x-forwarded-access-token": tokens.viewer } });
    assert.equal(throughProxy.status, 200);
  });

  test("a viewer, who may not list pods, gets why, check and pools with --server", () => {
    const [file, KUBECONFIG] = [join(plane.directory, "mine.json"), join(plane.directory, "viewer")];
    writeFileSync(file, asking(1));
    plane.writeKubeconfig(KUBECONFIG, tokens.viewer);
    const run = (args: string[], env: object = {}) => spawnSync(CLI, args, { encoding: "utf8", env: { KUBECONFIG, ...env } });
    assert.match(run(["pools", "--live"]).stderr, /forbidden|may not|403/i);
    for (const [args, answer] of [
      [["why", "-n", "default"], /waiting[\s\S]*2 GPUs/],
      [["check", file], /fits|starts now/i],
      [["pools"], /T4/],
    ] as const) {
      const remote = [...args, "--server", served.url];
      assert.match(run(remote, { SLOTWISE_TOKEN: tokens.viewer }).stdout, answer);
      assert.match(run([...remote, "--send-kubeconfig-token"]).stdout, answer);
      for (const [refused, code] of [
        [run(remote), /401/],
        [run(remote, { SLOTWISE_TOKEN: tokens.stranger }), /403/],
      ] as const) {
        assert.deepEqual([refused.status, refused.stdout], [2, ""]);
        assert.match(refused.stderr, code);
      }
    }
  });

  test("the page asks for a token, stores none, and loads neither the policy nor a pod", async () => {
    await withPage(browser, "about:blank", async (page) => {
      const requested: string[] = [];
      page.on("request", (request) => requested.push(request.url()));
      await page.goto(served.url);
      const signIn = async (token: string): Promise<void> => {
        await page.getByLabel("Token").fill(token);
        await page.getByRole("button", { name: "Sign in" }).click();
      };
      await signIn(tokens.stranger);
      await shows(() => page.getByRole("alert").innerText(), /may not/);
      assert.deepEqual(await violations(page), []);
      await signIn(tokens.viewer);
      await shows(() => legend(page, "Tesla-T4"), "3 used 1 free 0 stranded 0 offline");
      await plane.create(node("t-2", 1, { "nvidia.com/gpu.product": "Tesla-T4" }));
      await shows(() => page.locator(".total h2").innerText(), "5 physical GPUs");
      await page.evaluate(() => location.assign("#/workloads"));
      await page.getByText("waiting").first().waitFor();
      await page.evaluate(() => location.assign("#/validator"));
      await write(page, asking(4));
      await shows(() => verdict(page), /^Waits/);
      assert.deepEqual(
        requested.filter((url) => /policy\.wasm|\/clusters\/|snapshot/.test(url) || url.includes(tokens.viewer)),
        [],
      );
      assert.ok(!JSON.stringify(await page.context().storageState({ indexedDB: true })).includes(tokens.viewer));
    });
  });

  test("an element with server-url answers a viewer, and shows anyone else only the refusal", async () => {
    await withPage(browser, `${host.url}/host`, async (page) => {
      const requested: string[] = [];
      page.on("request", (request) => requested.push(request.url()));
      await page.evaluate(
        ([url, tokens, value]: Json) => {
          for (const [id, tag] of [
            ["viewer", "slotwise-validator"],
            ["stranger", "slotwise-pools"],
          ]) {
            const element = Object.assign(document.createElement(tag), { id, value, headers: { authorization: `Bearer ${tokens[id]}` } });
            element.setAttribute("server-url", url);
            document.querySelector("main")?.append(element);
          }
        },
        [served.url, tokens, asking(16)],
      );
      await page.evaluate('import("/elements.js").then(() => {})');
      await shows(() => verdict(page.locator("#viewer")), /^Never/);
      await page.locator("#stranger").getByText("You may not").waitFor();
      assert.equal(await page.locator("#stranger .card").count(), 0);
      assert.deepEqual(
        requested.filter((url) => /policy\.wasm|\/clusters\//.test(url)),
        [],
      );
    });
  });

  test("an open watch ends when its user loses the role", async () => {
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "slotwise-viewer" };
    await plane.call("POST", BINDINGS, { metadata: { name: "leaver" }, roleRef, subjects: [account("leaver")] });
    const pods = "/clusters/default/api/v1/pods";
    const version = await until(async () => ((await (await send(pods, tokens.leaver)).json()) as Json).metadata.resourceVersion.toString());
    const watch = await send(`${pods}?watch=1&timeoutSeconds=600&resourceVersion=${version}`, tokens.leaver);
    assert.equal(watch.status, 200);
    let hasEnded = false;
    void watch.text().finally(() => (hasEnded = true));
    await plane.call("DELETE", `${BINDINGS}/leaver`);
    await until(() => assert.ok(hasEnded));
    assert.equal(await statusOf(pods, tokens.leaver), 403);
  });

  test("while the API server is down, even a viewer is refused", async () => {
    await plane.stopApiServer();
    // This route needs no cluster, so only the sign-in can refuse it.
    await until(async () => assert.equal(await statusOf("/api/v1/openapi.json", tokens.viewer), 503));
    assert.equal(await statusOf("/healthz"), 200);
    await plane.startApiServer();
    await until(async () => assert.equal(await statusOf("/api/v1/pools", tokens.viewer), 200));
  });
});
