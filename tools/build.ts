// Builds dist/: the two WebAssembly modules, their JavaScript and types, and the standalone page.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { build, type Plugin, transform } from "esbuild";

const TARGET = "wasm32-unknown-unknown";
// Below 1 MiB, every address in the code is a byte shorter.
const STACK_BYTES = 512 * 1024;
// Leptos' views are smaller with their types erased, and the builder's home is no part of a download.
const RUSTFLAGS = [
  "--cfg=erase_components",
  "-Ctarget-feature=+simd128",
  `--remap-path-prefix=${process.env.CARGO_HOME ?? join(homedir(), ".cargo")}=`,
];
// Chosen for the size after gzip, which gains from like functions lying together and loses from inlining.
const OPTIMISATIONS = [
  "--reorder-functions-by-name",
  "-O2",
  "--one-caller-inline-max-function-size=0",
  "--low-memory-unused",
  "--zero-filled-memory",
  "--strip-producers",
];
const targetDirectory = process.env.CARGO_TARGET_DIR ?? "target";

// `npm pack --json` and `npm install` read standard output, so tools write to standard error.
function run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  execFileSync(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
}

function runPackaged(name: string, script: string, args: string[]): void {
  run(process.execPath, [join(dirname(createRequire(import.meta.url).resolve(`${name}/package.json`)), script), ...args]);
}

function buildModule(name: string, profile: string, features: string[]): void {
  const flags = ["--locked", "--lib", "--crate-type", "cdylib", "--target", TARGET, "--profile", profile];
  const stack = ["--", "-C", `link-arg=-zstack-size=${STACK_BYTES}`];
  run("cargo", ["rustc", "--package", `slotwise-${name}`, ...features, ...flags, ...stack], {
    CARGO_ENCODED_RUSTFLAGS: RUSTFLAGS.join("\x1f"),
  });
  const compiled = join(targetDirectory, TARGET, profile, `slotwise_${name}.wasm`);
  run("cargo", ["run", "--locked", "--quiet", "--package", "slotwise-tools", "--example", "bindgen", compiled, name, "build"]);
  const keepNames = process.env.SLOTWISE_PROFILE ? ["--debuginfo"] : [];
  runPackaged("binaryen", "bin/wasm-opt", [`build/${name}_bg.wasm`, ...OPTIMISATIONS, ...keepNames, "-o", `dist/${name}.wasm`]);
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
if (!existsSync(join(sysroot, "lib/rustlib", TARGET))) run("rustup", ["target", "add", TARGET]);

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
buildModule("policy", "wasm", ["--features", "wasm"]);
buildModule("dashboard", "wasm-small", []);

const shared = { bundle: true, format: "esm", target: "es2022", outdir: "dist", logLevel: "warning" } as const;
await build({ ...shared, entryPoints: ["policy/js/index.ts"] });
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
runPackaged("typescript", "bin/tsc", ["--project", "tools/tsconfig.package.json"]);

for (const file of ["index.html", "dashboard/frame.html", "dashboard/page.css", "dashboard/icon.svg"]) {
  copyFileSync(file, join("dist", basename(file)));
}
// `slotwise serve` answers with its own. This one tells the page to open the demo.
writeFileSync("dist/site.json", "{}\n");
