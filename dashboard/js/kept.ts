// The standalone page's site, in IndexedDB. `docs/api.md` gives the format.
import { clear, createStore, get, set } from "idb-keyval";
import type { Settings } from "../../policy/js/types.js";

const VERSION = 1;

/** `Kept` in `src/sources/kept.rs`. */
export interface About {
  config: string;
  settings: Settings;
  origins: unknown[];
  replies: string[];
  remarks?: unknown[];
}

export interface KeptSite extends About {
  snapshot: Blob;
}

/** Pairs of a config and its edited text in the What if view. */
export type Edits = [string, string][];

interface Records {
  site: KeptSite;
  edits: { edits: Edits };
}

/** A saved record cannot be opened. The message continues a sentence that starts with "Your site". */
export class Unreadable extends Error {}

export const DAMAGED = "is damaged in this browser's storage. Load its files again.";
const TOO_NEW = "was saved by a newer Slotwise, and this version cannot open it. Load its files again.";

/** These checks are shallow. The rest of a site is checked while it opens. */
const IS_VALID: { [Key in keyof Records]: (record: Partial<Records[Key]>) => boolean } = {
  site: ({ settings, snapshot }) => settings instanceof Object && snapshot instanceof Blob,
  edits: ({ edits }) => Array.isArray(edits),
};

const store = createStore("slotwise", "kept");
let lastWrite: Promise<unknown> = Promise.resolve();

/** Runs writes in the order of the calls, however long each write takes to prepare. */
function inTurn(write: () => Promise<void>): Promise<void> {
  const written = lastWrite.then(write);
  lastWrite = written.catch(() => undefined);
  return written;
}

export async function read<Key extends keyof Records>(key: Key): Promise<Records[Key] | undefined> {
  const record = await get<Records[Key] & { version: number }>(key, store);
  if (record === undefined) return undefined;
  if (record?.version > VERSION) throw new Unreadable(TOO_NEW);
  if (record?.version !== VERSION || !IS_VALID[key](record)) throw new Unreadable(DAMAGED);
  return record;
}

/** A write that fails leaves the record as it was. */
export function keep<Key extends keyof Records>(key: Key, make: () => Promise<Records[Key]>): Promise<void> {
  return inTurn(async () => set(key, { version: VERSION, ...(await make()) }, store));
}

export function isSame(one: About, other: About | undefined): boolean {
  const text = (about?: About): string => JSON.stringify([about?.config, about?.settings, about?.origins, about?.replies, about?.remarks]);
  return text(one) === text(other);
}

export function forget(): Promise<void> {
  return inTurn(async () => clear(store));
}
