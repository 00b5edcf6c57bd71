// The command line and the served page, against a mock of a Determined master.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { launch, legend, shows, violations, withPage } from "./support/browser.js";
import { CLI, experiment, start } from "./support/common.js";
import { AGENT_CONFIG, agent, FAULTS, MockMaster, TOKEN } from "./support/mock-master.js";

const [master, folder] = [new MockMaster(), mkdtempSync(join(tmpdir(), "slotwise-"))];
const env = { DET_USER_TOKEN: TOKEN };
let flags: string[];

function file(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

function run(args: string[], more: object = env): Promise<{ status: unknown; out: string; err: string }> {
  return new Promise((resolve) =>
    execFile(CLI, args, { env: { ...process.env, ...more } }, (error, out, err) => resolve({ status: error?.code ?? 0, out, err })),
  );
}

before(async () => {
  flags = ["--config", file("master.yaml", AGENT_CONFIG), "--master", await master.listen()];
});
beforeEach(() => {
  master.fault = undefined;
});
after(() => {
  master.close();
  rmSync(folder, { recursive: true });
});

test("pools are counted from the master, and a snapshot keeps them without the token", async () => {
  const slots = { total: 8, used: 1, free: 7, stranded: 0, offline: 0 };
  assert.deepEqual(JSON.parse((await run(["pools", "-o", "json", ...flags])).out).pools[0].slots, slots);
  const { out } = await run(["snapshot", ...flags.slice(0, 3)], { ...env, DET_MASTER: flags[3] });
  assert.doesNotMatch(out, /only-the-master|10\.1\.2\.3|GPU-a/);
  assert.deepEqual(JSON.parse((await run(["pools", "-o", "json", "--cluster", file("saved.json", out)], {})).out).pools[0].slots, slots);
});

test("a check reads the master's queue, bindings and templates", async () => {
  const check = async (resources: string, ...more: string[]) => {
    const { out, err } = await run(["check", file("task.yaml", experiment(resources)), "-o", "json", ...flags, ...more]);
    assert.equal(err, "");
    return JSON.parse(out);
  };
  assert.match((await check("slots_per_trial: 4")).summary, /starts now in .*`default`.* 1 agent/);
  assert.equal((await check("", "--template", "wide")).verdict, "waits");
  assert.equal((await check("resource_pool: bound")).diagnostics[0].code, "pool-not-open");
});

test("each failure names its cause, and never the token", async () => {
  for (const [cause, fault] of Object.entries(FAULTS)) {
    master.fault = fault;
    const { status, out, err } = await run(["pools", ...flags]);
    assert.deepEqual([status, out, err.replace(/\s+/g, " ").includes(cause), err.includes(TOKEN)], [2, "", true, false], err);
  }
  assert.match((await run(["pools", ...flags], { DET_USER_TOKEN: "" })).err, /set DET_USER_TOKEN/);
});

test("the served page follows the master, and keeps its last good numbers as stale", async (context) => {
  const [server, browser] = await Promise.all([start(CLI, ["serve", "--port", "0", ...flags], env), launch()]);
  context.after(() => Promise.all([server.stop(), browser.close()]));
  await withPage(browser, server.url, async (page) => {
    const state = () => page.locator(".feeds").textContent();
    await shows(() => legend(page, "default"), "1 used 7 free 0 stranded 0 offline");
    await shows(state, /Live/);

    master.fault = FAULTS.expired;
    await shows(state, /Stale.*token.*The numbers are from/);
    await page.reload();
    await shows(state, /Stale.*token/);
    await shows(() => legend(page, "default"), "1 used 7 free 0 stranded 0 offline");
    for (const route of ["site.json", "agents.json", "snapshot.json", "config.yaml"]) {
      const response = await fetch(`${server.url}/${route}`);
      assert.ok(response.ok && !JSON.stringify([...response.headers, await response.text()]).includes(TOKEN), route);
    }

    [master.fault, master.agents] = [undefined, [agent("a", 4, 4)]];
    await shows(() => legend(page, "default"), "4 used 0 free 0 stranded 0 offline");
    await shows(state, /Live/);
    await page.getByRole("link", { name: "default", exact: true }).click();
    await page.getByText("task-on-a").waitFor();
    assert.deepEqual(await violations(page), []);
  });
});
