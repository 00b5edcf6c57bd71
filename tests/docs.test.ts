// Runs the commands in every `console` block of the README and docs/, and compares their output with the block.
// `PIN=1` writes the outputs again: read the diff before you commit it.
//
// A block may use `slotwise …`, `cat FILE` and `echo $?`, and a line may continue after a backslash. Paths start at the
// repository's root. Each block works on its own copies of the files that it names, so `--fix` changes no committed file.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { closeSync, cpSync, existsSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { CLI, NO_KUBECONFIG } from "./support/common.js";

/** The groups are the indentation, as in a list item, and the text between the fences. */
const BLOCK = /^( *)```console\n(.*?)^\1```$/gms;
const COMMAND = /^\$ (?:.*\\\n)*.*/gm;

const scratch = mkdtempSync(join(tmpdir(), "slotwise-"));
after(() => rmSync(scratch, { recursive: true }));

/** Splits a command into words. No shell runs, so a command that needs a shell or a cluster is refused. */
function wordsOf(command: string): string[] {
  const words = command.slice(2).replaceAll("\\\n", "").trim().split(/ +/);
  for (const word of words) {
    assert.match(word, /^[\w@%+=:,./-]+$/, `Cannot run without a shell: ${command}`);
    assert.doesNotMatch(word, /(^|=)\/|\.\./, `Cannot use a path outside the repository: ${command}`);
    assert.doesNotMatch(word, /^--(live|context|master)(=|$)|^serve$/, `Cannot run with files alone: ${command}`);
  }
  return words;
}

/** Copies each file or directory that the arguments name, unless an earlier command of the block has its copy. */
function copyInputs(args: string[], directory: string): void {
  for (const argument of args) {
    const path = argument.slice(argument.lastIndexOf("=") + 1);
    if (/[./]/.test(path) && existsSync(path)) cpSync(path, join(directory, path), { recursive: true, force: false, dereference: true });
  }
}

/** Runs a command. Both output streams go to one file, so that they keep the order that a terminal shows. */
function run(command: string, directory: string): { output: string; status: number } {
  const [program, ...args] = wordsOf(command);
  copyInputs(args, directory);
  if (program === "cat") return { output: args.map((path) => readFileSync(join(directory, path), "utf8")).join(""), status: 0 };
  assert.equal(program, "slotwise", `Cannot run this program: ${command}`);
  const log = join(scratch, "output");
  const descriptor = openSync(log, "w");
  const { status, error } = spawnSync(CLI, args, {
    cwd: directory,
    env: { KUBECONFIG: NO_KUBECONFIG },
    stdio: ["ignore", descriptor, descriptor],
    timeout: 60_000,
  });
  closeSync(descriptor);
  const output = readFileSync(log, "utf8");
  assert.ok(status === 0 || status === 1, `Could not finish: ${command}\n${error ?? output}`);
  return { output, status };
}

/** Returns the block with the real output after each command. */
function replay(block: string): string {
  assert.match(block, /^\$ /, `A console block must start with a command:\n${block}`);
  const directory = mkdtempSync(join(scratch, "block-"));
  let [transcript, last] = ["", { output: "", status: 0 }];
  for (const command of block.match(COMMAND) ?? []) {
    last = command === "$ echo $?" ? { output: `${last.status}\n`, status: 0 } : run(command, directory);
    transcript += `${command}\n${last.output}`;
  }
  // The formatter and most editors remove spaces from the ends of lines.
  return transcript.replace(/ +$/gm, "");
}

function replayPage(page: string): string {
  assert.equal(page.match(BLOCK)?.length, page.match(/^[ >]*```+ *console/gm)?.length, "A console block is not closed, or is quoted.");
  return page.replace(BLOCK, (_, indent: string, block: string) => {
    const transcript = replay(block.replace(new RegExp(`^${indent}`, "gm"), ""));
    return `\`\`\`console\n${transcript}\`\`\``.replace(/^(?=.)/gm, indent);
  });
}

const docs = readdirSync("docs").filter((name) => name.endsWith(".md"));
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)].filter((path) => /``` *console/.test(readFileSync(path, "utf8")));

test("the docs have commands to run", () => {
  assert.ok(pages.some((path) => readFileSync(path, "utf8").match(BLOCK)));
});

for (const path of pages) {
  test(`${path} shows the real output of its commands`, () => {
    const replayed = replayPage(readFileSync(path, "utf8"));
    if (process.env.PIN) writeFileSync(path, replayed);
    assert.equal(readFileSync(path, "utf8"), replayed);
  });
}

test("a command that cannot be run fails the test", () => {
  for (const command of [
    "kubectl get pods",
    "slotwise pools | head",
    "slotwise pools --live",
    "slotwise check absent.yaml",
    "slotwise nope",
  ])
    assert.throws(() => replay(`$ ${command}\n`), /Cannot run|Could not finish/, command);
});

test("--fix changes only the block's copy of a file", () => {
  const path = "examples/site/job-bad-unit.yaml";
  const before = readFileSync(path, "utf8");
  assert.match(replay(`$ slotwise check --fix ${path}\n$ cat ${path}\n`), /memory: 64G }/);
  assert.equal(readFileSync(path, "utf8"), before);
});
