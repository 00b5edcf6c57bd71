// Runs the binary without blocking, so that a server in the test's own process can answer it.
import { execFile } from "node:child_process";
import { CLI, NO_KUBECONFIG } from "./common.js";

export function run(args: string[], env: object = {}): Promise<{ status: unknown; stdout: string; stderr: string }> {
  return new Promise((resolve) =>
    execFile(CLI, args, { env: { KUBECONFIG: NO_KUBECONFIG, ...env }, maxBuffer: 256 << 20, timeout: 300_000 }, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    ),
  );
}
