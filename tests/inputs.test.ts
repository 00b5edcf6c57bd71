// The binary on what kubectl really writes, on snapshots with flags, and on files that other parsers read.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { init, Site } from "slotwise";
import { parse, stringify } from "yaml";
import { CLI, CLUSTER, CONFIG, dump, type Json, NO_KUBECONFIG, node, pod, until } from "./support/common.js";
import { asked } from "./support/mock-api.js";
import { kubeconfig, mockCluster, saved, startServe } from "./support/served.js";

const WITH_CONFIG = ["--config", "examples/site/master.yaml"];
const ITEMS: Json[] = JSON.parse(CLUSTER).items;
const FORBIDDEN = 'Error from server (Forbidden): resourcequotas is forbidden: User "x" cannot list resource "resourcequotas"';

function run(args: string[], env: object = {}): Promise<{ status: unknown; stdout: string; said: string }> {
  return new Promise((resolve) =>
    execFile(CLI, args, { env: { KUBECONFIG: NO_KUBECONFIG, ...env } }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, said: stderr.replace(/\s+/g, " ") }),
    ),
  );
}
const json = async (args: string[]): Promise<Json> => JSON.parse((await run([...args, "-o", "json"])).stdout);
const slotsIn = ({ pools }: Json): Json[] => pools.map((pool: Json) => pool.slots);
const slotsOf = async (cluster: string): Promise<Json[]> => slotsIn(await json(["pools", ...WITH_CONFIG, "--cluster", cluster]));
const SLOTS = await slotsOf("examples/site/cluster.json");

/** The files of `kubectl cluster-info dump`, in the order in which it prints them. Items have no kind. */
function clusterInfo(namespaces: string[], print: (list: object) => string, extension: string): [string, string][] {
  const list = (kind: string, items: Json[]): string =>
    print({ kind: `${kind}List`, apiVersion: "v1", items: items.map(({ kind, apiVersion, ...rest }) => rest) });
  const files: [string, string][] = [
    [
      `nodes.${extension}`,
      list(
        "Node",
        ITEMS.filter((each) => each.kind === "Node"),
      ),
    ],
  ];
  for (const namespace of namespaces) {
    const pods = ITEMS.filter((each) => each.kind === "Pod" && each.metadata.namespace === namespace);
    const log = `${JSON.stringify(node("from-a-log", 8, { model: "a100" }))}\nerror: from a log\n${"x".repeat(9000)}`;
    const of = `logs for container main of pod ${namespace}/a ====\n`;
    files.push(
      [`${namespace}/events.${extension}`, list("Event", [{ metadata: { name: "e" }, message: "Pulled", status: "odd" }])],
      [`${namespace}/replication-controllers.${extension}`, list("ReplicationController", [])],
      [`${namespace}/pods.${extension}`, list("Pod", pods)],
      [`${namespace}/a/logs.txt`, `==== START ${of}${log}==== END ${of}`],
    );
  }
  return files;
}

const ALL = [
  ...new Set(["kube-system", "default", "kube-public", "kube-node-lease", ...ITEMS.flatMap((each) => each.metadata.namespace ?? [])]),
];
const asJson = (list: object): string => `${JSON.stringify(list, null, 4)}\n`;
const asYaml = (list: object): string => `---\n${stringify(list, { sortMapEntries: true })}`;
const joined = (files: [string, string][]): string => files.map(([, text]) => text).join("");

test("the output of `kubectl cluster-info dump` loads, as one file or as a directory", async () => {
  for (const files of [clusterInfo(ALL, asJson, "json"), clusterInfo(ALL, asYaml, "yaml")]) {
    const file = saved(crypto.randomUUID(), joined(files));
    for (const [name, text] of files) {
      mkdirSync(dirname(join(`${file}.d`, name)), { recursive: true });
      writeFileSync(join(`${file}.d`, name), text);
    }
    for (const cluster of [file, `${file}.d`]) {
      const { stdout, said } = await run(["pools", ...WITH_CONFIG, "--cluster", cluster, "-o", "json"]);
      assert.deepEqual([said, slotsIn(JSON.parse(stdout))], ["", SLOTS]);
    }
    writeFileSync(join(`${file}.d`, "cut.json"), '{"items": [{');
    assert.match((await run(["pools", "--cluster", `${file}.d`])).said, /cut.json: This dump is cut off/);
  }
});

test("a `cluster-info dump` of two namespaces gets a warning, and one that ends inside a log is refused", async () => {
  const two = saved("two.txt", joined(clusterInfo(["kube-system", "default"], asJson, "json")));
  assert.match((await run(["pools", "--cluster", two])).said, /only 2 namespaces.*--all-namespaces/);
  const cut = await run(["pools", "--cluster", saved("cut.txt", joined(clusterInfo(ALL, asJson, "json")).slice(0, -100))]);
  assert.deepEqual([cut.status, /cut off/.test(cut.said)], [2, true]);
});

