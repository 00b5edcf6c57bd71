// The standalone page. It shows the site of `slotwise serve`, the site that this browser has saved, or else a demo.
import { PageSite, type Source, View, ViewKind } from "../../build/dashboard.js";
import siteStyles from "../css/site.css";
import { demo } from "./demo/index.js";
import { Drafts } from "./draft.js";
import type { ViewEvent } from "./events.js";
import * as kept from "./kept.js";
import { load, showFailure, styles } from "./runtime.js";
import { askServer, followServer, type Served } from "./served.js";
import { signIn } from "./sign-in.js";
import { SlotwiseSource } from "./source.js";

const DRAFT = "slotwise.draft";
const NOT_KEPT =
  "could not be saved, because this browser's storage is full or blocked. It will be lost when you close or reload the page.";

/** `Host` in `src/sources/site/host.rs`. */
class Host extends kept.KeptSite {
  #leaveServer: (() => void) | undefined;
  readonly #source: SlotwiseSource;
  readonly #core: Source;
  readonly #served: Served | undefined;

  constructor(source: SlotwiseSource, core: Source, served: Served | undefined) {
    super();
    [this.#source, this.#core, this.#served] = [source, core, served];
    this.#leaveServer = served && followServer(source, core, served);
  }

  get isServed(): boolean {
    return this.#leaveServer !== undefined;
  }

  async reloadServer(): Promise<void> {
    const served = (await askServer().catch(() => undefined)) ?? this.#served;
    this.leaveServer();
    this.#leaveServer = served && followServer(this.#source, this.#core, served);
    await this.#source.idle;
  }

  leaveServer(): void {
    this.#leaveServer?.();
    this.#leaveServer = undefined;
  }
}

function showDemo(source: SlotwiseSource, core: Source, name: Parameters<typeof demo>[0]): void {
  source.restart(demo(name), async () => {
    await core.settle();
    core.label_as_demo();
  });
}

async function start(root: HTMLElement): Promise<void> {
  const [{ served, headers }, edits, hasSite] = await Promise.all([signIn(root), kept.readEdits(), kept.hasSite(), load()]);
  const source = new SlotwiseSource(served?.isForATeam ? { serverUrl: ".", headers } : {});
  const core = await source.attach();
  if (!core) return;
  const host = new Host(source, core, served);
  const site = new PageSite(core, host);
  if (!served && hasSite) source.restart({}, async () => void (await site.open()));
  else if (!served) {
    showDemo(source, core, "determined");
    // This reports a kept site that cannot be opened.
    site.refresh();
  }

  const [view, drafts] = [new View(), new Drafts(DRAFT)];
  const store = (what: string, writing: Promise<void>, failure = NOT_KEPT): Promise<void> =>
    writing.then(
      () => core.notify(what, undefined),
      () => core.notify(what, failure),
    );
  /** The JSON of the edits as they are stored. */
  let keptEdits = "";
  const showEdits = (stored: kept.Edits): void => {
    keptEdits = JSON.stringify(stored);
    view.set_edits(keptEdits);
  };
  const forgetDrafts = (): void => {
    drafts.forget();
    view.set_text("");
    view.set_earlier([]);
    showEdits([]);
  };
  kept.onOtherTab(async (change) => {
    if (change === "forget") forgetDrafts();
    if (change === "edits") showEdits(await kept.readEdits());
    else site.refresh();
  });
  const forget = (): void => {
    host.leaveServer();
    source.restart({});
    forgetDrafts();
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
    if (name === "edits" && JSON.stringify(detail) !== keptEdits) {
      const before: kept.Edits = JSON.parse(keptEdits);
      keptEdits = JSON.stringify(detail);
      void store("Your edit", kept.writeEdits(before, detail));
    }
    const isKept = drafts.follow(event, view);
    if (name === "input" ? isKept !== isDraftKept : !isKept) {
      isDraftKept = isKept;
      core.notify("Your draft", isKept ? undefined : NOT_KEPT);
    }
  };

  view.set_text(drafts.stored ?? "");
  view.set_earlier(drafts.earlier);
  showEdits(edits);
  view.mount(ViewKind.App, root, core, (json: string) => {
    onEvent(JSON.parse(json));
    return true;
  });
  // These references keep the view and the site from being garbage-collected while the page is open.
  Object.assign(root, { view, site });
}

const root = document.getElementById("app");
const ownSheet = new CSSStyleSheet();
ownSheet.replaceSync(siteStyles);
document.adoptedStyleSheets = [styles(), ownSheet];
if (root) start(root).catch((error: unknown) => showFailure(root, error));
