// The standalone page. It shows the site of `slotwise serve`, the site that this browser has saved, or else a demo.
import { type Source, Unopened, View, ViewKind } from "../../build/dashboard.js";
import { demo } from "./demo/index.js";
import { Drafts } from "./draft.js";
import type { ViewEvent } from "./events.js";
import * as kept from "./kept.js";
import { showFailure, styles } from "./runtime.js";
import { askServer, followServer } from "./served.js";
import { SlotwiseSource } from "./source.js";

const DRAFT = "slotwise.draft";
const NOT_KEPT =
  "could not be saved, because this browser's storage is full or blocked. It will be lost when you close or reload the page.";
const UNOPENED: Record<Unopened, string> = {
  [Unopened.Damaged]: kept.DAMAGED,
  [Unopened.Cancelled]: "was not opened, because you cancelled. Reload the page to open it.",
};

async function reopen(source: SlotwiseSource, core: Source): Promise<kept.About | undefined> {
  const [found] = await Promise.allSettled([kept.read("site")]);
  if (found.status === "fulfilled" && found.value) {
    const site = found.value;
    source.restart({}, () => restore(core, site));
    return site;
  }
  showDemo(source, core, "determined");
  if (found.status === "rejected" && found.reason instanceof kept.Unreadable) {
    const { message } = found.reason;
    void source.idle.then(() => core.notify("Your site", message));
  }
  return undefined;
}

async function restore(core: Source, site: kept.KeptSite): Promise<void> {
  const unopened = await core.reopen(JSON.stringify(site), JSON.stringify(site.settings), site.snapshot);
  if (unopened !== undefined) core.notify("Your site", UNOPENED[unopened]);
}

function showDemo(source: SlotwiseSource, core: Source, name: Parameters<typeof demo>[0]): void {
  source.restart(demo(name), async () => {
    await core.settle();
    core.label_as_demo();
  });
}

async function start(root: HTMLElement): Promise<void> {
  const source = new SlotwiseSource();
  const [core, served, edits] = await Promise.all([source.attach(), askServer(), kept.read("edits").catch(() => undefined)]);
  if (!core) return;
  const leaveServer = served && followServer(source, core, served);
  let lastKept = served ? undefined : await reopen(source, core);

  const [view, drafts] = [new View(), new Drafts(DRAFT)];
  const store = (what: string, writing: Promise<void>, failure = NOT_KEPT): Promise<void> =>
    writing.then(
      () => core.notify(what, undefined),
      () => core.notify(what, failure),
    );
  const forget = (): void => {
    leaveServer?.();
    source.restart({});
    drafts.forget();
    lastKept = undefined;
    view.set_text("");
    view.set_earlier([]);
    view.set_edits("[]");
    const cleared = kept.forget();
    void Promise.allSettled([cleared, source.idle]).then(() =>
      store("This browser's storage", cleared, "is blocked, and could not be cleared."),
    );
  };
  let isDraftKept = true;
  const onEvent = (event: ViewEvent): void => {
    const { name, detail } = event;
    if (name === "demo") showDemo(source, core, detail);
    if (name === "forget") forget();
    if (name === "keep" && !served && !kept.isSame(detail, lastKept)) {
      lastKept = detail;
      const snapshot = core.snapshot();
      void store(
        "Your site",
        kept.keep("site", async () => ({ ...detail, snapshot: await snapshot })),
      );
    }
    if (name === "edits")
      void store(
        "Your edit",
        kept.keep("edits", async () => ({ edits: detail })),
      );
    const isKept = drafts.follow(event, view);
    if (name === "input" ? isKept !== isDraftKept : !isKept) {
      isDraftKept = isKept;
      core.notify("Your draft", isKept ? undefined : NOT_KEPT);
    }
  };

  view.set_text(drafts.stored ?? "");
  view.set_earlier(drafts.earlier);
  view.set_edits(JSON.stringify(edits?.edits ?? []));
  view.mount(ViewKind.App, root, core, (json: string) => {
    onEvent(JSON.parse(json));
    return true;
  });
  // This reference keeps the view from being garbage-collected while the page is open.
  Object.assign(root, { view });
}

const root = document.getElementById("app");
document.adoptedStyleSheets = [styles()];
if (root) start(root).catch((error: unknown) => showFailure(root, error));
