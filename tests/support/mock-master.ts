// A Determined master's API, with the shapes and the paging of 0.38.1. No real master runs in the tests.
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Json } from "./common.js";

export const TOKEN = "v2.public.only-the-master-sees-this";
export const AGENT_CONFIG = "resource_manager: {type: agent}\nresource_pools: [{pool_name: default}, {pool_name: bound}]\n";

export function agent(id: string, total: number, used: number): Json {
  const slot = (index: number) => ({
    id: String(index),
    enabled: true,
    draining: false,
    device: { id: index, brand: "A100", uuid: `GPU-${id}-${index}`, type: "TYPE_CUDA" },
    container: index < used ? { id: `task-on-${id}`, state: "STATE_RUNNING" } : null,
  });
  const slots = Array.from({ length: total }, (_, index) => [`/agents/${id}/slots/${index}`, slot(index)]);
  return { id, resourcePools: ["default"], enabled: true, draining: false, addresses: ["10.1.2.3"], slots: Object.fromEntries(slots) };
}

export const FAULTS = {
  "cut short": (response: ServerResponse) => response.end('{"agents":[{"id":"a","resourcePools":["def'),
  "login page": (response: ServerResponse) => response.end(`<!doctype html><title>Sign in</title>${TOKEN}`),
  expired: (response: ServerResponse) => response.writeHead(401).end(JSON.stringify({ error: { code: 16, error: `${TOKEN} expired` } })),
};

export class MockMaster {
  agents = [agent("a", 4, 1), agent("b", 4, 0)];
  /** Answers for the agents while it is set. */
  fault: ((response: ServerResponse) => unknown) | undefined;
  readonly #server = createServer((request, response) => {
    const [path = "", query] = (request.url ?? "").replace("/api/v1/", "").split("?");
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return FAULTS.expired(response);
    if (path === "agents" && this.fault) return this.fault(response);
    const reply = this.#replies(query === "limit=-1" ? undefined : 100)[path];
    return response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply));
  });

  #replies(limit: number | undefined): Record<string, object> {
    const others = Array.from({ length: 100 }, (_, index) => ({ name: `other-${index}`, config: {} }));
    const templates = [...others, { name: "wide", config: { resources: { slots_per_trial: 8 } } }];
    return {
      agents: { agents: this.agents, pagination: { total: this.agents.length } },
      "resource-pools": { resourcePools: ["default", "bound"].map((name) => ({ name, slotsPerAgent: -1, stats: { queuedCount: 0 } })) },
      "resource-pools/default/workspace-bindings": { workspaceIds: [] },
      "resource-pools/bound/workspace-bindings": { workspaceIds: [7] },
      workspaces: { workspaces: [{ id: 1, name: "Uncategorized" }] },
      templates: { templates: templates.slice(0, limit), pagination: { total: templates.length } },
    };
  }

  async listen(): Promise<string> {
    await new Promise<void>((resolve) => this.#server.listen(0, "127.0.0.1", resolve));
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}
