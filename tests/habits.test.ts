// kubectl's flags and defaults, and what `why` asks of an API server.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import { parse } from "yaml";
import { CLI, dump, type Json, NO_KUBECONFIG, node, pod } from "./support/common.js";
import { type MockApi, quota } from "./support/mock-api.js";
import { kubeconfig, linkAsPlugin, mockCluster, saved } from "./support/served.js";

const PLUGIN = linkAsPlugin();

function inVision(name: string, nodeName: string, gpus: number, status: object): Json {
  const metadata = { name, namespace: "vision", labels: { app: name } };
  return { ...pod(name, nodeName, { "nvidia.com/gpu": gpus }), metadata, status };
}

const OBJECTS: Json[] = [
  ...["a", "b", "c"].map((name) => node(name, 4)),
  { ...quota(1), metadata: { name: "gpus", namespace: "small" } },
  inVision("runs", "a", 1, { phase: "Running", conditions: [{ type: "Ready", status: "True" }] }),
  inVision("stuck", "b", 1, {
    phase: "Pending",
    containerStatuses: [{ name: "main", state: { waiting: { reason: "ImagePullBackOff" } } }],
  }),
  inVision("large", "", 8, { phase: "Pending" }),
];
const DUMP = saved("habits.json", dump(...OBJECTS));
const MANIFEST = saved("pod.json", JSON.stringify({ ...pod("new", "", { "nvidia.com/gpu": 2 }), metadata: { name: "new" } }));

function run(args: string[], KUBECONFIG = NO_KUBECONFIG, program = CLI): Promise<{ status: unknown; stdout: string; stderr: string }> {
  return new Promise((resolve) =>
    execFile(program, args, { env: { KUBECONFIG } }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr: stderr.replace(/\s+/g, " ") }),
    ),
  );
}

async function cluster(context: TestContext, namespace: string): Promise<{ api: MockApi; file: string }> {
  const { api, server } = await mockCluster(context);
  api.objects = OBJECTS;
  const config = JSON.parse(readFileSync(kubeconfig({ a: { server } }), "utf8"));
  config.contexts[0].context.namespace = namespace;
  return { api, file: saved(crypto.randomUUID(), JSON.stringify(config)) };
}

test("`why` reads only the namespace and the pod's node, unless the workload waits", async (context) => {
  const { api, file } = await cluster(context, "vision");
  const outside = (): string[] => api.log.map(({ url }) => url.pathname).filter((path) => !path.includes("/namespaces/vision/"));
  for (const [name, state, status, nodeName] of [
    ["runs", "running", 0, "a"],
    ["stuck", "stuck", 1, "b"],
  ] as const) {
    api.log.length = 0;
    const answer = await run(["why", name, "-o", "json"], file);
    assert.deepEqual([answer.status, JSON.parse(answer.stdout)[0].state, outside()], [status, state, [`/api/v1/nodes/${nodeName}`]]);
  }
  const events = api.log.find(({ url }) => url.pathname.endsWith("/events"));
  assert.equal(events?.url.searchParams.get("fieldSelector"), "type=Warning");
  assert.match((await run(["why", "pod", "large"], file)).stdout, /8 GPUs/);
  assert.ok(outside().includes("/api/v1/pods"));
  assert.ok(!outside().includes("/api/v1/events"));
});

test("`why` counts the GPUs that a running pod holds through a ResourceClaim", async (context) => {
  const { api, file } = await cluster(context, "vision");
  const [apiVersion, driver] = ["resource.k8s.io/v1", "gpu.nvidia.com"];
  const holder = inVision("holder", "a", 0, { phase: "Running" });
  holder.spec.resourceClaims = [{ name: "gpu", resourceClaimName: "gpu" }];
  const devices = [{ name: "gpu-0", attributes: { type: { string: "gpu" } } }];
  const spec = { driver, nodeName: "a", pool: { name: "a", generation: 1, resourceSliceCount: 1 }, devices };
  const status = {
    allocation: { devices: { results: [{ request: "gpu", driver, pool: "a", device: "gpu-0" }] } },
    reservedFor: [{ resource: "pods", name: "holder", uid: "holder" }],
  };
  api.objects = [
    node("a", 0),
    holder,
    { apiVersion, kind: "ResourceSlice", metadata: { name: "a" }, spec },
    { apiVersion, kind: "ResourceClaim", metadata: { name: "gpu", namespace: "vision" }, spec: {}, status },
  ];
  assert.equal(JSON.parse((await run(["why", "holder", "-o", "json"], file)).stdout)[0].gpus, 1);
});

