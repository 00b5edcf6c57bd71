// Kueue's queues on the first page, in Teams and in the validator.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { open, pageTests } from "../support/app.js";
import { drop, rows, shows, verdict, violations, write } from "../support/browser.js";
import { dump, type Json, node, pod } from "../support/common.js";
import { MockApi } from "../support/mock-api.js";

const GPU = "nvidia.com/gpu";
const api = new MockApi();
const test = pageTests((_, response, url) => {
  if (url.pathname === "/host")
    return response.writeHead(200, { "content-type": "text/html" }).end('<script type="module" src="elements.js"></script>');
  // The mock has no add-ons, so Kueue's kinds are served as if they were built in.
  return url.pathname.startsWith("/k/") && api.answer(response, new URL(url.href.replace("kueue.x-k8s.io", "kueue")));
});

function kueue(kind: string, name: string, spec: object, namespace?: string): Json {
  return { apiVersion: "kueue.x-k8s.io/v1beta2", kind, metadata: { name, namespace }, spec };
}

function clusterQueue(name: string, cohortName: string, gpus: number, more: object = {}): Json {
  const resources = [
    { name: "cpu", nominalQuota: 4 },
    { name: GPU, nominalQuota: gpus },
  ];
  const resourceGroups = [{ coveredResources: ["cpu", GPU], flavors: [{ name: "l4", resources }] }];
  return kueue("ClusterQueue", name, { cohortName, namespaceSelector: {}, resourceGroups, ...more });
}

const template = (gpus: number): object => ({ spec: { ...pod("", "", { [GPU]: gpus }).spec, restartPolicy: "Never" } });
const workload = (name: string, gpus: number): Json =>
  kueue("Workload", name, { queueName: "gpus", podSets: [{ name: "main", count: 1, template: template(gpus) }] }, "default");

function job(gpus: number): string {
  const metadata = { name: "train", labels: { "kueue.x-k8s.io/queue-name": "gpus" } };
  return JSON.stringify({ apiVersion: "batch/v1", kind: "Job", metadata, spec: { template: template(gpus) } });
}

const podSetAssignments = [{ name: "main", count: 1, flavors: { [GPU]: "l4" }, resourceUsage: { [GPU]: 3 } }];
const status = {
  admission: { clusterQueue: "llm", podSetAssignments },
  conditions: ["QuotaReserved", "Admitted"].map((type) => ({ type, status: "True" })),
};
const running = pod("running", "a", { [GPU]: 3 });
running.metadata.annotations = { "kueue.x-k8s.io/workload": "running" };
const NODE = node("a", 8, { "nvidia.com/gpu.product": "L4" });
const FLAVOR = kueue("ResourceFlavor", "l4", {});
const OBJECTS = [
  NODE,
  FLAVOR,
  running,
  { kind: "Namespace", metadata: { name: "default" } },
  kueue("Cohort", "language", { parentName: "lab" }),
  clusterQueue("llm", "language", 2),
  clusterQueue("vision", "lab", 4),
  kueue("LocalQueue", "gpus", { clusterQueue: "llm" }, "default"),
  { kind: "Namespace", metadata: { name: "vision" } },
  kueue("LocalQueue", "gpus", { clusterQueue: "vision" }, "vision"),
  { ...workload("running", 3), status },
];

const queues = (page: Page) => () => rows(page, "Queues");
const facts = (page: Page) => () => page.locator(".judgement .conditions dd").allTextContents();

test("a dump's queues are in a table, a picture, Teams and the validator", "/", async (page) => {
  await drop(page, { "cluster.json": dump(NODE) });
  await page.getByRole("heading", { name: "L4", exact: true }).waitFor();
  await shows(() => page.getByRole("heading", { name: "Queues" }).count(), 0);
  await drop(page, { "cluster.json": dump(...OBJECTS) });
  await shows(async () => (await queues(page)()).sort(), [`llm|language|l4|${GPU}|2|3|1|0|3`, `vision|lab|l4|${GPU}|4|0|0|0|3`]);
  await shows(
    () => page.locator(".member p").allTextContents(),
    ["Cohort language borrows 1 3 used, quota 2", "llm borrows 1 3 used, quota 2", "vision lends up to 4 0 used, quota 4"],
  );
  await shows(() => page.locator("figcaption").innerText(), /language borrows from the unused quota of vision/);
  assert.deepEqual(await violations(page), []);
  await page.getByRole("switch", { name: "Show CPU and memory too" }).check();
  await shows(async () => (await queues(page)()).map((row) => row.split("|")[3]), [GPU, GPU, "cpu", "cpu"]);

  await open(page, "Teams");
  await shows(() => rows(page, "GPUs by team"), /^default\|3\|.*\|llm,vision\|.*\|vision$/);
  await open(page, "Validator");
  await write(page, job(2));
  await shows(() => verdict(page), /^Fits/);
  await shows(facts(page), ["LocalQueue gpus, in ClusterQueue llm", "l4, with quota borrowed from the cohort"]);
  await write(page, job(4));
  await shows(() => verdict(page), /^Waits for its queue/);
  await drop(page, { "pending.json": dump(workload("earlier", 5)) });
  await shows(facts(page), /ClusterQueue llm,1 pending Workload/);
});

test("the element follows a live cluster's queues, and says why one admits nothing", "/host", async (page) => {
  api.objects = [...OBJECTS, clusterQueue("held", "other", 20, { stopPolicy: "Hold" })];
  await page.evaluate(() => document.body.append(Object.assign(document.createElement("slotwise-pools"), { apiUrl: "/k" })));
  await shows(queues(page), /held\|other\|l4\|nvidia.com\/gpu\|20\|0\|0\|0\|0\|.*stopPolicy.*quota of 20/);
  api.emit("ADDED", pod("unqueued", "a", { [GPU]: 4 }));
  await shows(queues(page), /llm\|language\|l4\|nvidia.com\/gpu\|2\|3\|1\|0\|1\|/);
});

test("500 ClusterQueues are paged, and each cohort can be drawn", "/", async (page) => {
  const many = Array.from({ length: 500 }, (_, at) => clusterQueue(`q${at}`, `c${at % 20}`, 1));
  await drop(page, { "cluster.json": dump(NODE, FLAVOR, running, workload("stray", 1), ...many) });
  await page.getByText("500 rows, page 1 of 34").waitFor();
  await page.getByText("And 14 more pictures.").waitFor();
  await page.getByRole("combobox", { name: "Cohort" }).selectOption({ label: "c19" });
  await shows(() => page.locator("figcaption b").allTextContents(), ["Cohort c19, flavor l4"]);
  await page.getByText("and 15 more members").waitFor();
});

test("without Workloads or a status, use is unknown and nobody is said to lend", "/", async (page) => {
  await drop(page, { "cluster.json": dump(...OBJECTS.filter(({ kind }) => kind !== "Workload")) });
  await shows(queues(page), /llm\|language\|l4\|nvidia.com\/gpu\|2(\|Unknown){4}/);
  await page.getByText("Load Kueue's Workloads to see who borrows.").waitFor();
  assert.equal(await page.locator(".member").count(), 0);
});
