// Small manifests for the nodes of examples/site, and texts that hold several files.
import { stringify } from "yaml";
import type { Json } from "./common.js";

export const ANYWHERE = { tolerations: [{ operator: "Exists" }] };

export function podSpec(gpus: number, spec: object = {}, container: object = {}): Json {
  return { containers: [{ name: "main", image: "x", resources: { limits: { "nvidia.com/gpu": gpus } }, ...container }], ...spec };
}

export function job(name: string, parallelism: number, spec: object, annotations?: object): Json {
  const template = { metadata: { labels: { app: name } }, spec: { restartPolicy: "Never", ...spec } };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name, annotations }, spec: { parallelism, template } };
}

export function deployment(name: string, replicas: number, spec: object): Json {
  const template = { metadata: { labels: { app: name } }, spec };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { replicas, selector: { matchLabels: { app: name } }, template },
  };
}

export function barePod(name: string, spec: object, annotations?: object): Json {
  return { apiVersion: "v1", kind: "Pod", metadata: { name, annotations }, spec };
}

export function pytorchJob(masterGpus: number, workers: number, workerGpus: number): Json {
  const role = (replicas: number, gpus: number) => ({ replicas, template: { spec: podSpec(gpus, ANYWHERE, { name: "pytorch" }) } });
  const pytorchReplicaSpecs = { Master: role(1, masterGpus), Worker: role(workers, workerGpus) };
  return { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob", metadata: { name: "pt" }, spec: { pytorchReplicaSpecs } };
}

export const yaml = (content: string | object): string =>
  typeof content === "string" ? content : stringify(content, { aliasDuplicateObjects: false });

/** The files as one text, as Helm writes it. */
export function chart(files: Record<string, string | object>): string {
  return Object.entries(files)
    .map(([name, content]) => `---\n# Source: ${name}\n${yaml(content)}`)
    .join("");
}

/** `j` waits for its own first pod to end, and `pt` for the cluster's pods. */
export const TWO_THAT_WAIT = chart({
  "api.yaml": deployment("api", 3, podSpec(1)),
  "j.yaml": job("j", 2, podSpec(1)),
  "pt.yaml": pytorchJob(2, 5, 2),
});

export const HUB_WITH_TYPED_VALUES = `singleuser:
  storage: {type: none}
  memory: {guarantee: 2G, limit: 4G}
  profileList:
    - display_name: Small
    - display_name: Big memory
      kubespawner_override: {mem_guarantee: 200G, mem_limit: 200G}
    - display_name: Over limit
      kubespawner_override: {mem_guarantee: 8G}
    - display_name: Listed
      profile_options:
        gpus:
          display_name: Cards
          choices:
            1: {display_name: One, kubespawner_override: {extra_resource_limits: {nvidia.com/gpu: "1"}}}
          unlisted_choice:
            enabled: true
            display_name: Other number
            kubespawner_override: {extra_resource_limits: {nvidia.com/gpu: "{value}"}}
    - display_name: Typed only
      profile_options:
        gpus:
          unlisted_choice:
            enabled: true
            display_name: Number of GPUs
            validation_regex: "[0-9]+$"
            kubespawner_override: {extra_resource_limits: {nvidia.com/gpu: "{value}"}}
`;
