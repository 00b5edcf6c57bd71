import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";
import type { Page } from "playwright-core";
import { loadFixtures, open, pageTests } from "../support/app.js";
import { drop, shows, verdict, violations, write } from "../support/browser.js";
import { CLUSTER, dump, experiment, fixture, node, pod, until } from "../support/common.js";
import { ANYWHERE, deployment, HUB_WITH_TYPED_VALUES, job, podSpec, pytorchJob, TWO_THAT_WAIT, yaml } from "../support/manifests.js";

const test = pageTests();

test("each verdict shows, with its nodes and its pod", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Validator");
  for (const [slots, expected] of [
    ["x", /^Invalid/],
    [32, /^Never/],
    [8, /^Waits/],
    [2, /^Fits.*a100/],
  ]) {
    await write(page, experiment(`slots_per_trial: ${slots}`));
    await shows(() => verdict(page), expected);
  }
  assert.match(await page.locator(".takes").innerText(), /1 node.*a-2/s);
  assert.match(await page.locator(".refuses", { hasText: "a-1" }).innerText(), /nvidia.com\/gpu.*2 short/);
  assert.match((await page.locator(".layers .config").allTextContents()).join(), /model: a100/);
  assert.match((await page.locator(".layers .platform").allTextContents()).join(), /nvidia.com\/gpu: .?2/);
  await page.getByRole("button", { name: "Copy" }).click();
  await shows(() => page.evaluate(() => navigator.clipboard.readText()), /^apiVersion: v1\nkind: Pod\n/);

  await open(page, "Data");
  await page.getByRole("button", { name: "Forget everything" }).click();
  await page.getByRole("button", { name: "Yes, forget everything" }).click();
  await page.getByText("Loaded now: 0 pools and 0 nodes").waitFor();
  await open(page, "Validator");
  await write(page, experiment("slots_per_trial: 2"));
  await shows(() => verdict(page), /^Valid/);
});

test("a typed mistake is underlined, and its fix leads to fits", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Validator");
  await write(page, "name: 𝔊é # keep\nsearcher: {name: single, metric: loss}\n");
  await page.keyboard.type("resources: {slots_per_trail: 2}");
  const underline = page.locator(".cm-lintRange-error");
  await shows(() => underline.allTextContents(), ["slots_per_trail"]);
  await page.getByRole("button", { name: "line 3" }).click();
  assert.equal(
    await page.evaluate(() => getSelection()?.anchorNode?.parentElement?.closest(".cm-line")?.textContent),
    "resources: {slots_per_trail: 2}",
  );
  await underline.hover();
  await page.locator(".cm-diagnosticAction", { hasText: "slots_per_trial" }).click();
  await shows(() => verdict(page), /^Fits/);
  assert.match(await page.locator(".cm-content").innerText(), /^name: 𝔊é # keep\n.*\nresources: \{slots_per_trial: 2\}$/);

  await write(page, experiment("resource_pool: a10"));
  await page.getByRole("button", { name: "Change the value to a100" }).click();
  await shows(() => verdict(page), /^Fits/);
});

test("it completes keys, pool names and this cluster's labels", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Validator");
  const selector = "environment:\n  pod_spec:\n    spec:\n      nodeSelector:\n        ";
  for (const [text, first] of [
    ["resources:\n  slots_per", "slots_per_trial"],
    ["resources:\n  resource_pool: t", "t4"],
    [`${selector}zo`, "zone"],
    [`${selector}zone: w`, "west"],
  ]) {
    await write(page, `searcher: {name: single, metric: loss}\n${text}`);
    await page.keyboard.press("Control+Space");
    await shows(() => page.getByRole("listbox").getByRole("option").first().innerText(), first);
  }
  await page.getByRole("listbox").getByRole("option").first().click();
  await shows(() => page.locator(".cm-line").last().innerText(), /zone: west$/);
});

test("every starter example gets the verdict that its name implies", "/#/validator", async (page) => {
  for (const [name, expected] of [
    ["Experiment", /^Fits/],
    ["With mistakes", /^Invalid/],
    ["Notebook", /^Fits.*notebooks/],
    ["Kubernetes Job", /^Fits.*2 pods/],
  ] as const) {
    await page.getByRole("button", { name, exact: true }).click();
    await shows(() => verdict(page), expected);
  }
});

