// The counts of a run, and its disagreements.
import { mkdirSync, writeFileSync } from "node:fs";
import type { Report } from "slotwise";
import type { Json } from "../../support/common.js";
import type { Outcome } from "./referee.js";
import type { Snapshot } from "./snapshot.js";

export interface Case {
  pod: Json;
  report: Report;
  outcome: Outcome;
  cluster: Snapshot;
  fault: string | undefined;
}

const REPRODUCERS = ".cache/disagreements";

export class Tally {
  readonly #counts = new Map<string, number>();
  readonly disagreements: string[] = [];

  add({ pod, report, outcome, cluster, fault }: Case, prefix = ""): void {
    const verdict = [report.verdict, ...report.waitsFor].join(" ");
    const key = `${prefix}${outcome.is}: ${verdict}`;
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
    if (!fault) return;

    const file = `${REPRODUCERS}/${pod.metadata.name}.json`;
    const reproducer = cluster.reproducer(pod, outcome.is !== "refused");
    const ours = { verdict, summary: report.summary, nodes: report.nodes, blockers: report.blockers.map(({ name }) => name) };
    const account = `${file}: ${fault}\n  Kubernetes: ${JSON.stringify(outcome)}\n  the policy: ${JSON.stringify(ours)}`;
    mkdirSync(REPRODUCERS, { recursive: true });
    writeFileSync(file, reproducer);
    console.error(this.disagreements.length === 0 ? `${account}\n${reproducer}` : account);
    this.disagreements.push(`${file}: ${fault}`);
  }

  has(outcome: Outcome["is"]): boolean {
    return [...this.#counts.keys()].some((key) => key.startsWith(outcome));
  }

  /** One for each pair of an outcome and a verdict. */
  lines(): string[] {
    return [...this.#counts].map(([key, count]) => `${key}: ${count}`).sort();
  }
}
