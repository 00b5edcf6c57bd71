// The standalone page. It shows what `slotwise serve` offers, or else a demo.
import { View, ViewKind } from "../../build/dashboard.js";
import type { Settings } from "../../policy/js/types.js";
import { demo } from "./demo/index.js";
import { Drafts } from "./draft.js";
import type { ViewEvent } from "./events.js";
import { showFailure, styles } from "./runtime.js";
import { SlotwiseSource } from "./source.js";

const DRAFT = "slotwise.draft";

interface Served {
  config?: string | null;
  settings?: Settings;
  clusters?: string[];
  /** The manager whose agents it polls. */
  agents?: string | null;
  snapshot?: boolean;
}

async function start(root: HTMLElement): Promise<void> {
  const source = new SlotwiseSource();
  const asking = fetch("site.json").then(async (response): Promise<Served> => (response.status === 404 ? {} : response.json()));
  const [core, served] = await Promise.all([source.attach(), asking]);
  if (!core) return;
  let apis: Record<string, string> = Object.fromEntries(
    (served.clusters ?? []).map((name) => [name, `clusters/${encodeURIComponent(name)}`]),
  );
  const isServed = Boolean(served.config || served.snapshot || served.clusters?.length);
  if (isServed)
    source.restart({
      config: served.config,
      settings: served.settings,
      apiUrl: apis,
      agentsUrl: served.agents ? { [served.agents]: "agents.json" } : null,
      clusterUrl: served.snapshot ? "snapshot.json" : null,
    });
  else source.restart(demo("determined"), true);

  const [view, drafts] = [new View(), new Drafts(DRAFT)];
  view.set_text(drafts.stored ?? "");
  view.set_earlier(drafts.earlier);
  view.mount(ViewKind.App, root, core, (json: string) => {
    const event: ViewEvent = JSON.parse(json);
    const { name, detail } = event;
    drafts.follow(event, view);
    if (name === "demo") source.restart(demo(detail), true);
    if (name === "reset") {
      apis = {};
      source.restart({});
    }
    if (name === "connect") {
      apis = { ...apis, [detail.manager ?? ""]: detail.url };
      if (detail.replacesDemo) source.restart({ apiUrl: apis });
      else source.update({ apiUrl: apis });
    }
    return true;
  });
  // The view lives as long as the page, and must not be collected before.
  Object.assign(root, { view });
}

const root = document.getElementById("app");
document.adoptedStyleSheets = [styles()];
if (root) start(root).catch((error: unknown) => showFailure(root, error));
