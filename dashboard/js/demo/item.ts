// A Kubernetes object of the demos.
export const GPU = "nvidia.com/gpu";

export interface Item {
  kind: string;
  metadata: { name: string; namespace?: string; labels?: object; [other: string]: unknown };
  spec?: { containers?: { name: string; resources: { requests: { [GPU]?: number } } }[]; [other: string]: unknown };
  [other: string]: unknown;
}
