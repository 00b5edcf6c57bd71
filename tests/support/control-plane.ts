// A real etcd, kube-apiserver and kube-scheduler on loopback. There is no kubelet: tests make Node objects.
import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onPath } from "./browser.js";
import { type Json, until } from "./common.js";

const missing = ["etcd", "kube-apiserver", "kube-scheduler", "kubectl"].filter((name) => !onPath(name));
if (missing.length > 0 && process.env.CI) throw new Error(`CI never skips the control plane, but lacks ${missing.join(", ")}`);
export const skip = missing.length > 0 && `NOT RUN: ${missing.join(", ")} must be on PATH or in KUBEBUILDER_ASSETS`;

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export class ControlPlane {
  readonly directory = mkdtempSync(join(tmpdir(), "slotwise-"));
  readonly kubeconfig = join(this.directory, "kubeconfig");
  readonly #token = randomUUID();
  readonly #running = new Map<string, ChildProcess>();
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 8 });
  #ports: number[] = [];

  /** `scheduler` is added to the scheduler's configuration. With `false`, none runs. */
  static async start(scheduler: object | false = {}): Promise<ControlPlane> {
    const plane = new ControlPlane();
    process.on("exit", () => plane.stop());
    plane.#ports = await freePorts(3);
    const [, client, peer] = plane.#ports.map((port) => `http://127.0.0.1:${port}`);
    const urls = {
      "listen-client-urls": client,
      "advertise-client-urls": client,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
    };
    plane.#run("etcd", { ...urls, "initial-cluster": `default=${peer}`, "data-dir": plane.#file("etcd"), "unsafe-no-fsync": true });
    writeFileSync(
      plane.#file("sa.key"),
      generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" }),
    );
    writeFileSync(plane.#file("tokens.csv"), `${plane.#token},admin,admin,system:masters\n`);
    plane.writeKubeconfig(plane.kubeconfig, plane.#token);
    await plane.startApiServer();
    if (scheduler) {
      const profiles = [{ plugins: { postFilter: { disabled: [{ name: "*" }] } } }];
      const clientConnection = { kubeconfig: plane.kubeconfig, qps: 2000, burst: 2000 };
      const head = { apiVersion: "kubescheduler.config.k8s.io/v1", kind: "KubeSchedulerConfiguration" };
      const config = {
        ...head,
        clientConnection,
        leaderElection: { leaderElect: false },
        percentageOfNodesToScore: 100,
        profiles,
        ...scheduler,
      };
      writeFileSync(plane.#file("scheduler.json"), JSON.stringify(config));
      plane.#run("kube-scheduler", { config: plane.#file("scheduler.json"), "secure-port": 0 });
    }
    return plane;
  }

  #file(name: string): string {
    return join(this.directory, name);
  }

  #run(name: string, flags: Record<string, unknown>): void {
    const log = openSync(this.#file(`${name}.log`), "a");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    this.#running.set(name, spawn(onPath(name) ?? name, args, { stdio: ["ignore", log, log] }));
  }

  writeKubeconfig(path: string, token: string): void {
    const cluster = { server: `https://127.0.0.1:${this.#ports[0]}`, "certificate-authority": this.#file("apiserver.crt") };
    const contexts = [{ name: "test", context: { cluster: "test", user: "test" } }];
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "test",
      contexts,
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token } }],
    };
    writeFileSync(path, JSON.stringify(config));
  }

  async startApiServer(): Promise<void> {
    this.#run("kube-apiserver", {
      "etcd-servers": `http://127.0.0.1:${this.#ports[1]}`,
      "cert-dir": this.directory,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.#ports[0],
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "127.1.0.0/24",
      "token-auth-file": this.#file("tokens.csv"),
      "authorization-mode": "RBAC",
      "allow-privileged": true,
      "service-account-issuer": "test",
      "service-account-key-file": this.#file("sa.key"),
      "service-account-signing-key-file": this.#file("sa.key"),
      // No controller manager runs to make service accounts, or to lift the not-ready taint.
      "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
      "enable-admission-plugins": "ExtendedResourceToleration",
    });
    await until(async () => Promise.all([this.call("GET", "/readyz"), this.call("GET", "/api/v1/namespaces/default")]), 180);
  }

  async stopApiServer(): Promise<void> {
    const server = this.#running.get("kube-apiserver");
    if (server?.kill("SIGKILL")) await once(server, "exit");
  }

  stop(): void {
    for (const child of this.#running.values()) child.kill("SIGKILL");
    this.#running.clear();
    this.#agent.destroy();
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Throws what the server says if it refuses. */
  call(method: string, path: string, body?: unknown): Promise<Json> {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": type };
    return new Promise((resolve, reject) => {
      const options = {
        host: "127.0.0.1",
        port: this.#ports[0],
        ca: readFileSync(this.#file("apiserver.crt")),
        agent: this.#agent,
        method,
        path,
        headers,
      };
      const sent = request(options, async (response) => {
        const text = Buffer.concat(await response.toArray().catch(() => [])).toString();
        const answer = text.startsWith("{") ? JSON.parse(text) : text;
        if ((response.statusCode ?? 500) < 300) resolve(answer);
        else reject(new Error(answer.message ?? text));
      });
      sent.on("error", reject).end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  create(object: Json, query = ""): Promise<Json> {
    const group = object.apiVersion?.includes("/") ? `/apis/${object.apiVersion}` : "/api/v1";
    const scope = /^(Node|Namespace)$/.test(object.kind) ? "" : `/namespaces/${object.metadata?.namespace || "default"}`;
    return this.call("POST", `${group}${scope}/${object.kind.toLowerCase()}s${query}`, { apiVersion: "v1", ...object });
  }

  async dump(): Promise<string> {
    const lists = await Promise.all(["nodes", "pods", "namespaces"].map((kind) => this.call("GET", `/api/v1/${kind}`)));
    return lists.map((list) => JSON.stringify(list)).join("\n");
  }

  /** Creates pods, and returns each one's node once the scheduler has tried them all. "" is none. */
  async schedule(pods: Json[]): Promise<string[]> {
    const created = await Promise.all(pods.map((pod) => this.create(pod)));
    return until(async () => {
      const { items } = await this.call("GET", "/api/v1/pods");
      const now = created.map((pod) => items.find((item: Json) => item.metadata.uid === pod.metadata.uid));
      if (!now.every((pod) => pod.spec.nodeName || pod.status.conditions?.length)) throw new Error("the scheduler has not tried every pod");
      return now.map((pod) => pod.spec.nodeName ?? "");
    });
  }
}
