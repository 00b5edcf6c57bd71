// What the page and the elements both need before they can show a view.
import instantiate from "../../build/dashboard.js";
import base from "../css/base.css";
import gpus from "../css/gpus.css";
import layout from "../css/layout.css";
import operations from "../css/operations.css";
import queues from "../css/queues.css";
import slots from "../css/slots.css";
import table from "../css/table.css";
import validator from "../css/validator.css";
import workloads from "../css/workloads.css";

let loading: Promise<unknown> | undefined;
let sheet: CSSStyleSheet | undefined;

const USE_THE_FRAME = "embed Slotwise's frame.html in an iframe.";

/** A failure to start, whose message tells the host's developer what to change. */
class StartFailure extends Error {}

/** Leptos builds the fixed parts of a view from strings of HTML. It would otherwise fail later, in the middle of drawing. */
function checkTrustedTypes(): void {
  try {
    document.createElement("template").innerHTML = "<i></i>";
  } catch {
    throw new StartFailure(
      `Slotwise cannot draw here, because this page's Content Security Policy requires Trusted Types. To keep that policy, ${USE_THE_FRAME}`,
    );
  }
}

async function start(): Promise<void> {
  checkTrustedTypes();
  try {
    await instantiate({ module_or_path: new URL("./dashboard.wasm", import.meta.url) });
  } catch (error) {
    // Browsers give a CSP violation the same error type as a damaged module, so only the text tells them apart.
    throw new StartFailure(
      /content security|\bCSP\b|unsafe-eval/i.test(String(error))
        ? `This page's Content Security Policy blocks WebAssembly. Add 'wasm-unsafe-eval' to its script-src, or ${USE_THE_FRAME}`
        : `Slotwise could not load dashboard.wasm, which must be served beside its script. ${String(error)}`,
    );
  }
}

export function load(): Promise<unknown> {
  loading ??= start().catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

/** A constructed sheet, which no `style-src` blocks. */
export function styles(): CSSStyleSheet {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(base + layout + table + slots + gpus + validator + operations + queues + workloads);
  }
  return sheet;
}

export function showFailure(parent: HTMLElement, error: unknown): void {
  const notice = document.createElement("p");
  notice.className = "notice failed";
  notice.role = "alert";
  notice.textContent = error instanceof StartFailure ? error.message : `Slotwise could not start. ${String(error)}`;
  parent.replaceChildren(notice);
}
