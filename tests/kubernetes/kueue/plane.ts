// A control plane with a real Kueue and a real JobSet controller, all on loopback.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseAllDocuments } from "yaml";
import { onPath } from "../../support/browser.js";
import { type Json, until } from "../../support/common.js";
import { ControlPlane, collection, freePorts } from "../../support/control-plane.js";
import { JOBSET, KUEUE, PRIORITIES } from "./generate.js";

const { KUEUE_MANIFESTS = "", JOBSET_MANIFESTS = "" } = process.env;
export const skip =
  !(onPath("kueue") && onPath("jobset") && KUEUE_MANIFESTS && JOBSET_MANIFESTS) &&
  "NOT RUN: kueue and jobset must be on PATH, and KUEUE_MANIFESTS and JOBSET_MANIFESTS must name their folders config/components";

/** Kueue reads a certificate from this fixed path, even with metrics off. */
const METRICS_CERTIFICATES = "/etc/kueue/metrics/certs";
/** Kueue and the Job controller batch some work for a second, so a state is at rest only after several ticks. */
const SHORTEST_TICK_MS = 400;

const readYaml = (path: string): Json[] => parseAllDocuments(readFileSync(path, "utf8")).map((document) => document.toJS());
const pathOf = ({ kind, metadata, apiVersion }: Json): string => collection(kind, metadata.namespace, apiVersion);

export const conditionOf = (object: Json, type: string): Json => object?.status?.conditions?.find((each: Json) => each.type === type);

export class KueuePlane {
  /** Counts the times that Kueue's scheduler has judged a new Workload. A busy Kueue ticks slowly. */
  ticks = 0;
  /** The Jobs that Kueue evicted, by the UID of the Workload that it evicted them for. */
  readonly victims = new Map<string, Set<string>>();
  readonly pods: Map<string, Json>;
  readonly workloads: Map<string, Json>;
  readonly clusterQueues: Map<string, Json>;
  #isRunning = true;

  /** `apiVersion` is the version of Kueue's API that is recorded. */
  private constructor(
    readonly plane: ControlPlane,
    readonly apiVersion: string,
  ) {
    this.pods = plane.watch("Pod");
    this.clusterQueues = plane.watch("ClusterQueue", KUEUE);
    this.workloads = plane.watch("Workload", KUEUE, (workload) => {
      const preemptor = /\(UID: ([\w-]+)/.exec(conditionOf(workload, "Preempted")?.message ?? "")?.[1];
      if (!preemptor) return;
      const { namespace, ownerReferences } = workload.metadata;
      this.victims.set(preemptor, (this.victims.get(preemptor) ?? new Set<string>()).add(`${namespace}/${ownerReferences[0].name}`));
    });
  }

  static async start(apiVersion: string): Promise<KueuePlane> {
    // Nothing reads events, and they would be half of all writes.
    const apiServer = { "runtime-config": "events.k8s.io/v1=false,/v1/events=false" };
    const plane = await ControlPlane.start({ podMaxBackoffSeconds: 1 }, { controllers: ["job"], apiServer });
    const certDir = join(plane.directory, "webhook");
    mkdirSync(certDir);
    const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=webhook -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", `${request} -keyout tls.key -out tls.crt`.split(" "), { cwd: certDir, stdio: "ignore" });
    if (!existsSync(join(METRICS_CERTIFICATES, "tls.crt"))) cpSync(certDir, METRICS_CERTIFICATES, { recursive: true });
    const caBundle = readFileSync(join(certDir, "tls.crt"), "base64");

    const install = async (program: string, manifests: string, port: number, own: object): Promise<void> => {
      const client = (path: string): Json => ({ url: `https://127.0.0.1:${port}${path}`, caBundle });
      for (const file of readdirSync(join(manifests, "crd/bases"))) {
        const [definition] = readYaml(join(manifests, "crd/bases", file));
        const { spec } = definition;
        if (apiVersion === KUEUE) spec.versions = spec.versions.filter((version: Json) => version.storage);
        else if (["ClusterQueue", "LocalQueue", "Workload", "Cohort"].includes(spec.names.kind))
          spec.conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig: client("/convert") } };
        const path = `${pathOf(definition)}/${(await plane.call("POST", pathOf(definition), definition)).metadata.name}`;
        await until(async () => {
          if (conditionOf(await plane.call("GET", path), "Established")?.status !== "True") throw new Error(`${file} is not established`);
        }, 120);
      }
      for (const hooks of readYaml(join(manifests, "webhook/manifests.yaml"))) {
        hooks.metadata = { name: program };
        hooks.webhooks = hooks.webhooks
          .filter((hook: Json) => ["batch", "kueue.x-k8s.io", "jobset.x-k8s.io"].includes(hook.rules[0].apiGroups[0]))
          .map((hook: Json) => ({ ...hook, timeoutSeconds: 30, clientConfig: client(hook.clientConfig.service.path) }));
        await plane.call("POST", pathOf(hooks), hooks);
      }
      const config = join(plane.directory, `${program}.json`);
      const shared = {
        kind: "Configuration",
        health: { healthProbeBindAddress: "0" },
        metrics: { bindAddress: "0" },
        webhook: { host: "127.0.0.1", port, certDir },
        leaderElection: { leaderElect: false },
        internalCertManagement: { enable: false },
        clientConnection: { qps: 2000, burst: 2000 },
      };
      writeFileSync(config, JSON.stringify({ ...shared, ...own }));
      plane.run(program, { config, kubeconfig: plane.kubeconfig, "zap-log-level": "error" });
    };
    const [jobsetPort, kueuePort] = await freePorts(2);
    await install("jobset", JOBSET_MANIFESTS, jobsetPort, { apiVersion: "config.jobset.x-k8s.io/v1alpha1" });
    await install("kueue", KUEUE_MANIFESTS, kueuePort, {
      apiVersion: "config.kueue.x-k8s.io/v1beta2",
      featureGates: { VisibilityOnDemand: false },
      integrations: { frameworks: ["batch/job", "jobset.x-k8s.io/jobset"] },
      controller: { groupKindConcurrency: { "Job.batch": 5, "Workload.kueue.x-k8s.io": 5, Pod: 5 } },
    });

