import { View, type ViewKind } from "../../build/dashboard.js";
import type { Settings } from "../../policy/js/types.js";
import { Drafts } from "./draft.js";
import type { ViewEvent } from "./events.js";
import { showFailure, styles } from "./runtime.js";
import { type ClusterData, type PerManager, type RequestHeaders, SlotwiseSource, type SourceInputs, type Viewer } from "./source.js";

const INPUTS = ["serverUrl", "config", "configUrl", "cluster", "clusters", "clusterUrl", "apiUrl", "settings", "headers"] as const;
/** The options that the view gets as text. */
const VIEW_OPTIONS = ["manager", "namespace", "pool", "view", "dashboardUrl", "kind", "editor"] as const;
const OPTIONS = ["source", ...VIEW_OPTIONS, "compact", "theme", "draftKey", "value"] as const;
export type Property = (typeof INPUTS)[number] | (typeof OPTIONS)[number];

/** Importing the elements on a server, as frameworks do, must not fail. */
const Base = globalThis.HTMLElement ?? (class {} as typeof HTMLElement);

interface Attachment extends Viewer {
  source: SlotwiseSource;
  view?: View;
}

/** Frees the pushed objects of an element that its host has let go of. */
const abandoned = new FinalizationRegistry<SlotwiseSource>((source) => source.close());

/** The inputs of both elements. Each attribute sets the property of the same name in camelCase. */
export abstract class SlotwiseElement extends Base implements SourceInputs {
  static observedAttributes = [
    "server-url",
    "config",
    "config-url",
    "cluster-url",
    "api-url",
    "manager",
    "namespace",
    "compact",
    "theme",
    "pool",
    "view",
    "dashboard-url",
    "kind",
    "editor",
    "draft-key",
    "value",
  ];

  declare serverUrl: string | null | undefined;
  declare config: string | null | undefined;
  declare configUrl: string | null | undefined;
  declare cluster: ClusterData | null | undefined;
  declare clusters: Record<string, ClusterData> | null | undefined;
  declare clusterUrl: PerManager<string> | null | undefined;
  declare apiUrl: PerManager<string> | null | undefined;
  declare settings: Settings | null | undefined;
  declare headers: RequestHeaders | null | undefined;
  /** A source to share with other elements, in place of the inputs above. */
  declare source: SlotwiseSource | null | undefined;
  /** Shows only this manager's pools, or checks manifests against its cluster. */
  declare manager: string | null | undefined;
  /** Opens the Workloads view on this namespace, or checks manifests that name no namespace in it. */
  declare namespace: string | null | undefined;
  declare compact: boolean | undefined;
  /** Follows the host's `color-scheme` if absent. `auto` follows the system. */
  declare theme: "light" | "dark" | "auto" | null | undefined;

  readonly #values: Partial<Record<Property, unknown>> = {};
  readonly #own = new SlotwiseSource();
  readonly #root = document.createElement("div");
  #attached: Attachment | undefined;
  /** The element's own source has objects that no input could load again. */
  #hasPushed = false;
  /** The host has a report or counts, and has not been told since that the source is loading. */
  #hasAnswered = false;

  static {
    for (const name of [...INPUTS, ...OPTIONS]) {
      Object.defineProperty(SlotwiseElement.prototype, name, {
        get(this: SlotwiseElement): unknown {
          return this.#values[name] ?? (name === "value" ? "" : undefined);
        },
        set(this: SlotwiseElement, value: unknown): void {
          this.#set(name, value);
        },
      });
    }
  }

  /** @internal */
  protected abstract get viewKind(): ViewKind;
  /** @internal Returns false if the host cancels the event. */
  protected abstract announce(event: ViewEvent): boolean;

  /** @internal The view is about to show another source. */
  protected leaveSource(): void {}

  #drafts = new Drafts();
  /** The last text that the host gave. */
  #hostValue: unknown;

  /** Properties that were set before the element was defined. They override the attributes. */
  #early = new Map<Property, unknown>();

