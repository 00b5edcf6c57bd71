// Pod Security levels, and pods that keep or break one control at a time.
import type { Json } from "../../support/common.js";
import type { Dice } from "../random.js";

const VERSIONS = [
  null,
  "latest",
  "v1.7",
  "v1.18",
  "v1.21",
  "v1.22",
  "v1.24",
  "v1.26",
  "v1.28",
  "v1.30",
  "v1.31",
  "v1.33",
  "v1.34",
  "v1.40",
];

/** As a merge patch: null removes a label. */
export function securityLabels(dice: Dice): Json {
  return {
    "pod-security.kubernetes.io/enforce": dice.pick(null, null, "privileged", "baseline", "baseline", "restricted"),
    "pod-security.kubernetes.io/enforce-version": dice.pick(...VERSIONS),
    "pod-security.kubernetes.io/warn": dice.pick(null, null, "restricted"),
  };
}

function changes(dice: Dice, { metadata, spec }: Json, container: Json): (() => unknown)[] {
  const [own, either] = [container.securityContext, dice.pick(container.securityContext, spec.securityContext)];
  const set = (target: Json, fields: Json) => (): unknown => Object.assign(target, fields);
  const sysctl = dice.pick(
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "kernel.msgmax",
  );
  const source = dice.pick<Json>({ hostPath: { path: "/data" } }, { nfs: { server: "files", path: "/" } }, { emptyDir: {} });
  const handler = { [dice.pick("httpGet", "tcpSocket")]: { port: 80, host: dice.pick("", "example.com") } };
  const appArmor = `container.apparmor.security.beta.kubernetes.io/${container.name}`;
  return [
    set(spec, { [dice.pick("hostNetwork", "hostPID", "hostIPC")]: dice.pick(true, true, false) }),
    set(spec, { hostUsers: false }),
    set(spec, { os: { name: "linux" } }),
    set(spec, { volumes: [...(spec.volumes ?? []), { name: "extra", ...source }] }),
    set(spec.securityContext, { sysctls: [{ name: sysctl, value: "1" }] }),
    set(metadata, { annotations: { [appArmor]: dice.pick("unconfined", "runtime/default", "localhost/own") } }),
    set(container, { ports: [{ containerPort: 80, hostPort: dice.pick(0, 80) }] }),
    set(spec.containers[0], { [dice.pick("livenessProbe", "readinessProbe")]: handler }),
    set(own, { privileged: true, allowPrivilegeEscalation: undefined }),
    set(own, { allowPrivilegeEscalation: dice.pick(true, undefined) }),
    set(own, { capabilities: { drop: [dice.pick("ALL", "ALL", "all")], add: [dice.pick("NET_BIND_SERVICE", "CHOWN", "SYS_ADMIN")] } }),
    set(own, { capabilities: undefined }),
    set(own, { procMount: dice.pick("Default", "Unmasked") }),
    set(either, { runAsNonRoot: dice.pick(true, false, undefined) }),
    set(either, { runAsUser: dice.pick(0, 1000) }),
    set(either, { seccompProfile: dice.pick(undefined, { type: "Unconfined" }, { type: "Localhost", localhostProfile: "own" }) }),
    set(either, { appArmorProfile: { type: dice.pick("Unconfined", "RuntimeDefault") } }),
    set(either, { seLinuxOptions: dice.pick<Json>({ type: dice.pick("container_t", "container_engine_t", "spc_t") }, { user: "root" }) }),
  ];
}

/** Most pods start from what `restricted` asks for. */
export function secure(dice: Dice, pod: Json): Json {
  const containers = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])];
  const isHardened = dice.below(8) > 0;
  pod.spec.securityContext = isHardened ? { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } } : {};
  for (const container of containers) {
    container.securityContext = isHardened ? { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } } : {};
  }
  for (let left = dice.pick(0, 0, 0, 1, 1, 2); left > 0; left--) dice.pick(...changes(dice, pod, dice.pick(...containers)))();
  return pod;
}
