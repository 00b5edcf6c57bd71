// A real etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback.
// There is no kubelet: tests make Node objects.
import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { finished } from "node:stream/promises";
import { onPath } from "./browser.js";
import { type Json, until } from "./common.js";

const missing = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl"].filter((name) => !onPath(name));
if (missing.length > 0 && process.env.CI) throw new Error(`CI never skips the control plane, but lacks ${missing.join(", ")}`);
export const skip = missing.length > 0 && `NOT RUN: ${missing.join(", ")} must be on PATH or in KUBEBUILDER_ASSETS`;

/** The kinds that the policy reads, of those that Kubernetes itself has. */
const READ_KINDS: Record<string, string[]> = {
  v1: ["Node", "Pod", "Namespace", "ResourceQuota", "LimitRange", "ServiceAccount", "PersistentVolumeClaim", "PersistentVolume"],
  "scheduling.k8s.io/v1": ["PriorityClass"],
  "node.k8s.io/v1": ["RuntimeClass"],
  "storage.k8s.io/v1": ["StorageClass", "CSINode", "CSIStorageCapacity"],
  "resource.k8s.io/v1": ["DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"],
};
const CLUSTER_SCOPED = /^(Node|Namespace|PersistentVolume|CSINode|CSIDriver|ResourceSlice|\w+Class)$/;
const CONTROLLERS = ["serviceaccount", "resourcequota", "persistentvolume-binder", "ephemeral-volume", "resourceclaim"];

export const versionOf = (kind: string): string => Object.keys(READ_KINDS).find((version) => READ_KINDS[version]?.includes(kind)) ?? "v1";

