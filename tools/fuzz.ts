// Fuzzes the readers with libFuzzer on stable Rust. The one argument is the time in seconds.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { writeSeeds } from "./fuzz-seeds.js";

const COVERAGE = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"].map((flag) => `-Cllvm-args=-sanitizer-coverage-${flag}`);
const RUSTFLAGS = ["-Cpasses=sancov-module", ...COVERAGE, "-Cdebug-assertions", "-Coverflow-checks", "--cfg=fuzzing"].join(" ");
const CORPUS = ".cache/fuzz";
const MAX_LENGTH = 4096;

// Naming the target keeps the flags off build scripts.
const host = execFileSync("rustc", ["--print", "host-tuple"], { encoding: "utf8" }).trim();
const cargo = ["run", "--locked", "--release", "--target", host, "--package", "slotwise-tools", "--features", "fuzz", "--example", "fuzz"];
const limits = [`-max_total_time=${process.argv[2] ?? 600}`, `-max_len=${MAX_LENGTH}`, "-timeout=10", `-artifact_prefix=${CORPUS}-`];
mkdirSync(CORPUS, { recursive: true });
writeSeeds(CORPUS, MAX_LENGTH);
execFileSync("cargo", [...cargo, "--", ...limits, CORPUS, "tests/fixtures", "examples/site", "dashboard/js/demo"], {
  stdio: "inherit",
  env: { ...process.env, RUSTFLAGS },
});