test("kubectl's errors are warnings, before, between or after the objects", async () => {
  await init();
  const [nodes, rest] = [true, false].map((isNode) => dump(...ITEMS.filter((each) => (each.kind === "Node") === isNode)));
  for (const text of [
    `${FORBIDDEN}\n${CLUSTER}`,
    `Warning: v1 is old\r\n\r\n${FORBIDDEN}\r\n${CLUSTER}`,
    `${nodes}\n${FORBIDDEN}\n${rest}`,
    `${CLUSTER}\n${FORBIDDEN}`,
    `${stringify(JSON.parse(CLUSTER))}${FORBIDDEN}\n`,
    `${FORBIDDEN}\n${joined(clusterInfo(ALL, asJson, "json"))}`,
  ]) {
    const { status, stdout, said } = await run(["pools", ...WITH_CONFIG, "--cluster", saved("noisy", text), "-o", "json"]);
    assert.deepEqual([status, slotsIn(JSON.parse(stdout))], [0, SLOTS]);
    assert.match(said, /warning\[kubectl-error\].*cannot list resource "resourcequotas"/);

    const site = new Site();
    site.loadConfig(CONFIG);
    assert.ok(site.loadCluster(text).some(({ code, message }) => code === "kubectl-error" && message.includes(FORBIDDEN)));
    assert.deepEqual(slotsIn(site.pools()), SLOTS);
  }
  assert.match((await run(["pools", "--cluster", saved("other", `${CLUSTER}\nsomething else`)])).said, /text after the end/);
  assert.match((await run(["pools", "--cluster", saved("only", FORBIDDEN)])).said, /Forbidden.*not a cluster dump/);
});

test("an empty list beside an error does not mean that there are no pods", async () => {
  const nodes = saved("nodes.json", dump(node("a-1", 8, { model: "a100" })));
  for (const [text, isKnown] of [
    [dump(), true],
    [`${dump()}\nError from server (Forbidden): pods is forbidden\n`, false],
  ] as const) {
    const { pools } = await json(["pools", "--cluster", saved("both", `${readFileSync(nodes, "utf8")}\n${text}`)]);
    assert.equal(pools[0].usageKnown, isKnown);
  }
});

test("a flag wins over a snapshot's setting, and the other settings stay", async () => {
  const settingsOf = async (...args: string[]): Promise<Json> => JSON.parse((await json(["snapshot", ...args])).snapshot.settings);
  const flags = ["--rules", "determined-0.38", "--prefer-cpu-nodes", "--extended-resource-toleration", "true"];
  const taken = await run(["snapshot", ...WITH_CONFIG, "--cluster", "examples/site/cluster.json", ...flags]);
  const snapshot = ["--cluster", saved("settings.json", taken.stdout)];
  const stored = await settingsOf(...snapshot);
  assert.equal(stored.rules, "determined-0.38");
  for (const [flags, changed] of [
    [["--extended-resource-toleration", "false"], { extendedResourceToleration: false }],
    [["--extended-resource-toleration", "default=false"], { extendedResourceToleration: { default: false } }],
    [["--rules", "consistent"], { rules: "consistent" }],
    [["--prefer-cpu-nodes=gpu"], { preferCpuNodes: { key: "gpu" } }],
  ] as const)
    assert.deepEqual(await settingsOf(...snapshot, ...flags), { ...stored, ...changed });

  const tainted = node("g", 8);
  tainted.spec.taints = [{ key: "nvidia.com/gpu", effect: "NoSchedule" }];
  const small = saved("tainted.json", (await run(["snapshot", "--cluster", saved("g.json", dump(tainted) + dump())])).stdout);
  const check = ["check", saved("pod.json", JSON.stringify(pod("p", "", { "nvidia.com/gpu": 1 }))), "--cluster", small];
  assert.equal((await json([...check, "--extended-resource-toleration", "true"])).verdict, "fits");
  assert.equal((await json([...check, "--extended-resource-toleration", "false"])).verdict, "never");
});

test("a file of KUBECONFIG that does not exist is passed over", async (context) => {
  const { server } = await mockCluster(context);
  const missing = `${saved("present", "")}-missing`;
  const KUBECONFIG = [missing, "", saved("empty", ""), kubeconfig({ a: { server } }), missing].join(delimiter);
  for (const flags of [["--live"], ["--context", "a"]])
    assert.deepEqual(slotsIn(JSON.parse((await run(["pools", ...WITH_CONFIG, ...flags, "-o", "json"], { KUBECONFIG })).stdout)), SLOTS);
  assert.match((await run(["pools", "--live"], { KUBECONFIG: missing })).said, /no kubeconfig file exists at \S+-missing/);
});

