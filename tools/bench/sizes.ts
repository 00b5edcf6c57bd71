// What a browser downloads from dist/, in bytes of gzip.
import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

/** What the tests allow, so that growth is noticed. `docs/performance.md` has the targets. */
export const BUDGETS = { policy: 2_050_000, dashboard: 770_000 };

/** A script, and all that it imports statically. */
function withImports(name: string): string[] {
  const imports = readFileSync(`dist/${name}`, "utf8").matchAll(/(?:from|import) ?"\.\/([^"]+)"/g);
  return [name, ...Array.from(imports, (found) => withImports(found[1] ?? "")).flat()];
}

function gzipped(names: string[]): number {
  return [...new Set(names)].reduce((sum, name) => sum + gzipSync(readFileSync(`dist/${name}`)).length, 0);
}

/** `dashboard` is all that comes before the first paint. The policy follows, for the package or the worker. */
export function downloads(): Record<"policy" | "dashboard" | "editor", number> {
  return {
    policy: Math.max(gzipped(["index.js", "policy.wasm"]), gzipped(["worker.js", "policy.wasm"])),
    dashboard: gzipped(["index.html", "page.css", "icon.svg", "dashboard.wasm", ...withImports("app.js")]),
    editor: gzipped(readdirSync("dist").filter((name) => name.startsWith("editor-") && name.endsWith(".js"))),
  };
}