test("the headline says what a task waits for, and what its verdict assumes", "/#/validator", async (page) => {
  const conditions = () => page.locator(".conditions").allInnerTexts();
  const colour = () => page.locator(".verdict strong").evaluate((word) => getComputedStyle(word).color);
  await page.getByRole("button", { name: "Over quota" }).click();
  await shows(() => verdict(page), /^Waits for quota/);
  await page.getByRole("button", { name: "Urgent pod" }).click();
  await shows(() => verdict(page), /^Waits for preemption/);
  assert.match(String(await conditions()), /^Evicts\s+\w+\/\w+-\d+ on a100-/);
  assert.deepEqual(await violations(page), []);

  const plain = pod("plain", "", { cpu: 1 });
  await write(page, JSON.stringify(plain));
  await shows(() => verdict(page), /^Fits /);
  assert.deepEqual(await conditions(), []);
  assert.equal(await page.locator(".judgement > .muted").count(), 1);
  const green = await colour();
  await write(page, JSON.stringify({ ...plain, spec: { ...plain.spec, schedulerName: "volcano" } }));
  await shows(() => verdict(page), /^Fits, if…/);
  assert.match(await page.locator(".assumption").innerText(), /^Assumes: .*volcano/);
  assert.notEqual(await colour(), green);
  assert.deepEqual(await violations(page), []);
});

test("the draft survives a reload, and one of format 1 opens", "/#/validator", async (page) => {
  await write(page, "name: mine");
  await page.reload();
  await shows(() => page.locator(".cm-content").innerText(), "name: mine");
  await page.evaluate(() => localStorage.setItem("slotwise.draft", '{"version":1,"text":"name: stored"}'));
  await page.reload();
  await shows(() => page.locator(".cm-content").innerText(), "name: stored");
});

test("the spawn form judges a notebook", "/", async (page) => {
  await page.getByRole("button", { name: "JupyterHub demo" }).click();
  await shows(() => page.locator(".card table").first().innerText(), /Small\s+\d+\s+\d+\s+Medium/);
  await open(page, "Validator");
  await page.getByLabel("User").fill("team-llm");
  await page.getByLabel("Size").selectOption("Large");
  await page.getByLabel("GPUs").fill("8");
  await shows(() => page.locator(".takes li").allTextContents(), ["h100-06", "h100-07"]);
  assert.match(await verdict(page), /^Fits/);
  assert.match(await page.locator(".layers").innerText(), /memory: 120Gi/);
  await page.getByLabel("User").fill("guest");
  await shows(() => verdict(page), /^Waits/);
  await page.getByLabel("Image").fill("render-notebook:2");
  await shows(() => verdict(page), /^Never/);
  await page.getByLabel("GPUs").fill("1.5");
  await shows(() => verdict(page), /^Invalid/);
});

test("leaving in the middle of a word throws nothing, and keeps the word", "/", async (page) => {
  await open(page, "Validator");
  await write(page, "name: a\n");
  // Completion starts on a timer, which must find the editor gone.
  await page.locator(".cm-content").evaluate((content) => content.addEventListener("keyup", () => location.assign("#/data")));
  await page.keyboard.type("r");
  await page.locator(".cm-content").waitFor({ state: "detached" });
  await page.waitForTimeout(300);
  await open(page, "Validator");
  await shows(() => page.locator(".cm-content").innerText(), "name: a\nr");
});

test("each workload and pod set has a row, with its line and its nodes", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Validator");
  await page.getByRole("button", { name: "Ray job" }).click();
  const rows = page.locator(".workloads > li");
  await shows(() => rows.locator(".badge").allTextContents(), ["fits", "skipped"]);
  assert.match(await rows.first().innerText(), /RayJob sweep.*head: 1 pod, on any of c-1, t-1.*gpu: 2 pods, on t-1.*submitter: 1 pod/s);
  await rows.first().locator("li", { hasText: "gpu:" }).getByRole("button").click();
  assert.match(await page.evaluate(() => getSelection()?.anchorNode?.parentElement?.closest(".cm-line")?.textContent ?? ""), /replicas: 2/);

  await page.keyboard.press("End");
  await page.keyboard.type("00");
  await shows(() => rows.locator(".badge").allTextContents(), ["never", "skipped"]);
  await page.locator(".cm-lintRange-warning").first().hover();
  await shows(() => page.locator(".cm-tooltip-lint").innerText(), /200/);
  assert.deepEqual(await violations(page), []);
});

test("a workload's row is green only if the workload assumes nothing", "/", async (page) => {
  await loadFixtures(page);
  await open(page, "Validator");
  const pod = (name: string, volumes: string) =>
    `{apiVersion: v1, kind: Pod, metadata: {name: ${name}, namespace: default}, spec: {containers: [{name: a, image: a}], volumes: [${volumes}]}}`;
  await write(page, `${pod("plain", "")}\n---\n${pod("claims", "{name: data, persistentVolumeClaim: {claimName: data}}")}`);
  await shows(() => page.locator(".workloads .badge").allTextContents(), ["fits", "fits, if…"]);
});

