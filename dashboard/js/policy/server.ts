// Holds the sites, and answers calls about them. It runs in the worker, or else in the page.
import instantiate, { Policy } from "../../../build/policy.js";
import type { Call, Outcome, Port, Reply } from "./protocol.js";

/** The page reads this much JSON in a few milliseconds. */
const SLICE_LENGTH = 50_000;

function slicesOf(list: string, items: unknown[]): Reply["slices"] {
  const slices: Reply["slices"] = [];
  let texts: string[] = [];
  let length = 0;
  for (const [index, item] of items.entries()) {
    const text = JSON.stringify(item);
    texts.push(text);
    length += text.length;
    if (length < SLICE_LENGTH && index < items.length - 1) continue;
    slices.push({ list, json: `[${texts.join(",")}]` });
    texts = [];
    length = 0;
  }
  return slices;
}

function sliced(json: string, lists: string[]): Reply {
  if (json.length <= SLICE_LENGTH || lists.length === 0) return { json, slices: [] };
  const answer = JSON.parse(json);
  const slices = lists.flatMap((list) => slicesOf(list, (list === "" ? answer : answer[list]).splice(0)));
  return { json: JSON.stringify(answer), slices };
}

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