test("`why` gives no verdict from all the nodes and only one namespace's pods", async (context) => {
  const { api, file } = await cluster(context, "vision");
  api.objects = [...OBJECTS, inVision("small", "", 1, { phase: "Pending" })];
  api.interfere = (response, url) => url.pathname === "/api/v1/pods" && response.writeHead(403).end("{}");
  const { status, stdout, stderr } = await run(["why", "small", "-o", "json"], file);
  const [{ state, isPartial, verdict }] = JSON.parse(stdout);
  assert.deepEqual([status, state, isPartial], [1, "pending", true]);
  assert.notEqual(verdict, "fits");
  assert.match(stderr, /ask an admin/);
});

test("`why` selects by namespace and label, and refuses a wrong name or selector", async () => {
  const why = (...args: string[]) => run(["why", ...args, "--cluster", DUMP]);
  const names = async (...args: string[]): Promise<string[]> => parse((await why(...args, "-o", "yaml")).stdout).map((it: Json) => it.name);
  assert.deepEqual(await names(), ["stuck", "large"]);
  assert.deepEqual(await names("-n", "other"), []);
  assert.deepEqual(await names("pods", "-n", "vision"), ["stuck", "large"]);
  assert.deepEqual(await names("jobs"), []);
  assert.deepEqual(await names("-n", "other", "-A", "-l", "app in (large,runs)"), ["large"]);
  assert.equal((await why("-l", "app=runs")).status, 0);
  for (const format of ["table", "wide"]) {
    const { status, stdout } = await why("-o", format);
    assert.deepEqual([status, stdout.split("\n")[0]], [1, "2 of 3 workloads are not running."]);
    assert.ok(stdout.split("\n").every((line) => line.length <= 100));
  }
  for (const [args, message] of [
    [["pod/stuk"], /Did you mean `pod\/stuck -n vision`/],
    [["vision/stuck"], /Give the namespace with `-n`: `pod\/stuck -n vision`/],
    [["-l", "app in ("], /selector/],
    [["-n", "Vision"], /lowercase/],
  ] as const) {
    const { status, stdout, stderr } = await why(...args);
    assert.deepEqual([status, stdout], [2, ""]);
    assert.match(stderr, message);
  }
});

test("`why` says each thing once, and names an absent kind only if it was asked for", async () => {
  const why = (...args: string[]) => run(["why", ...args, "--cluster", "tests/fixtures/why/forty.json"]);
  assert.equal((await why("big-finetune")).stdout.match(/offers\s+none/g)?.length, 1);
  assert.equal((await why("-A")).stderr, "");
  assert.match((await why("sts/absent")).stderr, /the dump has no statefulsets/);
});

test("`check` contacts nothing by itself, and takes the namespace from -n, else from the context", async (context) => {
  const { api, file } = await cluster(context, "small");
  const verdict = async (args: string[], config: string, program = CLI): Promise<string> =>
    JSON.parse((await run(["check", MANIFEST, "-o", "json", ...args], config, program)).stdout).verdict;
  assert.deepEqual([await verdict([], file), api.log.length], ["valid", 0]);
  assert.deepEqual([await verdict(["--cluster", DUMP], file, PLUGIN), api.log.length], ["fits", 0]);
  assert.equal(await verdict([], file, PLUGIN), "never");
  assert.equal(await verdict(["--kubeconfig", file], NO_KUBECONFIG), "never");
  assert.equal(await verdict(["--live", "-n", "default"], file), "fits");
});

test("a command that needs a cluster reads the current context, and YAML says what JSON says", async (context) => {
  const { api, file } = await cluster(context, "vision");
  for (const command of [["pools"], ["pending"], ["teams"], ["explain", "pod", "large"]]) {
    const [json, yaml] = [await run([...command, "-o", "json"], file), await run([...command, "-o", "yaml"], file)];
    assert.deepEqual(parse(yaml.stdout), JSON.parse(json.stdout));
    assert.match(json.stdout, command[0] === "pools" ? /"total": 12/ : /vision|8 GPUs/);
  }
  assert.ok(!api.log.some(({ url }) => /events/.test(url.pathname)));
  assert.equal((await run(["pending", "-n", "other", "-o", "json"], file)).stdout, "[]\n");
  const { status, stderr } = await run(["why"]);
  assert.deepEqual([status, /no cluster is loaded.*no kubeconfig file exists/.test(stderr)], [2, true]);
});