test("a hub's spawn form is built from its profiles", "/", async (page) => {
  await drop(page, { "cluster.json": CLUSTER, "values.yaml": readFileSync("examples/site/hub-values.yaml", "utf8") });
  await shows(() => page.locator(".problems").first().textContent(), /GPU, T4, Eight.*gets no notebook/);
  await open(page, "Validator");
  await shows(() => verdict(page), /^Fits.*CPU only/);
  await page.getByLabel("Profile").selectOption("GPU");
  await page.getByLabel("GPUs").selectOption("Eight");
  await shows(() => verdict(page), /^Never.*T4/);
  await page.getByLabel("Model").selectOption("A100");
  await shows(() => verdict(page), /^Waits.*A100/);
  assert.deepEqual(await violations(page), []);
});

const editor = (page: Page) => () => page.locator(".cm-content").innerText();

test("neither a starter nor a second tab destroys a draft", "/#/validator", async (page) => {
  await write(page, "name: first tab");
  const second = await page.context().newPage();
  await second.goto(page.url());
  await shows(editor(second), "name: first tab");
  await write(second, "name: second tab");
  await page.getByRole("button", { name: "Experiment", exact: true }).click();
  await shows(() => verdict(page), /^Fits/);
  await page.reload();
  await page.getByText("2 earlier drafts").click();
  await page.locator(".earlier li", { hasText: "second tab" }).getByRole("button", { name: "Open" }).click();
  await shows(editor(page), "name: second tab");
  await page.locator(".earlier li", { hasText: "first tab" }).waitFor({ state: "attached" });
});

test("a dropped task opens in the editor, also over the spawn form, which keeps what was typed", "/", async (page) => {
  await page.getByRole("button", { name: "JupyterHub demo" }).click();
  await open(page, "Validator");
  await page.getByLabel("GPUs").fill("two");
  await shows(() => verdict(page), /^Invalid/);
  for (const [name, text] of Object.entries({ "namespace-first": /Namespace/, "pod-with-nodename": /nodeName/, tab: /searcher/ })) {
    await drop(page, { "mine.yaml": fixture(`inputs/editor/drop-${name}.yaml`) });
    await shows(editor(page), text);
  }
  await open(page, "Pools");
  await open(page, "Validator");
  await page.getByRole("button", { name: "Spawn a notebook" }).click();
  assert.equal(await page.getByLabel("GPUs").inputValue(), "two");
});

test("the kind and the cluster are shown, and can be picked", "/#/validator", async (page) => {
  const [onprem, cloud] = [
    dump(node("a", 1), pod("a", "a", {})),
    dump(node("b", 1, { "nvidia.com/gpu.product": "T4" }), pod("b", "b", {})),
  ];
  await drop(page, { "master.yaml": fixture("inputs/two-clusters/master.yaml"), "onprem.json": onprem, "cloud.json": cloud });
  await shows(() => page.locator(".feeds li").count(), 2);
  await write(page, fixture("inputs/editor/second-cluster.yaml"));
  await shows(() => verdict(page), /^Never/);
  assert.match(await page.getByLabel("Cluster").innerText(), /Default: onprem/);
  await page.getByLabel("Cluster").selectOption("cloud");
  await shows(() => verdict(page), /^Fits/);
  await write(page, fixture("inputs/editor/kind-notebook-slots-per-trial.yaml"));
  await shows(() => page.getByLabel("Kind").innerText(), /Detected: notebook/);
  await page.getByLabel("Kind").selectOption("experiment");
  await shows(() => page.locator(".problems").innerText(), /idle_timeout/);
});

test("a completion takes the place of the whole word, and adds no second colon", "/#/validator", async (page) => {
  await write(page, "searcher: {name: single, metric: loss}\nresources:\n  slots_per: 2");
  for (let left = 0; left < 5; left++) await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Control+Space");
  await page.getByRole("option", { name: "slots_per_trial" }).click();
  await shows(() => page.locator(".cm-line").last().innerText(), "  slots_per_trial: 2");
});

