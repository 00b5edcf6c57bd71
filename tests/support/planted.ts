// Configs, a cluster and files to check, with a secret in every private field.
import { stringify } from "yaml";
import { CLUSTER, CONFIG, type Json, pod } from "./common.js";

/** Every planted value has this word, in some case. */
export const PLANTED = /planted/i;
const secret = (field: string): string => `planted${field}`;
const base64 = (text: string): string => Buffer.from(text).toString("base64");
export const ENCODED = base64("a value of a Secret");

/** The fields of a container that are private even in a checked file. */
const containerSecrets = {
  command: [secret("command")],
  args: ["--login", secret("argument")],
  env: [{ name: "PLAIN", value: secret("env") }],
  livenessProbe: { httpGet: { port: 80, httpHeaders: [{ name: "X-Login", value: secret("header") }] } },
  lifecycle: { postStart: { exec: { command: [secret("hook")] } } },
};
const volumeSecrets = [
  { name: "inline", csi: { driver: "x.example.com", volumeAttributes: { login: secret("attribute") } } },
  { name: "flex", flexVolume: { driver: "a/b", options: { login: secret("option") } } },
];
const annotations = { note: secret("annotation") };

/** In a config and in a cluster, all that scheduling does not read is private. */
const sitePod = (name: string): Json => ({
  metadata: { annotations },
  spec: {
    imagePullSecrets: [{ name: secret("pull") }],
    hostAliases: [{ ip: "10.0.0.1", hostnames: [secret("host")] }],
    initContainers: [{ name: "fetch", image: secret("image"), command: [secret("init")] }],
    containers: [{ name, ...containerSecrets, workingDir: `/${secret("directory")}`, envFrom: [{ secretRef: { name: secret("ref") } }] }],
    volumes: [
      ...volumeSecrets,
      { name: "host", hostPath: { path: `/${secret("path")}` } },
      { name: "keys", secret: { secretName: secret("name") } },
      { name: "share", nfs: { server: secret("server"), path: `/${secret("export")}` } },
    ],
  },
});

const yaml = (...documents: object[]): string =>
  documents.map((each) => stringify(each, { aliasDuplicateObjects: false, lineWidth: 0 })).join("---\n");
const object = (apiVersion: string, kind: string, name: string, fields: object = {}): Json => ({
  apiVersion,
  kind,
  ...fields,
  metadata: { name, namespace: "team", annotations },
});

const storage = { type: "s3", bucket: "b", access_key: secret("access"), secret_key: secret("key") };
const registry = { username: secret("user"), password: secret("registry") };
const master =
  CONFIG +
  yaml({
    db: { user: secret("user"), password: secret("db"), host: secret("host") },
    security: { initial_user_password: secret("initial") },
    oidc: { client_secret: secret("oidc") },
    webhooks: { signing_key: secret("signing") },
    checkpoint_storage: storage,
    task_container_defaults: {
      image: { cpu: secret("cpu"), cuda: secret("cuda") },
      registry_auth: registry,
      environment_variables: [`PLAIN=${secret("variable")}`],
      startup_hook: secret("startup"),
      bind_mounts: [{ host_path: `/${secret("mount")}`, container_path: "/data" }],
      cpu_pod_spec: sitePod("determined-container"),
      gpu_pod_spec: sitePod("determined-container"),
    },
  });
const profiles = yaml({
  profiles: [{ name: "all", env: [{ name: "PLAIN", value: secret("profile") }], services: { spark: { login: secret("service") } } }],
  sizes: [{ name: "Small", resources: { limits: { cpu: 1, memory: "1Gi" } } }],
});

