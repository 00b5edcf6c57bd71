// The routes under /api/v1, and `--server`, without sign-in. `kubernetes/team.test.ts` has the sign-in.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { dirname } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { onPath } from "./support/browser.js";
import { experiment, type Json, node, pod, until } from "./support/common.js";
import { run } from "./support/run.js";
import { kubeconfig, mockCluster, saved, startServe } from "./support/served.js";

const site = (config: string, cluster: string): string[] => [
  "--config",
  `examples/site/${config}`,
  "--cluster",
  `examples/site/${cluster}`,
];
const LAB = site("master.yaml", "cluster.json");
const UPGRADE = ["--cluster", "examples/site/upgrade.yaml"];
const TASK = experiment("slots_per_trial: 8");

const json = async (url: string, init?: RequestInit): Promise<Json> => (await fetch(url, init)).json();

test("each route gives the objects that its command prints", async (context) => {
  const { url } = await startServe(context, UPGRADE);
  for (const route of ["pools", "summary", "queues", "pending", "teams"]) {
    assert.deepEqual(await json(`${url}/api/v1/${route}`), JSON.parse((await run([route, ...UPGRADE, "-o", "json"])).stdout), route);
  }
  const why = await json(`${url}/api/v1/why?namespace=llm`);
  assert.ok(why.length > 0);
  assert.deepEqual(why, JSON.parse((await run(["why", "-n", "llm", ...UPGRADE, "-o", "json"])).stdout));
});

test("the dashboard's files come with brotli only to a client that accepts it", async (context) => {
  const { url } = await startServe(context, UPGRADE);
  for (const [accepted, encoding] of [
    ["gzip, deflate, br", "br"],
    ["gzip", "gzip"],
    ["identity", null],
  ]) {
    const response = await fetch(`${url}/policy.wasm`, { headers: { "accept-encoding": String(accepted) } });
    assert.deepEqual([response.headers.get("content-encoding"), response.headers.get("content-type")], [encoding, "application/wasm"]);
    assert.ok(readFileSync("dist/policy.wasm").equals(Buffer.from(await response.arrayBuffer())));
  }
});

test("--server names the cause of a wrong address, and of files that are too large", async (context) => {
  const { url } = await startServe(context, UPGRADE);
  assert.match((await run(["pools", "--server", `${url}/slotwise`])).stderr, /\/slotwise answered 405/);
  const large = saved("large.yaml", `${TASK}\n# ${"x".repeat(9 << 20)}`);
  assert.match((await run(["check", large, "--server", url])).stderr, /larger than 8 MiB together/);
  assert.equal((await fetch(`${url}/api/v1/why?name=job/train`)).status, 400);
  assert.equal((await fetch(`${url}/api/v1/teams?manager=typo`)).status, 400);
});

test("--server prints what a local run prints, and ends with the same status", async (context) => {
  const [task, misspelt] = [saved("task.yaml", TASK), saved("misspelt.yaml", experiment("slots_per_trail: 2"))];
  const cases: [string[], string[]][] = [
    [LAB, ["pools", `check ${task}`, `check ${task} -o sarif`, `check ${misspelt} --diff`, "explain pool a100", "explain overlap"]],
    [
      UPGRADE,
      ["why -A", "pending", "teams", "summary", "explain pod llm/finetune", "explain node gpu-1", "plan --drain gpu-4", "plan --rolling"],
    ],
  ];
  for (const [files, commands] of cases) {
    const { url } = await startServe(context, files);
    for (const command of commands.map((each) => each.split(" "))) {
      const [local, remote] = [await run([...command, ...files]), await run(command, { SLOTWISE_SERVER: url })];
      assert.notEqual(local.stdout, "", local.stderr);
      assert.deepEqual([remote.status, remote.stdout], [local.status, local.stdout], `${command.join(" ")}: ${remote.stderr}`);
    }
  }
});

