// How the time of each command grows from a tenth of a cluster to the whole, in each scenario.
import { spawnSync } from "node:child_process";
import { saved } from "../../tests/support/served.js";
import { pieces, times } from "./generate.js";
import { median } from "./median.js";
import { SCENARIOS, type Scenario, scenarioObjects } from "./scenarios.js";
import { releaseBuild } from "./why.js";

const COMMANDS: Record<string, string[]> = {
  pools: ["pools"],
  summary: ["summary"],
  queues: ["queues"],
  teams: ["teams"],
  pending: ["pending"],
  why: ["why", "-A"],
  attention: ["explain", "attention"],
  "one pod": ["explain", "pod", "team-1/waiting-1"],
  plan: ["plan", ...times(10, (index) => `--drain=node-${index}`)],
};

/** The time of a whole run, with the reading of the dump. */
function timesOf(binary: string, scenario: Scenario, nodes: number): number[] {
  const file = saved("scenario.json", Array.from(pieces(scenarioObjects(scenario, nodes), false)).join(""));
  return Object.values(COMMANDS).map((args) =>
    median(3, () => {
      const began = performance.now();
      const { status, stderr } = spawnSync(binary, [...args, "--cluster", file, "--output", "json"], {
        stdio: ["ignore", "ignore", "pipe"],
      });
      if (status !== 0 && status !== 1) throw new Error(`${args.join(" ")} failed: ${stderr}`);
      return performance.now() - began;
    }),
  );
}

export function growthOfCommands(nodes: number): Record<string, string> {
  const binary = releaseBuild();
  const figures: Record<string, string> = {
    [`seconds at ${nodes} nodes, and growth`]: Object.keys(COMMANDS)
      .map((name) => name.padEnd(10))
      .join(""),
  };
  for (const scenario of SCENARIOS) {
    const [tenth, full] = [timesOf(binary, scenario, nodes / 10), timesOf(binary, scenario, nodes)];
    figures[scenario] = full
      .map((time, index) => `${(time / 1000).toFixed(1)} ${(time / (tenth[index] ?? 0)).toFixed(0)}x`.padEnd(10))
      .join("");
  }
  return figures;
}
