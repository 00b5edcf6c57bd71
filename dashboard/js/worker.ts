// The worker's entry point. The first message is the compiled policy, and the first reply says whether it started.
import { serve } from "./policy/server.js";

const started = (isRunning: boolean): void => self.postMessage(isRunning);

self.onmessageerror = () => started(false);
self.onmessage = ({ data }: MessageEvent<WebAssembly.Module>) => {
  serve(self, data).then(
    () => started(true),
    () => started(false),
  );
};
