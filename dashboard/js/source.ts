import { Source } from "../../build/dashboard.js";
import type { Settings } from "../../policy/js/types.js";
import { TeamServer } from "./policy/team-server.js";
import { load } from "./runtime.js";

/** The output of `kubectl get -o json|yaml` or a snapshot, as text, bytes or a parsed object. */
export type ClusterData = string | Blob | ArrayBuffer | ArrayBufferView | object;
/** One value for the first resource manager, or one for each by name. */
export type PerManager<T> = T | Record<string, T>;
export type RequestHeaders = HeadersInit | (() => HeadersInit | Promise<HeadersInit>);

export interface SourceInputs {
  /** The URL of a `slotwise serve` that gives every answer. With it, only `headers` of the other inputs is used. */
  serverUrl?: string | null;
  /** The text of `master.yaml`, Helm values or profile ConfigMaps. */
  config?: string | null;
  configUrl?: string | null;
  /** The first manager's cluster. */
  cluster?: ClusterData | null;
  /** Each manager's cluster. */
  clusters?: Record<string, ClusterData> | null;
  clusterUrl?: PerManager<string> | null;
  /** The base URL of a Kubernetes API to follow. */
  apiUrl?: PerManager<string> | null;
  /** A URL that lists a Determined master's agents, to poll. */
  agentsUrl?: PerManager<string> | null;
  settings?: Settings | null;
  /** Sent with every request to the URLs above. A function is called before each request. */
  headers?: RequestHeaders | null;
}

/** In milliseconds. */
const LONGEST_WAIT = 60_000;
const REFRESH_CONFIG_EVERY = 3000;
/** A `push` or a retry counts as loading only after this long, so that frequent pushes do not make a host's button flicker. */
const BRIEF_STEP = 250;

type Feed = readonly ["data", ClusterData] | readonly ["url" | "api" | "agents", string];

/** Whether the feed is watched or polled. Such a feed runs only while an element shows the source. */
function isFollowed(feed: Feed | undefined): boolean {
  return feed?.[0] === "api" || feed?.[0] === "agents";
}

/** Consecutive watch events for the same manager. */
interface EventRun {
  manager: string | undefined;
  events: string[];
}

/** @internal */
export interface Viewer {
  onLoading?(): void;
}

/** A string is one URL, or several `MANAGER=URL` with spaces between. The first manager is "". */
function urls(value: PerManager<string> | null | undefined): [string, string][] {
  if (typeof value !== "string") return Object.entries(value ?? {});
  const named = value
    .trim()
    .split(/\s+/)
    .map((part) => /^([\w.-]+)=(.+)$/.exec(part));
  return named.every(Boolean) ? named.map((match) => [match?.[1] ?? "", match?.[2] ?? ""]) : [["", value]];
}

function feedsOf({ cluster, clusters, clusterUrl, apiUrl, agentsUrl }: SourceInputs): Map<string, Feed> {
  const feeds = new Map<string, Feed>();
  for (const [manager, url] of urls(clusterUrl)) if (url) feeds.set(manager, ["url", url]);
  for (const [manager, data] of Object.entries({ "": cluster, ...clusters })) if (data) feeds.set(manager, ["data", data]);
  for (const [manager, url] of urls(apiUrl)) if (url) feeds.set(manager, ["api", url]);
  for (const [manager, url] of urls(agentsUrl)) if (url) feeds.set(manager, ["agents", url]);
  return feeds;
}

function blobOf(data: ClusterData): Blob {
  // A File knows its age.
  if (data instanceof Blob) return data;
  const isRaw = typeof data === "string" || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
  return new Blob([isRaw ? (data as BlobPart) : JSON.stringify(data)]);
}

