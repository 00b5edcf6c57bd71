// The page's connection to the policy. All sites on a page share one connection.
import type { Call, Form, Outcome, Port } from "./protocol.js";
import { sliced } from "./slices.js";
import { start } from "./start.js";
import type { TeamServer } from "./team-server.js";

interface Waiter {
  resolve(reply: unknown): void;
  reject(error: Error): void;
}

class Connection {
  readonly #port: Promise<Port>;
  readonly #waiters: Waiter[] = [];
  /** The policy could not start, so the next site opens a new connection. */
  hasFailed = false;

  constructor() {
    this.#port = start().then(
      (port) => {
        port.onmessage = ({ data }: MessageEvent<Outcome>) => this.#onOutcome(data);
        return port;
      },
      (error: unknown) => {
        this.hasFailed = true;
        throw new Error(`Slotwise could not load policy.wasm, which must be served beside its script. ${String(error)}`);
      },
    );
    // Each call reports the failure.
    this.#port.catch(() => {});
  }

  async call(call: Call, transfer: Transferable[] = []): Promise<unknown> {
    (await this.#port).postMessage(call, { transfer });
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }));
  }

  #onOutcome(outcome: Outcome): void {
    const waiter = this.#waiters.shift();
    if ("reply" in outcome) waiter?.resolve(outcome.reply);
    else waiter?.reject(new Error(`Slotwise has stopped, and may be out of memory. Reload the page. ${outcome.error}`));
  }
}

let shared: Connection | undefined;
let lastSite = 0;

/** One site in the policy, or on a server. The policy is loaded at the first request that needs it. `src/bridge.rs` declares its methods. */
export class RemoteSite {
  readonly #id = ++lastSite;
  #connection: Connection | undefined;
  #server: TeamServer | undefined;
  #isClosed = false;

  /** Sends all further requests to the server, or without one to the policy. */
  useServer(server: TeamServer | undefined): void {
    this.#leavePolicy();
    this.#server = server;
  }

  /** `lists` is the JSON of the names of the lists that may come in slices. */
  ask(request: string, bytes: Uint8Array<ArrayBuffer> | undefined, lists: string): Promise<unknown> {
    return this.#ask(request, { as: "json", lists: JSON.parse(lists) }, bytes);
  }

  askForFile(request: string): Promise<unknown> {
    return this.#ask(request, { as: "file" });
  }

  /** Sends a request and ignores its answer. If it fails, the next request fails too and reports the error. */
  tell(request: string): void {
    if (this.#server) return;
    this.#ask(request, { as: "json", lists: [] }).catch(() => {});
  }

  close(): void {
    this.#isClosed = true;
    this.#leavePolicy();
  }

  #leavePolicy(): void {
    this.#connection?.call({ type: "close", site: this.#id }).catch(() => {});
    this.#connection = undefined;
  }

  #ask(request: string, form: Form, bytes?: Uint8Array<ArrayBuffer>): Promise<unknown> {
    if (this.#isClosed) return Promise.reject(new Error("The site is closed."));
    if (this.#server) return this.#askServer(this.#server, request, form);
    if (!this.#connection && (!shared || shared.hasFailed)) shared = new Connection();
    this.#connection ??= shared as Connection;
    return this.#connection.call({ type: "ask", site: this.#id, request, bytes, form }, bytes ? [bytes.buffer] : []);
  }

  /** A question that was open when the server was replaced is asked again. */
  async #askServer(server: TeamServer, request: string, form: Form): Promise<unknown> {
    try {
      return sliced(await server.ask(request), form.as === "json" ? form.lists : []);
    } catch (error) {
      if (server === this.#server) throw error;
      return this.#ask(request, form);
    }
  }
}