  constructor() {
    super();
    const shadow = this.attachShadow({ mode: "open" });
    shadow.adoptedStyleSheets = [styles()];
    this.#root.className = "root";
    this.#root.part.add("root");
    shadow.append(this.#root);
    for (const name of [...INPUTS, ...OPTIONS].filter((name) => Object.hasOwn(this, name))) {
      const value: unknown = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      this.#early.set(name, value);
      this.#set(name, value);
    }
  }

  /** Adds or replaces objects by name. */
  push(objects: ClusterData, manager?: string): void {
    this.#sourceForPush().push(objects, manager);
  }

  /** Applies one event of a Kubernetes watch: `{ type, object }`, or its JSON. */
  applyEvent(event: object | string, manager?: string): void {
    this.#sourceForPush().applyEvent(event, manager);
  }

  /** @internal */
  attributeChangedCallback(attribute: string, _: string | null, value: string | null): void {
    const name = attribute.replace(/-(.)/, (_, letter: string) => letter.toUpperCase()) as Property;
    // React 18 writes `compact={false}` as the text "false".
    if (!this.#early.has(name)) this.#set(name, name === "compact" ? value !== null && value !== "false" : value);
  }

  /** @internal */
  connectedCallback(): void {
    this.#early.clear();
    if (!this.#attached) void this.#attach();
  }

  /** @internal */
  disconnectedCallback(): void {
    // Moving an element removes it and inserts it again, which should not lose its state.
    queueMicrotask(() => this.isConnected || this.#detach());
  }

  /** @internal */
  protected fire(name: string, detail: unknown, cancelable = false): boolean {
    return this.dispatchEvent(new CustomEvent(`slotwise-${name}`, { detail, cancelable, bubbles: true, composed: true }));
  }

  /** A removed element may be inserted again at any time, so pushed objects stay for as long as the element exists. */
  #sourceForPush(): SlotwiseSource {
    if (this.source) return this.source;
    if (!this.#hasPushed) abandoned.register(this, this.#own);
    this.#hasPushed = true;
    this.#own.reopen();
    return this.#own;
  }

  #announceLoading(): void {
    const view = this.#attached?.view;
    if (!this.#hasAnswered || !view) return;
    view.announce_loading();
    this.#hasAnswered = false;
  }

  #onEvent(event: ViewEvent, view: View): boolean {
    if (!this.#drafts.follow(event, view))
      console.warn("Slotwise could not save the draft, because the browser's storage is full or blocked.");
    if (event.name === "report" || event.name === "pools") this.#hasAnswered = true;
    if (event.name === "input") this.#values.value = event.detail;
    return event.name === "setAside" || event.name === "takeBack" || this.announce(event);
  }

  /** A key without a draft starts from the host's last `value`, and never from text that was typed under another key. */
  #openDraft(): void {
    const key = this.#values.draftKey;
    const hadKey = this.#drafts.key !== undefined;
    if (this.#drafts.key !== (key || undefined)) this.#drafts = new Drafts(key ? String(key) : undefined);
    else if (!key) return;
    this.#values.value = this.#drafts.stored ?? (hadKey ? this.#hostValue : this.#values.value);
  }

  #set(name: Property, value: unknown): void {
    if (name === "value") this.#hostValue = value;
    if (this.#values[name] === value) return;
    this.#values[name] = value;
    if ((INPUTS as readonly string[]).includes(name)) {
      this.#own.update({ [name]: value });
    } else if (name === "theme") {
      this.#root.className = `root ${["light", "dark", "auto"].includes(String(value)) ? value : ""}`;
    } else if (name === "source" && this.#attached) {
      this.leaveSource();
      // The host may be setting `source` inside an event of this view, so the view is freed later.
      queueMicrotask(() => {
        this.#detach();
        if (this.isConnected) void this.#attach();
      });
    } else if (name === "draftKey" && this.#attached?.view) {
      this.#openDraft();
      this.#show(true);
    } else {
      this.#show(name === "value");
    }
  }

  #show(withText: boolean): void {
    const text = (name: Property): string | undefined => (this.#values[name] ? String(this.#values[name]) : undefined);
    const view = this.#attached?.view;
    view?.set_earlier(this.#drafts.earlier);
    const options = Object.fromEntries(VIEW_OPTIONS.map((name) => [name, text(name)]));
    if (withText) view?.set_text(text("value") ?? "");
    else view?.set_options(JSON.stringify({ ...options, compact: Boolean(this.compact) }));
  }

  async #attach(): Promise<void> {
    const attached: Attachment = { source: this.source ?? this.#own, onLoading: () => this.#announceLoading() };
    this.#attached = attached;
    try {
      const core = await attached.source.attach(attached);
      if (this.#attached !== attached || !core) return;
      this.#root.replaceChildren();
      this.#openDraft();
      const view = new View();
      attached.view = view;
      this.#show(true);
      this.#show(false);
      view.mount(this.viewKind, this.#root, core, (json: string) => this.#onEvent(JSON.parse(json), view));
      this.#announceLoading();
    } catch (error) {
      showFailure(this.#root, error);
    }
  }

  #detach(): void {
    const attached = this.#attached;
    this.#attached = undefined;
    attached?.view?.free();
    attached?.source.detach(attached);
    if (attached?.source === this.#own && !this.#hasPushed) this.#own.close();
  }
}
