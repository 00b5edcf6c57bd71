// Whole reports for the examples and fixtures, so that no change to one goes unseen.
// `PIN=1` writes them again: read the diff before you commit it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { CLI, type Json, NO_KUBECONFIG } from "./support/common.js";

interface Scene {
  config?: string;
  /** Files by manager. "" is the first. */
  clusters?: Record<string, string>;
  rules?: "determined-0.38";
  preferCpuNodes?: true;
  /** Files to check. */
  files?: string[];
  /** Configs to compare with. */
  others?: string[];
  spawns?: object[];
}

const INPUTS = "tests/fixtures/inputs";
const below = (folder: string): string[] =>
  readdirSync(`${INPUTS}/${folder}`)
    .sort()
    .map((name) => `${INPUTS}/${folder}/${name}`);
const read = (path: string): string => readFileSync(path, "utf8");

const EXAMPLE = { config: "examples/site/master.yaml", clusters: { "": "examples/site/cluster.json" } };
const ONE = { config: `${INPUTS}/one-cluster/master.yaml`, clusters: { "": `${INPUTS}/one-cluster/cluster.json` } };
const DEMO = {
  config: "dashboard/js/demo/master.yaml",
  clusters: { onprem: `${INPUTS}/demo/onprem.json`, cloud: `${INPUTS}/demo/cloud.json` },
};
const SCENES: Record<string, Scene> = {
  nothing: { files: ["tests/fixtures/workloads.yaml", ...below("tasks")] },
  example: { ...EXAMPLE, files: ["tests/fixtures/workloads.yaml", ONE.config, ...below("tasks")], others: [ONE.config, DEMO.config] },
  stock: { ...EXAMPLE, rules: "determined-0.38", preferCpuNodes: true, files: below("tasks") },
  mistakes: { ...ONE, files: [...below("fix"), ...below("editor")], others: [`${INPUTS}/one-cluster/master-bad-indent.yaml`] },
  sharing: { ...ONE, config: `${INPUTS}/sharing/master.yaml`, files: [`${INPUTS}/sharing/remount.yaml`] },
  snapshot: { clusters: { "": "tests/fixtures/snapshot-v1.json" } },
  demo: { ...DEMO, files: below("tasks") },
  hub: {
    config: "dashboard/js/demo/profiles.yaml",
    clusters: { "": DEMO.clusters.onprem },
    spawns: [{}, { user: "team-llm", size: "Large", gpus: 8 }, { user: "guest", size: "Large", gpus: 8 }, { gpus: 9 }, { size: "Huge" }],
  },
};

/** A question's name, its method of `Site` with the arguments, and its command if it has one. */
type Question = [name: string, call: [string, ...unknown[]], command?: string[]];

function questions({ files = [], others = [], spawns = [], config }: Scene, { pools }: Json): Question[] {
  const ofPool = ({ name, manager, nodes }: Json): Question[] => [
    [`pool ${manager}/${name}`, ["explainPool", name, { manager }], ["explain", "pool", name, "--manager", manager]],
    ...nodes
      .slice(0, 1)
      .map((node: string) => [`node ${node}`, ["explainNode", node, { manager }], ["explain", "node", node, "--manager", manager]]),
  ];
  return [
    ...pools.flatMap(ofPool),
    ...["overlap", "waste", "drift"].map((name): Question => [name, [name], ["explain", name]]),
    ...files.map((path): Question => [`check ${path}`, ["check", read(path)], ["check", path]]),
    ...others.map((path): Question => [`diff ${path}`, ["diff", read(path)], ["diff", config ?? "", path]]),
    ...spawns.map((spawn): Question => [`spawn ${JSON.stringify(spawn)}`, ["checkSpawn", spawn]]),
  ];
}

function pin(name: string, text: string): void {
  const path = `tests/fixtures/pinned/${name}`;
  if (process.env.PIN) writeFileSync(path, text);
  assert.equal(text, read(path));
}

function run(scene: Scene, command: string[]): { stdout: string; stderr: string; status: number | null } {
  const clusters = Object.entries(scene.clusters ?? {}).map(([manager, path]) => `--cluster=${manager && `${manager}=`}${path}`);
  const flags = [
    scene.config && `--config=${scene.config}`,
    scene.rules && `--rules=${scene.rules}`,
    scene.preferCpuNodes && "--prefer-cpu-nodes",
  ];
  return spawnSync(CLI, [...command, ...clusters, ...flags.filter((flag) => flag !== undefined)], {
    encoding: "utf8",
    env: { KUBECONFIG: NO_KUBECONFIG },
  });
}

/** One answer to a line of JSON for each of its fields, so that a diff names the field that changed. */
function layOut(answers: Record<string, unknown>): string {
  const fields = (answer: unknown): string =>
    Object.entries(answer ?? {})
      .map(([key, value]) => `  ${key}: ${JSON.stringify(value)}\n`)
      .join("");
  return Object.entries(answers)
    .map(([name, answer]) => `${name}\n${fields(answer)}`)
    .join("");
}

for (const [name, scene] of Object.entries(SCENES)) {
  test(`the package's answers for ${name}`, async () => {
    const { init, Site } = await import("slotwise");
    await init();
    const site: Json = new Site({ rules: scene.rules, preferCpuNodes: scene.preferCpuNodes });
    const answers: Record<string, unknown> = { config: scene.config && site.loadConfig(read(scene.config)) };
    for (const [manager, path] of Object.entries(scene.clusters ?? {})) answers[path] = site.loadCluster(read(path), manager || undefined);
    Object.assign(answers, { pools: site.pools(), counts: site.counts() });
    for (const [question, [method, ...args]] of questions(scene, answers.pools)) answers[question] = site[method](...args);
    pin(`${name}.package.txt`, layOut(answers));
  });

  test(`the command line's answers for ${name}`, () => {
    const asJson = (command: string[]): Json => JSON.parse(run(scene, [...command, "--output=json"]).stdout || "null");
    const pools = asJson(["pools"]) ?? { pools: [] };
    const commands = [["pools"], ...questions(scene, pools).flatMap(([, , command]) => (command ? [command] : []))];
    const transcript = (command: string[]): string => {
      const { stdout, stderr, status } = run(scene, command);
      const ageless = stderr.replace(/is \d+ \w+ old/, "is so old");
      return `${layOut({ [`$ slotwise ${command.join(" ")}`]: asJson(command) })}${ageless}${stdout}exit ${status}\n\n`;
    };
    pin(`${name}.cli.txt`, commands.map(transcript).join(""));
  });
}
