// Builds dist/: the two WebAssembly modules, their JavaScript and types, and the standalone page.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { brotliCompress } from "node:zlib";
import { build, type Plugin, transform } from "esbuild";

const TARGET = "wasm32-unknown-unknown";
// Leptos' views compile sooner and are smaller with their types erased, and the builder's home is no part of a download.
const RUSTFLAGS = [
  "--cfg=erase_components",
  "-Ctarget-feature=+simd128",
  `--remap-path-prefix=${process.env.CARGO_HOME ?? join(homedir(), ".cargo")}=`,
];
const BINDGEN = ["--locked", "--package", "slotwise-tools", "--example", "bindgen"];
const targetDirectory = process.env.CARGO_TARGET_DIR ?? "target";

// `npm pack --json` and `npm install` read standard output, so tools write to standard error.
async function run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  const [status] = await once(spawn(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } }), "exit");
  if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed.`);
}

function runPackaged(name: string, script: string, args: string[]): Promise<void> {
  return run(process.execPath, [join(dirname(createRequire(import.meta.url).resolve(`${name}/package.json`)), script), ...args]);
}

async function buildModule(name: string, profile: string, features: string[], bindgenIsBuilt: Promise<void>): Promise<void> {
  const flags = ["--locked", "--lib", "--crate-type", "cdylib", "--target", TARGET, "--profile", profile];
  const compiling = run("cargo", ["rustc", "--package", `slotwise-${name}`, ...features, ...flags], {
    CARGO_ENCODED_RUSTFLAGS: RUSTFLAGS.join("\x1f"),
  });
  await Promise.all([compiling, bindgenIsBuilt]);
  await run("cargo", ["run", ...BINDGEN, "--quiet", join(targetDirectory, TARGET, profile, `slotwise_${name}.wasm`), name, "build"]);
  copyFileSync(`build/${name}_bg.wasm`, `dist/${name}.wasm`);
  await compress(`${name}.wasm`);
}

/** `slotwise serve` sends this copy to a browser that accepts brotli. */
async function compress(name: string): Promise<void> {
  writeFileSync(`dist/${name}.br`, await promisify(brotliCompress)(readFileSync(`dist/${name}`)));
}

const minifiedStyles: Plugin = {
  name: "minified styles",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      return { contents: (await transform(readFileSync(path), { loader: "css", minify: true })).code, loader: "text" };
    });
  },
};

const sysroot = execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim();
if (!existsSync(join(sysroot, "lib/rustlib", TARGET))) await run("rustup", ["target", "add", TARGET]);

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
// Each module ends in a long step on one core. Cargo locks each profile apart, so the three builds can overlap.
const bindgenIsBuilt = run("cargo", ["build", ...BINDGEN]);
await Promise.all([
  buildModule("policy", "wasm", ["--features", "wasm"], bindgenIsBuilt),
  buildModule("dashboard", "wasm-small", [], bindgenIsBuilt),
]);

const shared = { bundle: true, format: "esm", target: "es2022", outdir: "dist", logLevel: "warning" } as const;
await build({ ...shared, entryPoints: ["policy/js/index.ts"] });
// One file, since a host's bundler takes it as an entry of its own.
await build({ ...shared, entryPoints: ["dashboard/js/worker.ts"], minify: true });
// A classic script, which a hub's page can load from another origin.
await build({ ...shared, entryPoints: ["dashboard/js/spawn.ts"], format: "iife", minify: true });
await build({
  ...shared,
  entryPoints: ["elements", "app", "frame"].map((name) => `dashboard/js/${name}.ts`),
  splitting: true,
  minify: true,
  loader: { ".yaml": "text" },
  plugins: [minifiedStyles],
  // wasm-bindgen repeats the import once for each function.
  logOverride: { "duplicate-object-key": "silent" },
  alias: { "slotwise-bridge": "./dashboard/js/bridge.ts" },
});
await Promise.all(readdirSync("dist").flatMap((name) => (name.endsWith(".js") ? compress(name) : [])));
await runPackaged("typescript", "bin/tsc", ["--project", "tools/tsconfig.package.json"]);

for (const file of ["index.html", "dashboard/frame.html", "dashboard/page.css", "dashboard/icon.svg"]) {
  copyFileSync(file, join("dist", basename(file)));
}
// `slotwise serve` answers with its own. This one tells the page to open the demo.
writeFileSync("dist/site.json", "{}\n");
