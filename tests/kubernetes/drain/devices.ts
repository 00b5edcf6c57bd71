// The objects of a site whose GPUs come through DRA, and the GPUs of pods and nodes in either form.
import type { Json } from "../../support/common.js";

export const GPU = "nvidia.com/gpu";
export const DEVICE_CLASS: Json = { kind: "DeviceClass", metadata: { name: "gpu" }, spec: {} };

const templateName = (namespace: string, gpus: number): string => `${namespace}-gpus-${gpus}`;

export function sliceOf({ metadata: { name, labels } }: Json, gpus: number): Json {
  const devices = Array.from({ length: gpus }, (_, index) => ({ name: `gpu-${index}` }));
  const spec = { driver: "gpu.nvidia.com", nodeName: name, pool: { name, generation: 1, resourceSliceCount: 1 }, devices };
  return { kind: "ResourceSlice", metadata: { name, labels: { site: labels.site } }, spec };
}

export function claimTemplate(namespace: string, gpus: number): Json {
  const requests = [{ name: "gpu", exactly: { deviceClassName: DEVICE_CLASS.metadata.name, count: gpus } }];
  return {
    kind: "ResourceClaimTemplate",
    metadata: { name: templateName(namespace, gpus), namespace },
    spec: { spec: { devices: { requests } } },
  };
}

export function claimsOf(namespace: string, gpus: number): Json[] {
  return [{ name: "gpu", resourceClaimTemplateName: templateName(namespace, gpus) }];
}

export function gpusOf(pods: Json[]): number {
  const claimed = (spec: Json): string | undefined => spec.resourceClaims?.[0].resourceClaimTemplateName.split("-").at(-1);
  return pods.reduce((sum, { spec }) => sum + Number(claimed(spec) ?? spec.containers[0].resources.limits?.[GPU] ?? 0), 0);
}

export function gpusOn(node: Json, slices: Json[]): number {
  return slices.find(({ spec }) => spec.nodeName === node.metadata.name)?.spec.devices.length ?? Number(node.status.allocatable[GPU]);
}