test("no token leaves over plain HTTP, and no port beyond loopback opens without --auth", async () => {
  // The name is refused before it is looked up, and the address before it is bound.
  const sent = await run(["pools", "--server", "http://slotwise.invalid"], { SLOTWISE_TOKEN: "made-up" });
  assert.deepEqual([sent.status, /no token over plain\s+HTTP/.test(sent.stderr)], [2, true]);
  const opened = await run(["serve", "--bind", "192.0.2.1", ...LAB]);
  assert.deepEqual([opened.status, /--auth\s+kubernetes/.test(opened.stderr)], [2, true]);
});

test("a check takes its options from the query, and bad input is refused by its cause", async (context) => {
  const { url } = await startServe(context, LAB);
  const post = (path: string, body: string): Promise<Json> => json(`${url}/api/v1/${path}`, { method: "POST", body });
  assert.equal((await post("check?kind=experiment", TASK)).verdict, "waits");
  assert.equal((await post("check?kind=poem", TASK)).code, 400);
  assert.equal(
    (await post("ask", JSON.stringify({ loadConfig: { text: "" } }))).message,
    "The server answers only questions, and loads nothing.",
  );
  assert.equal((await json(`${url}/api/v1/pools`)).pools.length, 3);
  // The length alone is enough for a refusal, so the body is never sent.
  const status = await new Promise((resolve) => {
    const headers = { "content-length": 9 << 20 };
    const posting = request(`${url}/api/v1/check`, { method: "POST", headers }, (response) => resolve(response.destroy().statusCode));
    posting.on("error", resolve).flushHeaders();
  });
  assert.equal(status, 413);
});

test("a check that takes too long gets a 503, and the shared answers go on", async (context) => {
  const { url } = await startServe(context, [...LAB, "--check-timeout", "1ms"]);
  const body = Array.from({ length: 900 }, (_, index) => JSON.stringify(pod(`p-${index}`, "", { cpu: index + 1 }))).join("\n---\n");
  const refusal = await json(`${url}/api/v1/check`, { method: "POST", body });
  assert.deepEqual([refusal.code, refusal.reason], [503, "SlotwiseTookTooLong"]);
  assert.equal((await json(`${url}/api/v1/pools`)).pools.length, 3);
});

test("answers follow the cluster, and there are none while it cannot be read", async (context) => {
  const { api, server } = await mockCluster(context);
  const args = ["--config", "examples/site/hub-values.yaml", "--live"];
  const { url } = await startServe(context, args, { KUBECONFIG: kubeconfig({ a: { server } }) });
  const total = async (): Promise<number> => (await json(`${url}/api/v1/summary`)).gpus.total;
  const before = await total();
  await until(() => assert.ok(api.isWatched("nodes")));
  api.emit("ADDED", node("added", 3));
  await until(async () => assert.equal(await total(), before + 3));

  const available = await json(`${url}/api/v1/availability`);
  assert.deepEqual(
    available.profiles.map(({ slug }: Json) => slug),
    ["cpu-only", "gpu"],
  );
  const names = api.objects.filter(({ kind }) => kind === "Node" || kind === "Pod").map(({ metadata }) => metadata.name);
  assert.deepEqual(
    names.filter((name) => JSON.stringify(available).includes(name)),
    [],
  );

  api.interfere = (response) => response.writeHead(500).end();
  for (const watch of api.watches.keys()) watch.destroy();
  await until(async () => assert.equal((await json(`${url}/api/v1/pools`)).code, 503));
  const { profiles, pools, source } = await json(`${url}/api/v1/availability`);
  assert.deepEqual([profiles, pools, source.state], [[], [], "stale"]);
});

const skip = !onPath("schemathesis") && !process.env.CI && "NOT RUN: schemathesis must be on PATH";

test("schemathesis finds no answer that the OpenAPI description does not allow", { skip }, async (context) => {
  const { url } = await startServe(context, [...UPGRADE, "--config", "examples/site/hub-values.yaml"]);
  const checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
  const args = ["run", `${url}/api/v1/openapi.json`, "--url", url, "--checks", checks, "--seed", "1", "--max-examples", "25", "--no-color"];
  const ran = promisify(execFile)("schemathesis", args, { cwd: dirname(saved("schemathesis.toml", "")) });
  const { stdout } = await ran.catch((error) => assert.fail(error.stdout + error.stderr));
  assert.match(stdout, /\d+ generated, \d+ passed/);
});
