// Compares a plan with a recorded drain.
import { spawnSync } from "node:child_process";
import type { Plan } from "slotwise";
import { CLI, type Json } from "../../support/common.js";
import type { Drain, PodOutcome } from "./outcomes.js";

export function plan(cluster: Json[], drain: string[], ...flags: string[]): Plan {
  const input = cluster.map((list) => JSON.stringify(list)).join("\n");
  const args = ["plan", "--cluster", "-", "-o", "json", ...drain.flatMap((node) => ["--drain", node]), ...flags];
  const { stdout, stderr, error } = spawnSync(CLI, args, { input, encoding: "utf8" });
  if (!stdout) throw new Error(`slotwise plan gave no plan: ${error ?? stderr}`);
  return JSON.parse(stdout);
}

export interface Judgement {
  /**
   * - `unsafe`: the drain was called harmless, and did harm.
   * - `unknown`: the plan says that it cannot tell a fate, and the other fates agree.
   */
  result: "agrees" | "unknown" | "differs" | "unsafe";
  didHarm: boolean;
  agreed: number;
  differences: { workload: string; planned: string; real: string }[];
}

const isHarmed = ({ outcome, losesData }: PodOutcome): boolean => losesData === true || !["stays", "moves"].includes(outcome);

function plannedFate({ displaced }: Plan, name: string): string {
  if (displaced.some(({ endsWith }) => endsWith.includes(name))) return "fails";
  const fate = displaced.find((pod) => pod.name === name)?.fate ?? "stays";
  return fate === "preempts" ? "moves" : fate;
}

export function judge(drain: Drain, planned: Plan): Judgement {
  const differences: Judgement["differences"] = [];
  for (const workload of new Set(drain.pods.map((pod) => pod.workload))) {
    // Which of a workload's like pods gets which fate is chance, so its fates are compared in any order.
    const pods = drain.pods.filter((pod) => pod.workload === workload);
    const real: string[] = pods.map(({ outcome }) => outcome);
    const unmatched: string[] = [];
    for (const fate of pods.map(({ name }) => plannedFate(planned, name))) {
      if (real.includes(fate)) real.splice(real.indexOf(fate), 1);
      else unmatched.push(fate);
    }
    differences.push(...unmatched.map((fate, index) => ({ workload, planned: fate, real: real[index] ?? "" })));
  }
  const didHarm = drain.pods.some(isHarmed);
  const isCalledHarmless = planned.outcome === "harmless" || drain.wave !== undefined;
  let result: Judgement["result"] = "differs";
  if (isCalledHarmless && didHarm) result = "unsafe";
  else if (differences.length === 0) result = "agrees";
  else if (differences.every((it) => it.planned === "unknown")) result = "unknown";
  return { result, didHarm, agreed: drain.pods.length - differences.length, differences };
}
