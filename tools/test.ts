// Runs the Rust tests, then every test in tests/ against the built package and binary.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { findChromium } from "../tests/support/browser.js";

function passes(command: string, args: string[]): boolean {
  return spawnSync(command, args, { stdio: "inherit" }).status === 0;
}

if (!findChromium() && !passes(process.execPath, ["node_modules/playwright-core/cli.js", "install", "chromium"])) {
  console.error("The tests need Chromium. Install it, as with `apt install chromium`, or set CHROMIUM to its path.");
  process.exit(1);
}

const files = readdirSync("tests", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".test.ts"));
const results = [
  passes("cargo", ["test", "--locked", "--workspace", "--no-fail-fast", "--features", "slotwise-tools/generate"]),
  passes("cargo", ["build", "--locked", "--workspace", "--bins", "--features", "slotwise-tools/generate"]),
  passes(process.execPath, [
    "--import",
    "tsx",
    "--test",
    "--test-concurrency=1",
    "--test-reporter=spec",
    ...files.sort().map((name) => `tests/${name}`),
  ]),
];
process.exit(results.every(Boolean) ? 0 : 1);
