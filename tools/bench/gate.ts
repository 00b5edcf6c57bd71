// `slotwise check` on a directory of a thousand files, beside one file, against the same dump.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { equippedList, MANIFESTS } from "./equipment.js";
import type { Size } from "./generate.js";
import { median } from "./median.js";
import { releaseBuild } from "./why.js";

const FILES = 1000;

export function asGate(size: Size): Record<string, string> {
  const binary = releaseBuild();
  const cwd = mkdtempSync(join(tmpdir(), "slotwise-"));
  try {
    for (const piece of equippedList(size, false, "none")) appendFileSync(join(cwd, "cluster.json"), piece);
    mkdirSync(join(cwd, "files"));
    for (let index = 0; index < FILES; index++) writeFileSync(join(cwd, `files/${index}.yaml`), MANIFESTS.plain);
    const time = (path: string, files: number): number =>
      median(5, () => {
        const start = performance.now();
        const said = execFileSync(binary, ["check", path, "--cluster", "cluster.json"], { cwd, encoding: "utf8", maxBuffer: 1 << 28 });
        if (!said.includes(files === 1 ? "` starts now" : `${files} fits`)) throw new Error(`not every file fits: ${said.slice(0, 2000)}`);
        return performance.now() - start;
      });
    const [one, all] = [time("files/0.yaml", 1), time("files", FILES)];
    return {
      "load the cluster and check one file": `${one.toFixed(0)} ms`,
      "the same with 1,000 files": `${all.toFixed(0)} ms, ${((all - one) / (FILES - 1)).toFixed(1)} ms for each further file`,
    };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
