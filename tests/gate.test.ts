// The binary as a gate in CI.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after, test } from "node:test";
import { launch } from "./support/browser.js";
import { CLI, CONFIG, experiment, type Json } from "./support/common.js";

const CLUSTER = ["--cluster", resolve("examples/site/cluster.json")];
const SITE = ["--config", resolve("examples/site/master.yaml"), ...CLUSTER];
const root = mkdtempSync(join(tmpdir(), "slotwise-"));
after(() => rmSync(root, { recursive: true }));

/** Runs the binary in a new directory that holds these files. */
function among(files: Record<string, string | Buffer>) {
  const cwd = mkdtempSync(join(root, "files-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  return (...args: string[]) => spawnSync(CLI, args, { cwd, encoding: "utf8", env: { KUBECONFIG: join(root, "none") } });
}

const notebook = (name: string, gpus: number, selector: object = { model: "t4" }): string => {
  const containers = [{ name, image: "app", resources: { limits: { "nvidia.com/gpu": gpus } } }];
  const spec = { template: { spec: { nodeSelector: selector, containers } } };
  return JSON.stringify({ apiVersion: "kubeflow.org/v1", kind: "Notebook", metadata: { name }, spec }, null, 1);
};
const verdicts = (stdout: string): string[] => JSON.parse(stdout).map((each: Json) => `${each.file} ${each.verdict}`);

test("a directory's files are judged alone or together, and the rest are counted as skipped", () => {
  const run = among({
    "k/a.yaml": notebook("a", 3),
    "k/b/b.json": notebook("b", 3),
    "k/ci.yml": "name: ci\non: push\njobs: {}",
    "k/x.txt": "",
  });
  assert.deepEqual(verdicts(run("check", "k", ...CLUSTER, "-o", "json").stdout), ["k/a.yaml fits", "k/b/b.json fits", "k/ci.yml valid"]);
  const together = run("check", "k", "k/a.yaml", "--together", ...CLUSTER);
  assert.equal(together.status, 1);
  assert.match(
    together.stdout,
    /^Verdicts for 3 files: 1 never, 1 fits, 1 skipped\.\nSkipped: 1 file of other tools\.\n\nk\/a.yaml: .*\nk\/b\/b.json: /s,
  );
  assert.deepEqual(verdicts(run("check", "k", "--together", ...CLUSTER, "-o", "json").stdout).slice(0, 2), [
    "k/a.yaml fits",
    "k/b/b.json never",
  ]);
  assert.deepEqual([run("check", "k/ci.yml").status, run("check", "k/ci.yml", "--skip-unknown").status], [2, 0]);
});

test("a file that cannot be read fails the run, and leaves the others judged", () => {
  const { status, stdout, stderr } = among({ "a.yaml": Buffer.from([0xc3, 0x28]), "b.yaml": notebook("b", 1) })("check", ".", ...CLUSTER);
  assert.equal(status, 2);
  assert.match(stdout, /b.yaml: .*starts now/);
  assert.match(stderr, /cannot read .*a.yaml/);
});

test("each level of --fail-on includes the worse ones", () => {
  const run = among({
    invalid: experiment("slots_per_trial: x"),
    never: experiment("slots_per_trial: 32"),
    waits: experiment("slots_per_trial: 8"),
    warning: `${experiment("slots_per_trial: 1")}workspace: \${TEAM}\nproject: a\n`,
    fits: experiment("slots_per_trial: 1"),
  });
  const levels = ["invalid", "never", "waits", "warning"];
  for (const [rank, level] of levels.entries()) {
    const statuses = [...levels, "fits"].map((file) => run("check", file, "--fail-on", level, ...SITE).status);
    assert.deepEqual(
      statuses,
      [0, 1, 2, 3, 4].map((at) => Number(at <= rank)),
      level,
    );
  }
});

test("names and messages stay text in SARIF, JUnit and annotations", async () => {
  const name = "a,b: <x>&%0A.yaml";
  const hostile = `${experiment("slots_per_trial: 1")}"</failure>\\n__error__[a](b)\\u001b\\uffff%0A": 1\n`;
  const run = among({ [name]: hostile, "never.yaml": notebook("a", 9), "ok.yaml": experiment("slots_per_trial: 1") });
  const output = (format: string): string => run("check", ".", ...SITE, "-o", format).stdout;

  const { results, tool } = JSON.parse(output("sarif")).runs[0];
  const errors = results.filter((each: Json) => each.level === "error");
  const places = errors.map(({ ruleId, locations: [{ physicalLocation: at }] }: Json) => [
    ruleId,
    decodeURIComponent(at.artifactLocation.uri),
    at.region.startLine,
  ]);
  assert.deepEqual(places, [
    ["unknown-field", name, 4],
    ["verdict-never", "never.yaml", 1],
  ]);
  assert.ok(
    results.every((each: Json) => tool.driver.rules.some((rule: Json) => rule.id === each.ruleId) && !each.message.text.includes("](")),
  );

  const commands = output("github").trimEnd().split("\n");
  assert.equal(commands.length, results.length);
  assert.match(commands[0], /^::error file=a%2Cb%3A <x>&%250A.yaml,line=4,col=1,endColumn=\d+,title=unknown-field::The field .*%250A/);

  const browser = await launch();
  try {
    const cases = await (await browser.newPage()).evaluate((xml) => {
      const all = new DOMParser().parseFromString(xml, "text/xml").querySelectorAll("testcase, parsererror");
      return Array.from(all, (each) => [each.getAttribute("name"), each.querySelector("failure")?.getAttribute("type") ?? null]);
    }, output("junit"));
    assert.deepEqual(cases, [
      [`./${name}`, "invalid"],
      ["./never.yaml", "never"],
      ["./ok.yaml", null],
    ]);
  } finally {
    await browser.close();
  }
  assert.equal(run("pools", ...SITE, "-o", "sarif").status, 2);
});

test("diff fails on a change or only on a loss, and not without a cluster to compare on", () => {
  const run = among({ old: CONFIG, wider: `${CONFIG}  - pool_name: more\n`, narrower: CONFIG.replace("[t4]", "[l4]") });
  const statuses = (what: string) =>
    ["old", "wider", "narrower"].map((file) => run("diff", "old", file, "--fail-on", what, ...CLUSTER).status);
  assert.deepEqual(
    [statuses("change"), statuses("loss")],
    [
      [0, 1, 1],
      [0, 0, 1],
    ],
  );
  assert.equal(run("diff", "old", "narrower", "--fail-on", "loss").status, 2);
});

test("a snapshot stands for the site, says its age, and gets no younger", () => {
  const snapshot = among({})("snapshot", ...SITE).stdout;
  const savedAt = new Date(Date.now() - 3.5 * 86_400_000).toISOString().replace(/\.\d+/, "");
  const run = among({
    "old.json": snapshot.replace(/"savedAt":"[^"]+"/, `"savedAt":"${savedAt}"`),
    task: experiment("slots_per_trial: 8"),
  });
  const { stdout, stderr } = run("check", "task", "--cluster", "old.json", "-o", "json");
  assert.equal(JSON.parse(stdout).summary, JSON.parse(run("check", "task", ...SITE, "-o", "json").stdout).summary);
  assert.match(stderr, /old.json: this snapshot is 3 days old/);
  assert.equal(JSON.parse(run("snapshot", "--cluster", "old.json").stdout).snapshot.savedAt, savedAt);
  assert.deepEqual([run("snapshot").status, run("snapshot", "--live").status], [2, 2]);
});

test("bash completes a flag with the script that is printed", () => {
  const script = `${among({})("completions", "bash").stdout}\nCOMP_WORDS=(slotwise check --tog); COMP_CWORD=2; _slotwise slotwise --tog check; echo $COMPREPLY`;
  assert.equal(spawnSync("bash", ["-c", script], { encoding: "utf8" }).stdout, "--together\n");
});