export const CONFIGS: Record<string, string> = {
  "master.yaml": master,
  "master-in-secret.yaml": yaml(object("v1", "Secret", "master", { stringData: { "master.yaml": master, other: secret("other") } })),
  "profiles.yaml": yaml(
    object("v1", "ConfigMap", "jupyter-singleuser-profiles", { data: { "jupyterhub-singleuser-profiles.yaml": profiles } }),
  ),
  "hub-values.yaml": yaml({
    proxy: { secretToken: secret("proxy") },
    hub: { config: { GitHubOAuthenticator: { client_id: secret("client") } }, extraConfig: { own: `c.a = "${secret("python")}"` } },
    singleuser: {
      image: { name: secret("image"), tag: secret("tag") },
      cmd: [secret("cmd")],
      extraEnv: { PLAIN: secret("env") },
      extraFiles: { file: { mountPath: "/a", stringData: secret("file") } },
      extraAnnotations: annotations,
      profileList: [
        {
          display_name: "GPU",
          kubespawner_override: { environment: { PLAIN: secret("override") }, extra_resource_limits: { "nvidia.com/gpu": "1" } },
        },
      ],
    },
  }),
};

const ownPod = (name: string): Json => ({
  metadata: { annotations },
  spec: { restartPolicy: "Never", containers: [{ name, image: "app", ...containerSecrets }], volumes: volumeSecrets },
});

export const CHECKED: Record<string, string> = {
  "experiment.yaml": yaml({
    searcher: { name: "single", metric: "loss" },
    entrypoint: `train --login ${secret("entrypoint")}`,
    hyperparameters: { api_key: secret("parameter"), source: `https://ada:${secret("url")}@example.com` },
    data: { login: secret("data") },
    checkpoint_storage: storage,
    environment: {
      registry_auth: registry,
      environment_variables: [`PLAIN=${secret("variable")}`],
      pod_spec: ownPod("sidecar"),
    },
  }),
  "manifests.yaml": yaml(
    object("v1", "Secret", "logins", { stringData: { plain: secret("string") }, data: { encoded: ENCODED } }),
    object("v1", "ConfigMap", "settings", { data: { plain: secret("setting") } }),
    object("batch/v1", "Job", "train", { spec: { template: ownPod("main") } }),
  ),
};

/** The text with each kind of mistake that makes a command print, quote or fix the lines that hold secrets. */
export function withMistakes(text: string): Record<string, string> {
  const eachSecretLine = (change: (line: string) => string): string =>
    text.replace(/^.+$/gm, (line) => (PLANTED.test(line) || line.includes(ENCODED) ? change(line) : line));
  const mistakes: Record<string, string> = {
    repeated: eachSecretLine((line) => `${line}\n${line}`),
    misspelt: eachSecretLine((line) => line.replace(/(\w\w)(\w)(\w*): /, "$1$2$2$3: ")),
    listed: eachSecretLine((line) => line.replace(/(: |- )([^:]+)$/, "$1[$2]")),
    unrendered: eachSecretLine((line) => `${line}\${UNSET}`),
    escaping: text.replace(/: \/planted/g, ": ../planted"),
    tabs: text.replace(/^( {2})+/gm, (indent) => "\t".repeat(indent.length / 2)),
  };
  // The parser stops at the first syntax error, so each line gets a file of its own.
  text.split("\n").forEach((line, at, lines) => {
    const broken = line.includes(": ") ? `${line}: x: y` : line.replace(/- (.*)/, '- "$1" x');
    if (PLANTED.test(line)) mistakes[`syntax-${at}`] = lines.with(at, broken).join("\n");
  });
  return mistakes;
}

function plantedPod(name: string, nodeName: string, gpus: number): Json {
  const { metadata, spec } = sitePod("main");
  const made = pod(name, nodeName, { "nvidia.com/gpu": gpus }, { ...spec.containers[0], image: secret("image") });
  const message = `Post "https://ada:${secret("extender")}@example.com/filter": refused`;
  return {
    ...made,
    metadata: { ...made.metadata, ...metadata },
    spec: { ...spec, ...made.spec },
    status: { message: secret("status"), conditions: [{ type: "PodScheduled", status: nodeName ? "True" : "False", message }] },
  };
}

/** `why` shows such a message, without its credentials, to a user who reads the cluster with their own rights. */
const withLogin = (field: string): string => `Get "https://ada:${secret(field)}@example.com/v2": refused`;

const devices = {
  requests: [{ name: "gpu", exactly: { deviceClassName: "gpu.example.com" } }],
  config: [{ opaque: { driver: "gpu.example.com", parameters: { login: secret("opaque") } } }],
};
const size = { accessModes: ["ReadWriteMany"], storageClassName: "shared" };

