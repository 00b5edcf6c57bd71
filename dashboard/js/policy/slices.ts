// Cuts a long answer into pieces that the page can read in short tasks.
import type { Reply } from "./protocol.js";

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

export function sliced(json: string, lists: string[]): Reply {
  if (json.length <= SLICE_LENGTH || lists.length === 0) return { json, slices: [] };
  const answer = JSON.parse(json);
  const slices = lists.flatMap((list) => slicesOf(list, (list === "" ? answer : answer[list]).splice(0)));
  return { json: JSON.stringify(answer), slices };
}
