import instantiate, { Policy } from "../../build/policy.js";
import { NodeLists } from "./node-lists.js";
import type * as Types from "./types.js";

export type * from "./types.js";

/** The output of `kubectl get -o json|yaml`, as text, bytes or a parsed object. */
export type ClusterData = string | ArrayBuffer | ArrayBufferView | object;

let loading: Promise<unknown> | undefined;
let isReady = false;

/** Loads the WebAssembly module, from beside this file unless it is given. Call it before `new Site()`. */
export async function init(module?: string | URL | Response | BufferSource | WebAssembly.Module): Promise<void> {
  loading ??= (async () => {
    const source = module ?? new URL("./policy.wasm", import.meta.url);
    const isFile = (typeof source === "string" || source instanceof URL) && !/^(https?|data|blob):/.test(String(source));
    // Node's fetch cannot read files.
    const files = isFile ? globalThis.process?.getBuiltinModule?.("node:fs/promises") : undefined;
    const path = String(source).startsWith("file:") ? new URL(String(source)) : String(source);
    await instantiate({ module_or_path: files ? await files.readFile(path) : source });
    isReady = true;
  })().catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  await loading;
}

const CHUNK = 1 << 18;
/** One more than the policy's limit, so that a huge string is refused without being copied whole. */
const MAX_TEXT = (128 << 20) + 1;

/** Returns the value's JSON. A value that has none becomes `0`, which the policy refuses with a diagnostic. */
function json(value: unknown): string {
  try {
    return JSON.stringify(value ?? null) ?? "0";
  } catch {
    return "0";
  }
}

/** No valid argument is nested this deeply, and the policy reads an argument by recursion. */
const MAX_DEPTH = 32;

function isTooDeep(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth > MAX_DEPTH || Object.values(value).some((child) => isTooDeep(child, depth + 1));
}

/** Returns a copy with only what JSON can hold. The policy validates it, and refuses `0` with a diagnostic. */
function plain<T>(value: T | undefined): T | null {
  const copy = JSON.parse(json(value));
  return isTooDeep(copy, 0) ? (0 as T) : copy;
}

function bytes(data: unknown): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  return new TextEncoder().encode(typeof data === "string" ? data : json(data));
}

function text(value: unknown): string {
  if (typeof value === "string") return value.slice(0, MAX_TEXT);
  return new TextDecoder().decode(bytes(value).subarray(0, MAX_TEXT));
}

/** A value that cannot be a file, such as a number, counts as empty. The policy would take its JSON for a file of an unknown kind. */
function fileText(value: unknown): string {
  const content = text(value);
  const isObject = typeof value === "object" && content !== "0";
  return typeof value === "string" || isObject ? content : "";
}

function name(value: unknown): string | null {
  return value === undefined || value === null ? null : text(value);
}

const NO_BYTES = new Uint8Array();

type RequestName = keyof Types.Answers;
type Fields<Name extends RequestName> = Extract<Types.Request, Record<Name, unknown>>[Name];

/** A pool config and its clusters. Bad input comes back as diagnostics, never as an exception. */
export class Site {
  readonly #policy: Policy;
  readonly #nodeLists = new NodeLists();
  #lastDump = 0;

  constructor(settings?: Types.Settings) {
    if (!isReady) throw new Error("Slotwise is not loaded yet: `await init()` first.");
    this.#policy = new Policy();
    this.setSettings(settings);
  }

  /** Replaces all settings. Invalid settings change nothing, and every result reports them until they are corrected. */
  setSettings(settings?: Types.Settings): Types.Diagnostic[] {
    return this.#ask("loadSettings", { settings: plain(settings) });
  }

  /** Reads `master.yaml`, Helm values or profile ConfigMaps, in place of the last config. */
  loadConfig(config: string): Types.Diagnostic[] {
    return this.#ask("loadConfig", { text: text(config) }).diagnostics;
  }

  /** Adds or replaces objects by name, in the first manager's cluster unless one is named. */
  loadCluster(data: ClusterData, manager?: string): Types.Diagnostic[] {
    const all = bytes(data);
    const dump = this.#openDump(all.length);
    this.#readDump(dump, all);
    return this.#loadDump(dump, manager);
  }

