// Holds the sites, and answers calls about them. It runs in the worker, or else in the page.
import instantiate, { Policy } from "../../../build/policy.js";
import type { Call, Outcome, Port, Reply } from "./protocol.js";
import { sliced } from "./slices.js";

export async function serve(port: Port, module: WebAssembly.Module): Promise<void> {
  await instantiate({ module_or_path: module });
  const sites = new Map<number, Policy>();

  const answer = (call: Call): Reply | Blob | null => {
    const site = sites.get(call.site) ?? new Policy();
    if (call.type === "close") {
      sites.delete(call.site);
      site.free();
      return null;
    }
    sites.set(call.site, site);
    const json = site.answer(JSON.parse(call.request), call.bytes ?? new Uint8Array());
    return call.form.as === "file" ? new Blob([json]) : sliced(json, call.form.lists);
  };

  const send = (outcome: Outcome): void => port.postMessage(outcome);
  port.onmessage = ({ data }: MessageEvent<Call>) => {
    try {
      send({ reply: answer(data) });
    } catch (error) {
      console.error("Slotwise has a bug, or ran out of memory:", error);
      send({ error: String(error) });
    }
  };
}
