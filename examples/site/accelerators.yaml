# A cluster with whole GPUs, MIG partitions and TPU chips.
apiVersion: v1
kind: List
items:
  - kind: Node
    metadata: { name: a100-1, labels: { cloud.google.com/gke-nodepool: a100, nvidia.com/gpu.product: A100 } }
    status: { allocatable: { cpu: "48", memory: 340Gi, pods: "110", nvidia.com/gpu: "3", nvidia.com/mig-1g.10gb: "7" } }
  - kind: Node
    metadata: { name: v5e-1, labels: { cloud.google.com/gke-nodepool: v5e, cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice } }
    status: { allocatable: { cpu: "112", memory: 192Gi, pods: "110", google.com/tpu: "4" } }
  - kind: Pod
    metadata: { name: notebook, namespace: team }
    spec:
      nodeName: a100-1
      containers: [{ name: main, resources: { requests: { nvidia.com/mig-1g.10gb: "1" } } }]
  - kind: Pod
    metadata: { name: train, namespace: data }
    spec:
      nodeName: v5e-1
      containers: [{ name: main, resources: { requests: { google.com/tpu: "4" } } }]
  - { kind: Namespace, metadata: { name: team } }
  - { kind: Namespace, metadata: { name: data } }
  - { kind: ResourceQuota, metadata: { name: pods, namespace: data }, spec: { hard: { pods: "50" } } }
  - kind: LimitRange
    metadata: { name: defaults, namespace: data }
    spec: { limits: [{ type: Container, defaultRequest: { cpu: "1" } }] }
  - { apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: { name: urgent }, value: 1000 }
