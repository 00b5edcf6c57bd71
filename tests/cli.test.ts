// The binary, on files.
import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { init, Site } from "slotwise";
import { serve } from "./support/browser.js";
import { rendered, withoutHelm } from "./support/chart.js";
import { CLI, CLUSTER, CONFIG, dump, experiment, type Json, node, owned, pod, start } from "./support/common.js";
import { asked, MockApi, quota } from "./support/mock-api.js";

const SITE = ["--config", "examples/site/master.yaml", "--cluster", "examples/site/cluster.json"];
const directory = mkdtempSync(join(tmpdir(), "slotwise-"));
after(() => rmSync(directory, { recursive: true }));

const run = (args: string[], input?: string) =>
  spawnSync(CLI, args, { input, encoding: "utf8", env: { KUBECONFIG: join(directory, "none") } });

/** Undoes the wrapping of sentences. */
const unwrapped = (text: string): string => text.replace(/\s+/g, " ");

function saved(name: string, content: string | Buffer): string {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

test("pools prints a table", () => {
  const { status, stdout } = run(["pools", ...SITE]);
  assert.equal(status, 0);
  assert.match(stdout, /^POOL +NODES +TOTAL +USED +FREE .*\na100 +2 +16 +14 +2 +0 +0 /);
});

test("JSON output is the package's own objects", async () => {
  await init();
  const [site, task, edited] = [new Site(), experiment("slots_per_trial: 4"), CONFIG.replace("[t4]", "[l4]")];
  site.loadConfig(CONFIG);
  site.loadCluster(CLUSTER);
  const cases: [string[], unknown][] = [
    [["pools"], site.pools()],
    [["check", "-"], site.check(task)],
    [["explain", "pool", "a100", "--group-by", "zone"], site.explainPool("a100", { groupBy: "zone" })],
    [["explain", "node", "t-2"], site.explainNode("t-2")],
    [["explain", "overlap"], site.overlap()],
    [["explain", "waste"], site.waste()],
    [["explain", "attention"], site.attention()],
    [["explain", "pod", "team/big"], site.explainPod("team", "big")],
    [["pending"], site.pending()],
    [["teams"], site.teams()],
    [["plan", "--drain", "a-2"], site.plan({ drain: ["a-2"] })],
    [["diff", SITE[1], saved("edited.yaml", edited)], site.diff(edited)],
  ];
  for (const [args, expected] of cases)
    assert.deepEqual(JSON.parse(run([...args, ...SITE, "--output", "json"], task).stdout), expected, String(args));
});

test("explain drift withholds the config's private values, in both formats", () => {
  const spec = { spec: { containers: [{ name: "determined-container", env: [{ name: "KEY", value: "made-up-env" }] }] } };
  const secrets = `db: {password: made-up-db}\ntask_container_defaults:\n  # made-up-comment\n  cpu_pod_spec: ${JSON.stringify(spec)}\n`;
  const drift = (...flags: string[]): string =>
    run(["explain", "drift", "--config", saved("private.yaml", CONFIG + secrets), ...SITE.slice(2), ...flags]).stdout;
  for (const output of [drift(), drift("--output", "json")]) {
    assert.doesNotMatch(output, /made-up/);
    assert.match(output, /value: withheld/);
    assert.match(output, /preferredDuringSchedulingIgnoredDuringExecution/);
  }
  assert.equal(JSON.parse(drift("--output", "json")).patch.config, null);
});

test("a dump alone has pools, and a plan with an unknown node is refused", () => {
  assert.match(run(["pools", ...SITE.slice(2)]).stdout, /inferred/i);
  const { status, stdout, stderr } = run(["plan", "--drain", "a-9", ...SITE]);
  assert.deepEqual([status, stdout, /a-9/.test(stderr)], [2, "", true]);
});

const part = (machine: string, job: string): string => dump(node(machine, 4), pod(job, machine, { "nvidia.com/gpu": 1 }));

test("every command says when its dumps are cut short, unreadable in part, or of several clusters", () => {
  const whole = JSON.parse(part("a", "one"));
  const page = saved("page.json", JSON.stringify({ ...whole, metadata: { continue: "more" } }));
  const odd = saved(
    "odd.json",
    dump(node("b", 4), pod("two", "b", {}), { kind: "Pod", metadata: { name: "odd" }, spec: { nodeName: [] } }),
  );
  const [config, task] = ["examples/site/master.yaml", saved("task.json", JSON.stringify(pod("task", "", {})))];
  for (const command of [
    ["pools"],
    ["pending"],
    ["teams"],
    ["plan", "--drain", "a"],
    ["explain", "node", "a"],
    ["diff", config, config],
    ["check", task],
    ["snapshot"],
  ]) {
    const { stderr } = run([...command, "--cluster", page, "--cluster", odd]);
    assert.match(unwrapped(stderr), /one page of a longer list.*odd. is left out.*counts them as one cluster/s, command[0]);
  }
});

test("dumps of one cluster's namespaces, or of two managers, bring no warning", () => {
  const [one, same, other] = [
    saved("one.json", part("a", "one")),
    saved("same.json", part("a", "two")),
    saved("other.json", part("b", "two")),
  ];
  for (const files of [
    [one, same],
    [`east=${one}`, `west=${other}`],
  ]) {
    const { status, stderr } = run(["teams", ...files.flatMap((file) => ["--cluster", file])]);
    assert.deepEqual([status, stderr], [0, ""]);
  }
});

test("diff shows each pool before and after", () => {
  const { stdout } = run(["diff", SITE[1], saved("edited.yaml", CONFIG.replace("[t4]", "[l4]")), ...SITE.slice(2)]);
  assert.match(stdout, /a100 +same .*\nt4 +changed +1 -> 0 +4 -> 0 +4 -> 0 +t-1/);
});

test("the exit status tells a bad file from a job that could not be done", () => {
  const verdicts = ["slots_per_trial: 2", "slots_per_trial: 8", "slots_per_trial: 32", "slots_per_trial: x"].map((resources) => {
    const { status, stdout } = run(["check", "-", ...SITE], experiment(resources));
    const { verdict, summary } = JSON.parse(run(["check", "-", ...SITE, "-o", "json"], experiment(resources)).stdout);
    assert.ok(unwrapped(stdout).startsWith(`<stdin>: ${summary}`), stdout);
    return `${verdict} ${status}`;
  });
  assert.deepEqual(verdicts, ["fits 0", "waits 0", "never 1", "invalid 1"]);
  const failures: [string[], RegExp][] = [
    [["check", "absent.yaml"], /cannot read absent.yaml/],
    [["pools"], /--config/],
    [["pools", ...SITE.slice(0, 3), saved("cut.json", CLUSTER.slice(0, 900))], /cut off|ends early/],
    [["pools", ...SITE.slice(0, 3), `other=${SITE[3]}`], /other/],
    [["pools", ...SITE.slice(0, 2), "--context", "absent"], /context `absent`/],
    [["pools", "--config", saved("broken.yaml", "a: [")], /cannot read the config/],
    [["explain", "pool", "absent", ...SITE], /absent/],
  ];
  for (const [args, said] of failures) {
    const { status, stderr } = run(args);
    assert.equal(status, 2, String(args));
    assert.match(unwrapped(stderr), said);
  }
});

test("a verdict lists the pods that block it and its assumptions, and a pool shows its quota", () => {
  const held = pod("held", "t-1", { "nvidia.com/gpu": 3 });
  const site = [...SITE, "--cluster", saved("quota.json", JSON.stringify({ kind: "List", items: [held, quota(4, 3)] }))];
  assert.match(run(["pools", ...site]).stdout, /\n\na100: .*\b1\b.*quota/is);
  const waiting = run(["check", "-", ...site], experiment("slots_per_trial: 2"));
  assert.match(waiting.stdout, /^<stdin>: .*quota.*\n {2}Starts after: default\/held on t-1\n/is);
  assert.equal(waiting.status, 0);

  const other = pod("other", "", { cpu: 1 });
  other.spec.schedulerName = "volcano";
  const file = saved("other.json", JSON.stringify(other));
  const { stdout } = run(["check", file, file, ...SITE]);
  assert.match(stdout, /^Verdicts for 2 files: 2 fits\.\n/);
  assert.match(stdout, /\ninfo\[not-modelled\]: Assumes: .*volcano/);
  assert.equal(stdout.match(/^note: /gm)?.length, 1);
});

test("--verbose adds the notes that need no action, and changes no other format", () => {
  const lab = ["--cluster", "examples/site/lab.json"];
  const output = (...args: string[]): string => {
    const { stdout, stderr } = run(args);
    return stdout + stderr;
  };
  const check = ["check", "examples/site/job.yaml", ...lab];
  for (const [args, note] of [
    [["pools", ...lab], /info\[no-config\]/],
    [check, /info\[added-by-cluster\]/],
    [check, /^note: /m],
  ] as const) {
    assert.doesNotMatch(output(...args), note);
    assert.match(output(...args, "--verbose"), note);
  }
  for (const format of ["json", "sarif", "junit", "github"])
    assert.equal(output(...check, "-o", format), output(...check, "-o", format, "--verbose"));
  assert.match(output(...check, "-o", "json"), /added-by-cluster/);
});

test("a note that may bear on the verdict shows without --verbose", () => {
  const job = readFileSync("examples/site/job.yaml", "utf8");
  const check = (text: string): string => run(["check", "-", "--cluster", "examples/site/lab.json"], text).stdout;
  assert.match(check(job.replace("H100", "H200")), /info\[added-by-cluster\]/);
  assert.match(check(job.replace("restartPolicy", "schedulerName: volcano\n      restartPolicy")), /info\[not-modelled\]: Assumes: /);
  // This dump has no ResourceQuotas, so a quota could still stop the task.
  assert.match(run(["check", "-", ...SITE], experiment("slots_per_trial: 1")).stdout, /^note: /m);
  assert.match(run(["check", "-"], experiment("slots_per_trial: 1")).stdout, /info\[no-config\]/);
});

test("every command fits 100 columns with long names, and breaks none of them", () => {
  const long = (start: string, length: number): string => `${start}-${"very-long-".repeat(9)}`.slice(0, length - 1).concat("x");
  const [pool, model, namespace] = [long("pool", 50), long("model", 60), long("team", 30)];
  const [first, second, cordoned] = ["first", "second", "cordoned"].map((name) => long(name, 63));
  const [holder, waiter, drifter] = ["holder", "waiter", "drifter"].map((name) => long(name, 60));
  const nodes = [first, second, cordoned].map((name) => node(name, 8, { "nvidia.com/gpu.product": model, zone: model }));
  nodes[2].spec.unschedulable = true;
  const pods = [owned(holder, first, 6), owned("small", second, 1), owned(waiter, "", 8), pod(drifter, second, { cpu: 1 })];
  for (const each of pods) each.metadata.namespace = namespace;
  const cluster = ["--cluster", saved("long.json", dump(...nodes, ...pods))];
  const config = (...names: string[]): string =>
    `resource_manager: {type: kubernetes, max_slots_per_pod: 8}\nresource_pools:\n${names.map((name) => `  - pool_name: ${name}\n`).join("")}`;
  const [before, after] = [saved("long.yaml", config(pool, "default")), saved("longer.yaml", config("default", `${pool}2`))];
  const site = [...cluster, "--config", before];
  const task = saved("long-task.json", JSON.stringify(pod(waiter, "", { "nvidia.com/gpu": 8 })));
  const cases: [string[], string[]][] = [
    [["pools", ...cluster], [model]],
    [
      ["pools", ...site],
      [pool, model],
    ],
    [
      ["pending", ...site],
      [`${namespace}/${waiter}`, pool],
    ],
    [["teams", ...site], [namespace]],
    [
      ["plan", "--drain", first, "--add", `1:${second}`, ...site],
      [`${namespace}/${holder}`, first, pool],
    ],
    [
      ["diff", before, after, ...cluster],
      [pool, first, second],
    ],
    [["check", task, "--moves", ...site], [`${namespace}/small`]],
    [
      ["explain", "pool", pool, "--group-by", "zone", ...site],
      [pool, model, first, holder, waiter, namespace],
    ],
    [
      ["explain", "node", first, ...site],
      [pool, holder, namespace],
    ],
    [["explain", "pod", `${namespace}/${waiter}`, ...site], [second]],
    [["explain", "attention", ...site], []],
    [["explain", "overlap", ...site], [pool]],
    [["explain", "waste", ...site], [cordoned]],
    [
      ["explain", "drift", ...site],
      [drifter, second],
    ],
    [["check", "--help"], []],
  ];
  for (const [args, names] of cases) {
    const { status, stdout, stderr } = run([...args, "--verbose"]);
    assert.equal(status, 0, stderr);
    // The command that makes a dump stays on one line, so that it can be pasted.
    const lines = (stdout + stderr).split("\n").filter((line) => !/^ *`kubectl .*`\.$/.test(line));
    assert.deepEqual(
      lines.filter((line) => line.length > 100),
      [],
      String(args),
    );
    for (const name of names) assert.ok(stdout.includes(name), `${name} is not in:\n${stdout}`);
  }
});

test("the MANAGER column shows only with several clusters", () => {
  const file = saved("cordoned.json", dump({ ...node("a", 4), spec: { unschedulable: true } }, pod("one", "a", { cpu: 1 })));
  assert.match(run(["explain", "attention", "--cluster", file]).stdout, /^GPUS +FINDING /);
  assert.match(run(["explain", "attention", "--cluster", `east=${file}`, "--cluster", `west=${file}`]).stdout, /^GPUS +MANAGER /);
});

test("the chart's role allows exactly what --context asks for, and a kind that fails is only named", {
  skip: withoutHelm,
}, async (context) => {
  const api = Object.assign(new MockApi(), { objects: JSON.parse(CLUSTER).items });
  api.interfere = (response, url) => asked(url) === "limitranges" && response.writeHead(500).end();
  const server = await serve(directory, (_, response, url) => api.answer(response, url));
  context.after(() => server.close());
  const kubeconfig = {
    contexts: [{ name: "mock", context: { cluster: "mock", user: "mock" } }],
    clusters: [{ name: "mock", cluster: { server: server.url } }],
    users: [{ name: "mock", user: {} }],
  };
  const env = { KUBECONFIG: saved("kubeconfig", JSON.stringify(kubeconfig)) };
  const { stdout, stderr } = await promisify(execFile)(CLI, ["pools", ...SITE.slice(0, 2), "--context", "mock"], { env });
  assert.match(stdout, /\na100 +2 +16 +14 +2 /);
  assert.match(unwrapped(stderr), /^slotwise: mock: .*failed to list: limitranges\./);
  assert.doesNotMatch(stderr, /nodepools/);
  assert.equal(stderr.match(/limitranges/g)?.length, 1);

  // Only a snapshot, `why` and `serve` read the controllers of pods.
  await promisify(execFile)(CLI, ["snapshot", ...SITE.slice(0, 2), "--context", "mock"], { env });

  // Every signed-in user may read `/version`.
  const lists = api.log.filter(({ url }) => url.pathname !== "/version");
  const requested = lists.map(({ url }) => {
    const group = /^\/apis\/([^/]+)/.exec(url.pathname)?.[1] ?? "";
    return `${group}/${asked(url)}/${url.searchParams.get("fieldSelector")?.replace("metadata.name=", "") ?? ""}`;
  });
  // Without sign-in, the role has no rules for reviews.
  const allowed = rendered({ auth: "none", networkPolicy: { from: [{ podSelector: {} }] } })
    .flatMap((object) => object.rules ?? [])
    .filter((rule) => rule.resources)
    .flatMap(({ apiGroups, resources, resourceNames = [], verbs }: Json) => {
      assert.deepEqual(verbs, ["list", "watch"]);
      return resources.map((resource: string) => `${apiGroups}/${resource}/${resourceNames}`);
    });
  assert.deepEqual(allowed.sort(), Array.from(new Set(requested)).sort());
});

test("check underlines the source, and --fix keeps all the rest", () => {
  const text = `\uFEFF# Résumé\r\n${experiment("slots_per_trail: 2").replaceAll("\n", " # note\r\n")}`;
  const file = saved("task.yaml", text);
  assert.match(run(["check", file]).stdout, /task.yaml:3:13[\s\S]*slots_per_trail: 2\}.*\n.*\| {13}\^{15}\n/);
  const fixed = text.replace("trail", "trial");
  assert.equal(run(["check", "--fix", "-"], text).stdout, fixed);
  assert.equal(run(["check", "--fix", file, ...SITE]).status, 0);
  assert.equal(readFileSync(file, "utf8"), fixed);
});