/** Where a kind's objects are: those of one namespace, or all. */
export function collection(kind: string, namespace?: string, apiVersion = versionOf(kind)): string {
  const root = apiVersion.includes("/") ? "apis" : "api";
  const scope = namespace && !CLUSTER_SCOPED.test(kind) ? `/namespaces/${namespace}` : "";
  const plural = `${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;
  return `/${root}/${apiVersion}${scope}/${plural}`;
}

export async function freePorts(count: number): Promise<number[]> {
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
  readonly #schedulerToken = randomUUID();
  readonly #running = new Map<string, ChildProcess>();
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 8 });
  #ports: number[] = [];
  #hasControllers = false;
  #apiServerFlags: Record<string, string> = {};

  /** `scheduler` is added to the scheduler's configuration. With `false`, none runs. `controllers` may name more than the usual ones. */
  static async start(
    scheduler: object | false = {},
    { controllers = false, apiServer = {} }: { controllers?: boolean | string[]; apiServer?: Record<string, string> } = {},
  ): Promise<ControlPlane> {
    const plane = new ControlPlane();
    plane.#hasControllers = controllers !== false;
    plane.#apiServerFlags = apiServer;
    process.on("exit", () => plane.stop());
    plane.#ports = await freePorts(3);
    plane.#startEtcd();
    writeFileSync(
      plane.#file("sa.key"),
      generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" }),
    );
    writeFileSync(plane.#file("tokens.csv"), `${plane.#token},admin,admin,system:masters\n${plane.#schedulerToken},scheduler,scheduler\n`);
    plane.writeKubeconfig(plane.kubeconfig, plane.#token);
    await plane.startApiServer();
    if (scheduler) {
      const profiles = [{ plugins: { postFilter: { disabled: [{ name: "*" }] } } }];
      const clientConnection = { kubeconfig: await plane.#admitScheduler(), qps: 2000, burst: 2000 };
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
      plane.run("kube-scheduler", { config: plane.#file("scheduler.json"), "secure-port": 0 });
    }
    if (controllers) {
      plane.run("kube-controller-manager", {
        kubeconfig: plane.kubeconfig,
        controllers: [...CONTROLLERS, ...(controllers === true ? [] : controllers)].map((name) => `${name}-controller`).join(),
        "leader-elect": false,
        "secure-port": 0,
        "kube-api-qps": 2000,
        "kube-api-burst": 2000,
        // A claim that the binder sees before its volume waits for the next round.
        "pvclaimbinder-sync-period": "1s",
      });
    }
    return plane;
  }

  #startEtcd(): void {
    const [, client, peer] = this.#ports.map((port) => `http://127.0.0.1:${port}`);
    const urls = {
      "listen-client-urls": client,
      "advertise-client-urls": client,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
    };
    this.run("etcd", { ...urls, "initial-cluster": `default=${peer}`, "data-dir": this.#file("etcd"), "unsafe-no-fsync": true });
  }

  /** Stops the API server and etcd, copies one folder over another, and starts both again. */
  async #restartAfterCopy(from: string, to: string): Promise<void> {
    await this.stopApiServer();
    const etcd = this.#running.get("etcd");
    if (etcd?.kill("SIGTERM")) await once(etcd, "exit");
    rmSync(this.#file(to), { recursive: true, force: true });
    cpSync(this.#file(from), this.#file(to), { recursive: true });
    this.#startEtcd();
    await this.startApiServer();
  }

  backUp(): Promise<void> {
    return this.#restartAfterCopy("etcd", "etcd-backup");
  }

  /** Takes the cluster, and its `resourceVersion`, back to the last `backUp`. */
  restore(): Promise<void> {
    return this.#restartAfterCopy("etcd-backup", "etcd");
  }

  #file(name: string): string {
    return join(this.directory, name);
  }

  /** Returns its kubeconfig. It may do all but write events, which nothing reads and which would slow every test. */
  async #admitScheduler(): Promise<string> {
    const [apiGroup, metadata] = ["rbac.authorization.k8s.io", { name: "scheduler" }];
    const rules = [{ apiGroups: ["", "apps", "policy", "storage.k8s.io", "resource.k8s.io"], resources: ["*"], verbs: ["*"] }];
    const binding = { roleRef: { apiGroup, kind: "ClusterRole", ...metadata }, subjects: [{ apiGroup, kind: "User", ...metadata }] };
    await this.call("POST", `/apis/${apiGroup}/v1/clusterroles`, { metadata, rules });
    await this.call("POST", `/apis/${apiGroup}/v1/clusterrolebindings`, { metadata, ...binding });
    this.writeKubeconfig(this.#file("scheduler.kubeconfig"), this.#schedulerToken);
    return this.#file("scheduler.kubeconfig");
  }

  /** Starts a program from PATH, which ends with the control plane. */
  run(name: string, flags: Record<string, unknown>): void {
    const log = openSync(this.#file(`${name}.log`), "a");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // Less garbage collection, for a few hundred megabytes more.
    const env = { ...process.env, GOGC: "400" };
    this.#running.set(name, spawn(onPath(name) ?? name, args, { stdio: ["ignore", log, log], env }));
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
    this.run("kube-apiserver", {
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
      "delete-collection-workers": 4,
      "enable-priority-and-fairness": false,
      // Each of these leaves work to a controller that does not run: a taint, a finalizer, or an account to make.
      "disable-admission-plugins": `TaintNodesByCondition,StorageObjectInUseProtection${this.#hasControllers ? "" : ",ServiceAccount"}`,
      "enable-admission-plugins": "ExtendedResourceToleration",
      ...this.#apiServerFlags,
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

  #send(method: string, path: string, body?: unknown, more: object = {}): Promise<IncomingMessage> {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const text = body === undefined ? "" : JSON.stringify(body);
    // Without a length, Node sends the body of a DELETE as if it were the next request.
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": type, "content-length": Buffer.byteLength(text) };
    // A watch would keep one of the shared sockets for ever.
    const agent = path.includes("watch=true") ? false : this.#agent;
    return new Promise((resolve, reject) => {
      const server = { host: "127.0.0.1", port: this.#ports[0], ca: readFileSync(this.#file("apiserver.crt")), agent };
      request({ ...server, method, path, headers: { ...headers, ...more } }, resolve)
        .on("error", reject)
        .end(text);
    });
  }

  /** Receives a reply with gzip, as clients ask for it, and reads none of it. */
  async discard(path: string): Promise<void> {
    await finished((await this.#send("GET", path, undefined, { "accept-encoding": "gzip" })).resume());
  }

  /** Throws what the server says if it refuses. */
  async call(method: string, path: string, body?: unknown): Promise<Json> {
    const response = await this.#send(method, path, body);
    const text = Buffer.concat(await response.toArray().catch(() => [])).toString();
    const answer = text.startsWith("{") ? JSON.parse(text) : text;
    if ((response.statusCode ?? 500) >= 300) throw new Error(answer.message ?? text);
    return answer;
  }

  /** Every object of a kind by name, kept up to date for as long as the server runs. */
  watch(kind: string, apiVersion = versionOf(kind), onChange?: (object: Json) => void): Map<string, Json> {
    const objects = new Map<string, Json>();
    const follow = async (): Promise<void> => {
      // The server ends a watch that falls behind. A new one starts with every object.
      for (;;) {
        const response = await this.#send("GET", `${collection(kind, undefined, apiVersion)}?watch=true&resourceVersion=0`);
        objects.clear();
        for await (const line of createInterface(response)) {
          const { type, object } = JSON.parse(line);
          if (type === "DELETED") objects.delete(object.metadata.name);
          else objects.set(object.metadata.name, object);
          onChange?.(object);
        }
      }
    };
    follow().catch(() => objects.clear());
    return objects;
  }

  create(object: Json, query = ""): Promise<Json> {
    const apiVersion = object.apiVersion ?? versionOf(object.kind);
    const path = collection(object.kind, object.metadata?.namespace || "default", apiVersion);
    return this.call("POST", path + query, { ...object, apiVersion });
  }

  async list(kind: string): Promise<Json[]> {
    return (await this.call("GET", collection(kind))).items;
  }

  /** A list for each kind that the policy reads. Without controllers, only nodes, pods and namespaces are complete. */
  lists(): Promise<Json[]> {
    const kinds = this.#hasControllers ? Object.values(READ_KINDS).flat() : ["Node", "Pod", "Namespace"];
    return Promise.all(kinds.map((kind) => this.call("GET", collection(kind))));
  }

  async dump(): Promise<string> {
    return (await this.lists()).map((list) => JSON.stringify(list)).join("\n");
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
