// The command line's way to an API server: through proxies, and past servers that hang or refuse.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { test } from "node:test";
import { CLI } from "./support/common.js";
import { kubeconfig, mockCluster } from "./support/served.js";

function run(args: string[], env: NodeJS.ProcessEnv): Promise<{ status: unknown; said: string }> {
  return new Promise((resolve) =>
    execFile(CLI, [...args, "--live", "--config", "examples/site/master.yaml"], { env }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, said: (stdout + stderr).replace(/\s+/g, " ") }),
    ),
  );
}

test("the command line goes through the proxy that the kubeconfig or the environment names, as kubectl does", async (context) => {
  const { server } = await mockCluster(context);
  const asked = new Set<string | undefined>();
  // Whatever name it is asked for, it connects to the mock.
  const tunnel = createServer().on("connect", (request, client) => {
    asked.add(request.url);
    const upstream = connect(Number(new URL(server).port), "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  await once(tunnel.listen(0, "127.0.0.1"), "listening");
  context.after(() => tunnel.close());
  const proxy = `http://127.0.0.1:${(tunnel.address() as AddressInfo).port}`;
  for (const [cluster, env, expected] of [
    [{ server: "http://cluster.test:80", "proxy-url": proxy }, {}, ["cluster.test:80"]],
    [{ server: "http://cluster.test:80" }, { HTTPS_PROXY: proxy }, ["cluster.test:80"]],
    [{ server }, { HTTPS_PROXY: proxy }, []],
  ] as const) {
    asked.clear();
    const { status, said } = await run(["pools"], { ...env, KUBECONFIG: kubeconfig({ a: cluster }) });
    assert.deepEqual([status, /a100 +2 +16 +14/.test(said), [...asked]], [0, true, expected], said);
  }
});

test("a server that hangs, or answers 429 or 503, ends a command with status 2 and the cause", async (context) => {
  const { api, server } = await mockCluster(context);
  for (const [code, cause] of [
    [0, /did not answer/],
    [429, /429/],
    [503, /503/],
  ] as const) {
    api.interfere = (response) => !code || response.writeHead(code, { "retry-after": "1" }).end();
    for (const command of [["pools"], ["check", "examples/site/master.yaml"]]) {
      const { status, said } = await run([...command, "--request-timeout", "1s"], { KUBECONFIG: kubeconfig({ a: { server } }) });
      assert.deepEqual([status, cause.test(said)], [2, true], said);
    }
  }
});
