// A Kubernetes API that does on demand what a real one does only now and then.
import type { ServerResponse } from "node:http";
import type { Json } from "./common.js";

const ADD_ON = /\/apis\/(karpenter\.sh|machine\.openshift\.io|cluster\.x-k8s\.io|topology\.node\.k8s\.io|kueue\.x-k8s\.io)\//;

const pluralOf = (kind: string): string => `${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;

/** The plural name of the kind that a request is for. */
export const asked = (url: URL): string => url.pathname.split("/").at(-1) ?? "";

/** A quota of GPUs in `default`, as its controller leaves it. */
export function quota(hard: number, used = 0): Json {
  const gpus = (count: number): object => ({ "requests.nvidia.com/gpu": String(count) });
  const metadata = { name: "gpus", namespace: "default" };
  return { apiVersion: "v1", kind: "ResourceQuota", metadata, spec: { hard: gpus(hard) }, status: { hard: gpus(hard), used: gpus(used) } };
}

/** It has every kind of Kubernetes' own, and no add-on. */
export class MockApi {
  objects: Json[] = [];
  /** Every request, with its time. */
  readonly log: { url: URL; at: number }[] = [];
  /** Answers in the mock's place if it returns something true. */
  interfere: (response: ServerResponse, url: URL) => unknown = () => false;
  /** It keeps its connections open, and neither answers nor ends anything. */
  isHung = false;
  /** The open watches, each with its plural name. */
  readonly watches = new Map<ServerResponse, string>();
  readonly #events: { plural: string; version: number; line: string }[] = [];
  #version = 100;

  answer(response: ServerResponse, url: URL): true {
    this.log.push({ url, at: Date.now() });
    if (this.isHung || this.interfere(response, url)) return true;
    if (ADD_ON.test(url.pathname)) {
      response.writeHead(404).end("404 page not found");
      return true;
    }
    const plural = asked(url);
    if (url.searchParams.has("watch")) {
      response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
      this.watches.set(
        response.on("close", () => this.watches.delete(response)),
        plural,
      );
      const missed = this.#events.filter(
        (event) => event.plural === plural && event.version > Number(url.searchParams.get("resourceVersion")),
      );
      for (const { line } of missed) response.write(line);
      const end = (): unknown => this.watches.delete(response) && !this.isHung && response.end();
      setTimeout(end, Number(url.searchParams.get("timeoutSeconds") ?? 1800) * 1000).unref();
      return true;
    }
    const nodeName = /^\/api\/v1\/nodes\/(.+)/.exec(url.pathname)?.[1];
    if (nodeName) {
      const found = this.objects.find((each) => each.kind === "Node" && each.metadata.name === nodeName);
      response.writeHead(found ? 200 : 404).end(JSON.stringify(found ?? {}));
      return true;
    }
    const namespace = /\/namespaces\/([^/]+)\//.exec(url.pathname)?.[1];
    // Pages of two, whatever the limit. As in a real list, the items have no kind.
    const all = this.objects.filter((each) => pluralOf(each.kind) === plural && (!namespace || each.metadata.namespace === namespace));
    const [kind, from] = [all[0]?.kind ?? "", Number(url.searchParams.get("continue")?.slice(2) ?? 0)];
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
    if (type !== "ERROR") this.#events.push({ plural: pluralOf(object.kind), version: this.#version, line });
    for (const [response, plural] of this.watches) {
      if (plural === pluralOf(object.kind)) for (const half of [line.slice(0, 30), line.slice(30)]) response.write(half);
    }
    return resourceVersion;
  }

  isWatched(...plurals: string[]): boolean {
    return plurals.every((plural) => Array.from(this.watches.values()).includes(plural));
  }

  /** Breaks the connections, as a server that is killed does. */
  breakWatches(...plurals: string[]): void {
    for (const [response, plural] of this.watches) if (plurals.includes(plural)) response.destroy();
  }

  closeWatches(): void {
    for (const response of this.watches.keys()) response.end();
    this.watches.clear();
  }
}
