import type { Report } from "slotwise";
import cluster from "../site/cluster.json?raw";
import config from "../site/master.yaml?raw";

type Message =
  { type: "slotwise-ready" } | { type: "slotwise-resize"; detail: { height: number } } | { type: "slotwise-report"; detail: Report };

// Wherever the package's dist/ is served, as by `slotwise serve`.
const page = new URL("frame.html", import.meta.env.VITE_SLOTWISE_URL ?? new URL("/node_modules/slotwise/dist/", location.href));
page.search = String(new URLSearchParams({ view: "validator", origin: location.origin }));

const frame = document.querySelector("iframe");
const button = document.querySelector("button");

if (frame && button) {
  addEventListener("message", ({ origin, source, data }: MessageEvent<Message>) => {
    if (origin !== page.origin || source !== frame.contentWindow) return;
    if (data.type === "slotwise-ready")
      frame.contentWindow?.postMessage({ type: "slotwise-set", detail: { config, cluster } }, page.origin);
    if (data.type === "slotwise-resize") frame.height = String(data.detail.height);
    if (data.type === "slotwise-report") button.disabled = data.detail.verdict !== "fits" || data.detail.source?.state !== "file";
  });
  frame.src = page.href;
}