test("/snapshot.json has the live cluster, or fails", async (context) => {
  const { api, server } = await mockCluster(context);
  const env = { KUBECONFIG: kubeconfig({ a: { server } }) };
  const { url } = await startServe(context, ["--live", ...WITH_CONFIG], env);
  const fetched = async (): Promise<string> => saved("served.json", await (await fetch(`${url}/snapshot.json`)).text());
  await until(async () => assert.deepEqual(slotsIn(await json(["pools", "--cluster", await fetched()])), SLOTS));
  await until(() => assert.ok(api.isWatched("nodes")));
  api.emit("ADDED", node("added", 8, { model: "a100" }));
  await until(async () => assert.match(readFileSync(await fetched(), "utf8"), /"added"/));
  assert.deepEqual(((await (await fetch(`${url}/files.json`)).json()) as Json).items, []);

  api.interfere = (response, url) => asked(url) === "pods" && response.writeHead(500).end();
  api.closeWatches();
  await until(async () => assert.equal((await fetch(`${url}/snapshot.json`)).status, 503));
});

test("hashed volume handles give the same verdicts from a dump, a snapshot and serve", async (context) => {
  const size = { accessModes: ["ReadWriteMany"], storageClassName: "" };
  const volume = (name: string, volumeHandle: string): Json[] => [
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { ...size, capacity: { storage: "1Gi" }, csi: { driver: "d", volumeHandle } },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace: "default" },
      spec: { ...size, volumeName: name },
      status: { phase: "Bound" },
    },
  ];
  const mounting = (name: string, nodeName: string, claimName: string): Json => {
    const made = pod(name, nodeName, {});
    made.spec.volumes = [{ name: "disk", persistentVolumeClaim: { claimName } }];
    return made;
  };
  const { api, server } = await mockCluster(context);
  api.objects = [
    node("n", 0),
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "CSINode",
      metadata: { name: "n" },
      spec: { drivers: [{ name: "d", allocatable: { count: 1 } }] },
    },
    ...volume("attached", "handle-1"),
    ...volume("same", "handle-1"),
    ...volume("other", "handle-2"),
    mounting("holder", "n", "attached"),
  ];
  const file = saved("volumes.json", dump(...api.objects));
  const { url } = await startServe(context, ["--live"], { KUBECONFIG: kubeconfig({ a: { server } }) });
  const served = await until(async () => {
    const response = await fetch(`${url}/snapshot.json`);
    assert.ok(response.ok);
    return response.text();
  });
  const snapshot = (await run(["snapshot", "--cluster", file])).stdout;
  assert.doesNotMatch(snapshot + served, /handle-/);
  for (const cluster of [file, saved("volumes-snapshot.json", snapshot), saved("volumes-served.json", served)]) {
    const nodes = async (claim: string): Promise<string[]> =>
      (await json(["check", saved("mounts.json", JSON.stringify(mounting("new", "", claim))), "--cluster", cluster])).nodes;
    assert.deepEqual([await nodes("same"), await nodes("other")], [["n"], []]);
  }
});

test("`y` is a string in a hub's profiles, and a boolean for kubectl and Helm", async () => {
  const toleration = (value: string): string => `[{key: gpu, operator: Equal, value: ${value}}]`;
  const profiles = (value: string): string =>
    `profiles:\n- name: a\n  resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}\n  node_tolerations: ${toleration(value)}\n`;
  const inConfigMap = (text: string): string =>
    stringify({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "jupyter-singleuser-profiles" },
      data: { "jupyterhub-singleuser-profiles.yaml": text },
    });
  for (const [text, verdict] of [
    [profiles("y"), "valid"],
    [inConfigMap(profiles("N")), "valid"],
    [inConfigMap(profiles("yes")), "invalid"],
    ["singleuser: {nodeSelector: {gpu: y}}", "invalid"],
    [
      `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], tolerations: ${toleration("y")}}}`,
      "invalid",
    ],
  ])
    assert.equal((await json(["check", saved("booleans.yaml", text)])).verdict, verdict, text);
});

test("--fix keeps the tabs that belong to a block scalar's value", async () => {
  const start = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: q\ndata:\n";
  for (const data of [
    "\tMakefile: |\n\t\tall:\n\t\t\tcc -o x\n\t\t\n\t\tb:\tc\n\tnext: a\n",
    "  Makefile: | # c\n    all:\n    \tcc -o x\n\n    b:\tc\n  next: a\n",
  ]) {
    const file = saved("tabs.yaml", start + data);
    await run(["check", "--fix", file]);
    assert.deepEqual(parse(readFileSync(file, "utf8")).data, { Makefile: "all:\n\tcc -o x\n\nb:\tc\n", next: "a" });
  }
  for (const unclear of ["  Makefile: |\n    all:\n\t\t\tcc\n", "\tMakefile: |2\n\t\t\tall:\n"]) {
    const file = saved("tabs.yaml", start + unclear);
    await run(["check", "--fix", file]);
    assert.equal(readFileSync(file, "utf8"), start + unclear);
  }
});

test("SARIF says how columns count, and doubles braces", async () => {
  const { stdout } = await run(["check", saved("braces.yaml", "entrypoint: a\nresources:\n  slots: {{ .Values.slots }}\n"), "-o", "sarif"]);
  const [{ columnKind, results }] = JSON.parse(stdout).runs;
  assert.equal(columnKind, "utf16CodeUnits");
  assert.match(results[0].message.text, /^This `\{{4} \}{4}` template/);
});