    const create = (kind: string, metadata: Json, rest: Json = {}): Promise<Json> => {
      const object = { apiVersion: KUEUE, kind, metadata, ...rest };
      return until(() => plane.call("POST", pathOf(object), object), 180);
    };
    await create("ClusterQueue", { name: "clock" }, { spec: { namespaceSelector: {} } });
    await create("LocalQueue", { name: "clock", namespace: "default" }, { spec: { clusterQueue: "clock" } });
    for (const [name, value] of Object.entries(PRIORITIES)) await create("WorkloadPriorityClass", { name }, { value });
    await until(() => plane.call("GET", collection("JobSet", undefined, JOBSET)), 60);
    const kueue = new KueuePlane(plane, apiVersion);
    // If the clock stops, each state fails to come to rest, and reports that.
    kueue.#tick().catch(() => undefined);
    return kueue;
  }

  async #tick(): Promise<void> {
    const template = { spec: { containers: [{ name: "main", image: "app", resources: { requests: { cpu: "1" } } }] } };
    while (this.#isRunning) {
      const metadata = { name: `tick-${this.ticks}`, namespace: "default" };
      const workload = { apiVersion: KUEUE, kind: "Workload", metadata, spec: { queueName: "clock", podSets: [{ count: 1, template }] } };
      await Promise.all([this.create(workload), sleep(SHORTEST_TICK_MS)]);
      while (this.#isRunning && !conditionOf(this.workloads.get(metadata.name), "QuotaReserved")) await sleep(20);
      await this.delete(workload);
      this.ticks++;
    }
  }

  create(object: Json): Promise<Json> {
    return this.plane.call("POST", pathOf(object), object);
  }

  patch(object: Json, patch: Json): Promise<Json> {
    return this.plane.call("PATCH", `${pathOf(object)}/${object.metadata.name}`, patch);
  }

  /** The object may be gone already. */
  async delete(object: Json): Promise<void> {
    await this.plane.call("DELETE", `${pathOf(object)}/${object.metadata.name}?propagationPolicy=Background`).catch((error: Error) => {
      if (!error.message.endsWith("not found")) throw error;
    });
  }

  /** The object as the recorded version of the API serves it now. */
  read(object: Json): Promise<Json> {
    return this.plane.call("GET", `${pathOf({ ...object, apiVersion: this.apiVersion })}/${object.metadata.name}`);
  }

  stop(): void {
    this.#isRunning = false;
    this.plane.stop();
  }
}
