// Makes the files of a release for this machine's system, from the pages in dist/. It publishes nothing.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { pack, sha256 } from "./archive.js";
import { writeImage } from "./image.js";
import { krewManifest } from "./krew.js";

const { values: flags } = parseArgs({
  options: {
    out: { type: "string", default: "target/dist" },
    // Where the archives will be published, for the krew manifest.
    url: { type: "string" },
    // `dev` builds sooner, and runs slower.
    profile: { type: "string", default: "release" },
    // Only writes the krew manifest and the checksums, for files that several machines have made.
    "index-only": { type: "boolean" },
  },
});
const { version, description }: { version: string; description: string } = JSON.parse(readFileSync("package.json", "utf8"));
const out = resolve(flags.out);
const [machine, architecture] = process.arch === "arm64" ? ["aarch64", "arm64"] : ["x86_64", "amd64"];
const isLinux = process.platform === "linux";

function run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  execFileSync(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
}

function buildBinary(): string {
  const target = `${machine}-${isLinux ? "unknown-linux-musl" : "apple-darwin"}`;
  run("rustup", ["target", "add", target]);
  run("cargo", ["build", "--locked", "--package", "slotwise", "--bin", "slotwise", "--profile", flags.profile, "--target", target], {
    // The builder's home is no part of a download.
    CARGO_ENCODED_RUSTFLAGS: `--remap-path-prefix=${process.env.CARGO_HOME ?? join(homedir(), ".cargo")}=`,
  });
  return join(process.env.CARGO_TARGET_DIR ?? "target", target, flags.profile === "dev" ? "debug" : flags.profile, "slotwise");
}

function makeFiles(scratch: string): void {
  const binary = buildBinary();
  const name = `slotwise-${version}-${process.platform}-${architecture}`;
  cpSync(binary, join(scratch, "archive/slotwise"));
  pack(join(scratch, "archive"), join(out, `${name}.tar.gz`), true);
  if (!isLinux) return;
  writeImage({ binary, version, architecture }, scratch, join(out, `${name}.oci.tar`));
  run("helm", ["package", "deploy/chart", "--destination", scratch]);
  // The chart's package and the npm tarball have the same name.
  cpSync(join(scratch, `slotwise-${version}.tgz`), join(out, `slotwise-chart-${version}.tgz`));
  run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", out]);
}

mkdirSync(out, { recursive: true });
if (!flags["index-only"]) {
  const scratch = mkdtempSync(join(tmpdir(), "slotwise-"));
  try {
    makeFiles(scratch);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
writeFileSync(join(out, "slotwise.yaml"), krewManifest(out, version, description, flags.url));
const names = readdirSync(out).filter((name) => name.startsWith("slotwise"));
writeFileSync(join(out, "SHA256SUMS"), names.map((name) => `${sha256(readFileSync(join(out, name)))}  ${name}\n`).join(""));
console.log(`${out} has SHA256SUMS, ${names.join(", ")}`);