  /** Like `loadCluster`, for a dump that is too large to hold in memory. The promise rejects only if the stream fails. */
  async loadClusterStream(chunks: AsyncIterable<Uint8Array | string>, manager?: string): Promise<Types.Diagnostic[]> {
    const dump = this.#openDump(0);
    try {
      for await (const chunk of chunks) if (!this.#readDump(dump, bytes(chunk))) break;
    } catch (error) {
      this.#ask("closeDump", { dump });
      throw error;
    }
    return this.#loadDump(dump, manager);
  }

  /** Applies one event of a Kubernetes watch: `{ type, object }`, or its JSON. */
  applyEvent(event: ClusterData, manager?: string): Types.Diagnostic[] {
    return this.#ask("applyEvent", { manager: name(manager) }, bytes(event));
  }

  pools(): Types.Pools {
    return this.#askWithNodes("pools", {});
  }

  /** Physical GPUs by state, by model and by team. The pool config does not change these numbers. */
  summary(): Types.Summary {
    return this.#ask("summary", {});
  }

  /** The workloads and nodes behind the numbers of `summary()`, the most GPUs first. */
  explainGpus(query?: Types.GpuQuery): Types.GpuDetail[] {
    const texts = Object.entries({ state: query?.state, model: query?.model, team: query?.team });
    return this.#ask("explainGpus", { query: Object.fromEntries(texts.filter(([, value]) => name(value) !== null)) });
  }

  /** Returns only the slots, in the order of `pools()`. After an event, only what changed is counted again. */
  counts(): (Types.Slots | null)[] {
    const numbers = this.#policy.counts();
    const at = (index: number): number => numbers[index] ?? Number.NaN;
    const counts: (Types.Slots | null)[] = [];
    for (let first = 0; first < numbers.length; first += 5) {
      const slots = { total: at(first), used: at(first + 1), free: at(first + 2), stranded: at(first + 3), offline: at(first + 4) };
      counts.push(Number.isNaN(slots.total) ? null : slots);
    }
    return counts;
  }

  /** Checks a Determined experiment or task config, Kubernetes manifests, or a pool config. */
  check(file: string, options?: Types.CheckOptions): Types.Report {
    return this.#askWithNodes("check", { text: fileText(file), options: plain(options) });
  }

  /** Checks a JupyterHub notebook. */
  checkSpawn(spawn?: Types.Spawn): Types.Report {
    return this.#askWithNodes("checkSpawn", { spawn: plain(spawn) });
  }

  /** Null if no pool has the name, or if several do and no manager is given. */
  explainPool(pool: string, options?: { manager?: string; groupBy?: string }): Types.PoolDetail | null {
    return this.#ask("explainPool", { name: text(pool), manager: name(options?.manager), groupBy: name(options?.groupBy) });
  }

  explainNode(node: string, options?: { manager?: string }): Types.NodeDetail | null {
    return this.#ask("explainNode", { name: text(node), manager: name(options?.manager) });
  }

  /** Explains every pod that has no node. Pods that can never start come first. */
  pending(): Types.Unscheduled[] {
    return this.#ask("pending", {});
  }

  /** Null if no loaded cluster has the pod. */
  explainPod(namespace: string, pod: string, options?: { manager?: string }): Types.Report | null {
    return this.#ask("explainPod", { namespace: text(namespace), name: text(pod), manager: name(options?.manager) });
  }

  /**
   * Why workloads are not running, the worst first. Without `name` or `all`, running and finished workloads are left out.
   * Empty if the query is invalid: `explainWorkloads` says why.
   */
  why(query?: Types.WhyQuery): Types.WorkloadStatus[] {
    return this.explainWorkloads(query).workloads;
  }

  /** Like `why`, with the nearest names for an unknown name, the kinds that are not loaded, and the query's error. */
  explainWorkloads(query?: Types.WhyQuery): Types.WhyAnswer {
    const { namespace, kind, manager, selector, all } = query ?? {};
    const texts = Object.entries({ namespace, kind, name: query?.name, manager, selector }).filter(([, value]) => name(value) !== null);
    return this.#ask("why", { query: { ...Object.fromEntries(texts.map(([key, value]) => [key, text(value)])), all: all === true } });
  }

  /** Kueue's ClusterQueues, with a row for each flavor and resource: the quota, what is in use, and what starts now. */
  queues(): Types.Queue[] {
    return this.#ask("queues", {});
  }

  /** GPUs held, Pending and allowed: by namespace, or by a label of the pod or else of its namespace. */
  teams(options?: { manager?: string; groupBy?: string }): Types.Team[] {
    return this.#ask("teams", { manager: name(options?.manager), groupBy: name(options?.groupBy) });
  }

  /** Predicts the effect of draining, removing or adding nodes. The loaded clusters do not change. */
  plan(changes: Types.NodeChanges): Types.Plan {
    return this.#ask("plan", { changes: plain(changes) });
  }

  /** What needs attention now, in order of GPUs lost. */
  attention(): Types.Concern[] {
    return this.#ask("attention", {});
  }

  overlap(): Types.Overlap[] {
    return this.#ask("overlap", {});
  }

  waste(): Types.Waste[] {
    return this.#ask("waste", {});
  }

  /** Pods without GPUs on GPU nodes, and the config that keeps them off. */
  drift(): Types.Drift {
    return this.#ask("drift", {});
  }

  /** Predicts what another config would do to each pool. The loaded config does not change. */
  diff(config: string): Types.Diff {
    return this.#ask("diff", { config: text(config), base: null });
  }

  /** Frees the site's memory now, without waiting for the garbage collector. The site cannot be used afterwards. */
  free(): void {
    this.#policy.free();
  }

  /** The types `Request` and `Answers` are generated from `api/src/requests.rs`. */
  #ask<Name extends RequestName>(request: Name, fields: Fields<Name>, data: Uint8Array = NO_BYTES): Types.Answers[Name] {
    return JSON.parse(this.#policy.answer({ [request]: fields }, data));
  }

  #askWithNodes<Name extends "pools" | "check" | "checkSpawn">(request: Name, fields: Fields<Name>): Types.Answers[Name] {
    return this.#nodeLists.unpack(this.#policy.packedAnswer({ [request]: fields }));
  }

  #openDump(size: number): number {
    const dump = ++this.#lastDump;
    this.#ask("openDump", { dump, size });
    return dump;
  }

  /** Returns false once the dump is known to be unreadable. */
  #readDump(dump: number, data: Uint8Array): boolean {
    for (let start = 0; start < data.length; start += CHUNK) {
      if (!this.#ask("readDump", { dump }, data.subarray(start, start + CHUNK))) return false;
    }
    return true;
  }

  #loadDump(dump: number, manager: unknown): Types.Diagnostic[] {
    return this.#ask("loadDump", { dump, manager: name(manager), loading: "add" }).diagnostics;
  }
}
