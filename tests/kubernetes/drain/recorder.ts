// Builds one random site on the control plane, drains it with kubectl, and records what happens.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { onPath } from "../../support/browser.js";
import { type Json, until } from "../../support/common.js";
import { ControlPlane, collection } from "../../support/control-plane.js";
import { DEVICE_CLASS, gpusOf } from "./devices.js";
import { type DrainSite, PRIORITY_CLASSES } from "./generate.js";
import { hasEnded, isTrue, Kubelet, podPath } from "./kubelet.js";
import { type Drain, isDaemon, outcomes } from "./outcomes.js";
import { appOf, livePods, type State, unsettled } from "./settled.js";

/** Owners come before what they own, which is the order to delete them in. */
const KINDS: Record<string, string> = {
  Deployment: "apps/v1",
  ReplicaSet: "apps/v1",
  StatefulSet: "apps/v1",
  DaemonSet: "apps/v1",
  Job: "batch/v1",
  PodDisruptionBudget: "policy/v1",
  ResourceQuota: "v1",
  Pod: "v1",
  ResourceClaim: "resource.k8s.io/v1",
  ResourceClaimTemplate: "resource.k8s.io/v1",
  ResourceSlice: "resource.k8s.io/v1",
  Node: "v1",
  Namespace: "v1",
  PriorityClass: "scheduling.k8s.io/v1",
  DeviceClass: "resource.k8s.io/v1",
};
/** All sites use the same objects of these kinds. */
const SHARED_KINDS = ["PriorityClass", "DeviceClass"];
const CONTROLLERS = ["disruption", "job", "replicaset", "deployment", "statefulset", "daemonset"];
/** Left out to keep a recording small. */
const UNREAD_FIELDS =
  /^(managedFields|resourceVersion|terminationMessage\w+|imagePullPolicy|dnsPolicy|enableServiceLinks|lastProbeTime|nodeInfo|daemonEndpoints)$/;
/** Only ends a test that has failed. A Job waits 10 seconds after its first failed pod, and twice as long after each further one. */
const LIMIT_SECONDS = 420;

export class DrainPlane {
  readonly kubelet: Kubelet;
  readonly #stores: [string, Map<string, Json>][];

  private constructor(readonly plane: ControlPlane) {
    this.kubelet = new Kubelet(plane);
    this.#stores = Object.entries(KINDS).map(([kind, version]) => [kind, kind === "Pod" ? this.kubelet.pods : plane.watch(kind, version)]);
  }

  static async start(): Promise<DrainPlane> {
    const plane = await ControlPlane.start({ profiles: undefined }, { controllers: CONTROLLERS });
    for (const shared of [...PRIORITY_CLASSES, DEVICE_CLASS]) await plane.create(shared);
    await until(() => plane.call("GET", "/api/v1/namespaces/default/serviceaccounts/default"), LIMIT_SECONDS);
    return new DrainPlane(plane);
  }

  state(namespace: string): State {
    const belongs = ({ kind, metadata }: Json): boolean =>
      SHARED_KINDS.includes(kind) ? !metadata.name.startsWith("system-") : (metadata.namespace ?? metadata.labels?.site) === namespace;
    return Object.fromEntries(this.#stores.map(([kind, store]) => [kind, [...store.values()].filter(belongs)])) as State;
  }
}

export function listsOf(state: State): Json[] {
  const lists = Object.entries(state).map(([kind, items]) => ({ apiVersion: KINDS[kind], kind: `${kind}List`, items }));
  return JSON.parse(JSON.stringify(lists, (key, value) => (UNREAD_FIELDS.test(key) ? undefined : value)));
}

export class Recorder {
  readonly #plane: ControlPlane;

  constructor(
    readonly cluster: DrainPlane,
    readonly site: DrainSite,
  ) {
    this.#plane = cluster.plane;
  }

  /** Waits until the watches show a change that was just made, and everything that follows from the change has happened. */
  async settle(showsChange: (state: State) => boolean | Promise<boolean> = () => true, isOver = (): boolean => false): Promise<State> {
    for (const end = Date.now() + LIMIT_SECONDS * 1000; ; await setTimeout(250)) {
      const state = this.cluster.state(this.site.namespace);
      const changing = unsettled(state);
      if (isOver() || (changing.length === 0 && (await showsChange(state)))) return state;
      if (Date.now() > end) throw new Error(`not settled: ${changing.join(", ") || showsChange}`);
    }
  }

