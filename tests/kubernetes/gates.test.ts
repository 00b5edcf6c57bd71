// Random clusters with quotas, limit ranges, classes, Pod Security, volumes and devices go to both Kubernetes and the policy.
// PODS and SEED set the run. Each cluster has a seed of its own, which is in the names of its pods.
import assert from "node:assert/strict";
import { test } from "node:test";
import { init, type Report } from "slotwise";
import { random } from "../../tools/bench/generate.js";
import type { Json } from "../support/common.js";
import { ControlPlane, skip } from "../support/control-plane.js";
import * as generate from "./generate/cluster.js";
import { Dice } from "./random.js";
import { compare, compareIdle, isAboutIdleNodes } from "./referee/compare.js";
import { Extender } from "./referee/extender.js";
import { type Outcome, Referee } from "./referee/referee.js";
import { Snapshot } from "./referee/snapshot.js";
import { Stage } from "./referee/stage.js";
import { type Case, Tally } from "./referee/tally.js";

const [PODS, SEED, PER_CLUSTER] = [Number(process.env.PODS ?? 375), Number(process.env.SEED ?? 1), 125];

type Wish = (pod: Json, report: Report) => boolean;
const withDevices: Wish = (pod, { verdict }) => verdict === "fits" && pod.spec.resourceClaims;
const withVolumes: Wish = (pod, { verdict }) => verdict === "fits" && pod.spec.volumes;
const preempting: Wish = (_, { waitsFor }) => String(waitsFor) === "preemption";
/** The pods that are submitted in earnest. They leave allocated devices, bound volumes, victims and a nominee for the rest to meet. */
const IN_EARNEST = [withDevices, withVolumes, withDevices, preempting];

const look = async ({ plane }: Referee): Promise<Snapshot> => new Snapshot(await plane.lists());

function judged(pod: Json, outcome: Outcome, cluster: Snapshot, report = cluster.check(pod)): Case {
  return { pod, report, outcome, cluster, fault: compare(pod, report, outcome, cluster) };
}

/** Kubernetes answers from caches, which may lag, so a fault must repeat. */
async function confirmed(pods: Json[], ask: (pods: Json[]) => Promise<Case[]>, repeats = 2): Promise<Case[]> {
  const cases = await ask(pods);
  const doubted = cases.filter(({ fault }) => fault).map(({ pod }) => pod);
  if (doubted.length === 0 || repeats === 0) return cases;
  return [...cases.filter(({ fault }) => !fault), ...(await confirmed(doubted, ask, repeats - 1))];
}

async function submitSome(referee: Referee, pods: Json[]): Promise<Case[]> {
  const cases: Case[] = [];
  for (const wish of IN_EARNEST) {
    const cluster = await look(referee);
    const pod = without(pods, cases).find((each) => wish(each, cluster.check(each)));
    if (pod) cases.push(judged(pod, await referee.submit(pod, cluster), cluster));
  }
  return cases;
}

/** The cases of the pods that the API server refuses. */
async function admit(referee: Referee, pods: Json[]): Promise<Case[]> {
  const cluster = await look(referee);
  const outcomes = await Promise.all(pods.map((pod) => referee.refusal(pod, cluster)));
  return outcomes.flatMap((outcome, index) => (outcome ? judged(pods[index], outcome, cluster) : []));
}

function without(pods: Json[], cases: Case[]): Json[] {
  return pods.filter((pod) => !cases.some((each) => each.pod === pod));
}

async function play(stage: Stage, referee: Referee, pods: Json[], tally: Tally): Promise<void> {
  const submitted = await submitSome(referee, pods);
  const refused = await confirmed(without(pods, submitted), (pods) => admit(referee, pods));
  const cluster = await look(referee);

  await stage.liftQuotas();
  const tried = await confirmed(without(pods, [...submitted, ...refused]), async (pods) =>
    (await referee.try(pods, cluster)).map((outcome, index) => judged(pods[index], outcome, cluster)),
  );
  for (const each of [...submitted, ...refused, ...tried]) tally.add(each);

  await stage.idle();
  const shut = tried.filter(({ report, fault }) => !fault && isAboutIdleNodes(report)).map(({ pod }) => pod);
  const onIdleNodes = await confirmed(shut, async (pods) =>
    (await referee.try(pods, cluster)).map((outcome, index) => {
      const [pod, report] = [pods[index], cluster.check(pods[index])];
      return { pod, report, outcome, cluster, fault: compareIdle(report, outcome) };
    }),
  );
  for (const each of onIdleNodes) tally.add(each, "again, on idle nodes, ");
}

test(`Kubernetes and the policy agree on ${PODS} random pods in clusters with rules`, { skip }, async (context) => {
  await init();
  const extender = new Extender();
  const listening = await extender.listen();
  context.after(listening.close);
  // The default profile, with preemption.
  const plane = await ControlPlane.start({ extenders: [listening.config], profiles: undefined }, { controllers: true });
  context.after(() => plane.stop());
  const [stage, referee, tally] = [new Stage(plane), new Referee(plane, extender), new Tally()];
  await stage.open();

  for (let seed = SEED; seed < SEED + PODS / PER_CLUSTER; seed++) {
    const dice = new Dice(random(seed));
    await stage.set(generate.cluster(dice, seed));
    const pods = dice.some(PER_CLUSTER, PER_CLUSTER, (index) => generate.pod(dice, `seed-${seed}-${index}`));
    await play(stage, referee, pods, tally);
    await stage.clear();
  }

  for (const line of tally.lines()) context.diagnostic(line);
  assert.deepEqual(tally.disagreements, []);
  const expected = ["refused", "over quota", "unschedulable", "schedulable", "bound", "would preempt", "nominated"] as const;
  const unseen = expected.filter((outcome) => !tally.has(outcome));
  assert.deepEqual(unseen, [], "the pods must meet every outcome");
});
