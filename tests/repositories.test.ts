// `slotwise check` on a repository with kustomizations and Helm charts.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after, test } from "node:test";
import { CLI, type Json } from "./support/common.js";

const CLUSTER = ["--cluster", resolve("examples/site/cluster.json")];
const PATH = [process.env.KUBEBUILDER_ASSETS ?? [], process.env.PATH ?? []].flat().join(delimiter);
const root = mkdtempSync(join(tmpdir(), "slotwise-"));
after(() => rmSync(root, { recursive: true }));

const env = { PATH, HOME: root, KUBECONFIG: join(root, "none") };
const missing = ["kubectl", "helm"].filter((program) => spawnSync(program, ["--help"], { env }).error);
const skip = missing.length > 0 && !process.env.CI && `NOT RUN: ${missing.join(", ")} must be on PATH`;

const job = (container: string): string =>
  `{apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, ${container}}]}}}}\n`;
const gpus = (count: number): string => `image: app, resources: {limits: {nvidia.com/gpu: ${count}}}`;

const SOUND = {
  "base/kustomization.yaml": "resources: [job.yaml]",
  "base/job.yaml": job("args: [train]"),
  "prod/kustomization.yaml": "resources: [../base]\npatches: [{path: patches/gpus.yaml}]",
  "prod/patches/gpus.yaml": job(gpus(1)),
  "chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0",
  "chart/values.yaml": "gpus: 1",
  "chart/templates/pod.yaml": `apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Namespace }}
spec:
  containers:
    - name: main
      image: app
      resources:
        limits:
          nvidia.com/gpu: {{ .Values.gpus }}
`,
};

/** Runs `slotwise check` in a new directory that holds these files. */
function repository(files: Record<string, string>) {
  const cwd = mkdtempSync(join(root, "files-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  return (...args: string[]) => spawnSync(CLI, ["check", ...args], { cwd, encoding: "utf8", env });
}
const names = (stdout: string): string[] => JSON.parse(stdout).map((each: Json) => each.file);

test("a sound repository passes with a short summary, and no annotations", () => {
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`plain/${at}.yaml`, job(gpus(1))]));
  const check = repository({ ...SOUND, ...many });
  const { status, stdout } = check(".");
  assert.deepEqual(stdout.trimEnd().split("\n"), [
    "Verdicts for 37 files: 31 valid, 6 skipped.",
    "Skipped: 1 kustomize patch file, 1 Helm template, 2 kustomize configs, 2 files of other tools.",
    "Checked only as fragments: 1 kustomize resource. Use `--render` to check what is applied.",
  ]);
  assert.equal(status, 0);
  assert.equal(check(".", "-o", "github").stdout, "");
  assert.match(check(".", "--verbose").stdout, /gpus.yaml: Skipped. The file is a kustomize patch/);
});

test("an overlay that is not rendered says how to render it", () => {
  const check = repository(SOUND);
  assert.match(check("prod").stdout, /Use `--render`, or `-k DIRECTORY`/);
  assert.match(check("prod/kustomization.yaml").stderr, /Use `-k prod`/);
});

test("a mistake in a fragment fails, and a file that is named is a whole manifest", () => {
  const broken = repository({ ...SOUND, "base/job.yaml": job("imag: app") })(".");
  assert.equal(broken.status, 1);
  assert.match(broken.stdout, /base\/job.yaml: .*error\[unknown-field\]/s);
  assert.equal(repository({ ...SOUND, "base/kustomization.yaml": "apiVersion: [a" })("base/kustomization.yaml").status, 1);

  const check = repository(SOUND);
  assert.equal(check("base/job.yaml").status, 1);
  assert.equal(check("base/job.yaml", "chart/templates/pod.yaml", "--skip-unknown").status, 0);
  assert.equal(check("chart/templates").status, 0);
});

test("an unlisted file is checked in full, unless it is named as a patch beside a kustomization", () => {
  const statusWith = (name: string) => repository({ ...SOUND, [name]: job("args: [a]") })(".").status;
  const files = ["prod/webhook_patch.yaml", "prod/patches/old.yaml", "prod/dispatch.yaml", "plain/patch.yaml"];
  assert.deepEqual(files.map(statusWith), [0, 0, 1, 1]);
});

test("--exclude leaves out names and paths, and -f does not descend without -R", () => {
  const check = repository({ "k/a.yaml": job(gpus(1)), "k/old/b.yaml": job("imag: a"), "k/new/old.yaml": job(gpus(1)) });
  for (const pattern of ["old", "old/", "k/old", "old/*.yaml", "**/b.yaml", "b.*", "./k/old/**"]) {
    assert.deepEqual(names(check("k", "--exclude", pattern, "-o", "json").stdout), ["k/a.yaml", "k/new/old.yaml"], pattern);
  }
  assert.equal(check("k", "--exclude", "[").status, 2);
  assert.deepEqual(names(check("-f", "k", "-o", "json").stdout), ["k/a.yaml"]);
  assert.equal(check("-R", "-f", "k").status, 1);
});

test("a file that is not checked gives status 2 only if it is named", () => {
  const check = repository({
    "ci.yml": "name: ci\non: push\njobs: {}",
    "deep.yaml": `apiVersion: v1\na: ${"[".repeat(200)}${"]".repeat(200)}`,
  });
  for (const [file, why] of [
    ["ci.yml", "unknown-file"],
    ["deep.yaml", "too-large"],
  ]) {
    const { status, stdout } = check(file, "-o", "json");
    const { verdict, notChecked } = JSON.parse(stdout);
    assert.deepEqual([status, verdict, notChecked], [2, "valid", why]);
  }
  const { status, stdout } = check(".");
  assert.equal(status, 0);
  assert.match(stdout, /1 not checked, 1 skipped.*deep.yaml: The file was not checked/s);
});

test("--render and -k judge what the overlays and the charts create", { skip }, () => {
  const check = repository({ ...SOUND, "prod/patches/gpus.yaml": job(gpus(64)) });
  assert.equal(check(".", ...CLUSTER).status, 0);
  const reports = JSON.parse(check(".", "--render", ...CLUSTER, "-o", "json").stdout);
  const judged = reports.filter((each: Json) => each.workloads.length > 0).map((each: Json) => `${each.file} ${each.verdict}`);
  assert.deepEqual(judged, ["./chart (rendered) fits", "./prod (rendered) never"]);
  assert.match(check("-k", "prod", ...CLUSTER, "-o", "github").stdout, /^::error file=prod\/kustomization.yaml,title=verdict-never::/m);
  assert.equal(JSON.parse(check("chart", "--render", "-n", "lab", "-o", "json").stdout)[0].workloads[0].name, "lab");
  assert.equal(check("-k", "prod", "--fix").status, 2);
});

test("what cannot be rendered gives status 2, and the rest is still checked", { skip }, () => {
  const { status, stdout, stderr } = repository({ ...SOUND, "prod/kustomization.yaml": "resources: [../base, gone.yaml]" })(
    ".",
    "--render",
  );
  assert.equal(status, 2);
  assert.match(stderr, /cannot render .\/prod: .*gone.yaml/s);
  assert.match(stdout, /^Verdicts for 3 files: 1 valid/);
});
