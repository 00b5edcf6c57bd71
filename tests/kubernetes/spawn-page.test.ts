// spawn.js on the form of a real JupyterHub with KubeSpawner, whose pods a real scheduler places.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { parse } from "yaml";
import { launch, onPath, shows, withPage } from "../support/browser.js";
import { CLI, type Json, node, start, until } from "../support/common.js";
import { ControlPlane, freePorts, skip } from "../support/control-plane.js";

const hasHub = onPath("jupyterhub") && onPath("configurable-http-proxy");
const withoutHub = !hasHub && !process.env.CI && "NOT RUN: jupyterhub, with KubeSpawner, and configurable-http-proxy must be on PATH";

const gpus = (count: number): object => ({ extra_resource_limits: { "nvidia.com/gpu": count } });
const choices = {
  two: { display_name: "Two", default: true, kubespawner_override: gpus(2) },
  five: { display_name: "Five", kubespawner_override: gpus(5) },
};
const PROFILES = [
  { display_name: "Training", default: true, profile_options: { number: { display_name: "GPUs", choices } } },
  { display_name: "Huge", kubespawner_override: gpus(8) },
];
/** The chart's values for the hub that `hubConfig` runs. */
const VALUES = {
  hub: { config: { KubeSpawner: { namespace: "default" } } },
  scheduling: { userScheduler: { enabled: false } },
  singleuser: { storage: { type: "none" }, cloudMetadata: { blockWithIptables: false }, profileList: PROFILES },
};

function hubConfig(directory: string, [page, proxy, hub]: number[]): object {
  return {
    JupyterHub: {
      bind_url: `http://127.0.0.1:${page}`,
      hub_bind_url: `http://127.0.0.1:${hub}`,
      authenticator_class: "dummy",
      spawner_class: "kubespawner.KubeSpawner",
      template_paths: [directory],
      cleanup_servers: false,
      tornado_settings: { slow_spawn_timeout: 0 },
    },
    ConfigurableHTTPProxy: { api_url: `http://127.0.0.1:${proxy}` },
    Authenticator: { allow_all: true },
    KubeSpawner: { namespace: "default", mem_guarantee: "1G", profile_list: PROFILES },
  };
}

/** The template from the docs, so that the lines which users copy are tested. */
function documentedTemplate(server: string): string {
  const values = parse(/```yaml\n(hub:\n {2}extraFiles:.*?)```/s.exec(readFileSync("docs/jupyterhub.md", "utf8"))?.[1] ?? "");
  return values.hub.extraFiles.slotwise.stringData.replace("https://slotwise.example.com", server);
}

const labels = (page: Page) => () => page.locator(".slotwise-availability").allTextContents();

test("spawn.js is under 10 kB of gzip", () => assert.ok(gzipSync(readFileSync("dist/spawn.js")).length < 10_000));

test("a profile that says 2 can start now gives two notebooks a node, and not a third", { skip: skip || withoutHub }, async (context) => {
  const [plane, browser, ports] = await Promise.all([ControlPlane.start(), launch(), freePorts(3)]);
  const [hubUrl, env] = [`http://127.0.0.1:${ports[0]}`, { KUBECONFIG: plane.kubeconfig }];
  const file = (name: string, text: string): string => {
    writeFileSync(join(plane.directory, name), text);
    return join(plane.directory, name);
  };
  await plane.create(node("g-1", 5));
  const flags = ["--auth", "kubernetes", "--public-availability", "--allow-origin", hubUrl];
  const served = await start(
    CLI,
    ["serve", "--port", "0", "--live", "--config", file("values.yaml", JSON.stringify(VALUES)), ...flags],
    env,
  );
  file("spawn.html", documentedTemplate(served.url));
  const config = file("hub.json", JSON.stringify(hubConfig(plane.directory, ports)));
  const hub = spawn("jupyterhub", ["--config", config], { cwd: plane.directory, env: { PATH: process.env.PATH, ...env }, stdio: "ignore" });
  const exited = once(hub, "exit");
  context.after(async () => {
    hub.kill();
    await Promise.all([exited, browser.close(), served.stop()]);
    plane.stop();
  });
  await until(async () => assert.ok((await fetch(`${hubUrl}/hub/health`)).ok));
  assert.equal((await fetch(`${served.url}/api/v1/pools`)).status, 401);

  const nodeOfNewNotebook = (user: string, look: (page: Page) => Promise<void>): Promise<string | null> =>
    withPage(browser, `${hubUrl}/hub/login`, async (page) => {
      await page.getByLabel("Username").fill(user);
      await page.getByLabel("Password").fill("any");
      await page.getByRole("button", { name: "Sign in" }).click();
      await look(page);
      await page.getByRole("button", { name: "Start" }).click();
      return until(async () => {
        const { spec, status }: Json = await plane.call("GET", `/api/v1/namespaces/default/pods/jupyter-${user}`);
        assert.ok(spec.nodeName || status.conditions?.length);
        return spec.nodeName ?? null;
      });
    });

  const first = await nodeOfNewNotebook("first", async (page) => {
    await shows(labels(page), ["2 can start now", "Cannot start"]);
    assert.deepEqual(await page.locator("option").allTextContents(), ["Two (2 can start now)", "Five (1 can start now)"]);
    await page.locator("select").selectOption("five");
    await shows(labels(page), ["1 can start now", "Cannot start"]);
    await page.locator("select").selectOption("two");
  });
  const second = await nodeOfNewNotebook("second", (page) => shows(labels(page), ["1 can start now", "Cannot start"]));
  const third = await nodeOfNewNotebook("third", async (page) => {
    await shows(labels(page), ["None free: you will wait", "Cannot start"]);
    await served.stop();
    await shows(labels(page), []);
  });
  assert.deepEqual([first, second, third], ["g-1", "g-1", null]);
});
