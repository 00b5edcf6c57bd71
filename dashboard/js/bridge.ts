// The functions that the Rust views call. `src/bridge.rs` declares the same names.
import type { Callbacks, CodeEditor } from "./editor.js";
import { RemoteSite } from "./policy/client.js";

export { hasOtherTabs, limitedOrigin } from "./connections.js";
export { pack, unpack } from "./link.js";
export { pinWhenPassed } from "./pin.js";

export function openSite(): RemoteSite {
  return new RemoteSite();
}

/** Returns a placeholder that passes its calls on to CodeMirror, once CodeMirror has loaded. */
export function createEditor(
  parent: HTMLElement,
  label: string,
  edited: Callbacks["edited"],
  fix: Callbacks["fix"],
  complete: Callbacks["complete"],
): CodeEditor {
  let editor: CodeEditor | undefined;
  let shown: Parameters<CodeEditor["show"]> = [""];
  let isDestroyed = false;
  // CodeMirror's timers can fire after it is destroyed, when the Rust closures have been freed.
  const callbacks: Callbacks = {
    edited: (text) => isDestroyed || edited(text),
    fix: (json) => isDestroyed || fix(json),
    complete: async (text, offset) => (isDestroyed ? '{"from":0,"to":0,"options":[]}' : complete(text, offset)),
  };
  import("./editor.js").then(
    async (module) => {
      await turnToDraw();
      if (!isDestroyed) editor = module.mount(parent, label, shown, callbacks);
    },
    () => parent.replaceChildren("The editor could not be loaded. Reload the page to try again."),
  );
  return {
    show(text, diagnostics) {
      shown = [text, diagnostics];
      editor?.show(text, diagnostics);
    },
    jump: (line, column) => editor?.jump(line, column),
    focus: () => editor?.focus(),
    destroy() {
      isDestroyed = true;
      editor?.destroy();
    },
  };
}

export function download(name: string, parts: BlobPart[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

export async function copy(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
}

/** Unlike `Blob.text`, a FileReader detects the encoding from a byte order mark. */
export function readText(file: Blob): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = reject;
    reader.readAsText(file);
  });
}

export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}

/** A page that is not visible gets no animation frames, so a timer also ends the wait. */
async function afterNextFrame(): Promise<void> {
  if (!document.hidden) {
    await new Promise((resolve) => {
      requestAnimationFrame(resolve);
      setTimeout(resolve, 100);
    });
  }
  await nextTask();
}

let lastTurn: Promise<void> = Promise.resolve();

/** Resolves for one caller after each frame. The browser lays out all changes since the last frame in one task. */
export function turnToDraw(): Promise<void> {
  lastTurn = lastTurn.then(afterNextFrame);
  return lastTurn;
}

export function watchWidth(element: Element, changed: (pixels: number) => void): () => void {
  const observer = new ResizeObserver(() => changed(element.clientWidth));
  observer.observe(element);
  return () => observer.disconnect();
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export function formatNumber(value: number): string {
  return numbers.format(value);
}