  async #create(objects: Json[]): Promise<State> {
    const made = await Promise.all(objects.map((object) => this.#plane.create(object)));
    return this.settle((state) => made.every(({ kind, metadata }) => state[kind]?.some((it) => it.metadata.uid === metadata.uid)));
  }

  async build(): Promise<State> {
    const { dice, namespace, nodes, spareNodes, stages, budgets, deviceObjects } = this.site;
    await this.#create([{ kind: "Namespace", metadata: { name: namespace, labels: { site: namespace } } }, ...nodes]);
    await until(() => this.#plane.call("GET", `/api/v1/namespaces/${namespace}/serviceaccounts/default`), LIMIT_SECONDS);
    for (const stage of [deviceObjects, ...stages]) await this.#create(stage);
    for (const { kind, metadata, spec } of stages.flat()) {
      const [failedBefore, isUnready] = [dice.below(4) === 0, dice.below(8) === 0];
      const pod = livePods(await this.settle()).find((it) => appOf(it) === metadata.name && isTrue(it, "Ready"));
      if (!pod) continue;
      const shows = (state: State, check: (pod: Json) => boolean): boolean =>
        state.Pod.some((it) => it.metadata.uid === pod.metadata.uid && check(it));
      if (
        kind === "Job" &&
        failedBefore &&
        spec.template.spec.restartPolicy === "Never" &&
        (spec.backoffLimitPerIndex ?? spec.backoffLimit) !== 0
      ) {
        // An hour ago, so that the Job does not wait before it tries again.
        await this.cluster.kubelet.end(pod, 1, 3600);
        await this.settle((state) => shows(state, hasEnded));
      } else if (isUnready) {
        await this.cluster.kubelet.run(pod, false);
        await this.settle((state) => shows(state, (it) => !isTrue(it, "Ready")));
      }
    }
    const quota = this.site.quota(gpusOf(livePods(await this.#create(spareNodes))));
    return this.#create(budgets.concat(quota ?? []));
  }

  /** One or two nodes, the busy ones first. */
  pickNodes(state: State): string[] {
    const { dice, nodes } = this.site;
    const names: string[] = nodes.map(({ metadata }) => metadata.name);
    const busy = names.filter((name) => livePods(state).some((pod) => pod.spec.nodeName === name && !isDaemon(pod)));
    const first = dice.pick(...(busy.length > 0 ? busy : names));
    return dice.below(4) === 0 ? [first, dice.pick(...names.filter((name) => name !== first))].sort() : [first];
  }

  async cordon(nodes: string[], unschedulable: boolean): Promise<State> {
    for (const name of nodes) await this.#plane.call("PATCH", `/api/v1/nodes/${name}`, { spec: { unschedulable } });
    return this.settle((state) =>
      state.Node.every(({ metadata, spec }) => !nodes.includes(metadata.name) || (spec.unschedulable ?? false) === unschedulable),
    );
  }

  /** As `kubectl drain --timeout` does with several nodes: cordons them all, drains each in turn, and goes on after one that is blocked. */
  async drain(before: State, drain: string[]): Promise<Omit<Drain, "seed">> {
    await this.cordon(drain, true);
    const blocked: string[] = [];
    for (const node of drain) if (!(await this.#kubectlDrain(node))) blocked.push(node);
    const emptied = drain.filter((node) => !blocked.includes(node));
    const after = await this.settle((state) => !livePods(state).some((pod) => emptied.includes(pod.spec.nodeName) && !isDaemon(pod)));
    return { drain, ...outcomes(before, after, drain, this.cluster.kubelet.disruptions), cluster: listsOf(before) };
  }

  /** Whether kubectl succeeds. It retries a refused eviction for ever, so it is stopped once nothing can change the refusal. */
  async #kubectlDrain(node: string): Promise<boolean> {
    const { kubeconfig, directory } = this.#plane;
    const flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", `--cache-dir=${join(directory, "kubectl")}`];
    const kubectl = spawn(onPath("kubectl") ?? "kubectl", ["drain", node, `--kubeconfig=${kubeconfig}`, ...flags]);
    let said = "";
    for (const stream of [kubectl.stdout, kubectl.stderr]) stream.on("data", (chunk) => (said += chunk));
    const versions = (state: State): string => [...state.Pod, ...state.PodDisruptionBudget].map((it) => it.metadata.resourceVersion).join();
    const isStuck = async (state: State): Promise<boolean> => {
      const left = livePods(state).filter((pod) => pod.spec.nodeName === node && !isDaemon(pod));
      for (const pod of left) {
        if (!said.includes(`evicting pod ${pod.metadata.namespace}/${pod.metadata.name}\n`) || !(await this.#isRefused(pod))) return false;
      }
      // The refusal may come from an eviction that the watches have not shown yet.
      const kinds = ["Pod", "PodDisruptionBudget"];
      const lists = await Promise.all(kinds.map((kind) => this.#plane.call("GET", collection(kind, this.site.namespace, KINDS[kind]))));
      const seen = versions(state).split(",");
      const current = lists.flatMap(({ items }) => items);
      return (
        current.length === state.Pod.length + state.PodDisruptionBudget.length &&
        current.every((it) => seen.includes(it.metadata.resourceVersion))
      );
    };
    try {
      await this.settle(isStuck, () => kubectl.exitCode === 0);
    } catch (error) {
      throw new Error(`${error}\n${said.slice(-600)}`);
    } finally {
      kubectl.kill();
    }
    return kubectl.exitCode === 0;
  }

  async #isRefused(pod: Json): Promise<boolean> {
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: pod.metadata.name } };
    try {
      await this.#plane.call("POST", `${podPath(pod)}/eviction?dryRun=All`, eviction);
    } catch (error) {
      if (/disruption budget|more than one PodDisruptionBudget/.test(String(error))) return true;
    }
    // kubectl tries again every 5 seconds.
    await setTimeout(1000);
    return false;
  }

  /** Leaves the scheduler fewer nodes and Pending pods to look at. */
  async clear(): Promise<void> {
    const { namespace } = this.site;
    for (const [kind, objects] of Object.entries(this.cluster.state(namespace))) {
      if (objects.length === 0 || kind === "Namespace" || SHARED_KINDS.includes(kind)) continue;
      const query =
        kind === "Node" || kind === "ResourceSlice"
          ? `labelSelector=site%3D${namespace}`
          : "propagationPolicy=Background&gracePeriodSeconds=0";
      await this.#plane.call("DELETE", `${collection(kind, namespace, KINDS[kind])}?${query}`);
    }
  }
}