/** A config and its clusters, loaded once for any number of elements. It follows its APIs while an element shows it. */
export class SlotwiseSource {
  #wanted: SourceInputs;
  #applied: { settings?: string; config?: unknown; feeds: Map<string, Feed> } = { feeds: new Map() };
  #core: Source | undefined;
  #server: { url: string; connection: TeamServer } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;
  /** The events of the last step in the queue. More events are added until the step starts. */
  #batch: EventRun[] | undefined;
  /** Each viewer is told when its last answer no longer holds. */
  readonly #viewers = new Set<Viewer>();
  /** The URLs that could not be fetched, which each sync tries again. */
  readonly #missed = new Set<string>();
  #retries = 0;
  #retryTimer: ReturnType<typeof setTimeout> | undefined;
  #configTimer: ReturnType<typeof setTimeout> | undefined;
  #slowTimer: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  constructor(inputs: SourceInputs = {}) {
    this.#wanted = { ...inputs };
  }

  /** Changes the inputs that are given, and leaves the others. */
  update(inputs: SourceInputs): void {
    const isNew = ([name, value]: [string, unknown]): boolean => name !== "headers" && value !== Reflect.get(this.#wanted, name);
    if (Object.entries(inputs).some(isNew)) this.#announceLoading();
    Object.assign(this.#wanted, inputs);
    if (this.#core) this.#enqueue();
  }

  /** Adds or replaces objects by name. */
  push(objects: ClusterData, manager?: string): void {
    this.#refuseWithServer();
    const blob = blobOf(objects);
    this.#enqueue((core) => core.add_objects(blob, manager));
  }

  /** Applies one event of a Kubernetes watch: `{ type, object }`, or its JSON. */
  applyEvent(event: object | string, manager?: string): void {
    this.#refuseWithServer();
    const json = typeof event === "string" ? event : JSON.stringify(event);
    const batch = this.#batch ?? this.#openBatch();
    const last = batch.at(-1);
    if (last && last.manager === manager) last.events.push(json);
    else batch.push({ manager, events: [json] });
  }

  /** Frees its memory, once no element shows it. Pushed objects and events are then forgotten. */
  close(): void {
    this.#isClosed = true;
    if (this.#viewers.size > 0) return;
    this.#server?.connection.close();
    this.#server = undefined;
    this.#core?.free();
    this.#core = undefined;
    this.#applied = { feeds: new Map() };
  }

  /** @internal Undoes `close`, so that the source keeps what it is given while no element shows it. */
  reopen(): void {
    this.#isClosed = false;
  }

  /** @internal */
  async attach(viewer: Viewer = {}): Promise<Source | undefined> {
    this.#viewers.add(viewer);
    await load();
    if (this.#viewers.size === 0) return undefined;
    const core = this.#open();
    this.#enqueue();
    this.#keepConfigCurrent();
    return core;
  }

  /** @internal */
  detach(viewer: Viewer): void {
    this.#viewers.delete(viewer);
    if (this.#viewers.size > 0) return;
    clearTimeout(this.#configTimer);
    clearTimeout(this.#retryTimer);
    for (const [manager, feed] of this.#applied.feeds) {
      if (!isFollowed(feed)) continue;
      this.#core?.disconnect(manager || undefined);
      this.#applied.feeds.delete(manager);
    }
    if (this.#isClosed) this.close();
  }

  /** @internal Starts again with only these inputs. No verdict is given until `finish` has ended. */
  restart(inputs: SourceInputs, finish?: () => Promise<void>): void {
    this.#enqueue(async (core) => {
      core.reset();
      this.#missed.clear();
      [this.#wanted, this.#applied] = [inputs, { feeds: new Map() }];
      await this.#sync(core);
      await finish?.();
    });
  }

  /** @internal Resolves once every step that is queued now has ended. */
  get idle(): Promise<unknown> {
    return this.#queue;
  }

  #refuseWithServer(): void {
    if (this.#wanted.serverUrl) throw new Error("With `serverUrl`, the server has the cluster, and the page cannot add to it.");
  }

  async #headers(): Promise<Record<string, string>> {
    const { headers } = this.#wanted;
    return Object.fromEntries(new Headers((typeof headers === "function" ? await headers() : headers) ?? {}));
  }

  #open(): Source {
    if (this.#core) return this.#core;
    const core = new Source(() => this.#headers());
    this.#core = core;
    core.begin();
    return core;
  }

  /** The host may be changing an input inside a listener, so the viewers are told after that event has ended. */
  #announceLoading(): void {
    queueMicrotask(() => {
      for (const viewer of this.#viewers) viewer.onLoading?.();
    });
  }

  #keepConfigCurrent(): void {
    clearTimeout(this.#configTimer);
    if (this.#viewers.size === 0) return;
    this.#configTimer = setTimeout(async () => {
      await this.#core?.refresh_config();
      this.#keepConfigCurrent();
    }, REFRESH_CONFIG_EVERY);
  }

  /** Events that arrive while the policy is busy are sent together. Events do not delay verdicts. */
  #openBatch(): EventRun[] {
    const batch: EventRun[] = [];
    const send = async (): Promise<void> => {
      if (this.#batch === batch) this.#batch = undefined;
      await Promise.all(batch.map(({ events, manager }) => this.#core?.apply_events(events, manager)));
    };
    if (!this.#core) this.#enqueue();
    this.#queue = this.#queue.then(send).catch(console.error);
    this.#batch = batch;
    return batch;
  }

  /** Applies the inputs, and then the step. These run one at a time, and no verdict is given until the last has ended. */
  #enqueue(step?: (core: Source) => unknown): void {
    this.#core?.begin();
    if (this.#queued++ === 0) this.#slowTimer = setTimeout(() => this.#announceLoading(), BRIEF_STEP);
    this.#batch = undefined;
    const run = async (): Promise<void> => {
      await load();
      if (this.#isClosed && this.#viewers.size === 0) return;
      const core = this.#open();
      try {
        await this.#sync(core);
        if (core === this.#core) await step?.(core);
      } finally {
        // A server may stay down, and later changes of the inputs must not wait for it.
        if (this.#server) void this.#finish(core, 0);
        else await this.#finish(core, 1);
      }
    };
    this.#queue = this.#queue
      .then(run)
      .catch(console.error)
      .finally(() => {
        if (--this.#queued === 0) clearTimeout(this.#slowTimer);
      });
  }

  /** Lets the views answer again, unless more steps than `running` are queued. */
  async #finish(core: Source, running: number): Promise<void> {
    const isLast = (): boolean => core === this.#core && this.#queued <= running;
    if (core === this.#core && this.#queued === 1) await core.settle();
    if (running === 0) await this.#queue;
    if (isLast()) core.end();
  }

  async #sync(core: Source): Promise<void> {
    await this.#syncServer(core);
    if (this.#server || core !== this.#core) return;
    const missed = new Set(this.#missed);
    this.#missed.clear();
    await this.#syncConfig(core, missed);
    await this.#syncFeeds(core, missed);
    clearTimeout(this.#retryTimer);
    if (this.#missed.size === 0) this.#retries = 0;
    else if (this.#viewers.size > 0)
      this.#retryTimer = setTimeout(() => this.#enqueue(), Math.min(1000 * 2 ** this.#retries++, LONGEST_WAIT));
  }

  async #syncServer(core: Source): Promise<void> {
    const url = this.#wanted.serverUrl || undefined;
    if (url === this.#server?.url) return;
    this.#server?.connection.close();
    const connection = url ? new TeamServer(url, () => this.#headers()) : undefined;
    this.#server = url && connection ? { url, connection } : undefined;
    this.#applied = { feeds: new Map() };
    core.use_server(connection);
    await connection?.follow(
      (poll) => core.show_server_poll(JSON.stringify(poll)),
      () => this.#viewers.size > 0,
    );
  }

  async #syncConfig(core: Source, missed: Set<string>): Promise<void> {
    const applied = this.#applied;
    const { config, configUrl, settings } = this.#wanted;
    const next = { settings: JSON.stringify(settings ?? {}), config: config || (configUrl ? `url ${configUrl}` : undefined) };
    const isOtherConfig = next.config !== applied.config;
    const isNewSettings = next.settings !== applied.settings;
    const isDue = isOtherConfig || (isNewSettings && next.config !== undefined) || (!config && missed.has(configUrl ?? ""));
    // A new URL belongs to another site, so the old config must not stay in use if the new URL fails.
    if (isOtherConfig && !config && applied.config !== undefined) core.remove_config();
    Object.assign(applied, next);
    if (isNewSettings) await core.set_settings(next.settings);
    if (core !== this.#core || !isDue) return;
    if (config) await core.set_config(String(config));
    else if (configUrl && (await core.fetch_config(configUrl))) this.#missed.add(configUrl);
  }

  async #syncFeeds(core: Source, missed: Set<string>): Promise<void> {
    const [applied, feeds] = [this.#applied, feedsOf(this.#wanted)];
    for (const key of new Set([...applied.feeds.keys(), ...feeds.keys()])) {
      if (core !== this.#core) return;
      const [before, feed, manager] = [applied.feeds.get(key), feeds.get(key), key || undefined];
      const isSame = before?.[0] === feed?.[0] && before?.[1] === feed?.[1];
      const isDue = !isSame || (feed?.[0] === "url" && missed.has(feed[1]));
      if (!isDue || (isFollowed(feed) && this.#viewers.size === 0)) continue;
      // The old cluster stays only when new data replaces it, because the policy may refuse the new data.
      if (before && !isSame && (feed?.[0] !== "data" || isFollowed(before))) core.remove_cluster(manager);
      if (feed) applied.feeds.set(key, feed);
      else applied.feeds.delete(key);
      if (feed?.[0] === "data") await core.set_cluster(blobOf(feed[1]), manager);
      else if (feed?.[0] === "agents") core.poll_agents(feed[1], manager);
      else if (feed?.[0] === "api") core.connect(feed[1], manager);
      else if (feed && (await core.fetch_cluster(feed[1], manager))) this.#missed.add(feed[1]);
    }
  }
}