test("files as PowerShell redirects them give the same result", () => {
  const [config, cluster] = [CONFIG, CLUSTER].map((text, at) =>
    saved(`wide-${at}`, Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le")),
  );
  assert.equal(run(["pools", "--config", config, "--cluster", cluster]).stdout, run(["pools", ...SITE]).stdout);
});

test("no escape sequence or secret from a file reaches the terminal", () => {
  const config = saved("odd.yaml", `${CONFIG}  - pool_name: "a\\e[2J\\x9bb"\n    descriptoin: x\n`);
  const task = `${experiment("")}checkpoint_storage: {type: s3, bucket: b, secret_key: made-up-7f3a, bukket: "\\e[2J"}\n`;
  const outputs = [run(["pools", "--config", config]), run(["pools", "--config", config, "-o", "json"]), run(["check", "-"], task)];
  const said = outputs.map(({ stdout, stderr }) => stdout + stderr).join();
  assert.match(said, /\[2J.*bukket/s);
  for (const unwanted of ["\x1b", "\x9b", "made-up-7f3a"]) assert.ok(!said.includes(unwanted), unwanted);
});

test("check prints none of the config's secrets, and keeps the task's own values", () => {
  const site = ["--config", "tests/fixtures/inputs/sharing/master.yaml", ...SITE.slice(2)];
  for (const output of ["json", "table", "sarif", "junit"]) {
    const { stdout, stderr } = run(["check", "tests/fixtures/inputs/sharing/remount.yaml", ...site, "-o", output]);
    assert.doesNotMatch(stdout + stderr, /SECRET/);
    if (output === "json") assert.match(stdout, /"image": "withheld".*"claimName": "mine"/s);
  }
});

test("serve answers only reads, from its own host and origin or an allowed one", async (context) => {
  const served = await start(CLI, [
    "serve",
    "--port",
    "0",
    ...SITE,
    "--allow-host",
    "slots.example.com",
    "--allow-origin",
    "https://console.example.com",
  ]);
  context.after(() => served.stop());
  const status = (path: string, headers = {}, method = "GET"): Promise<unknown> =>
    new Promise((resolve, reject) =>
      request(served.url + path, { method, headers, agent: false }, (response) => resolve(response.resume().statusCode))
        .on("error", reject)
        .end(),
    );
  const allowed = [{}, { origin: served.url }, { host: "slots.example.com" }, { origin: "https://console.example.com" }];
  const refused = [
    { host: "other.example.com" },
    { host: "localhost.example.com" },
    { origin: "https://other.example.com" },
    { origin: "null" },
  ];
  for (const path of ["/", "/site.json", "/config.yaml", "/snapshot.json"]) {
    assert.deepEqual(
      await Promise.all([...allowed, ...refused].map((headers) => status(path, headers))),
      [200, 200, 200, 200, 403, 403, 403, 403],
    );
  }
  assert.deepEqual(
    await Promise.all([status("/site.json", {}, "POST"), status("/Cargo.toml"), status("/healthz", refused[0])]),
    [405, 404, 200],
  );
});
