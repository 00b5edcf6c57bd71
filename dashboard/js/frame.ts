// An element in an iframe, for hosts whose CSP blocks WebAssembly. Any website can frame this page, so the page accepts only
// data. If it loaded URLs, that website could make requests with this origin's cookies.
import "./elements.js";

const PROPERTIES = [
  "config",
  "cluster",
  "clusters",
  "settings",
  "value",
  "kind",
  "editor",
  "pool",
  "view",
  "dashboardUrl",
  "manager",
  "namespace",
  "compact",
  "theme",
];

const query = new URLSearchParams(location.search);
const named = query.get("origin") ?? "";
const host = URL.canParse(named) ? new URL(named).origin : undefined;

if (!host || host === "null") {
  document.body.textContent = "Add the embedding page's origin to this URL, as in frame.html?origin=https://console.example.com";
} else {
  const element = document.createElement(query.get("view") === "validator" ? "slotwise-validator" : "slotwise-pools");
  const send = (type: string, detail?: unknown): void => parent.postMessage({ type, detail }, host);

  addEventListener("message", ({ origin, source, data }: MessageEvent) => {
    if (origin !== host || source !== parent) return;
    const detail = Object(data?.detail);
    if (data?.type === "slotwise-event") element.applyEvent(detail.event, detail.manager);
    if (data?.type !== "slotwise-set") return;
    for (const name of PROPERTIES) if (name in detail) Reflect.set(element, name, detail[name]);
    if ("theme" in detail) document.documentElement.style.colorScheme = detail.theme === "auto" ? "light dark" : detail.theme;
  });
  for (const type of ["slotwise-report", "slotwise-input", "slotwise-pools", "slotwise-pool"]) {
    element.addEventListener(type, (event) => send(type, (event as CustomEvent).detail));
  }
  new ResizeObserver(() => send("slotwise-resize", { height: element.offsetHeight })).observe(element);
  document.body.replaceChildren(element);
  send("slotwise-ready");
}
