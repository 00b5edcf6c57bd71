// Random queues and Jobs go to a real Kueue. Its answers are recorded in KUEUE_ANSWERS, and policy/tests/kueue_recorded.rs judges them.
// JOBS and SEED set the run, and KUEUE_API the version of the recorded objects.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { test } from "node:test";
import { random } from "../../tools/bench/generate.js";
import { QueueSite } from "./kueue/generate.js";
import { KueuePlane, skip } from "./kueue/plane.js";
import { Recorder } from "./kueue/recorder.js";
import { Dice } from "./random.js";

const [JOBS, SEED, PER_SITE, SITES_AT_ONCE] = [Number(process.env.JOBS ?? 160), Number(process.env.SEED ?? 1), 16, 32];
const KUEUE_ANSWERS = resolve(process.env.KUEUE_ANSWERS ?? "target/kueue-answers.jsonl");

test(`Kueue and the policy agree on ${JOBS} random Jobs`, { skip }, async (context) => {
  mkdirSync(dirname(KUEUE_ANSWERS), { recursive: true });
  writeFileSync(KUEUE_ANSWERS, "");
  const kueue = await KueuePlane.start(`kueue.x-k8s.io/${process.env.KUEUE_API ?? "v1beta2"}`);
  context.after(() => kueue.stop());
  const seeds = Array.from({ length: Math.ceil(JOBS / PER_SITE) }, (_, index) => SEED + index);
  const unrecorded: string[] = [];
  const work = async (): Promise<void> => {
    for (let seed = seeds.shift(); seed !== undefined; seed = seeds.shift()) {
      const recorder = new Recorder(kueue, new QueueSite(new Dice(random(seed)), `s${seed}-`));
      try {
        for (const state of await recorder.record(PER_SITE)) appendFileSync(KUEUE_ANSWERS, `${JSON.stringify(state)}\n`);
      } catch (error) {
        unrecorded.push(`seed ${seed}: ${error}`);
      }
      await recorder.clear();
    }
  };
  await Promise.all(Array.from({ length: SITES_AT_ONCE }, work));
  kueue.stop();

  // The recording can be judged again without Kueue: KUEUE_ANSWERS=FILE cargo test -p slotwise-policy kueue_recorded
  const options = { env: { ...process.env, KUEUE_ANSWERS }, encoding: "utf8" } as const;
  const replay = spawnSync("cargo", ["test", "--package", "slotwise-policy", "--test", "site", "kueue_recorded"], options);
  assert.equal(replay.status, 0, replay.error?.message ?? replay.stdout + replay.stderr);
  assert.deepEqual(unrecorded, []);
});
