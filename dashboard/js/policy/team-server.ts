// Asks a `slotwise serve` in place of the policy, so that the page needs neither policy.wasm nor the cluster.
import type { ServerStatus } from "../../../policy/js/types.js";

const STATUS_EVERY = 2000;
const RETRY_AFTER = 1000;
const STATUS_TIMEOUT = 15_000;

/** `message` is a sentence. */
export type Poll = { status: ServerStatus } | { message: string; isDenied: boolean };

const pause = (milliseconds: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function refusalIn(response: Response): Promise<{ message: string; reason?: string }> {
  const status = await response.json().catch(() => undefined);
  return typeof status?.message === "string" ? status : { message: `The server answered ${response.status}.` };
}

export class TeamServer {
  readonly #base: URL;
  readonly #headers: () => Promise<Record<string, string>>;
  /** The server gives each user only a few places, so questions go one at a time. */
  #last: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(url: string, headers: () => Promise<Record<string, string>>) {
    this.#base = new URL(url.endsWith("/") ? url : `${url}/`, document.baseURI);
    this.#headers = headers;
  }

  async #send(route: string, init: RequestInit): Promise<Response> {
    const [url, headers] = [new URL(`api/v1/${route}`, this.#base), await this.#headers()];
    const isSafe = url.protocol === "https:" || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
    if (headers.authorization && !isSafe) return Response.json({ message: "Slotwise sends no token over plain HTTP." }, { status: 401 });
    return fetch(url, { ...init, headers, cache: "no-store", redirect: "error" });
  }

  /** Resolves to the answer's JSON. While the server is down or busy, this waits, and `follow` reports why. */
  ask(request: string): Promise<string> {
    const asking = this.#last.then(async () => {
      for (; !this.#isClosed; await pause(RETRY_AFTER)) {
        const response = await this.#send("ask?page=true", { method: "POST", body: request }).catch(() => undefined);
        const json = response?.ok ? await response.text().catch(() => undefined) : undefined;
        if (json !== undefined) return json;
        if (!response || response.ok) continue;
        const { message, reason } = await refusalIn(response);
        if ([400, 413, 500].includes(response.status) || reason === "SlotwiseTookTooLong") throw new Error(message);
      }
      throw new Error("The connection to the server was closed.");
    });
    this.#last = asking.catch(() => {});
    return asking;
  }

  async #poll(): Promise<Poll> {
    try {
      const response = await this.#send("status", { signal: AbortSignal.timeout(STATUS_TIMEOUT) });
      if (response.ok) return { status: await response.json() };
      return { message: (await refusalIn(response)).message, isDenied: response.status === 401 || response.status === 403 };
    } catch {
      return { message: "The Slotwise server cannot be reached, or does not allow this page's origin.", isDenied: false };
    }
  }

  /** Reports the server's state until `close`, while `isWanted`. Resolves after the first report. */
  async follow(report: (poll: Poll) => void, isWanted: () => boolean): Promise<void> {
    const poll = isWanted() ? await this.#poll() : undefined;
    if (this.#isClosed) return;
    if (poll) report(poll);
    setTimeout(() => this.#isClosed || void this.follow(report, isWanted), STATUS_EVERY);
  }

  close(): void {
    this.#isClosed = true;
  }
}
