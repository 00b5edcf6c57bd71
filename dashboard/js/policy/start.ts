// Starts the policy in a worker, or in the page if the host does not allow workers.
import type { Port } from "./protocol.js";

async function compile(): Promise<WebAssembly.Module> {
  const response = await fetch(new URL("./policy.wasm", import.meta.url));
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/** Trusted Types and another origin make the constructor throw. A CSP or a missing file gives an error event. */
function inWorker(compiling: Promise<WebAssembly.Module>): Promise<Port> {
  return new Promise((resolve, reject) => {
    // Bundlers look for exactly this expression.
    const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    const giveUp = (): void => {
      worker.terminate();
      reject(new Error("The worker did not start."));
    };
    worker.onerror = (event) => {
      event.preventDefault();
      giveUp();
    };
    worker.onmessage = ({ data: isRunning }: MessageEvent<boolean>) => {
      worker.onerror = null;
      if (isRunning) resolve(worker);
      else giveUp();
    };
    compiling.then((module) => worker.postMessage(module)).catch(giveUp);
  });
}

/** Uses a MessageChannel, so that each call still runs in a task of its own. */
async function inPage(compiling: Promise<WebAssembly.Module>): Promise<Port> {
  const [module, { serve }] = await Promise.all([compiling, import("./server.js")]);
  const { port1, port2 } = new MessageChannel();
  await serve(port2, module);
  return port1;
}

export function start(): Promise<Port> {
  const compiling = compile();
  return inWorker(compiling).catch(() => inPage(compiling));
}
