// The standalone page's site and its edits, in IndexedDB, which all tabs share. `docs/api.md` gives the formats.
import { clear, createStore, get, update } from "idb-keyval";

const SITE_VERSION = 2;
const EDITS_VERSION = 1;

/** Pairs of a config and its edited text in the What if view. */
export type Edits = [string, string][];

/** What a tab tells the other tabs that it has changed. */
type Change = "site" | "edits" | "forget";

/** A stored record, which may be damaged in any way. */
type Unchecked = Record<string, unknown> | null | undefined;

/** `Stored` in `src/sources/site/host.rs`. */
interface Stored {
  format: "absent" | "version1" | "current" | "tooNew" | "damaged";
  json?: string;
  files?: unknown[];
}

const store = createStore("slotwise", "kept");
const tabs = new BroadcastChannel("slotwise.kept");

const tell = (change: Change): void => tabs.postMessage(change);

export function onOtherTab(listener: (change: Change) => void): void {
  tabs.onmessage = ({ data }: MessageEvent<Change>) => listener(data);
}

/** Storage that is blocked holds nothing. */
async function read(key: "site" | "edits"): Promise<Unchecked> {
  try {
    return await get<Unchecked>(key, store);
  } catch {
    return undefined;
  }
}

/** These checks are shallow. The rest of a site is checked while it opens. */
function describe(record: Unchecked): Stored {
  if (record === undefined) return { format: "absent" };
  const { version, settings, snapshot, files } = record ?? {};
  if (version === SITE_VERSION && Array.isArray(files)) return { format: "current", json: JSON.stringify(record), files };
  if (version === 1 && settings instanceof Object && snapshot instanceof Blob)
    return { format: "version1", json: JSON.stringify({ ...record, settings: JSON.stringify(settings) }), files: [snapshot] };
  return { format: typeof version === "number" && version > SITE_VERSION ? "tooNew" : "damaged" };
}

/** Whether there is a site to open, in place of the demo. */
export async function hasSite(): Promise<boolean> {
  return Boolean(describe(await read("site")).files?.length);
}

/** Changes at every write. A record of another version has no revision of its own. */
function revisionOf(record: Unchecked): string | undefined {
  return record === undefined ? undefined : String(record?.revision);
}

class Unseen extends Error {}

/** One tab's access to the kept site. A tab can write only over the site that it has seen. */
export class KeptSite {
  #seen: string | undefined;

  async readIfChanged(): Promise<(Stored & { markSeen(): void }) | undefined> {
    const record = await get<Unchecked>("site", store);
    if (revisionOf(record) === this.#seen) return undefined;
    const markSeen = (): void => {
      this.#seen = revisionOf(record);
    };
    return { ...describe(record), markSeen };
  }

  /** Compares and writes in one transaction. A write that fails leaves the record as it was. */
  async write(json: string, files: (Blob | undefined)[]): Promise<boolean> {
    const revision = crypto.getRandomValues(new Uint32Array(2)).join("-");
    const replace = (old: Unchecked): Unchecked => {
      if (revisionOf(old) !== this.#seen) throw new Unseen();
      return { version: SITE_VERSION, revision, ...JSON.parse(json), files };
    };
    try {
      await update<Unchecked>("site", replace, store);
    } catch (error) {
      if (error instanceof Unseen) return false;
      throw error;
    }
    this.#seen = revision;
    tell("site");
    return true;
  }
}

function editsIn(record: Unchecked): Edits {
  return record?.version === EDITS_VERSION && Array.isArray(record.edits) ? (record.edits.filter(Array.isArray) as Edits) : [];
}

export async function readEdits(): Promise<Edits> {
  return editsIn(await read("edits"));
}

/** Writes only the edits that differ between `before` and `after`, so that another tab's edits stay. */
export async function writeEdits(before: Edits, after: Edits): Promise<void> {
  const [old, now] = [new Map(before), new Map(after)];
  const isChanged = ([config]: Edits[number]): boolean => old.get(config) !== now.get(config);
  const merge = (record: Unchecked): Unchecked => ({
    version: EDITS_VERSION,
    edits: [...editsIn(record).filter((edit) => !isChanged(edit)), ...after.filter(isChanged)],
  });
  await update<Unchecked>("edits", merge, store);
  tell("edits");
}

export async function forget(): Promise<void> {
  await clear(store);
  tell("forget");
}
