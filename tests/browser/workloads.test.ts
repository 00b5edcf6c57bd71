// The Workloads view, and the validator's namespace.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { open, pageTests } from "../support/app.js";
import { drop, rows, shows, verdict, violations, write } from "../support/browser.js";
import { dump, type Json, node, pod } from "../support/common.js";
import { MockApi, quota } from "../support/mock-api.js";

const GPU = "nvidia.com/gpu";
const api = new MockApi();
const test = pageTests((_, response, url) => {
  if (url.pathname === "/host")
    return response.writeHead(200, { "content-type": "text/html" }).end('<script type="module" src="elements.js"></script>');
  return url.pathname.startsWith("/k/") && api.answer(response, url);
});

const RUNNING = { phase: "Running", containerStatuses: [{ name: "main", ready: true, state: { running: {} } }] };
const STUCK = { phase: "Pending", containerStatuses: [{ name: "main", state: { waiting: { reason: "ImagePullBackOff" } } }] };

function podOfJob(namespace: string, name: string, nodeName: string, gpus: number, status: object): Json {
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name, controller: true }];
  return { ...pod("", nodeName, { [GPU]: gpus }), metadata: { name: `${name}-x7k2p`, namespace, ownerReferences }, status };
}

function job(name: string, gpus: number, namespace?: string): Json {
  const template = { spec: { ...pod("", "", { [GPU]: gpus }).spec, restartPolicy: "Never" } };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name, namespace }, spec: { template } };
}

const OBJECTS = [
  node("a", 8),
  ...["default", "speech", "vision"].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
  { ...quota(1), metadata: { name: "gpus", namespace: "speech" } },
  job("transcribe", 2, "speech"),
  podOfJob("vision", "align", "a", 3, RUNNING),
  podOfJob("vision", "segment", "a", 2, STUCK),
  podOfJob("vision", "train", "", 4, { phase: "Pending" }),
];

const listed = (page: Page) => async () => (await rows(page, "Workloads")).map((row) => row.split("|", 4).join(" "));
const clipboard = (page: Page) => () => page.evaluate(() => navigator.clipboard.readText());

test("a workload is found by its name, and its link opens its cause", "/#/workloads", async (page) => {
  await drop(page, { "cluster.json": dump(...OBJECTS) });
  await open(page, "Workloads");
  await shows(listed(page), [
    "job/segment vision Stuck 2",
    "job/transcribe speech No pods 2",
    "job/train vision Pending 4",
    "job/align vision Running 3",
  ]);
  await page.getByText("3 of 4 workloads are not running.").waitFor();
  await page.getByRole("combobox", { name: "Namespace" }).selectOption("speech");
  await shows(() => rows(page, "Workloads"), /^job\/transcribe\|[^|]*\|No pods\|2\|.*quota/i);

  await page.getByLabel("Find a workload").fill("job/segmnet");
  await page.getByText("No workload in this list matches").waitFor();
  await open(page, "job/segment");
  await shows(() => verdict(page), /^Stuck .*ImagePullBackOff/);
  await shows(() => page.locator(".answer").innerText(), /Next step.*Who acts\s+The user/s);
  await shows(() => rows(page, "Pods"), ["segment-x7k2p|Stuck|ImagePullBackOff|a|2"]);
  assert.deepEqual(await violations(page), []);
  await page.getByRole("button", { name: "Copy link" }).click();
  await shows(clipboard(page), /\/#\/workloads\/default\/vision\/Job\/segment$/);

  await open(page, "segment-x7k2p");
  await shows(() => page.locator(".judgement").innerText(), /^Stuck/);
  assert.equal(await page.locator(".fits").count(), 0);
  await open(page, "See the next step, and who takes it");
  await shows(() => page.locator(".answer").innerText(), /^Stuck.*Next step/s);

  await page.goto(page.url().replace(/#.*/, "#/workloads/default/vision/job/trian"));
  await shows(() => verdict(page), /^Not found/);
  await open(page, "job/train");
  await shows(() => page.locator(".answer").innerText(), /^Pending.*Blocked by\s+vision\//s);
});

test("the element follows a live cluster's workloads, in its namespace", "/host", async (page) => {
  api.objects = OBJECTS;
  await page.evaluate(() => {
    document.body.innerHTML = '<slotwise-pools view="workloads" namespace="vision" api-url="/k" dashboard-url="/gpus/"></slotwise-pools>';
  });
  await shows(listed(page), ["job/segment vision Stuck 2", "job/train vision Pending 4", "job/align vision Running 3"]);
  await page.getByRole("button", { name: "job/segment" }).click();
  await shows(() => verdict(page), /^Stuck/);
  await page.getByRole("button", { name: "Copy link" }).click();
  await shows(clipboard(page), new URL("/gpus/#/workloads/default/vision/Job/segment", page.url()).href);
  await shows(async () => api.isWatched("pods"), true);
  api.emit("MODIFIED", podOfJob("vision", "segment", "a", 2, RUNNING));
  await shows(() => verdict(page), /^Running/);
  assert.equal(api.log.filter(({ url }) => url.pathname.endsWith("/events")).length, 0);
});

test("the validator checks in the picked namespace, and a link keeps the namespace", "/", async (page) => {
  await drop(page, { "cluster.json": dump(...OBJECTS.slice(0, 5)) });
  await open(page, "Validator");
  await write(page, JSON.stringify(job("new", 2)));
  await shows(() => verdict(page), /^Fits/);
  await page.getByRole("combobox", { name: "Namespace" }).selectOption("speech");
  await shows(() => verdict(page), /^Never.*quota/i);
  await page.getByRole("button", { name: "Share a link" }).click();
  const link = await page.getByLabel("The link").inputValue();
  assert.match(link, /#\/validator\?v=3&namespace=speech&text=/);
  await page.goto(link.replace("v=3&namespace=speech", "v=2"));
  await page.getByText("This text is not your draft").waitFor();
  await shows(() => verdict(page), /^Fits/);
  await page.goto(link);
  await shows(() => verdict(page), /^Never.*quota/i);
});

test("the validator element checks in the namespace of its attribute", "/host", async (page) => {
  const inputs = { cluster: dump(...OBJECTS.slice(0, 5)), value: JSON.stringify(job("new", 2)) };
  await page.evaluate((inputs) => document.body.append(Object.assign(document.createElement("slotwise-validator"), inputs)), inputs);
  await shows(() => verdict(page), /^Fits/);
  await page.locator("slotwise-validator").evaluate((element) => element.setAttribute("namespace", "speech"));
  await shows(() => verdict(page), /^Never.*quota/i);
});