test(
  "on a phone the verdict stays in sight, and only the nearest misses are open",
  "/#/validator",
  async (page) => {
    await write(page, JSON.stringify(pod("large", "", { "nvidia.com/gpu": 9 })));
    await shows(() => verdict(page), /^Never/);
    await shows(() => page.locator(".refuses:visible").count(), 3);
    await page.getByText("further from fitting the pod").click();
    assert.ok((await page.locator(".refuses:visible").count()) > 3);
    assert.ok(await page.evaluate(() => scrollY > 300));
    await until(async () => {
      const box = await page.locator(".verdict strong").boundingBox();
      assert.ok(box && box.y >= 0 && box.y < 100, JSON.stringify(box));
    }, 45);
    assert.deepEqual(await violations(page), []);
  },
  { viewport: { width: 375, height: 667 } },
);

async function onExampleSite(page: Page): Promise<void> {
  await loadFixtures(page);
  await open(page, "Validator");
}

test("files that are dropped together are judged together, and each finding names its file", "/", async (page) => {
  await loadFixtures(page);
  await drop(page, { "train.yaml": yaml(job("train", 1, podSpec(9, ANYWHERE))), "api.yaml": yaml(deployment("api", 1, podSpec(1))) });
  await shows(() => verdict(page), /^Never.*train/);
  assert.match(await page.locator(".verdict-box").innerText(), /File\s+train.yaml\s+Workloads\s+1 never, 1 fits/);
  assert.match(await page.locator(".workloads > .fits").innerText(), /Deployment api api.yaml/);
  assert.equal(await page.locator(".problems .document").first().innerText(), "Job train in train.yaml");
  assert.deepEqual(await violations(page), []);
});

