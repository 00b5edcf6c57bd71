// The worker's entry. Its first message is the compiled policy, and its first reply says whether that runs here.
import { serve } from "./policy/server.js";

const started = (isRunning: boolean): void => self.postMessage(isRunning);

self.onmessageerror = () => started(false);
self.onmessage = ({ data }: MessageEvent<WebAssembly.Module>) => {
  serve(self, data).then(
    () => started(true),
    () => started(false),
  );
};
