// `/metrics`, the alert rules and the Grafana dashboard, as the real promtool judges them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { onPath } from "./support/browser.js";
import { type Json, owned, until } from "./support/common.js";
import { kubeconfig, mockCluster, saved, startServe } from "./support/served.js";

const skip = !onPath("promtool") && !process.env.CI && "NOT RUN: promtool must be on PATH";
const RULES = resolve("deploy/alerts.yaml");
const queries: string[] = JSON.parse(readFileSync("deploy/grafana.json", "utf8")).panels.map((panel: Json) => panel.targets[0].expr);

function promtool(args: string[], input?: string): void {
  const { status, stdout, stderr } = spawnSync("promtool", args, { input, encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
}

test("the metrics follow the cluster, and a stale feed has no counts", { skip }, async (context) => {
  const { api, server } = await mockCluster(context);
  const { url } = await startServe(context, ["--live", "--config", "examples/site/master.yaml"], {
    KUBECONFIG: kubeconfig({ a: { server } }),
  });
  const has = (line: string): Promise<string> =>
    until(async () => {
      const text = await (await fetch(`${url}/metrics`)).text();
      assert.ok(text.split("\n").includes(line), text);
      return text;
    });
  await has('slotwise_pool_slots{manager="default",pool="a100",state="free"} 2');
  await has('slotwise_gpus{manager="default",model="unlabelled",state="working"} 14');
  api.emit("ADDED", owned("huge", "", 64));
  const text = await has('slotwise_pending_pods{cause="never",manager="default"} 1');
  promtool(["check", "metrics"], text);
  // This cluster has no queues. queues.test.ts checks their gauges.
  for (const [name] of `${queries} ${readFileSync(RULES)}`.matchAll(/slotwise_(?!queue_)\w+/g))
    assert.ok(text.includes(`# TYPE ${name} `), name);

  api.interfere = (response) => response.writeHead(503).end();
  api.closeWatches();
  assert.doesNotMatch(await has('slotwise_feed_up{kind="pods",manager="default"} 0'), /^slotwise_(gpus|team|pool|pending)/m);
});

test("the rules and the dashboard's queries are valid, and the alerts fire", { skip }, () => {
  const rules = queries.map((expr, index) => ({ record: `panel:${index}`, expr }));
  promtool(["check", "rules", RULES, saved("panels.yaml", JSON.stringify({ groups: [{ name: "panels", rules }] }))]);
  const series = {
    'slotwise_feed_up{manager="a"}': 0,
    'slotwise_feed_up{manager="b"}': 1,
    slotwise_config_error: 1,
    'slotwise_pending_pods{cause="never"}': 2,
    'slotwise_pending_pods{cause="quota"}': 2,
    'slotwise_pool_slots{pool="a",state="used"}': 4,
    'slotwise_pool_slots{pool="a",state="offline"}': 4,
    'slotwise_pool_slots{pool="b",state="used"}': 7,
    'slotwise_pool_slots{pool="b",state="stranded"}': 1,
  };
  const names = ["FeedStale", "ConfigRefused", "PodsNeverStart", "SlotsLost"];
  const firing = {
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    eval_time: "65m",
    exp_samples: names.map((name) => ({ labels: `{alertname="Slotwise${name}"}`, value: 1 })),
  };
  const input_series = Object.entries(series).map(([series, value]) => ({ series, values: `${value}+0x70` }));
  const tests = [{ interval: "1m", input_series, promql_expr_test: [firing] }];
  promtool(["test", "rules", saved("rules.test.yaml", JSON.stringify({ rule_files: [RULES], tests }))]);
});
