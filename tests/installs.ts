// Installs Slotwise outside the checkout in the three documented ways. The git URLs take the last commit.
// Each of them compiles Slotwise's own crates afresh, so it is not part of `npm test`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { A100 } from "./support/app.js";
import { launch, legend, serve, shows, withPage } from "./support/browser.js";
import { CLUSTER, CONFIG, experiment, start } from "./support/common.js";

const outside = mkdtempSync(join(tmpdir(), "slotwise-"));
const repository = pathToFileURL(resolve(".")).href;
after(() => rmSync(outside, { recursive: true }));

const run = (cwd: string, command: string, args: string[], env: NodeJS.ProcessEnv = {}): string =>
  execFileSync(command, args, { cwd, encoding: "utf8", env: { ...process.env, ...env } });

/**
 * A target directory with the checkout's compiled dependencies. It is a copy because Cargo goes by
 * file times, and would later take a build of the last commit for a build of the working tree.
 */
function warmTarget(name: string): string {
  const [own, copy] = [resolve(process.env.CARGO_TARGET_DIR ?? "target"), join(outside, name)];
  if (existsSync(own) && !existsSync(copy)) run(".", "cp", ["-Rp", own, copy]);
  return copy;
}

/** The optimiser takes most of a build's time, and has no part in what a git install can get wrong. The tarball is optimised. */
const UNOPTIMISED = {
  CARGO_PROFILE_WASM_OPT_LEVEL: "0",
  CARGO_PROFILE_WASM_SMALL_OPT_LEVEL: "0",
  CARGO_PROFILE_WASM_LTO: "off",
  CARGO_PROFILE_WASM_CODEGEN_UNITS: "16",
};

function project(): string {
  const directory = mkdtempSync(join(outside, "project-"));
  const page =
    '<script type="module" src="node_modules/slotwise/dist/elements.js"></script><slotwise-pools config-url="master.yaml" cluster-url="cluster.json"></slotwise-pools>';
  const script = `import { readFileSync } from "node:fs";
    import { init, Site } from "slotwise";
    await init();
    const site = new Site();
    site.loadConfig(readFileSync("master.yaml", "utf8"));
    site.loadCluster(readFileSync("cluster.json"));
    console.log(site.pools().pools[0].slots.free, site.check(readFileSync("task.yaml", "utf8")).verdict);`;
  const files = {
    "package.json": "{}",
    "index.html": page,
    "use.mjs": script,
    "master.yaml": CONFIG,
    "cluster.json": CLUSTER,
    "task.yaml": experiment("slots_per_trial: 8"),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}

async function showsPools(url: string): Promise<void> {
  const browser = await launch();
  await withPage(browser, url, (page) => shows(() => legend(page, "a100"), A100)).finally(() => browser.close());
}

async function tryPackage(specifier: string, env?: NodeJS.ProcessEnv): Promise<void> {
  const directory = project();
  run(directory, "npm", ["install", "--no-audit", specifier], env);
  assert.equal(run(directory, process.execPath, ["use.mjs"]), "2 waits\n");
  const server = await serve(directory);
  await showsPools(server.url).finally(server.close);
}

test("the tarball of npm pack", async () => {
  run(".", "npm", ["pack", "--silent", "--pack-destination", outside]);
  await tryPackage(join(outside, String(readdirSync(outside).find((name) => name.endsWith(".tgz")))));
});

test("npm install of a git URL", () => tryPackage(`git+${repository}`, { ...UNOPTIMISED, CARGO_TARGET_DIR: warmTarget("pages") }));

test("cargo install of a git URL", async () => {
  const directory = project();
  const install = ["install", "--quiet", "--locked", "--debug", "--root", directory, "--git", repository, "slotwise"];
  run(directory, "cargo", install, { ...UNOPTIMISED, CARGO_TARGET_DIR: warmTarget("cli"), SLOTWISE_PAGES_TARGET_DIR: warmTarget("pages") });
  const [binary, site] = [join(directory, "bin/slotwise"), ["--config", "master.yaml", "--cluster", "cluster.json"]];
  assert.match(run(directory, binary, ["pools", ...site]), /\na100 +2 +16 +14 +2 /);
  assert.match(run(directory, join(directory, "bin/kubectl-slotwise"), ["--help"]), /Usage: kubectl slotwise /);
  assert.match(
    run(directory, binary, ["check", "task.yaml", ...site]),
    /^task.yaml: In pool `a100`, the experiment needs 8 GPUs on one node/,
  );
  const served = await start(binary, ["serve", "--port", "0", ...site], {}, directory);
  await showsPools(served.url).finally(served.stop);
});
