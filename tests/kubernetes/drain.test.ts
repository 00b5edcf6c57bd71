// Random sites are drained with kubectl on a real control plane, and every pod's outcome is compared with `slotwise plan`.
// DRAINS, ROLLING and SEED set the run, which is recorded in target/drains.jsonl. RECORDING names a file to judge in place of the sample.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import { random } from "../../tools/bench/generate.js";
import { skip } from "../support/control-plane.js";
import { DrainSite } from "./drain/generate.js";
import { judge, plan } from "./drain/judge.js";
import type { Drain } from "./drain/outcomes.js";
import { DrainPlane, listsOf, Recorder } from "./drain/recorder.js";
import { Dice } from "./random.js";

const [DRAINS, ROLLING, SEED] = [Number(process.env.DRAINS ?? 6), Number(process.env.ROLLING ?? 1), Number(process.env.SEED ?? 1)];
const [OUTPUT, SITES_AT_ONCE] = ["target/drains.jsonl", 48];

/** Prints the counts, and returns a line for each drain with one of the `unwanted` results. */
function faults(context: TestContext, drains: Drain[], unwanted: string[]): string[] {
  const counts = new Map<string, number>();
  const count = (name: string, more = 1): unknown => counts.set(name, (counts.get(name) ?? 0) + more);
  const lines: string[] = [];
  for (const drain of drains) {
    const planned = plan(drain.cluster, drain.drain);
    const { result, didHarm, agreed, differences } = judge(drain, planned);
    count(drain.wave === undefined ? "drains" : "waves");
    count(`result: ${result}`);
    count(`called ${planned.outcome}, and did ${didHarm ? "harm" : "no harm"}`);
    count("pods", drain.pods.length);
    count("pods with the planned fate", agreed);
    for (const { outcome } of drain.pods) count(`pods, really: ${outcome}`);
    const line = `seed ${drain.seed}, ${drain.drain}, called ${planned.outcome}: ${result} ${JSON.stringify(differences)}`;
    if (unwanted.includes(result)) lines.push(line);
    else if (result !== "agrees") context.diagnostic(line);
  }
  for (const name of [...counts.keys()].sort()) context.diagnostic(`${name}: ${counts.get(name)}`);
  return lines;
}

async function* drainOnce(recorder: Recorder): AsyncGenerator<Omit<Drain, "seed">> {
  const state = await recorder.build();
  yield await recorder.drain(state, recorder.pickNodes(state));
}

async function* followRollingPlan(recorder: Recorder): AsyncGenerator<Omit<Drain, "seed">> {
  let state = await recorder.build();
  const nodes = state.Node.map(({ metadata }) => metadata.name);
  for (const [wave, names] of plan(listsOf(state), nodes, "--rolling").waves.entries()) {
    // As the manual says, each wave is checked again, because the scheduler may have picked other nodes than the plan.
    if (plan(listsOf(state), names).outcome !== "harmless") return;
    yield { wave, ...(await recorder.drain(state, names)) };
    state = await recorder.cordon(names, false);
  }
}

test("plans give the fates of the recorded drains", (context) => {
  const lines = readFileSync(process.env.RECORDING ?? "tests/fixtures/oracle/drains.jsonl", "utf8")
    .trim()
    .split("\n");
  const drains = lines.map((line) => JSON.parse(line));
  assert.deepEqual(faults(context, drains, process.env.RECORDING ? ["unsafe"] : ["unsafe", "differs", "unknown"]), []);
});

test(`${DRAINS} real drains and ${ROLLING} rolling plans do what the plans say`, { skip }, async (context) => {
  mkdirSync("target", { recursive: true });
  writeFileSync(OUTPUT, "");
  const cluster = await DrainPlane.start();
  context.after(() => cluster.plane.stop());
  const seeds = Array.from({ length: DRAINS + ROLLING }, (_, index) => SEED + index);
  const drains: Drain[] = [];
  const unrecorded: string[] = [];
  const work = async (): Promise<void> => {
    for (let seed = seeds.shift(); seed !== undefined; seed = seeds.shift()) {
      const recorder = new Recorder(cluster, new DrainSite(new Dice(random(seed)), `s${seed}`, seed % 3 > 0, seed % 4 === 0));
      try {
        for await (const drain of seed < SEED + DRAINS ? drainOnce(recorder) : followRollingPlan(recorder)) {
          drains.push({ seed, ...drain });
          appendFileSync(OUTPUT, `${JSON.stringify(drains.at(-1))}\n`);
        }
      } catch (error) {
        unrecorded.push(`seed ${seed}: ${error}`);
      }
      await recorder.clear();
    }
  };
  await Promise.all(Array.from({ length: SITES_AT_ONCE }, work));
  cluster.plane.stop();
  // Where room is short, chance decides which pod gets it, so single fates may differ.
  assert.deepEqual([...faults(context, drains, ["unsafe"]), ...unrecorded], []);
});
