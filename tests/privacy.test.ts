// No command, format or route shows a planted secret.
//
// The commands, their flags and the formats come from the binary's help, and the routes from the server's own table. A new
// one is therefore run too. If it needs a value that this file has no sample for, the test fails and names it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { CLI, CONFIG, dump, experiment, type Json, until } from "./support/common.js";
import { MockMaster, TOKEN } from "./support/mock-master.js";
import { CHECKED, CONFIGS, ENCODED, OBJECTS, PLANTED, withMistakes } from "./support/planted.js";
import { run } from "./support/run.js";
import { kubeconfig, mockCluster, saved } from "./support/served.js";

interface Command {
  words: string[];
  /** The names of its required arguments, such as `PATH`. */
  required: string[];
  /** Its own flags, each with whether it takes a value. */
  flags: [string, boolean][];
}

const helpOf = (words: string[]): string => execFileSync(CLI, [...words, "--help"], { encoding: "utf8" });
const section = (help: string, title: string): string => new RegExp(`^${title}:\\n((?: .*\\n|\\n)*)`, "m").exec(help)?.[1] ?? "";
const captures = (text: string, pattern: RegExp): string[] => Array.from(text.matchAll(pattern), (match) => match[1]);

function commandsBelow(words: string[]): Command[] {
  const help = helpOf(words);
  const names = captures(section(help, "Commands"), /^ {2}(\S+)/gm).filter((name) => name !== "help");
  if (names.length > 0) return names.flatMap((name) => commandsBelow([...words, name]));
  const flags = Array.from(section(help, "Options").matchAll(/^ {2,6}(?:-\w, )?(--[\w-]+)( \[?<)?/gm));
  return [
    {
      words,
      // `check` needs a path, unless a flag gives one.
      required: captures(section(help, "Arguments"), /^ {2}(?:<|\[(?=PATH))(\S+?)[>\]]/gm),
      flags: flags.filter(([, flag]) => flag !== "--help").map(([, flag, value]) => [flag, Boolean(value)]),
    },
  ];
}

const COMMANDS = commandsBelow([]);
const FORMATS = captures(section(helpOf([]), "Output"), /^ +- (\w+):/gm);
const CLUSTER_FILE = saved("cluster.json", dump(...OBJECTS));
const MASTER_FILE = saved("old-master.yaml", CONFIGS["master.yaml"]);

const POSTED: Record<string, string> = {
  "/api/v1/check": experiment("slots_per_trial: 1"),
  "/api/v1/ask": JSON.stringify({ drift: {} }),
};

function assertClean(output: string, source: string): void {
  const leak = output.split("\n").find((line) => PLANTED.test(line) || line.includes(ENCODED) || line.includes(TOKEN));
  assert.equal(leak?.slice(0, 300), undefined, `${source} shows a secret`);
}

/** Writes the texts, and each of their versions with a mistake, into a new directory. */
function directoryOf(texts: Record<string, string>, hasSyntaxErrors: boolean): string {
  const directory = `${saved(crypto.randomUUID(), "")}-files`;
  mkdirSync(directory);
  for (const [name, text] of Object.entries(texts)) {
    writeFileSync(join(directory, name), text);
    for (const [mistake, broken] of Object.entries(withMistakes(text))) {
      if (hasSyntaxErrors || !mistake.startsWith("syntax")) writeFileSync(join(directory, `${mistake}-${name}`), broken);
    }
  }
  return directory;
}

/** A value for an argument or a flag of a command. */
function sample(command: Command, name: string, config: string, pool: string): string {
  const samples: Record<string, () => string> = {
    PATH: () => directoryOf(CHECKED, false),
    OLD: () => config,
    NEW: () => config,
    SHELL: () => "bash",
    "pool NAME": () => pool,
    "node NAME": () => "t-1",
    "NAMESPACE/NAME": () => "default/waiting",
    "--add": () => "1:t-1",
    "--drain": () => "t-1",
    "--remove": () => "t-1",
    "--uncordon": () => "t-2",
    "plan --fail-on": () => "harm",
    "--exclude": () => "absent",
    "--filename": () => directoryOf(CHECKED, false),
    "--kustomize": () => directoryOf({ ...CHECKED, "kustomization.yaml": "resources: [manifests.yaml]\n" }, false),
    "--fail-on": () => (command.words[0] === "diff" ? "loss" : "warning"),
    "--group-by": () => "note",
    "--kind": () => "experiment",
    "--manager": () => "default",
    "--selector": () => "!absent",
    "--since": () => CLUSTER_FILE,
    "--template": () => "wide",
    "--workspace": () => "lab",
  };
  const make = samples[`${command.words.at(-1)} ${name}`] ?? samples[name];
  assert.ok(make, `Add a sample for ${name} of \`${command.words.join(" ")}\` to this test.`);
  return make();
}

test("the help names the commands and formats, and the search finds what is planted", () => {
  const names = COMMANDS.map(({ words }) => words.join(" "));
  for (const name of ["why", "check", "diff", "queues", "snapshot", "explain drift", "serve"]) assert.ok(names.includes(name), name);
  for (const format of ["table", "json", "sarif", "junit", "github"]) assert.ok(FORMATS.includes(format), format);
  assert.ok(COMMANDS.some(({ flags }) => flags.some(([flag]) => flag === "--diff")));
  for (const text of [...Object.values(CONFIGS), ...Object.values(CHECKED), ...OBJECTS.map((each) => JSON.stringify(each))])
    assert.throws(() => assertClean(text, "An input"), /shows a secret/);
  assert.throws(() => sample(COMMANDS[0], "UNKNOWN", "", ""), /Add a sample/);
});

for (const [name, text] of Object.entries(CONFIGS)) {
  test(`no command shows a secret, in any format, with ${name}`, async () => {
    const config = saved(name, text);
    const site = ["--config", config, "--cluster", CLUSTER_FILE, "--verbose"];
    const pool = JSON.parse((await run(["pools", ...site, "-o", "json"])).stdout).pools[0].name;
    // `serve` does not end, and has its own test below.
    for (const command of COMMANDS.filter(({ words }) => words[0] !== "serve")) {
      const flags = command.flags.map(([flag, hasValue]) => (hasValue ? [flag, sample(command, flag, config, pool)] : [flag]));
      const needed = /^Usage:.* <--/m.test(helpOf(command.words)) ? flags[0] : [];
      // One config is enough to try every flag.
      const variants = name === "master.yaml" ? [[], ...flags.filter((flag) => flag !== needed)] : [[]];
      for (const variant of variants) {
        for (const format of FORMATS) {
          const required = command.required.map((argument) => sample(command, argument, config, pool));
          const args = [...command.words, ...required, ...needed, ...variant, "--output", format];
          const { status, stdout, stderr } = await run([...args, ...site]);
          assertClean(stdout + stderr, args.join(" "));
          const lacksFormat = !["table", "wide", "json", "yaml"].includes(format) && stderr.includes("has this output format");
          const hasAnswered = (status === 0 || status === 1) && stdout.length > 0;
          assert.ok(hasAnswered || lacksFormat, `Cannot run ${args.join(" ")}: ${stderr}`);
        }
      }
    }
  });
}

test("no excerpt, message, fix or diff shows a secret of a broken file", async () => {
  const formats = FORMATS.filter((format) => format !== "markdown");
  for (const flags of [...formats.map((format) => ["--output", format]), ["--diff", "--unsafe-fixes"], ["--fix", "--unsafe-fixes"]]) {
    const directory = directoryOf({ ...CONFIGS, ...CHECKED }, true);
    const files = readdirSync(directory).map((name) => join(directory, name));
    const { status, stdout, stderr } = await run(["check", ...files, ...flags, "--verbose"]);
    assertClean(stdout + stderr, `check ${flags.join(" ")}`);
    assert.equal(status, 1, stderr);
    if (flags.includes("table")) assert.match(stdout, /\| +password: \*+\n/);
    if (flags.includes("--diff")) assert.match(stdout, /^# \+ +password: \*+$/m);
    if (flags.includes("--fix")) assert.equal(readFileSync(join(directory, "tabs-manifests.yaml"), "utf8"), CHECKED["manifests.yaml"]);
  }
});

test("a broken config shows no secret when it is loaded, compared or given in the wrong place", async () => {
  const directory = directoryOf(CONFIGS, false);
  for (const name of readdirSync(directory)) {
    const file = join(directory, name);
    for (const args of [
      ["pools", "--config", file],
      ["pools", "--config", file, "--output", "json"],
      ["snapshot", "--config", file],
      ["diff", MASTER_FILE, file, "--output", "json"],
      ["pools", "--cluster", file],
      ["pools", "--node-templates", file],
    ]) {
      const { stdout, stderr } = await run([...args, "--cluster", CLUSTER_FILE]);
      assertClean(stdout + stderr, `${args.join(" ")} with ${basename(file)}`);
      assert.notEqual(stdout + stderr, "");
    }
  }
});

test("`why` shows no secret of any one workload, from a dump or from a live cluster", async (context) => {
  const { api, server } = await mockCluster(context);
  api.objects = OBJECTS;
  const env = { KUBECONFIG: kubeconfig({ a: { server } }, { token: "planted" }) };
  const pods = OBJECTS.filter((each) => each.kind === "Pod");
  assert.ok(pods.length > 0);
  for (const source of [["--live"], ["--cluster", CLUSTER_FILE]]) {
    for (const format of ["wide", "json"]) {
      for (const names of [[], ...pods.map((each) => [`pod/${each.metadata.name}`])]) {
        const args = ["why", ...names, "-A", "--verbose", "-o", format, ...source];
        const { status, stdout, stderr } = await run(args, env);
        assertClean(stdout + stderr, args.join(" "));
        assert.ok(status === 0 || status === 1, stderr);
      }
    }
  }
});

test("a broken kubeconfig, or a credential plugin that fails, shows no secret", async (context) => {
  const { server } = await mockCluster(context);
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: process.execPath,
    args: ["-e", "console.log('planted'); process.exit(3)"],
    env: [{ name: "LOGIN", value: "planted" }],
  };
  for (const [file, cause] of [
    [saved("broken-kubeconfig", "users:\n- name: a\n  user: {token: planted: x: ["), /not\s+a\s+valid\s+kubeconfig/],
    [kubeconfig({ a: { server } }, { exec }), /credential\s+plugin\s+failed/],
  ] as const) {
    const { stdout, stderr } = await run(["pools", "--live"], { KUBECONFIG: file });
    assertClean(stdout + stderr, "--live");
    assert.match(stderr, cause);
  }
});

test("no route of serve, and no line of its log, shows a secret", async (context) => {
  const { api, server } = await mockCluster(context);
  api.objects = OBJECTS;
  const master = new MockMaster();
  context.after(() => master.close());
  const agents = { resource_manager: { type: "agent", cluster_name: "agents" }, resource_pools: [{ pool_name: "default" }] };
  const withAgents = `${CONFIGS["master.yaml"]}additional_resource_managers: [${JSON.stringify(agents)}]\n`;
  const env = { KUBECONFIG: kubeconfig({ a: { server } }, { token: "planted" }), DET_USER_TOKEN: TOKEN };
  const requested = new Set<string>();

  for (const [text, flags] of [
    [withAgents, ["--live", "--master", await master.listen()]],
    ...Object.values(CONFIGS).map((text) => [text, ["--cluster", CLUSTER_FILE]] as const),
  ] as const) {
    const config = saved("served.yaml", text);
    const child = spawn(CLI, ["serve", "--port", "0", "--verbose", "--config", config, ...flags], { env });
    context.after(() => child.kill());
    let log = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
    const url = await until(() => /at (http:\S+)\//.exec(log)?.[1] ?? assert.fail(log));

    const { message } = (await (await fetch(`${url}/no-such-route`)).json()) as Json;
    const routes = ["/", ...message.split(": ").at(-1).split(" ")];
    const readAll = async (): Promise<string> => {
      let all = "";
      for (const route of routes) {
        // The feeds are at the paths that the server itself has listed.
        const feeds = flags[0] === "--live" ? new Set(api.log.map(({ url }) => url.pathname)) : [];
        const isFeed = route === "/clusters/{manager}/{*path}";
        assert.ok(isFeed || !route.includes("{"), `Add a sample for the route ${route} to this test.`);
        for (const path of isFeed ? Array.from(feeds, (path) => `/clusters/default${path}`) : [route]) {
          const response = await fetch(url + path, route in POSTED ? { method: "POST", body: POSTED[route] } : {});
          const body = JSON.stringify([...response.headers]) + (await response.text());
          assertClean(body, path);
          assert.ok(response.ok || (isFeed && response.status === 404), `${path}: ${body}`);
          all += body;
        }
        requested.add(route);
      }
      return all;
    };
    await until(async () => assert.ok((await fetch(`${url}/snapshot.json`)).ok));
    assert.match(await readAll(), /"name":"waiting"/);

    if (flags[0] === "--live") {
      const pods = `${url}/clusters/default/api/v1/pods`;
      const { metadata } = (await (await fetch(pods)).json()) as Json;
      await until(() => assert.ok(api.isWatched("pods")));
      const waiting = OBJECTS.find((each) => each.metadata.name === "waiting");
      api.emit("ADDED", { ...waiting, metadata: { ...waiting.metadata, name: "later" } });
      await until(async () => assert.match(await (await fetch(pods)).text(), /"later"/));
      const events = await (await fetch(`${pods}?watch=1&timeoutSeconds=1&resourceVersion=${metadata.resourceVersion}`)).text();
      assertClean(events, "A watch");
      assert.match(events, /"later"/);
    }

    writeFileSync(config, withMistakes(text).repeated);
    await until(() => assert.match(log, /the config changed/));
    await readAll();
    child.kill();
    await once(child, "close");
    assertClean(log, "The log");
  }
  for (const route of ["/metrics", "/snapshot.json", "/agents.json", "/config.yaml"]) assert.ok(requested.has(route), route);
});

test("an excerpt masks values by where they are, and not by the words around them", async () => {
  const job = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: rotate-secret, namspace: auth}\n";
  assert.match((await run(["check", saved("job.yaml", job)])).stdout, /\{name: rotate-secret, namspace: auth\}/);
  const config = `${CONFIG}    descriptoin: x\n    task_container_defaults: {cpu_pod_spec: {spec: {nodeSelecter: {model: t4}}}}\n`;
  assert.match((await run(["check", saved("config.yaml", config)])).stdout, /nodeSelecter: \{model: t4\}/);
});

test("the docs list every field that is kept of a cluster's other objects", () => {
  const docs = readFileSync("docs/privacy.md", "utf8");
  const folder = "policy/cluster/src/stores";
  const declared = readdirSync(folder).flatMap((name) => captures(readFileSync(join(folder, name), "utf8"), /^ {8}"(\S+)" \w+: /gm));
  assert.ok(declared.includes("volumeHandle"));
  assert.deepEqual(
    [...new Set(declared)].filter((field) => !new RegExp(`\\b${field.split("/").at(-1)}\\b`).test(docs)),
    [],
  );
});
