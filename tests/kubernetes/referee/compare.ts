// Whether a report says what Kubernetes did. Each function gives the fault, or nothing.
import type { Report } from "slotwise";
import type { Json } from "../../support/common.js";
import type { Outcome } from "./referee.js";
import type { Snapshot } from "./snapshot.js";

type Fault = string | undefined;

const unless = (holds: unknown, fault: string): Fault => (holds ? undefined : fault);
const UNITS: Record<string, number> = { m: 1e-3, "": 1, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const amount = (quantity: string): number => Number.parseFloat(quantity) * (UNITS[quantity.replace(/^[\d.]+/, "")] ?? Number.NaN);

/** By the server's message, the pod alone is more than the quota. */
function isAboveHard(message: string): boolean {
  const amounts = (label: string): number[] =>
    Array.from(new RegExp(`${label}: (\\S+)`).exec(message)?.[1]?.matchAll(/=([\w.]+)/g) ?? [], ([, quantity = ""]) => amount(quantity));
  const limited = amounts("limited");
  return amounts("requested").some((requested, index) => requested > (limited[index] ?? Number.NaN));
}

function overQuota({ verdict, waitsFor }: Report, message: string): Fault {
  if (isAboveHard(message)) return unless(verdict === "never", "it is above a quota's hard limit");
  return unless(verdict === "never" || waitsFor.includes("quota"), "it is above what a quota has left");
}

function schedulable(report: Report, nodes: string[], holders: Json[]): Fault {
  if (String(report.nodes) !== String(nodes)) return "the nodes differ";
  // Bound is not started: a disk that is attached to one node does not attach to another.
  const starts = (node: string): boolean => holders.every(({ spec }) => spec.nodeName === node);
  if (nodes.every(starts)) return unless(report.verdict === "fits", "it starts");
  return unless(report.verdict !== "fits" || nodes.some(starts), "its disk is on another node");
}

function preempts({ waitsFor, blockers }: Report, victims: Record<string, string[]>, cluster: Snapshot): Fault {
  if (!waitsFor.includes("preemption")) return "it preempts";
  const [node = "", ...otherNodes] = new Set(blockers.map((blocker) => blocker.node));
  const theirs = cluster.all("Pod").filter(({ metadata }) => victims[node]?.includes(metadata.uid));
  if (theirs.length === 0 || otherNodes.length > 0) return "the victims are on a node that the scheduler would not clear";
  // Among equals the scheduler spares the oldest pods, so only the priorities must agree.
  const highest = (pods: Json[]): number => Math.max(...pods.map(({ spec }) => spec.priority));
  const ours = blockers.map(({ namespace, name }) => cluster.find("Pod", namespace, name));
  return unless(highest(ours) === highest(theirs), "the victims' priorities differ");
}

export function compare(pod: Json, report: Report, outcome: Outcome, cluster: Snapshot): Fault {
  const { verdict, waitsFor, nodes } = report;
  if (outcome.is === "refused") return unless(verdict === "invalid", "the API server refuses it");
  if (verdict === "invalid") return unless(outcome.is === "claim refused", "the API server takes it");
  if (outcome.is === "over quota") return overQuota(report, outcome.message);
  if (outcome.is === "claim refused") return unless(verdict === "never" || waitsFor.includes("quota"), "its claim is refused");
  if (waitsFor.includes("quota")) return "the quotas let it in";

  // The scheduler is erratic here, and the report says that it cannot tell.
  if (report.assumes.some(({ message }) => message.includes("in a later `firstAvailable`")))
    return unless(verdict === "valid", "it is not known");

  const holders = cluster.diskHolders(pod);
  switch (outcome.is) {
    case "bound":
    case "schedulable":
      return schedulable(report, outcome.nodes, holders);
    case "nominated":
    case "would preempt":
      if (verdict === "fits" || nodes.length > 0) return "no node is free";
      return holders.length > 0 ? undefined : preempts(report, outcome.victims, cluster);
    default:
      if (verdict === "fits" || nodes.length > 0) return "no node is free";
      return waitsFor.includes("preemption") ? "no eviction makes room" : unless(verdict !== "valid", "all that decides is loaded");
  }
}

/** Whether idle nodes show if the verdict is right: it is `never`, or the pod waits only for other pods. */
export function isAboutIdleNodes({ verdict, waitsFor, assumes }: Report): boolean {
  // Ending its users frees a claim's devices, which is the opposite of what such a verdict says that it assumes.
  if (assumes.some(({ message }) => message.includes("keeps the devices"))) return false;
  return verdict === "never" || (verdict === "waits" && waitsFor.every((each) => each === "capacity"));
}

/** `outcome` is from after every pod that can end has ended. */
export function compareIdle({ verdict }: Report, outcome: Outcome): Fault {
  if (verdict === "never") return unless(outcome.is !== "schedulable", "it starts on idle nodes");
  return unless(outcome.is === "schedulable" || outcome.is === "would preempt", "it does not start on idle nodes");
}
