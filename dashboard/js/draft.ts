// The validator's draft, and its earlier drafts. If there is a key, they are saved in localStorage:
// `{ "version": 1, "text": "…" }` under the key, and `{ "version": 1, "texts": […] }` under `KEY.earlier`.
import type { View } from "../../build/dashboard.js";
import type { ViewEvent } from "./events.js";

export function readStored(key: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(localStorage.getItem(key) ?? "null"));
  } catch {
    return {};
  }
}

/** Returns false if the store is full or blocked. */
export function writeStored(key: string, value: object): boolean {
  try {
    localStorage.setItem(key, JSON.stringify({ version: 1, ...value }));
    return true;
  } catch {
    return false;
  }
}

export class Drafts {
  readonly key: string | undefined;
  /** The stored text as this tab last saw it. If the stored text differs, another tab wrote it. */
  #seen: string | undefined;
  /** The earlier drafts that could not be stored. */
  #unstored: string[] = [];

  /** Without a key, nothing is stored. */
  constructor(key?: string) {
    this.key = key;
    this.#seen = this.stored;
  }

  get stored(): string | undefined {
    const { text } = this.key ? readStored(this.key) : {};
    return typeof text === "string" ? text : undefined;
  }

  get earlier(): string[] {
    const { texts } = this.key ? readStored(`${this.key}.earlier`) : {};
    const stored = Array.isArray(texts) ? texts.filter((text) => typeof text === "string") : [];
    return [...new Set([...this.#unstored, ...stored])];
  }

  /** Handles an event of the view. Returns false if a draft could not be stored. */
  follow({ name, detail }: ViewEvent, view: View): boolean {
    let isKept = true;
    if (name === "input") isKept = this.#save(detail);
    else if (name === "setAside") isKept = this.setAside(detail);
    else if (name === "takeBack") isKept = this.#keepEarlier(this.earlier.filter((text) => text !== detail));
    else return true;
    view.set_earlier(this.earlier);
    return isKept;
  }

  setAside(text: string): boolean {
    return text.trim() === "" || this.#keepEarlier([text, ...this.earlier.filter((other) => other !== text)]);
  }

  forget(): void {
    this.#seen = undefined;
    this.#unstored = [];
    try {
      for (const key of this.key ? [this.key, `${this.key}.earlier`] : []) localStorage.removeItem(key);
    } catch {
      // Blocked storage holds nothing to remove.
    }
  }

  #save(text: string): boolean {
    if (!this.key) return true;
    const other = this.stored;
    // If there is no room to keep the other tab's text as an earlier draft, do not overwrite it.
    if (other !== undefined && other !== this.#seen && other !== text && !this.setAside(other)) return false;
    if (!writeStored(this.key, { text })) return false;
    this.#seen = text;
    return true;
  }

  #keepEarlier(texts: string[]): boolean {
    const isStored = this.key !== undefined && writeStored(`${this.key}.earlier`, { texts });
    this.#unstored = isStored ? [] : texts;
    return isStored || !this.key;
  }
}
