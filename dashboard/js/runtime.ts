// What the page and the elements both need before they can show a view.
import instantiate from "../../build/dashboard.js";
import base from "../css/base.css";
import layout from "../css/layout.css";
import operations from "../css/operations.css";
import slots from "../css/slots.css";
import table from "../css/table.css";
import validator from "../css/validator.css";

let loading: Promise<unknown> | undefined;
let sheet: CSSStyleSheet | undefined;

export function load(): Promise<unknown> {
  loading ??= instantiate({ module_or_path: new URL("./dashboard.wasm", import.meta.url) }).catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

/** A constructed sheet, which no `style-src` blocks. */
export function styles(): CSSStyleSheet {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(base + layout + table + slots + validator + operations);
  }
  return sheet;
}

export function showFailure(parent: HTMLElement, error: unknown): void {
  const notice = document.createElement("p");
  notice.className = "notice failed";
  notice.role = "alert";
  // Browsers give a CSP violation the same error type as a damaged module, so only the text tells them apart.
  notice.textContent = /content security|\bCSP\b|unsafe-eval/i.test(String(error))
    ? "This page's Content Security Policy blocks WebAssembly. Add 'wasm-unsafe-eval' to its script-src, or embed Slotwise's frame.html in an iframe."
    : `Slotwise could not load dashboard.wasm, which must be served beside its script. ${String(error)}`;
  parent.replaceChildren(notice);
}