test("blocking pods are shown with the workload that they block", "/", async (page) => {
  await onExampleSite(page);
  await write(page, TWO_THAT_WAIT);
  await shows(() => verdict(page), /^Waits Job j/);
  assert.doesNotMatch(await page.locator(".verdict-box").innerText(), /Starts after/);
  assert.match(await page.locator(".workloads > li", { hasText: "pt.yaml" }).innerText(), /Starts after\s+team\//);
  await write(page, yaml(pytorchJob(1, 2, 4)));
  await shows(() => verdict(page), /^Fits, if…/);
  assert.match(await page.locator(".workloads").innerText(), /Master: 1 pod, on a-2 /);
});

test("a link that names an unknown cluster is judged on the reader's, with a note", "/", async (page) => {
  await loadFixtures(page);
  const text = deflateSync(yaml(job("train", 1, podSpec(1)))).toString("base64url");
  await page.evaluate((hash) => location.assign(hash), `#/validator?v=2&manager=west&text=${text}`);
  await shows(() => verdict(page), /^Fits Job train/);
  await page.getByText("The link names cluster west, which is not loaded here. The text is checked against your cluster default").waitFor();
});

test("completion follows the picked kind, and an example resets the kind", "/", async (page) => {
  await onExampleSite(page);
  await page.getByLabel("Kind").selectOption("notebook");
  await write(page, "resources:\n  slo");
  await page.keyboard.press("Control+Space");
  await shows(() => page.getByRole("listbox").getByRole("option").first().innerText(), "slots");
  assert.equal(await page.getByRole("option", { name: "slots_per_trial" }).count(), 0);
  await page.getByRole("button", { name: "Experiment", exact: true }).click();
  await shows(() => verdict(page), /^Fits/);
  assert.equal(await page.getByLabel("Kind").inputValue(), "");
});

for (const viewport of [
  { width: 390, height: 700 },
  { width: 1280, height: 600 },
]) {
  test(
    `at ${viewport.width} px, a clicked line comes into view below a small verdict`,
    "/",
    async (page) => {
      await onExampleSite(page);
      await write(page, `${experiment("slots_per_trail: 2")}${"# more\n".repeat(60)}`);
      await page.getByRole("button", { name: "line 2", exact: true }).waitFor();
      await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
      await page.locator(".pinned").waitFor();
      assert.ok(((await page.locator(".verdict-box").boundingBox())?.height ?? Infinity) <= 72);
      await page.getByRole("button", { name: "line 2", exact: true }).click();
      const isOnTop = (line: Element): boolean => {
        const { x, y } = line.getBoundingClientRect();
        return line.contains(document.elementFromPoint(x + 20, y + 2));
      };
      await shows(() => page.locator(".cm-line", { hasText: "slots_per_trail" }).evaluate(isOnTop), true);
    },
    { viewport },
  );
}

test("a double click deletes one earlier draft, and Undo puts it back in its place", "/#/validator", async (page) => {
  const texts = ["name: a", "name: b", "name: c"];
  await page.evaluate((stored) => localStorage.setItem("slotwise.draft.earlier", stored), JSON.stringify({ version: 1, texts }));
  await page.reload();
  // The editor and the demo arrive late, and move the list.
  await page.locator(".cm-content").waitFor();
  await page.getByText("This site is made up").waitFor();
  await page.getByRole("button", { name: "Experiment", exact: true }).waitFor();
  await page.getByText("3 earlier drafts").click();
  const titles = () => page.locator(".earlier code").allTextContents();
  await page.getByRole("button", { name: "Delete" }).nth(1).dblclick({ delay: 50 });
  await shows(titles, ["name: a", "name: c"]);
  await page.getByRole("button", { name: "Delete" }).first().click();
  await shows(titles, ["name: c"]);
  await page.getByRole("button", { name: "Undo" }).click();
  await page.getByRole("button", { name: "Undo" }).click();
  await shows(titles, texts);
  await page.reload();
  await shows(titles, texts);
});

test("before any share the page says what a link holds, and it shows the lines that look like secrets", "/#/validator", async (page) => {
  await write(page, "name: a");
  await page.getByText("The link holds the whole text").waitFor();
  await write(page, "name: a\npassword: <b>hunter2</b>");
  await page.getByRole("button", { name: "Share a link" }).click();
  await shows(() => page.locator(".flagged li").allTextContents(), ["line 2 password: <b>hunter2</b>"]);
  assert.equal(await page.getByLabel("The link").count(), 0);
  for (const secret of [
    "- DB_PWD=hunter2",
    "id: AKIAIOSFODNN7EXAMPLE",
    "url: https://hooks.slack.com/services/T0/B0/abcdefgh",
    "password:\n  hunter2",
  ]) {
    await write(page, `name: a\n${secret}`);
    await page.getByRole("button", { name: "Share a link" }).click();
    await page.locator(".flagged li", { hasText: secret.split("\n").at(-1)?.trim() }).waitFor();
  }
});

test("a spawn form has a field for a typed value, and keeps its picks over a reload", "/", async (page) => {
  await drop(page, { "cluster.json": CLUSTER, "values.yaml": HUB_WITH_TYPED_VALUES });
  await page.getByRole("heading", { name: "Listed", exact: true }).waitFor();
  await open(page, "Validator");
  await shows(() => verdict(page), /^Fits Notebook Small starts now\./);
  assert.doesNotMatch(await page.locator(".split .stack").last().innerText(), /Big memory|2147483648/);
  await page.getByLabel("Profile").selectOption("Typed only");
  await shows(() => verdict(page), /^Invalid.*Number of GPUs is empty/);
  await page.getByLabel("Number of GPUs").fill("4");
  await shows(() => verdict(page), /^Fits/);
  await page.getByLabel("Profile").selectOption("Listed");
  await page.getByLabel("Cards").selectOption("Other…");
  await page.getByLabel("Other number").fill("5");
  await shows(() => verdict(page), /^Never Notebook Listed, 5/);
  assert.deepEqual(await violations(page), []);
  await page.reload();
  await shows(() => verdict(page), /^Never Notebook Listed, 5/);
  assert.equal(await page.getByLabel("Other number").inputValue(), "5");
});

test("the editor formats a problem, indents under a key, and keeps the focus after a fix", "/", async (page) => {
  await onExampleSite(page);
  const lastLine = () => page.locator(".cm-line").last().textContent();
  for (const [line, next] of [
    ["resources:", "  x"],
    ["a:\n  b: # why", "    x"],
    ["a:\n  - env:", "      x"],
    ["a:\n  b: c", "  x"],
    ["a: http://b", "x"],
  ] as const) {
    await write(page, line);
    await page.keyboard.press("Escape");
    await page.keyboard.press("Enter");
    await page.keyboard.type("x");
    await shows(lastLine, next);
  }
  const hasFocus = () => page.locator(".cm-content").evaluate((content) => content === document.activeElement);
  for (const fix of [".cm-diagnosticAction", ".problems .tools button"]) {
    await write(page, experiment("slots_per_trail: 2"));
    await shows(() => page.locator(".cm-lintRange-error").allTextContents(), ["slots_per_trail"]);
    await page.locator(".cm-lintRange-error").hover();
    await page.locator(".cm-tooltip-lint code", { hasText: "slots_per_trail" }).waitFor();
    assert.doesNotMatch(await page.locator(".cm-tooltip-lint").innerText(), /`/);
    await page.locator(fix).first().click();
    await shows(() => verdict(page), /^Fits/);
    assert.ok(await hasFocus(), fix);
  }
});
