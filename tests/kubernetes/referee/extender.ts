// A scheduler extender that notes what the scheduler is about to do, and stops it for all but the pods that are let through.
// Pods that are stopped change nothing, so many can be tried on one cluster at once.
import { serve } from "../../support/browser.js";
import type { Json } from "../../support/common.js";

export class Extender {
  /** By pod: the nodes that passed every filter. */
  readonly passed = new Map<string, string[]>();
  /** By pod and node: the UIDs of the pods whose eviction would make room. */
  readonly victims = new Map<string, Record<string, string[]>>();
  readonly letThrough = new Set<string>();

  async listen(): Promise<{ config: Json; close(): void }> {
    const { url, close } = await serve("", async (request, response, { pathname }) => {
      const asked = JSON.parse(Buffer.concat(await request.toArray()).toString());
      return response.end(JSON.stringify(pathname === "/filter" ? this.#filter(asked) : this.#preempt(asked)));
    });
    return { config: { urlPrefix: url, filterVerb: "filter", preemptVerb: "preempt", nodeCacheCapable: true }, close };
  }

  #filter({ Pod, NodeNames }: Json): Json {
    // A later attempt may be held to the node that the first one selected for a volume.
    if (!this.passed.has(Pod.metadata.name)) this.passed.set(Pod.metadata.name, NodeNames.toSorted());
    if (this.letThrough.has(Pod.metadata.name)) return { NodeNames };
    return { NodeNames: [], FailedAndUnresolvableNodes: Object.fromEntries(NodeNames.map((name: string) => [name, "only a trial"])) };
  }

  #preempt({ Pod, NodeNameToMetaVictims }: Json): Json {
    const byNode = Object.entries<Json>(NodeNameToMetaVictims).map(([node, { Pods }]) => [node, Pods.map(({ UID }: Json) => UID)]);
    this.victims.set(Pod.metadata.name, Object.fromEntries(byNode));
    return { NodeNameToMetaVictims: this.letThrough.has(Pod.metadata.name) ? NodeNameToMetaVictims : {} };
  }
}
