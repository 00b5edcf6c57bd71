// `import "slotwise/elements"` defines <slotwise-pools> and <slotwise-validator>.
import { ViewKind } from "../../build/dashboard.js";
import type { FileKind, PoolRef, Pools, Report } from "../../policy/js/types.js";
import { SlotwiseElement } from "./element.js";
import type { ViewEvent } from "./events.js";

export type * from "../../policy/js/types.js";
export { type ClusterData, type PerManager, type RequestHeaders, SlotwiseSource, type SourceInputs } from "./source.js";

export type SiteView = "pools" | "gpus" | "attention" | "workloads" | "pending" | "teams" | "plan" | "waste" | "overlap" | "cpu-work";

export class SlotwisePools extends SlotwiseElement {
  /** Shows only the pool of this name. */
  declare pool: string | null | undefined;
  /** The view to show first, in place of the pools. */
  declare view: SiteView | null | undefined;
  /** The URL of a dashboard on the same site. With it, a workload's page has a Copy link button. */
  declare dashboardUrl: string | null | undefined;

  /** @internal */
  protected get viewKind(): ViewKind {
    return ViewKind.Pools;
  }

  /** @internal */
  protected announce({ name, detail }: ViewEvent): boolean {
    return this.fire(name, detail, name === "pool");
  }
}

export class SlotwiseValidator extends SlotwiseElement {
  /** The text to check. */
  declare value: string;
  /** The kind of file, if it cannot be detected from the keys. */
  declare kind: FileKind | null | undefined;
  /** `none` shows only the result, for a host with an editor of its own. */
  declare editor: "none" | null | undefined;
  /** Keeps the user's edits in localStorage under this key, and opens them in place of `value`. */
  declare draftKey: string | null | undefined;
  #report: Report | null = null;

  /** The last report, for a host that starts to listen late. */
  get report(): Report | null {
    return this.#report;
  }

  /** @internal */
  protected get viewKind(): ViewKind {
    return ViewKind.Validator;
  }

  /** @internal */
  protected override leaveSource(): void {
    this.#report = null;
  }

  /** @internal */
  protected announce({ name, detail }: ViewEvent): boolean {
    if (name === "report") this.#report = detail;
    return this.fire(name, detail);
  }
}

for (const [name, element] of [
  ["slotwise-pools", SlotwisePools],
  ["slotwise-validator", SlotwiseValidator],
] as const) {
  if (globalThis.customElements && !customElements.get(name)) customElements.define(name, element);
}

export interface SlotwiseEvents {
  "slotwise-report": CustomEvent<Report>;
  /** The user has edited the text. */
  "slotwise-input": CustomEvent<string>;
  "slotwise-pools": CustomEvent<Pools>;
  /** The user has picked a pool. Cancel it to keep the pool's page from opening. */
  "slotwise-pool": CustomEvent<PoolRef>;
}

interface CommonAttributes {
  "server-url"?: string;
  config?: string;
  "config-url"?: string;
  "cluster-url"?: string;
  "api-url"?: string;
  manager?: string;
  namespace?: string;
  compact?: boolean;
  theme?: "light" | "dark" | "auto";
  id?: string;
  class?: string;
  slot?: string;
  hidden?: boolean;
  style?: unknown;
  key?: string | number | null;
}

type Attributes<Element, Own> = CommonAttributes &
  Own & { ref?: ((element: Element | null) => void) | { readonly current: Element | null } | null };

/** The elements' JSX attributes. React 18 has them already; elsewhere, extend your `IntrinsicElements` with this. */
export interface SlotwiseIntrinsicElements {
  "slotwise-pools": Attributes<SlotwisePools, { pool?: string; view?: SiteView; "dashboard-url"?: string }>;
  "slotwise-validator": Attributes<SlotwiseValidator, { value?: string; kind?: FileKind; editor?: "none"; "draft-key"?: string }>;
}

declare global {
  interface HTMLElementTagNameMap {
    "slotwise-pools": SlotwisePools;
    "slotwise-validator": SlotwiseValidator;
  }
  interface GlobalEventHandlersEventMap extends SlotwiseEvents {}
  namespace JSX {
    interface IntrinsicElements extends SlotwiseIntrinsicElements {}
  }
}
