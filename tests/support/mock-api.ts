// A Kubernetes API that does on demand what a real one does only now and then.
import type { ServerResponse } from "node:http";
import type { Json } from "./common.js";

export class MockApi {
  objects: Json[] = [];
  /** Every request, with its time. */
  readonly log: { url: URL; at: number }[] = [];
  /** Answers in the mock's place if it returns something true. */
  interfere: (response: ServerResponse, url: URL) => unknown = () => false;
  readonly watches = new Map<ServerResponse, string>();
  readonly #events: { kind: string; version: number; line: string }[] = [];
  #version = 100;

  answer(response: ServerResponse, url: URL): true {
    this.log.push({ url, at: Date.now() });
    if (this.interfere(response, url)) return true;
    const kind = { nodes: "Node", pods: "Pod" }[url.pathname.split("/").at(-1) ?? ""] ?? "Namespace";
    if (url.searchParams.has("watch")) {
      response.writeHead(200).flushHeaders();
      this.watches.set(
        response.on("close", () => this.watches.delete(response)),
        kind,
      );
      const missed = this.#events.filter((event) => event.kind === kind && event.version > Number(url.searchParams.get("resourceVersion")));
      for (const { line } of missed) response.write(line);
      return true;
    }
    // Pages of two, whatever the limit. As in a real list, the items have no kind.
    const [all, from] = [this.objects.filter((each) => each.kind === kind), Number(url.searchParams.get("continue")?.slice(2) ?? 0)];
    const metadata = { resourceVersion: String(this.#version), continue: from + 2 < all.length ? `+&${from + 2}` : undefined };
    response.end(
      JSON.stringify({ kind: `${kind}List`, metadata, items: all.slice(from, from + 2).map((each) => ({ ...each, kind: undefined })) }),
    );
    return true;
  }

  /** Sends an event in two writes, and returns its version. */
  emit(type: string, object: Json): string {
    const resourceVersion = String(++this.#version);
    const line = `${JSON.stringify({ type, object: type === "ERROR" ? object.status : { ...object, metadata: { ...object.metadata, resourceVersion } } })}\n`;
    if (type !== "ERROR") this.#events.push({ kind: object.kind, version: this.#version, line });
    for (const [response, kind] of this.watches) {
      if (kind === object.kind) for (const half of [line.slice(0, 30), line.slice(30)]) response.write(half);
    }
    return resourceVersion;
  }

  closeWatches(): void {
    for (const response of this.watches.keys()) response.end();
    this.watches.clear();
  }
}
