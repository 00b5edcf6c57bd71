// `slotwise check --fix` and `--diff`, on real files.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, lstatSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { CLI, experiment } from "./support/common.js";

const SITE = ["--config", "examples/site/master.yaml", "--cluster", "examples/site/cluster.json"];
const MISSPELT = `# Résumé 🙂\n${experiment("slots_per_trail: 2")}`;
const FIXED = MISSPELT.replace("trail", "trial");

const root = mkdtempSync(join(tmpdir(), "slotwise-"));
after(() => rmSync(root, { recursive: true }));

const check = (args: string[], input?: string) => spawnSync(CLI, ["check", ...args], { input, encoding: "utf8", maxBuffer: 32 << 20 });
const read = (path: string): string => readFileSync(path, "utf8");

/** Alone in its directory. */
function saved(content: string | Buffer): string {
  const path = join(mkdtempSync(join(root, "case-")), "task.yaml");
  writeFileSync(path, content);
  return path;
}

test("--fix prints each safe fix, and leaves the others to --unsafe-fixes", () => {
  const text = experiment("slots_per_trail: 2, resource_pool: h100");
  const file = saved(text);
  const safe = check(["--fix", file, ...SITE]);
  assert.match(safe.stdout, /task.yaml:2: fixed unknown-field:.*`slots_per_trial`\n.*fix: [^\n]*`a100` \(review first\)/s);
  assert.deepEqual([safe.status, read(file)], [1, text.replace("trail", "trial")]);

  const { ino } = statSync(file);
  assert.doesNotMatch(check(["--fix", file, ...SITE]).stdout, /fixed/);
  check(["--unsafe-fixes", file, ...SITE]);
  assert.equal(statSync(file).ino, ino);

  const all = check(["--fix", "--unsafe-fixes", file, ...SITE, "-o", "json"]);
  assert.match(all.stderr, /fixed unknown-pool:.*`a100`\s+\(review\s+first\)/s);
  assert.deepEqual([JSON.parse(all.stdout).verdict, read(file)], ["fits", experiment("slots_per_trial: 2, resource_pool: a100")]);
});

test("--diff prints a diff and writes nothing", () => {
  const file = saved(MISSPELT);
  const [comment, searcher, resources, entrypoint] = MISSPELT.split("\n");
  const hunk = `@@ -1,4 +1,4 @@\n ${comment}\n ${searcher}\n-${resources}\n+${resources.replace("trail", "trial")}\n ${entrypoint}\n`;
  for (const flags of [["--diff"], ["--diff", "--fix"]]) {
    const { status, stdout, stderr } = check([...flags, file]);
    assert.deepEqual([status, stdout, read(file)], [1, `--- ${file}\n+++ ${file}\n${hunk}`, MISSPELT]);
    assert.match(stderr, /would fix unknown-field/);
  }
  assert.equal(check(["--diff", "-"], FIXED).stdout, "");
});

test("a diff leaves out context that may hold a secret", () => {
  const { stdout } = check(["--diff", "-"], `${MISSPELT}checkpoint_storage: {type: s3, bucket: b, secret_key: made-up-7f3a}\n`);
  assert.match(stdout, /slots_per_trial/);
  assert.doesNotMatch(stdout, /made-up/);
});

test("a write that fails part-way leaves the old file, whole", () => {
  const text = MISSPELT + "# padding\n".repeat(1000);
  const file = saved(text);
  const withSmallFiles = 'trap "" XFSZ; ulimit -f 2; exec "$@"';
  const { status, stdout, stderr } = spawnSync("sh", ["-c", withSmallFiles, "sh", CLI, "check", "--fix", file], { encoding: "utf8" });
  assert.match(stderr, /cannot write\s.*task.yaml/);
  assert.deepEqual([status, stdout, read(file), readdirSync(dirname(file))], [2, "", text, ["task.yaml"]]);
});

test("a file keeps its mode, and a symlink stays one", () => {
  const file = saved(MISSPELT);
  const link = join(root, "link.yaml");
  chmodSync(file, 0o751);
  symlinkSync(file, link);
  assert.equal(check(["--fix", link]).status, 0);
  assert.deepEqual([read(file), statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink()], [FIXED, 0o751, true]);
});

test("a file keeps its encoding and its line ends", () => {
  const windows = (text: string): string => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const encodings = [
    (text: string) => Buffer.from(windows(text)),
    (text: string) => Buffer.from(windows(text), "utf16le"),
    (text: string) => Buffer.from(windows(text), "utf16le").swap16(),
  ];
  for (const encode of encodings) {
    const file = saved(encode(MISSPELT));
    check(["--fix", file]);
    assert.deepEqual(readFileSync(file), encode(FIXED));
    assert.deepEqual(spawnSync(CLI, ["check", "--fix", "-"], { input: encode(MISSPELT) }).stdout, encode(FIXED));
  }
});

test("a file that is not valid in its encoding is refused, and not rewritten", () => {
  for (const bytes of [Buffer.from(MISSPELT, "latin1"), Buffer.from(`\uFEFF${MISSPELT}# \ud800\n`, "utf16le")]) {
    const file = saved(bytes);
    const { status, stderr } = check(["--fix", file]);
    assert.match(stderr, /not\s+valid\s+UTF-(8|16)/);
    assert.deepEqual([status, readFileSync(file)], [2, bytes]);
  }
});

test("standard input comes out whole, or is refused", () => {
  const ofMebibytes = (size: number): string => FIXED + `# ${"é".repeat(510)}x\n`.repeat(size * 1024);
  const large = check(["--fix", "-"], ofMebibytes(1));
  assert.ok(large.status === 0 && large.stdout === ofMebibytes(1));
  const pastTheLimit = "#".repeat(129 << 20);
  const tooLarge = check(["--fix", "-"], pastTheLimit);
  assert.deepEqual([tooLarge.status, tooLarge.stdout], [2, ""]);
  assert.match(tooLarge.stderr, /larger than 128 MiB/);
  assert.match(check(["-"], pastTheLimit).stdout, /^<stdin>: The file was not checked.*warning\[too-large\]/s);
});