export const OBJECTS: Json[] = [
  ...JSON.parse(CLUSTER).items.map((each: Json) => ({
    ...each,
    metadata: { ...each.metadata, annotations: { ...each.metadata.annotations, ...annotations } },
    spec: { ...each.spec, providerID: secret("provider") },
    status: { ...each.status, addresses: [{ type: "Hostname", address: secret("address") }], images: [{ names: [secret("image")] }] },
  })),
  plantedPod("running", "t-1", 0),
  plantedPod("waiting", "", 1),
  {
    ...plantedPod("stuck", "t-1", 0),
    status: {
      phase: "Pending",
      containerStatuses: [
        {
          name: "main",
          image: secret("image"),
          state: { waiting: { reason: "ErrImagePull", message: withLogin("waiting") } },
          lastState: { terminated: { reason: `rpc error: ${secret("reason")}`, exitCode: 1, message: secret("log") } },
        },
      ],
    },
  },
  object("v1", "Event", "stuck.1", {
    type: "Warning",
    reason: "Failed",
    involvedObject: { kind: "Pod", name: "stuck" },
    message: withLogin("event"),
  }),
  object("v1", "Event", "stuck.2", { type: "Normal", reason: "Pulling", message: secret("normal") }),
  object("batch/v1", "Job", "refused", { spec: { template: sitePod("main") } }),
  ...["Deployment", "ReplicaSet", "StatefulSet"].map((kind) =>
    object("apps/v1", kind, "refused", {
      spec: { template: sitePod("main") },
      status: { conditions: [{ type: "ReplicaFailure", status: "True", reason: "FailedCreate", message: withLogin("refusal") }] },
    }),
  ),
  object("v1", "ServiceAccount", "default", { secrets: [{ name: secret("account") }] }),
  object("v1", "Secret", "logins", { data: { encoded: ENCODED } }),
  object("v1", "PersistentVolumeClaim", "data", { spec: { ...size, resources: { requests: { storage: "1Gi" } } } }),
  object("v1", "PersistentVolume", "share", {
    spec: {
      ...size,
      capacity: { storage: "1Gi" },
      mountOptions: [secret("mount")],
      csi: { driver: "smb.csi.k8s.io", volumeHandle: secret("handle"), volumeAttributes: { login: secret("attribute") } },
    },
  }),
  object("storage.k8s.io/v1", "StorageClass", "shared", { provisioner: "smb.csi.k8s.io", parameters: { login: secret("parameter") } }),
  object("scheduling.k8s.io/v1", "PriorityClass", "high", { value: 10, description: secret("description") }),
  object("resource.k8s.io/v1", "DeviceClass", "gpu.example.com", { spec: { config: devices.config } }),
  object("resource.k8s.io/v1", "ResourceClaim", "claim", { spec: { devices } }),
  object("resource.k8s.io/v1", "ResourceClaimTemplate", "template", { spec: { metadata: { annotations }, spec: { devices } } }),
  object("kueue.x-k8s.io/v1beta2", "ClusterQueue", "shared", {
    spec: { resourceGroups: [{ coveredResources: ["cpu"], flavors: [{ name: "any", resources: [{ name: "cpu", nominalQuota: 1 }] }] }] },
    status: { conditions: [{ type: "Active", status: "False", reason: "FlavorNotFound", message: secret("queue") }] },
  }),
  object("kueue.x-k8s.io/v1beta2", "Workload", "job-train", {
    spec: { queueName: "gpus", podSets: [{ name: "main", count: 1, template: sitePod("main") }] },
    status: {
      conditions: [{ type: "QuotaReserved", status: "False", reason: "Pending", message: secret("condition") }],
      admissionChecks: [{ name: "check", message: secret("check"), podSetUpdates: [{ name: "main", annotations }] }],
    },
  }),
  {
    ...object("v1", "ConfigMap", "", {
      data: { other: secret("other"), status: `nodeGroups:\n- name: a\n  scaleUp: {backoffInfo: {errorMessage: ${secret("error")}}}\n` },
    }),
    metadata: { name: "cluster-autoscaler-status", namespace: "kube-system" },
  },
];
