// Loads the site of `slotwise serve`, and reloads it when the server's config changes or the server restarts.
import type { Source } from "../../build/dashboard.js";
import type { ServedSite } from "../../policy/js/types.js";
import type { SlotwiseSource, SourceInputs } from "./source.js";

const EVERY = 3000;

/** A static web server gives `{}`, or a 404. */
export type Served = Partial<ServedSite>;

/** The server wants a token, or cannot review one. */
export class SignInNeeded extends Error {}

/** Returns `undefined` if the page does not come from `slotwise serve`, or if the server has nothing loaded. */
export async function askServer(headers: HeadersInit = {}): Promise<Served | undefined> {
  const response = await fetch("site.json", { cache: "no-cache", headers, signal: AbortSignal.timeout(30_000) });
  const served: Served & { kind?: string; message?: string } = response.status === 404 ? {} : await response.json();
  if (served.kind === "Status") throw new SignInNeeded(served.message);
  return served.config || served.snapshot || served.clusters?.length ? served : undefined;
}

function clustersOf({ clusters = [], agents, snapshot, savedAt }: Served): SourceInputs {
  return {
    apiUrl: Object.fromEntries([...clusters].sort().map((name) => [name, `clusters/${encodeURIComponent(name)}`])),
    agentsUrl: agents ? { [agents]: "agents.json" } : null,
    clusterUrl: snapshot ? `files.json?${new URLSearchParams({ savedAt: savedAt ?? "" })}` : null,
  };
}

const same = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** Returns a function that stops the polling. */
export function followServer(source: SlotwiseSource, core: Source, first: Served): () => void {
  // A server for a team gives answers, which the source asks for itself.
  if (first.isForATeam) return () => {};
  let shown: Served | undefined;
  let isStopped = false;
  const show = (served: Served): void => {
    const config = { config: served.config, settings: served.settings };
    if (!shown || !same(clustersOf(shown), clustersOf(served))) source.restart({ ...config, ...clustersOf(served) });
    else if (!same(config, { config: shown.config, settings: shown.settings })) source.update(config);
    else if (served.configError === shown.configError) return;
    const error = served.configError ? `changed, but ${served.configError}. The last valid config is still in use.` : undefined;
    void source.idle.then(() => core.notify("The server's config", error));
    shown = served;
  };
  const poll = async (): Promise<void> => {
    // A failure needs no notice here, because each cluster's status line shows that the server is down.
    const served = await askServer().catch(() => undefined);
    if (isStopped) return;
    if (served) show(served);
    setTimeout(poll, EVERY);
  };
  show(first);
  setTimeout(poll, EVERY);
  return () => {
    isStopped = true;
  };
}
